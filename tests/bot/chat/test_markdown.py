import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.text.plain import escape
from bot.chat.markdown import Renderer, parse, plain, split, table_text

render = Renderer().render

# Content is upper case or Korean, so that it can be told from what splitting repeats: languages, headers and URLs.
word = st.text("ABC한글😀", min_size=1, max_size=12) | st.just("Z" * 150)
span = st.builds(
    str.format,
    st.sampled_from(["{}", "{}.", "**{}**", "*{}*", "`{}`", "~~{}~~", "[{}](https://x.example/a_b)", r"\*{}", "<{}>"]),
    st.lists(word, min_size=1, max_size=4).map(" ".join),
)
line = st.lists(span, min_size=1, max_size=5).map(" ".join)
lines = st.lists(line, min_size=1, max_size=4)
block = st.one_of(
    lines.map("\n".join),
    line.map("## {}".format),
    lines.map(lambda rows: "```python\n" + "\n".join(rows) + "\n```"),
    lines.map(lambda rows: "\n".join(f"1. {row}\n   - {row}" for row in rows)),
    lines.map(lambda rows: "> - step\n>   ```sh\n" + "".join(f">   {row}\n" for row in rows) + ">   ```"),
    lines.map(lambda rows: "|a|b|\n|-|-|\n" + "\n".join(f"|{row}|c|" for row in rows)),
)
documents = st.lists(block, min_size=1, max_size=4).map("\n\n".join)
noise = st.lists(st.sampled_from([*"AB한 \n*_`>-#[]\\<!~", "```", "1. ", "\n\n", "    ", "http://x.y/"]), max_size=120)


def content(*parts):
    return re.sub("[^A-CZ한글😀]", "", "".join(plain(parse(part)) for part in parts))


def sent_size(part):
    return len(render(part).encode())


@settings(max_examples=60)
@given(documents | noise.map("".join), st.integers(80, 400), st.sampled_from([len, sent_size]))
def test_every_part_fits_and_nothing_is_lost(markdown, limit, measure):
    parts = split(markdown, limit, measure)
    assert all(measure(part) <= limit for part in parts)
    assert content(*parts) == content(markdown)


@settings(max_examples=50)
@given(st.lists(st.text("ab `*#>", max_size=20), min_size=1, max_size=40), st.integers(60, 200))
def test_a_long_code_block_is_reopened_with_its_language_and_keeps_every_line(rows, limit):
    code = "\n".join(["first", *rows, "last"])
    blocks = [parse(part).children for part in split(f"~~~python\n{code}\n~~~", limit)]
    assert {(block.kind, block.detail) for (block,) in blocks} == {("code_block", "python")}
    assert "\n".join(block.text for (block,) in blocks) == code


@given(st.text("ab1. *_`[]()<>#-+~|\\!&;", min_size=1).map(str.strip))
def test_escaped_text_stays_text(text):
    assert plain(parse(render(escape(text)))) == text


def test_what_fits_is_returned_untouched():
    assert split("Some  *text*", 20) == ["Some  *text*"]
    assert split(" \n", 20) == []


def test_a_code_block_that_fits_one_part_moves_there_whole_with_its_heading():
    code = "```sh\n" + "make run\n" * 8 + "```"
    assert split(f"{'word ' * 10}\n\n## Run\n\n{code}", 100) == [("word " * 10).strip(), f"## Run\n\n{code}"]


def test_prose_is_cut_at_the_end_of_a_sentence():
    assert split("One two three four. Five six seven eight.", 30) == ["One two three four.", "Five six seven eight."]


def test_a_split_list_keeps_its_numbers():
    assert split("1. aaaa\n1. bbbb\n1. cccc", 16) == ["1. aaaa\n2. bbbb", "3. cccc"]


def test_a_split_table_repeats_its_header():
    parts = split("|Code|Means|\n|-|-|\n" + "".join(f"|E{n}|broken|\n" for n in range(9)), 80)
    assert len(parts) > 1
    assert all(parse(part).children[0].header == ("Code", "Means") for part in parts)


def test_a_url_longer_than_a_part_is_not_lost():
    url = "https://x.example/" + "a" * 200
    assert "".join(split(url, 80)) == url


def test_a_limit_with_no_room_is_an_error():
    with pytest.raises(ValueError, match="no room"):
        split("text", 0)


def test_deep_nesting_loses_no_words():
    assert "deep" in render(">" * 500 + " deep")


def test_a_reference_cannot_turn_a_citation_into_a_link():
    assert render("Yes. [1]\n\n[1]: https://x.example") == "Yes. \\[1\\]\n\n\\[1\\]: <https://x.example>"


def test_only_web_and_mail_links_stay_links():
    assert render("[a](../b.md) [c](slack://open) ![d](https://x.example/d.png)") == "a c [d](https://x.example/d.png)"


def test_tables_align_by_the_width_on_screen():
    assert table_text(["Code", "뜻"], [["한글", "a"], ["E1", "b"]]) == "Code  뜻\n----  --\n한글  a\nE1    b"


def test_a_table_too_wide_for_chat_becomes_records():
    assert table_text(["Code", "Fix"], [["E1", "x" * 80]]) == f"Code: E1\nFix: {'x' * 80}"
