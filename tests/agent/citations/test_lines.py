import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.citations.lines import lines_of, quotes_of
from agent.core.evidence import Passage

PIECES = [*"\n\n\n |`*>:", "```", "1. ", "- ", "Word. ", "word ", "    ", "[a](b)", "# ", "|---|", "| a | b |\n"]
MARKDOWN = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def lines(*texts):
    return lines_of(Passage(str(n), "d", "Guide", text, position=n) for n, text in enumerate(texts))


@pytest.mark.parametrize(
    "sentence",
    [
        "Staff who carry the pager for a whole week are paid a stipend of\n$2000 for each quarter.",
        "Before you travel, read the\n[Travel policy](https://example.com/travel.md) and ask your manager.",
        "Ask in [the U.S. office. It is open](https://example.com/a.b) before you book.",
        "The form is kept by the people team, who are listed under [Who does\nWhat](team.md) in the wiki.",
        "Set the option in the file that the installer has made, which is\n`Config.toml` by default.",
    ],
)
def test_a_sentence_is_not_broken_at_a_link_or_a_wrap(sentence):
    assert [line.span.text for line in lines(f"{sentence} Then wait.")] == [sentence, "Then wait."]


def test_a_row_in_a_later_passage_is_quoted_with_its_header():
    *_, row = lines("| Model | Flow |\n|---|---|\n| a | 1 |", "| b | 2 |")
    assert [quote.words for quote in quotes_of([row])] == ["| Model | Flow |", "| b | 2 |"]


def test_a_second_table_does_not_take_the_first_ones_header():
    *_, row = lines("| Model | Flow |\n|---|---|\n| a | 1 |\n\n| Part | Fee |\n|---|---|\n| lid | 2 |")
    assert row.header.span.text == "| Part | Fee |"


@given(st.lists(MARKDOWN, max_size=3))
def test_lines_are_verbatim_in_order_and_lose_no_word(texts):
    found = lines(*texts)
    assert all(line.passage.text[line.span.start : line.span.end] == line.span.text for line in found)
    kept = "".join(line.span.text for line in found)
    assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, "".join(texts)))


@given(MARKDOWN, st.data())
def test_quotes_hold_the_chosen_lines_and_no_others(text, data):
    chosen = [line for line in lines(text) if data.draw(st.booleans())]
    quotes = quotes_of(chosen)
    wanted = {each for line in chosen for each in (line, line.header) if each}
    assert all(quote.words in text for quote in quotes)
    assert all(any(line.span.text in quote.words for quote in quotes) for line in wanted)
    assert sum(c.isalnum() for q in quotes for c in q.words) == sum(c.isalnum() for w in wanted for c in w.span.text)
