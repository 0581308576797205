import math
import re
from itertools import combinations, pairwise
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.knowledge.chunking import boundaries
from agent.knowledge.chunking.boundaries import LIMIT, TARGET, TINY
from agent.knowledge.chunking.chunker import chunk, chunk_text, embedded_text
from agent.knowledge.document import BREAK, Document, Form
from agent.text.plain import has_words, storable
from tests.work import lines_run

PROSE = "The period closes at the end of the month. Nothing can be posted to it after that. "


def markdown(text, form="markdown"):
    return chunk(Document("guide.md", "Guide", text, form, "https://docs.test/guide"))


def letters(text):
    return re.sub(r"\W", "", text)


def test_a_passage_knows_its_headings_and_its_anchor():
    passages = markdown(
        "# Guide\n\nWelcome.\n\n## Set `up` & go\n\nOne.\n\n### Windows {#win}\n\nTwo.\n\n"
        '## Usage<a name="use"></a>\n\nThree.\n\n## Set up & go\n\nFour.'
    )
    assert [(one.section, one.url.partition("#")[2], one.text) for one in passages] == [
        ("", "", "Welcome."),
        ("Set up & go", "set-up--go", "One."),
        ("Set up & go › Windows", "win", "Two."),
        ("Usage", "use", "Three."),
        ("Set up & go", "set-up--go-1", "Four."),
    ]


def test_code_tables_and_steps_stay_whole_where_they_fit():
    code = "```sh\n" + "".join(f"# step {n}\npay close --period {n}\n\n" for n in range(35)) + "```"
    table = "| Plan | Seats |\n|---|---|\n" + "\n".join(f"| The plan numbered {n} | {n} seats |" for n in range(40))
    steps = "\n".join(f"{n}. Open the next page of the form. Fill it in and save." for n in range(1, 24))
    texts = [one.text for one in markdown("\n\n".join([PROSE * 9, code, PROSE * 9, table, PROSE * 9, steps]))]
    for block in (code, table, steps):
        assert any(block in text for text in texts)


def test_each_part_of_a_long_code_block_is_fenced():
    passages = markdown("```python\n" + "".join(f"value_{n} = compute({n})\n" for n in range(300)) + "```")
    assert len(passages) > 1
    assert all(one.text.startswith("```") and one.text.endswith("\n```") for one in passages)


def test_a_long_converted_table_repeats_its_header():
    header = "| Plan | Seats |\n| --- | --- |\n"
    passages = markdown(header + "".join(f"| The plan numbered {n} | {n} |\n" for n in range(200)), "converted")
    assert len(passages) > 1
    assert all(one.text.startswith(header) for one in passages)


def test_text_after_a_cut_within_a_nested_item_does_not_turn_into_code():
    passages = markdown(f"- Top\n  - {PROSE * 30}\n\n    Also this.")
    assert passages[-1].text.endswith("\n\nAlso this.")


def test_a_lead_in_stays_with_what_it_introduces():
    passages = markdown(f"{PROSE * 9}\n\nTo close it, run:\n\n```\npay close\n```\n\n{PROSE * 9}")
    assert any("run:\n\n```\npay close" in one.text for one in passages)


def test_plain_text_is_cut_at_headings_in_capitals_and_keeps_its_shell_prompts():
    passages = chunk_text("note", "Note", f"PROBLEM\n{PROSE * 8}\n\nSOLUTION\n{PROSE * 8}\n\n# chmod 600 key\n")
    assert [one.section for one in passages] == ["PROBLEM", "SOLUTION"]
    assert passages[1].text.endswith("# chmod 600 key")


def test_front_matter_comments_and_tables_of_contents_are_left_out():
    text = "---\ndraft: no\n---\n\nFirst.\n\n<!-- ask legal -->\n\n**Contents**\n- [A](#a)\n- [B](b.md)\n\nSecond."
    assert [one.text for one in markdown(text)] == ["First.", "Second."]


def test_a_list_of_links_within_the_page_is_left_out_but_other_lists_of_links_stay():
    text = "- [A](#a)\n- [B](https://docs.test/guide#b)\n\nEngines:\n\n- [MySQL](mysql.md)"
    assert [one.text for one in markdown(text)] == ["Engines:\n\n- [MySQL](mysql.md)"]


def test_pages_carry_their_number_and_the_heading_from_the_page_before():
    passages = markdown("## Leave\n\nOne.\f\fTwo.", "pages")
    assert [(one.page, one.section, one.url) for one in passages] == [
        (1, "Leave", "https://docs.test/guide#page=1"),
        (3, "Leave", "https://docs.test/guide#page=3"),
    ]


def test_ids_survive_an_edit_elsewhere_and_differ_for_repeated_text():
    before = markdown("## A\n\nSame.\n\n## A\n\nSame.")
    after = markdown("## New\n\nAdded.\n\n## A\n\nSame.\n\n## A\n\nSame.")
    assert [one.id for one in after[1:]] == [one.id for one in before]
    assert before[0].id != before[1].id


def test_the_embedded_text_has_the_title_and_section_but_no_markup():
    [passage] = markdown("## Limits\n\nSet **`max_wal_size`**\\. See [the list](https://docs.test/a_(b)).")
    assert embedded_text(passage) == "Guide: Limits\nSet max_wal_size . See the list."


def test_a_tag_in_code_is_embedded_and_one_that_formats_is_not():
    [passage] = markdown("Press <kbd>Enter</kbd> to add a `<br>`.")
    assert embedded_text(passage) == "Guide\nPress Enter to add a <br>."


@pytest.mark.parametrize("line", ["{}\n", "1\n", "{}\n\n", "- {}\n", "> {}\n", "Go on. ", "a:\n", "```\n{}\n```\n"])
def test_a_short_line_costs_a_bounded_amount_however_many_there_are(line):
    text = "".join(map(line.format, range(600)))
    assert lines_run(chunk_text, "short", "", text) < 600 * 2000


def test_a_paragraph_is_not_cut_after_an_abbreviation():
    passages = chunk_text("hours", "", "Write to P.O. Box 7 or ask Dr. Lee, in until 6 p.m. ET on Fridays. " * 60)
    assert all(one.text.endswith("Fridays.") for one in passages)


def test_japanese_is_cut_between_sentences_into_what_the_model_can_read():
    passages = chunk_text("ja", "", "給与の締め処理は毎月末に行います。" * 100)
    assert all(one.text.endswith("。") and len(one.text.encode()) < TARGET + TINY for one in passages)


BLOCKS = [PROSE, PROSE * 30, "x" * 2500, "1. Step one", "   nested", "- item", "| a | b |\n|---|---|", "| 1 | 2 |"]
BLOCKS += ["```", "> quoted", "    indented", "CAUSE", "Title\n-----", "한국어 문장입니다. " * 80, "\0", ""]


@given(st.lists(st.tuples(st.sampled_from(BLOCKS), st.sampled_from(["\n", "\n\n", "\r\n"])), max_size=14))
def test_passages_add_up_to_the_text_and_none_is_too_long(parts):
    text = "".join(block + gap for block, gap in parts).replace("Title\n-----", "Title")
    passages = chunk_text("doc", "", text)
    assert "".join(letters(one.text) for one in passages) == letters(text)
    assert all(len(embedded_text(one).encode()) <= LIMIT + 2 * TINY for one in passages)


LINES = st.sampled_from(["7", "4711", "ok", "Go on.", "Note:", "- item", "> said", "é", "가", "", PROSE])


@settings(max_examples=40)
@given(st.lists(st.tuples(LINES, st.integers(1, 200)), max_size=6))
def test_short_lines_are_kept_in_order_and_packed_into_few_passages(runs):
    text = "".join(f"{line[: 4000 // count]}\n" * count for line, count in runs)
    passages = chunk_text("doc", "", text)
    assert "".join(letters(one.text) for one in passages) == letters(text)
    assert all(boundaries.size(one.text) <= LIMIT + TINY for one in passages)
    assert len(passages) <= 1 + len(text.encode()) // TINY


MARKS = st.sampled_from(
    [*"#`*[]()<>|-=>\\&!:\t\0\ud800 a1가", "\n", "\n\n", "```", "<!--", "-->", "](", BREAK, PROSE * 6]
)


@given(st.lists(MARKS, max_size=40).map("".join), st.sampled_from(get_args(Form)))
def test_any_markup_gives_storable_passages_with_words_and_ids_of_their_own(text, form):
    passages = markdown(text, form)
    assert [one.position for one in passages] == list(range(len({one.id for one in passages})))
    assert all(has_words(one.text) and one.text == storable(one.text) for one in passages)
    assert passages == markdown(text.replace("\n", "\r\n"), form)


@given(st.lists(st.tuples(st.integers(1, LIMIT + TINY), st.sampled_from([-0.3, 0.6, 2.5, 6])), min_size=1, max_size=8))
def test_no_other_set_of_cuts_is_cheaper(stretches):
    sizes, cuts = zip(*stretches, strict=True)

    def price(ends):
        pieces = [(sum(sizes[left:right]), cuts[left]) for left, right in pairwise(ends)]
        return sum(boundaries._PIECE_PRICES[size] + cut if size <= LIMIT + TINY else math.inf for size, cut in pieces)

    inner = range(1, len(sizes))
    others = ([0, *some, len(sizes)] for count in range(len(sizes)) for some in combinations(inner, count))
    assert price(boundaries._cheapest(sizes, cuts)) == pytest.approx(min(map(price, others)))
