import io

import docx
import pytest

from agent.citations.lines import lines_of
from agent.extractive.rendering import render
from agent.knowledge import readers
from agent.knowledge.chunking.chunker import chunk_text
from agent.knowledge.readers.base import Unreadable
from agent.settings.ingest import IngestSettings


def text(source, name="a.html"):
    return readers.read(name, source.encode(), IngestSettings()).text.strip()


def table(*rows):
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def lines(source, name="a.html"):
    return [line for line in text(source, name).split("\n") if line and "---" not in line]


SIGNS = [
    ('<img class="emoticon emoticon-cross" src="error.svg" alt="(error)"/>', "✗ (error)"),
    ('<img src="1.png" alt="Not included">', "(Not included)"),
    ('<a href="/plans"><img src="1.png" title="No"></a>', "[(No)](/plans)"),
    ('<img src="1.png" alt="❌">', "❌"),
    ('<img src="/icons/check-green.svg?v=2">', "✓"),
    ('<img src="/icons/amber-dot.png" alt="">', "(amber-dot)"),
    ('<svg role="img" aria-label="No"><path d="M1 1"/></svg>', "(No)"),
    ("<svg><title>Included</title></svg>", "(Included)"),
    ('<svg class="lucide lucide-x h-4"><path d="M1 1"/></svg>', "✗"),
    ('<svg><use href="#icon-check"/></svg>', "✓"),
    ('<svg><path d="M1 1"/></svg>', "(picture)"),
    ('<svg aria-hidden="true"></svg><span class="sr-only">Not included</span>', "Not included"),
    ('<i class="fa-solid fa-xmark"></i>', "✗"),
    ('<i class="fa fa-circle-check"></i>', "✓"),
    ('<span class="plan__feature--no"></span>', "✗"),
    ('<i class="fa fa-check invisible"></i>', ""),
    ('<span class="border-x translate-x-10"></span>', ""),
    ('<i class="fa fa-money-check"></i>Cheque', "Cheque"),
    ('<img src="1.png" alt="A red box\tDescription automatically generated">Ask', "Ask"),
    ('<span class="icon" title="Paid extra"></span>', "(Paid extra)"),
    ('<input type="checkbox" disabled>', "☐"),
    ('<input type="checkbox" checked disabled>', "☑"),
    ('<input value="7350"> EUR', "7350 EUR"),
    ('<input type="password" value="hunter2">Set', "Set"),
    ("<select><option>Yes</option><option selected>No</option></select>", "No"),
    ("<textarea>On request</textarea>", "On request"),
    ('<button role="switch" aria-checked="false"></button>', "☐"),
    ("<del>30</del> 42", "~~30~~ 42"),
    ("<strike>30</strike> 42", "~~30~~ 42"),
    ('<span style="text-decoration: line-through">30</span> 42', "~~30~~ 42"),
]


@pytest.mark.parametrize(("cell", "shown"), SIGNS)
def test_a_cell_says_what_its_icon_box_or_field_shows(cell, shown):
    page = table("<th>Feature</th><th>Basic</th>", f"<td>Sign-on</td><td>{cell}</td>")
    assert lines(page)[1] == f"| Sign-on | {shown} |"


@pytest.mark.parametrize(("cell", "shown"), [sign for sign in SIGNS if "<button" not in sign[0]])
def test_so_does_a_cell_in_markdown(cell, shown):
    assert lines(f"| Feature | Basic |\n|---|---|\n| Sign-on | {cell} |", "a.md")[1] == f"| Sign-on | {shown} |"
    page = table("<th>Feature</th><th>Basic</th>", f"<td>Sign-on</td><td>{cell}</td>")
    assert lines(page, "a.md")[1] == f"| Sign-on | {shown} |"


@pytest.mark.parametrize(
    ("name", "source", "shown"),
    [
        ("a.md", "| Sign-on | ![No](a.png) | ![](tick.svg) |", "| Sign-on | (No) | ✓ |"),
        ("a.md", "- ![Not included](a.png) Sign-on", "- (Not included) Sign-on"),
        (
            "a.md",
            "![Screenshot](a.png)\n\n![Refunds over 500 need a director](b.png)",
            "(Refunds over 500 need a director)",
        ),
        ("a.md", '- <input type="checkbox" disabled> Dental', "- ☐ Dental"),
        ("a.md", "<del>\n\nOne.\n\n- Two\n\n</del>", "~~One.~~\n\n- ~~Two~~"),
        ("a.md", '<ol start="3">\n<li>Ask</li>\n<li>Wait</li>\n</ol>', "3. Ask\n4. Wait"),
        ("a.md", "Run pay <input> for <s>.", "Run pay <input> for <s>."),
        ("a.mdx", '| Sign-on | <Icon icon="xmark" /> | <CheckIcon /> |', "| Sign-on | ✗ | ✓ |"),
        ("a.mdx", '<input type="checkbox" checked={false} /> Dental', "☐ Dental"),
        ("a.rst", "Sign-on: |no|\n\n.. |no| image:: a.png\n   :alt: Not included", "Sign-on: (Not included)"),
        ("a.rst", "Sign-on: |no|\n\n.. |no| image:: a.png", "Sign-on: (no)"),
        ("a.mdx", '<Tab label="Windows">\nRun a.', "**Windows**\n\nRun a."),
        ("a.rst", "It is :strike:`30` 42.", "It is ~~30~~ 42."),
        ("a.rst", "b. Ask\nc. Wait", "- (b) Ask\n- (c) Wait"),
    ],
)
def test_signs_are_spelled_out_in_written_formats(name, source, shown):
    assert text(source, name) == shown


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ('<p><input type="checkbox">Dental</p>', "☐ Dental"),
        ("<input type=checkbox><p>Dental</p><input type=checkbox checked><p>Gym</p>", "☐ Dental\n\n☑ Gym"),
        ("<p>Dental</p><p><input type=checkbox></p><p>Gym</p><input type=checkbox checked>", "Dental ☐\n\nGym ☑"),
        ('<label><input type="radio" checked hidden> Yearly</label>', "☑ Yearly"),
        ('<ul class="inline-task-list"><li class="checked">Sign</li><li>Pay</li></ul>', "- ☑ Sign\n- ☐ Pay"),
        ('<ul><li><i class="bi bi-x-lg"></i>Audit log</li></ul>', "- ✗ Audit log"),
        ('<p>Press<img src="a.png" alt="Settings">.</p>', "Press (Settings)."),
        ('<p><a href="/"><img src="a.png" alt="Acme logo"></a><img alt="a.png">Hello.</p>', "Hello."),
        ("<style>.c1,.c3{text-decoration:line-through}</style><p><span class=c3>30</span> 42</p>", "~~30~~ 42"),
        ("<del><p>One.</p><ul><li>Use <code>-x</code></li></ul></del>", "~~One.~~\n\n- ~~Use~~ ~~`-x`~~"),
        ("<p><s>3</s><s>0</s> 42</p>", "~~30~~ 42"),
        ('<ol start="4"><li>Ask</li><li>Wait</li></ol>', "4. Ask\n5. Wait"),
        ('<ol><li value="7">Ask</li><li>Wait</li></ol>', "7. Ask\n8. Wait"),
        ('<ol><li>Ask</li><li value="5">Wait</li></ol>', "- (1) Ask\n- (5) Wait"),
        ("<ol reversed><li>Ask</li><li>Wait</li></ol>", "- (2) Ask\n- (1) Wait"),
        ('<ol type="a" start="26"><li>Ask</li><li>Wait</li></ol>', "- (z) Ask\n- (aa) Wait"),
        ('<ol style="list-style-type: upper-roman" start="4"><li>Ask</li></ol>', "- (IV) Ask"),
    ],
)
def test_signs_and_numbers_in_running_text_are_spelled_out(source, shown):
    assert text(source) == shown


@pytest.mark.parametrize(
    ("rows", "shown"),
    [
        (
            [
                "<td colspan=3>Prices</td>",
                "<td rowspan=2>Plan</td><td colspan=2>Fee</td>",
                "<td>Monthly</td><td>Yearly</td>",
                "<td>Team</td><td>9</td><td>90</td>",
            ],
            ["Prices", "| Plan | Fee Monthly | Fee Yearly |", "| Team | 9 | 90 |"],
        ),
        (
            ["<th>Grade</th><th>Limit</th>", "<td colspan=9>Spain</td>", "<td>Staff</td><td>85</td>"],
            ["| Grade | Limit |", "| Spain › Staff | 85 |"],
        ),
        (["<th>Price</th><td>10</td>", "<th>Weight</th><td>2 kg</td>"], ["- Price: 10", "- Weight: 2 kg"]),
        (
            ["<td>A</td><td>B</td>", "<td rowspan=60>x</td><td>1</td>", *["<td>1</td>"] * 59],
            ["| A | B |", *["| x | 1 |"] * 60],
        ),
        (
            ["<td>A</td><td>B</td>", "<td rowspan=0>x</td><td>1</td>", "<td>2</td>"],
            ["| A | B |", "| x | 1 |", "| x | 2 |"],
        ),
    ],
)
def test_a_value_stands_under_all_of_its_labels(rows, shown):
    assert lines(table(*rows)) == shown


def test_a_struck_row_is_struck_in_each_cell():
    page = '<table><tr><th>Kind<th>Rate<tr style="text-decoration:line-through"><td>Car<td>30</table>'
    assert lines(page)[1] == "| ~~Car~~ | ~~30~~ |"


def test_no_quote_gives_struck_words_without_their_strike():
    quotable = lines_of(
        chunk_text("a", "Rates", text("<p><s>Cars are paid. The rate is 30. Ask us.</s> It is 42.</p>"))
    )
    shown = "~~Cars are paid. The rate is 30. Ask us.~~ It is 42."
    assert [line.plain for line in quotable] == [render(quotable)] == [shown]


def test_a_table_drawn_with_roles_is_a_table():
    row = '<div role="row"><span role="{0}">{1}</span><span role="{0}">{2}</span></div>'.format
    page = f'<div role="table">{row("columnheader", "Plan", "Fee")}{row("cell", "Team", 9)}</div>'
    assert lines(page) == ["| Plan | Fee |", "| Team | 9 |"]


def test_a_table_that_its_spans_would_blow_up_is_refused():
    with pytest.raises(Unreadable, match="merged or missing cells"):
        text(table(*["<td rowspan=0 colspan=900>a</td><td>b</td>"] * 300))


def test_word_files_keep_their_strikes_and_merged_headers():
    document = docx.Document()
    document.add_paragraph().add_run("30 cents").font.strike = True
    grid = document.add_table(3, 3)
    grid.cell(0, 0).merge(grid.cell(1, 0)).text = "Plan"
    grid.cell(0, 1).merge(grid.cell(0, 2)).text = "Fee"
    for place, words in {(1, 1): "Monthly", (1, 2): "Yearly", (2, 0): "Team", (2, 1): "9", (2, 2): "90"}.items():
        grid.cell(*place).text = words
    document.save(buffer := io.BytesIO())
    shown = readers.read("a.docx", buffer.getvalue(), IngestSettings()).text
    assert shown == "~~30 cents~~\n\n| Plan | Fee Monthly | Fee Yearly |\n| --- | --- | --- |\n| Team | 9 | 90 |"


def test_streamed_parts_take_the_place_of_what_stood_in_for_them():
    page = """<main><!--$?--><template id="B:0"></template><p>Loading...</p><!--$-->Wait<!--/$-->Soon<!--/$-->
    <p>Ask us.</p></main>
    <div hidden id="S:0"><h1>Backups</h1><ol><li>Open</li><template id="P:1"></template></ol></div>
    <div hidden id="S:1"><li>Restore</li></div><div hidden id="S:2">Never shown</div>
    <script>$RS("S:1","P:1")</script><script>$RC("B:0","S:0")</script>"""
    assert lines(page) == ["# Backups", "1. Open", "2. Restore", "Ask us."]


@pytest.mark.parametrize(
    "tabs",
    [
        """<div role=tablist><button role=tab aria-controls=w>Windows</button><button role=tab aria-controls=m>Mac
        </button></div><div id=w>Run a.</div><div id=m hidden>Run b.</div>""",
        """<div><ul role=tablist><li role=tab>Windows<li role=tab>Mac</ul>
        <div><div role=tabpanel>Run a.</div><div role=tabpanel hidden>Run b.""",
        """<ul class="nav nav-tabs"><li><a href="#w">Windows</a><li><a href="#m">Mac</a></ul>
        <div id=w>Run a.</div><div id=m style="display:none">Run b.</div>""",
        """<div class=tabbed-set><input type=radio name=__tabbed_1 checked><input type=radio name=__tabbed_1>
        <div class=tabbed-labels><label>Windows</label><label>Mac</label></div>
        <div class=tabbed-content><div class=tabbed-block>Run a.</div><div class=tabbed-block>Run b.""",
    ],
)
def test_each_tab_is_read_under_its_own_name(tabs):
    assert lines(tabs) == ["**Windows**", "Run a.", "**Mac**", "Run b."]


@pytest.mark.parametrize(
    "page",
    [
        "<button aria-expanded=false aria-controls=a>How long?</button><div id=a hidden>63 days.</div>",
        "<p>How long?</p><div hidden=until-found>63 days.</div>",
        "<p>How long?</p><x-card><template shadowrootmode=open><p>63 days.</p></template></x-card>",
    ],
)
def test_a_folded_answer_is_read(page):
    assert lines(page)[1] == "63 days."
