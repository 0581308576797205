import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agent.citations.lines import lines_of
from agent.core.evidence import Passage
from agent.extractive.rendering import LONGEST_LINE, render


def shown(text, url=None):
    return render(lines_of([Passage("1", "d", "", text, url=url)]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("      This is one of the paragraphs that was indented.", "This is one of the paragraphs that was indented."),
        ("Run:\n\n    make all", "Run:\n\n```\nmake all\n```"),
        ("```sh title=x\nmake", "```sh\nmake\n```"),
        ("1. Run:\n   ```\n   make\n   ```\n1. Wait.", "1. Run:\n\n```\nmake\n```\n\n2. Wait."),
        ('Press <kbd>Enter</kbd><a name="x"></a> ![logo](a.png) on <host>.', "Press Enter on \\<host>."),
        ("See [the guide](../guide.md) or [us](https://example.com).", "See the guide or [us](https://example.com)."),
        ("See [this](javascript:alert(1)).", "See this."),
        ("Delete *.log and *.tmp near __init__.py", "Delete \\*.log and \\*.tmp near \\_\\_init\\_\\_.py"),
        ("It is stored on EBS\\. Call us [2].", "It is stored on EBS. Call us."),
        ("Add </Directory> to it<!-- ask Ann -->.", "Add \\</Directory> to it."),
        ("> ```sh\n> make\n> ```", "```sh\nmake\n```"),
        ("mkdir /tmp/a\ncd /tmp/a", "mkdir /tmp/a  \ncd /tmp/a"),
        ("Open **Payroll > Periods**.", "Open **Payroll > Periods**."),
    ],
)
def test_a_quote_is_shown_as_clean_markdown(text, expected):
    assert shown(text) == expected


def test_a_hard_break_leaves_no_backslash_but_a_commands_continuation_stays():
    assert shown("Open Payroll.\\\nPress Close\\\nand wait.").count("\\") == 0
    assert "\\" in shown("backup --all \\\n--quiet")


def test_two_rows_of_a_sheet_do_not_run_into_one_list():
    rows = [Passage(grade, "d", "", f"- Grade: {grade}\n- Limit: 40") for grade in ("Lead", "Partner", "Trainee")]
    blocks = MarkdownIt("commonmark").parse(render(lines_of(rows)))
    assert [block.type for block in blocks].count("bullet_list_open") == 3


def test_a_relative_link_is_resolved_when_the_page_has_an_address():
    assert shown("See [it](../b.html).", "https://example.com/x/a.html") == "See [it](https://example.com/b.html)."


PIECES = [*"\n\n\n |`*>", "```", "~~~", "1. ", "- ", "Word. ", "word ", "    ", "<div>", "<x>", "[a](b)", "# "]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_source_text_gives_html_an_accidental_code_block_or_an_open_fence(text):
    blocks = MarkdownIt("commonmark").parse(shown(text) + "\n\nend")
    kinds = {token.type for block in blocks for token in (block, *(block.children or ()))}
    assert not kinds & {"html_block", "html_inline", "code_block", "link_open"}
    assert blocks[-2].content == "end"


BLOCKS = [
    "{0} is {1}.", "- {0}\n- {1}", "1. {0}\n   - {1}", "**{0}**\n\n{1}", "> {0}\n> {1}", "```\n{0}\n\n  {1}\n```",
    "| {0} |\n|---|\n| {1} |", "| {0} | {1} |", "[{0}](a.md) <b>{1}</b>", "    {0} = {1}",
]  # fmt: skip


@given(st.lists(st.sampled_from(BLOCKS), max_size=6))
def test_no_word_is_lost(blocks):
    text = shown("\n\n".join(block.format(f"left{n}", f"right{n}") for n, block in enumerate(blocks)))
    assert all(f"left{n}" in text and f"right{n}" in text for n in range(len(blocks)))


@pytest.mark.parametrize("shape", ["{}", "```\n{}\n```", "| Note |\n|---|\n| {} |"])
def test_a_line_too_long_to_show_ends_in_a_sign(shape):
    text = shown(shape.format("on and on " * LONGEST_LINE))
    assert len(text) < LONGEST_LINE + 50
    assert text.rstrip("`\n").endswith("…")
