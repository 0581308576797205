from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.text.sentences import sentence_bounds, split


def test_each_kind_of_block_is_told_apart():
    text = "# Title\n\nOne. Two:\n\n1. First\n   step.\n- Second\n\n```sh\na. B\n\n# c\n```\n\n"
    text += "| A | B |\n|---|---|\n| 1 | 2 |"
    assert [(span.kind, span.text) for span in split(text)] == [
        ("heading", "# Title"),
        ("sentence", "One."),
        ("sentence", "Two:"),
        ("step", "1. First\n   step."),
        ("step", "- Second"),
        ("code", "```sh\na. B\n\n# c\n```"),
        ("row", "| A | B |"),
        ("row", "| 1 | 2 |"),
    ]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Use a tool, e.g. Homebrew, with version 2.4.1 or later.", 1),
        ("Run `echo Done. Really` and wait.", 1),
        ("It checks the file. `--dry-run` changes nothing.", 2),
        ("The desktop agent for companies of every size needs at least\nWindows 10.", 1),
        ("mkdir /tmp/backup\ncd /tmp/backup", 2),
        ("期間は再開できます。期限は30日です。", 2),
        ("다시 열 수 있습니다. 기한은 30일입니다.", 2),
        ("It is stored on EBS\\. It does not persist\\.", 2),
    ],
)
def test_sentences_end_where_a_reader_would_end_them(text, count):
    assert len(split(text)) == count


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("• One\n• Two\na) Three", ["step"] * 3),
        ("Then:\n4. Save.\n5. Close.", ["sentence", "step", "step"]),
        ("CAUSE\nThe disk is full.", ["heading", "sentence"]),
        ("2.1 RÉSOLUTION :\nVidez le disque.", ["heading", "sentence"]),
        ("Setup\n-----\nIt is quick.", ["heading", "sentence"]),
        ("The first fact.\nThe second fact.\n-----", ["sentence"] * 2),
        ("| b | 2 |\n| c | 3 |", ["row"] * 2),
        ("Plan | Seats\n--- | ---\nTeam | 5", ["row"] * 2),
        ("<details>\n```\nOne. Two.\n```", ["sentence", "code"]),
    ],
)
def test_plain_text_and_parts_of_a_document_have_their_blocks_too(text, kinds):
    assert [span.kind for span in split(text)] == kinds


def test_no_sentence_ends_within_a_link_or_at_a_lines_number():
    text = "Read [Fig. A. Setup](a_(b).md).  Then:\n  2. Restart it"
    assert [text[start:end] for start, end in sentence_bounds(text)] == [
        "Read [Fig. A. Setup](a_(b).md).",
        "Then:\n  2. Restart it",
    ]


@given(st.lists(st.sampled_from([*"\n\n\n |#`.。-\r\t", "```", "1. ", "Word", "word ", "    ", "---"])).map("".join))
def test_spans_are_verbatim_in_order_and_lose_no_word(text):
    spans = split(text)
    assert all(text[span.start : span.end] == span.text for span in spans)
    assert all(one.end <= other.start for one, other in pairwise(spans))
    assert sum(span.text.count("ord") for span in spans) == text.count("ord")
