import datetime
import io
import zipfile

import docx
import openpyxl
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Image, PageBreak, Paragraph, Preformatted, SimpleDocTemplate, Table

from agent.core.errors import FootnoteError
from agent.knowledge import readers
from agent.knowledge.chunking.chunker import chunk
from agent.knowledge.document import Document
from agent.knowledge.readers.base import Unreadable
from agent.knowledge.readers.tables import sheets
from agent.settings.ingest import IngestSettings


def read(name, data, **limits):
    """The title, and each passage's section, fragment and text."""
    content = readers.read(name, data.encode() if isinstance(data, str) else data, IngestSettings(**limits))
    passages = chunk(Document(name, content.title, content.text, content.form, "https://docs.test/page"))
    return content.title, [(one.section, one.url.partition("#")[2], one.text) for one in passages]


def saved(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def pdf(*flow, footer="", **options):
    def decorate(canvas, _):
        canvas.setFontSize(8)
        canvas.drawString(72, 30, footer and f"{footer}, page {canvas.getPageNumber()}")

    buffer = io.BytesIO()
    SimpleDocTemplate(buffer, **options).build(list(flow), onFirstPage=decorate, onLaterPages=decorate)
    return buffer.getvalue()


def styled(text, style="BodyText"):
    return Paragraph(text, getSampleStyleSheet()[style])


def blank_pdf():
    buffer = io.BytesIO()
    canvas = Canvas(buffer)
    canvas.rect(10, 10, 200, 200, fill=1)
    canvas.save()
    return buffer.getvalue()


def zipped(size):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * size)
    return buffer.getvalue()


MDX = """---
title: 'Updater: a guide'
---
import { Tabs,
  TabItem } from '@site/components';
export const meta = { draft: true };

## Setup {#install}

{/* not shown */}
<Tabs>
    <TabItem label = "Windows">
        Run this, as [the notes][n] say:
        ```js title="a.js"
        import { Tabs } from 'x';
        <Tabs />
        ```
    </TabItem>
</Tabs>
<Commands npm="cd app
  npm add updater" theme="dark" />

:::caution[Keys]
Never share `<Key>`.
:::

[n]: https://notes.test/
"""


def test_mdx_keeps_its_words_and_code_and_loses_its_machinery():
    assert read("updater.mdx", MDX) == (
        "Updater: a guide",
        [
            (
                "Setup",
                "install",
                "**Windows**\n\nRun this, as [the notes](https://notes.test/) say:\n"
                "```js\nimport { Tabs } from 'x';\n<Tabs />\n```\n\nnpm:\n```\ncd app\nnpm add updater\n```\n\n"
                "**Caution: Keys**\n\nNever share `<Key>`.",
            )
        ],
    )


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ('!!! note "Limits"\n    Ten a day.\n', "**Note: Limits**\n\nTen a day."),
        ("```{warning}\nTen a day.\n```\n```{toctree}\nintro\n```", "**Warning**\n\nTen a day."),
        ("{% hint %}\nTen a day.\n{% endhint %}\n[TOC]", "Ten a day."),
        ("> [!TIP]\n> Ten a day.", "> **Tip**\n> Ten a day."),
        ('+++\ntitle = "T"\n+++\n![logo](a.png)\nTen a day.', "Ten a day."),
        ("<details><summary>How many?</summary>\nTen a day.\n</details>", "**How many?**\n\nTen a day."),
        ("[![CI](ci_(main).svg)](/ci) Ten ![\\[icon\\]](a.png) a day.", "Ten (icon) a day."),
        ("[`<b>`][tag] is `{% bold %}`.\n\n[tag]: /b", "[`<b>`](/b) is `{% bold %}`."),
        ("1. ```\n   <b>x</b>\n   ```\n2. <b>Go</b>", "1. ```\n   <b>x</b>\n   ```\n2. Go"),
        ("<!--\n```\n-->\nTen a day.", "Ten a day."),
        ("Run pay <PERIOD> for Vec<String>.", "Run pay <PERIOD> for Vec<String>."),
        ("Use:\n\n    <div>{% raw %}</div>", "Use:\n\n    <div>{% raw %}</div>"),
        ("```make\nall:\n\tcc <!-- x -->\n```", "```make\nall:\n\tcc <!-- x -->\n```"),
    ],
)
def test_markdown_dialects_read_as_plain_markdown(source, shown):
    assert [text for _, _, text in read("page.md", source)[1]] == [shown]


def test_an_underline_of_tildes_does_not_cost_the_code_below_it_its_tags():
    code = "```html\n<div>{% if paid %}</div>\n```"
    assert code in read("page.md", f"Title\n~~~~~\n\nText.\n\n{code}\n")[1][0][2]


MARKUP = [
    "1. ```",
    "<Tabs>",
    "</div>",
    "<!-- a -->",
    "{% a %}",
    ":::note",
    "!!! tip",
    "import 'a';",
    "![a](b)",
    "[a]: /b",
    "\tcc",
]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from(MARKUP), min_size=1), st.sampled_from(["a.md", "a.mdx"]))
def test_fenced_code_is_never_taken_for_markup(lines, name):
    code = "\n".join(["```", *lines, "```"])
    assert code in readers.read(name, f"<div>\n{code}\n</div>".encode(), IngestSettings()).text


def test_front_matter_that_is_no_yaml_still_gives_its_title():
    assert read("a.md", "---\ntitle: Pay: a guide\n---\nText.")[0] == "Pay: a guide"


RST = """:orphan:

Options
=======

.. toctree::

   hidden-page

.. include:: secret.txt

Running tests
-------------

See :func:`~pytest.main` and :ref:`the guide <guide>`.

.. code-block:: python
   :linenos:

   run(fast=True)

.. versionadded:: 7.0

.. confval:: addopts
   :default: ``-q``

   Adds *options*.
"""


def test_sphinx_directives_become_text_code_and_sections(tmp_path):
    (tmp_path / "secret.txt").write_text("Never included.")
    assert read("options.rst", RST) == (
        "Options",
        [
            (
                "Running tests",
                "running-tests",
                "See `main` and the guide.\n\n```python\nrun(fast=True)\n```\n\nAdded in version 7.0:",
            ),
            ("Running tests › addopts", "confval-addopts", "Adds *options*.\n\nDefault: `-q`"),
        ],
    )


HTML = """<html><head><title>Limits | Acme</title><script>track()</script></head><body class="has-sidebar">
<header><a href="/">Acme</a></header><nav>Menu</nav><div class="sidebar">Other pages</div>
<div id="cookie-banner">We use cookies</div><h1>Limits</h1>
<section id="navigation"><h2>Navigation<a class="headerlink" href="#navigation">¶</a></h2>
<p>Use *stars*,
   up to 10<sup>3</sup>.</p><p hidden>Draft</p>
<pre><code class="language-sh"><div>pay <b>close</b></div><div>pay open</div></code></pre></section>
<h2><a name="plans"></a>Plans</h2>
<table><tr><th>Plan</th><th>Term</th></tr><tr><td rowspan="2">Team</td><td>a|b</td></tr><tr><td>Year</td></tr></table>
<dl><dt id="max"><code>max_size</code></dt><dd><p>The most.</p></dd></dl><p>Ask us.</p>
<footer>© Acme</footer></body></html>"""


def test_html_gives_its_main_content_under_its_own_anchors():
    assert read("limits.html", HTML) == (
        "Limits",
        [
            ("Navigation", "navigation", "Use \\*stars\\*, up to 10^3.\n\n```sh\npay close\npay open\n```"),
            ("Plans", "plans", "| Plan | Term |\n| --- | --- |\n| Team | a\\|b |\n| Team | Year |"),
            ("Plans › max_size", "max", "The most."),
            ("Plans", "plans", "Ask us."),
        ],
    )


def test_a_term_shares_a_line_with_its_definition():
    page = "<dl><dt><code>trust</code></dt><dt>any</dt><dd><p>Lets anyone in.</p><p>Avoid it.</p></dd></dl>"
    assert read("a.html", page)[1] == [("", "", "- **`trust`, any**: Lets anyone in.\n\n  Avoid it.")]
    assert read("a.rst", "Codes:\n\n:Exit 0: Passed\n:Exit 1: Failed\n")[1] == [
        ("", "", "Codes:\n\n- **Exit 0**: Passed\n- **Exit 1**: Failed")
    ]


def test_a_repeated_heading_links_to_its_label_or_its_parent():
    fixes = "Fixes\n-----\n\nSome.\n\n"
    source = f"Log\n###\n\nOne\n===\n\n{fixes}Two\n===\n\n{fixes}Six\n===\n\n.. _late:\n\n{fixes}"
    assert [anchor for _, anchor, _ in read("a.rst", source)[1]] == ["fixes", "two", "late"]


def test_html_is_read_in_the_encoding_that_it_declares():
    page = '<meta charset="iso-8859-2"><p>Zażółć gęślą jaźń</p>'.encode("iso-8859-2")
    assert read("a.html", page)[1] == [("", "", "Zażółć gęślą jaźń")]


def test_docx_keeps_headings_steps_code_and_tables():
    document = docx.Document()
    document.add_heading("Handbook", 0)
    document.add_heading("Leave", 1)
    for step in ("Ask.", "Wait."):
        document.add_paragraph(step, style="List Number")
    document.add_paragraph().add_run("leave --days 3").font.name = "Consolas"
    document.add_heading("Days", 2)
    for row, cells in zip(document.add_table(2, 2).rows, [("Kind", "Days"), ("Paid", "25")], strict=True):
        row.cells[0].text, row.cells[1].text = cells
    assert read("a.docx", saved(document)) == (
        "Handbook",
        [
            ("Leave", "", "1. Ask.\n2. Wait.\n\n```\nleave --days 3\n```"),
            ("Leave › Days", "", "| Kind | Days |\n| --- | --- |\n| Paid | 25 |"),
        ],
    )


def test_a_pdf_gives_headings_pages_code_and_tables_without_its_running_foot():
    long = "A closed period can be reopened for thirty days by anyone in the payroll team, " * 3 + "and no longer."
    data = pdf(
        *(styled("Payroll guide", "Title"), styled("Reopening", "Heading2"), styled(long), PageBreak()),
        *(styled("Run this:"), Preformatted("pay reopen\n  --force", getSampleStyleSheet()["Code"])),
        *(styled("Fees", "Heading2"), Table([["Plan", "Fee"], ["Team", "40"], ["Solo", "12"]], colWidths=120)),
        footer="Acme confidential",
    )
    assert read("a.pdf", data) == (
        "Payroll guide",
        [
            ("Reopening", "page=1", long),
            ("Reopening", "page=2", "Run this:\n\n```\npay reopen\n  --force\n```"),
            ("Fees", "page=2", "| Plan | Fee |\n| --- | --- |\n| Team | 40 |\n| Solo | 12 |"),
        ],
    )


def test_scanned_pages_among_pages_of_text_are_named():
    picture = io.BytesIO()
    PIL.Image.new("L", (8, 8)).save(picture, "PNG")
    data = pdf(styled("A closed period can be reopened for thirty days."), PageBreak(), Image(picture, 300, 300))
    assert readers.read("a.pdf", data, IngestSettings()).scanned_pages == (2,)


CSV = 'Plan,Price,Notes\nCafé,12.50,"Tea, or coffee"\nTeam,40,\n'
ROWS = [
    ("Café", "", "- Plan: Café\n- Price: 12.50\n- Notes: Tea, or coffee"),
    ("Team", "", "- Plan: Team\n- Price: 40"),
]


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "Plan;Price;Notes\nCafé;12.50;Tea, or coffee\nTeam;40;\n",
        "Plan\tPrice\tNotes\nCafé\t12.50\tTea, or coffee\nTeam\t40\n",
        "sep=|\nPlan|Price|Notes\nCafé|12.50|Tea, or coffee\nTeam|40|\n",
    ],
)
def test_a_row_is_a_passage_with_its_column_names(text):
    assert read("plans.csv", text)[1] == ROWS


def test_a_workbook_gives_each_visible_sheet_with_values_as_shown():
    book = openpyxl.Workbook()
    book.active.title = "Fees"
    for row in (
        ["Fees for May"],
        [],
        ["Plan", "Rebate", "From", "Fee"],
        ["Team", 0.15, datetime.date(2026, 5, 1), 9.5],
    ):
        book.active.append(row)
    book.active["B4"].number_format, book.active["D4"].number_format = "0%", '"$"0.00'
    for name in ("Staff", "Hidden"):
        book.create_sheet(name).append(["Name"])
        book[name].append(["Ana"])
    book["Hidden"].sheet_state = "hidden"
    assert read("a.xlsx", saved(book))[1] == [
        ("Fees › Fees for May › Team", "", "- Plan: Team\n- Rebate: 15%\n- From: 2026-05-01\n- Fee: $9.50"),
        ("Staff", "", "Name\n\nAna"),
    ]


def test_a_table_is_read_with_the_row_numbers_that_a_spreadsheet_shows():
    data = b'Codes\n\ncode;text\nE1;"One\nline more"\nE2;Two\n'
    assert sheets("codes.csv", data, IngestSettings()) == {
        "": [(1, ["Codes"]), (3, ["code", "text"]), (4, ["E1", "One\nline more"]), (5, ["E2", "Two"])]
    }


SAMPLES = {
    "a.md": "---\ntitle: Café\n---\n## Hours\n\nThe café opens at nine – “daily”.\n",
    "a.txt": "HOURS\nThe café opens at nine – “daily”.\n",
    "a.rst": "Café\n====\n\nOpens at nine – “daily”.\n",
    "a.html": "<h1>Café</h1>\n<p>Opens at nine – “daily”.</p>",
    "a.csv": CSV,
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_files_saved_on_windows_read_like_the_clean_file(name, encoding):
    clean = read(name, SAMPLES[name])
    assert "afé" in str(clean)
    assert read(name.upper(), SAMPLES[name].replace("\n", "\r\n").encode(encoding)) == clean


def test_a_stray_nul_does_not_make_text_binary():
    rest = " The front desk takes calls until five, and answers mail on the next working day. It is shut on Sundays."
    assert read("a.txt", f"O\0pen at nine.{rest}")[1] == [("", "", f"Open at nine.{rest}")]


def test_a_korean_spreadsheet_export_is_read():
    assert (
        read("a.csv", "코드,설명\nE1,급여 마감 오류\n".encode("cp949"))[1][0][2] == "- 코드: E1\n- 설명: 급여 마감 오류"
    )


BAD = {
    "empty": ("a.md", lambda: b"\xef\xbb\xbf \r\n"),
    "binary": ("a.txt", lambda: bytes(range(256)) * 8),
    "scanned": ("a.pdf", blank_pdf),
    "encrypted with": ("a.pdf", lambda: pdf(styled("Secret."), encrypt="password")),
    "encrypted, or": ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(500)),
    "corrupt, or not a .pdf": ("a.pdf", lambda: b"%PDF-1.4 cut short"),
    "corrupt, or not a .docx": ("a.docx", lambda: saved(docx.Document())[:900]),
    "corrupt, or not an xlsx": ("a.xlsx", lambda: b"Plan,Price"),
    "nested too deeply": ("a.html", lambda: b"<div>" * 1500 + b"Deep."),
    "row 2 opens a quotation": ("a.csv", lambda: b'a,b\n1,"open\n2,3\n'),
    "limit of 0.1 MB": ("a.txt", lambda: b"a" * 200_000),
    "unpacks to 3 MB": ("a.docx", lambda: zipped(3 * 2**20)),
    "limit of 1 pages": ("a.pdf", lambda: pdf(styled("One."), PageBreak(), styled("Two."))),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_with_its_cause(cause):
    name, make = BAD[cause]
    with pytest.raises(Unreadable, match=cause):
        read(name, make(), max_file_mb=0.1, max_unpacked_mb=2, max_pdf_pages=1)


def test_an_attachment_is_markdown_or_a_cause_without_advice_for_operators():
    assert readers.read_attachment("app.log", b"line one\r\nline two").text == "line one\nline two"
    with pytest.raises(FootnoteError, match=r"^core: it is binary, not text\.$"):
        readers.read_attachment("core", bytes(range(256)))
