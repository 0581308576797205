import runpy
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.text import markdown
from agent.text.markdown import blocks, segments, unmarked, without_addresses

PIECES = [*"\n\n\n |`*>[]()!\\\r\t\0", "```", "1. ", "- ", "word", "    ", "[a](b)", "# ", "|-|", "<!--", "<b>"]
MARKDOWN = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_block_knows_its_place_in_the_source(newline):
    text = "## Title\n\n3. Run:\n   ```sh\n   make\n   ```".replace("\n", newline)
    heading, steps, item, paragraph, fence = blocks(text)
    assert (heading.kind, heading.number, heading.content) == ("heading", 2, "Title")
    assert (steps.number, item.number, paragraph.depth) == (3, 3, 2)
    assert text[paragraph.start : paragraph.end] == f"3. Run:{newline}"
    assert (fence.info, fence.content, fence.end) == ("sh", "make\n", len(text))


def test_links_are_found_outside_code_only():
    text = 'A ` tick.\n\n[a `]`](b_(c) "d") `[e](f)` \\[g](h) ![i](<j k>)\n~~~\n[l](m)\n~~~'
    assert [(each.kind, each.label, each.target) for each in segments(text) if each.kind != "text"] == [
        ("link", "a `]`", "b_(c)"),
        ("code", "", ""),
        ("image", "i", "<j k>"),
        ("fence", "", ""),
    ]


def test_a_link_around_an_image_loses_both_addresses():
    assert without_addresses("See [![the chart](a.png)](b.html), `[0](x)`.") == "See the chart, `[0](x)`."


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("## Set **`up`** &amp; go\\.", "Set up & go."),
        ("Press <kbd>Enter</kbd><br>on <host>, as [it\nsays](a_(b)).", "Press Enter on <host>, as it says."),
        ("1. Run:\n   ```sh\n   rm *.log *.tmp\n   ```", "1. Run: rm *.log *.tmp"),
        ("| It’s | 2 * 3 |", "| It's | 2 * 3 |"),
        ("Hello <!-- hidden words -->", "Hello <!-- hidden words -->"),
    ],
)
def test_unmarked_text_is_what_a_reader_sees(text, words):
    assert unmarked(text) == words


@pytest.mark.parametrize("text", ["![" * 600 + "word" + "](a)" * 600, "> " * 600 + "# word", "- " * 600 + "# word"])
def test_deep_nesting_loses_no_word(text):
    assert "word" in unmarked(text)
    assert "word" in without_addresses(text)


@given(MARKDOWN)
def test_segments_add_up_to_the_source(text):
    assert "".join(each.text for each in segments(text)) == text
    assert all(0 <= block.start < block.end <= len(text) for block in blocks(text))


def test_brackets_that_never_close_are_text():
    assert [segment.kind for segment in segments("![" * 30 + " words")] == ["text"]


def test_the_parsers_are_complete_before_threads_share_them():
    fresh = runpy.run_path(markdown.__file__)
    for parser in (fresh["_DOCUMENTS"], fresh["MESSAGES"]):
        assert all(ruler.__cache__ for ruler in (parser.block.ruler, parser.inline.ruler, parser.inline.ruler2))


def test_a_long_text_is_not_kept():
    text = "A long message. " * 1000
    holders = sys.getrefcount(text)
    unmarked(text)
    assert sys.getrefcount(text) == holders
