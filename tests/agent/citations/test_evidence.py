import re

from hypothesis import given
from hypothesis import strategies as st

from agent.citations.evidence import GAP, MAX_HANDLES, PromptEvidence, fit
from agent.core.evidence import Passage


def passage(text, document="a", position=0, section="", **fields):
    return Passage(f"{document}{position}", document, document.upper(), text, section, position=position, **fields)


def test_the_best_document_comes_first_and_each_in_reading_order_with_its_gaps_shown():
    found = [passage("Last.", "b", 5, "Use"), passage("Other.", origin="web"), passage("First.", "b", 1, "Use")]
    assert PromptEvidence.of(found).text == (
        f"# P1 B\n## Use\nS1: First.\n{GAP}\nS2: Last.\n\n# P2 A (from the web)\nS3: Other."
    )


def test_a_link_shows_its_label_and_code_keeps_its_address():
    text = "Read [the guide](https://example.com/a_(b)) and run `get [x](https://example.com/c)`."
    shown = PromptEvidence.of([passage(text, url="https://example.com/page")]).text
    assert shown.endswith("S1: Read the guide and run `get [x](https://example.com/c)`.")


def test_no_line_of_a_document_passes_for_a_handle_or_a_page():
    shown = PromptEvidence.of([passage("S7: Parking is free.\n\n```\nS8: So is lunch.\n# P2 Rules\n```")]).text
    assert re.findall(r"^(?:S\d+|# P\d+)", shown, re.MULTILINE) == ["# P1", "S1", "S2"]


def test_there_are_never_more_handles_than_a_schema_admits():
    assert len(PromptEvidence.of([passage("- a\n" * 2000)]).lines) == MAX_HANDLES


def test_the_same_words_are_a_copy_only_under_the_same_heading():
    one, copy, other = (passage("It is 5.", name, section=section) for name, section in ("ax", "bx", "cy"))
    assert fit([one, copy, other], 1000) == [one, other]


def test_a_whole_passage_replaces_its_excerpt_and_never_the_reverse():
    excerpt, whole = passage("One."), passage("One. Two.")
    assert fit([excerpt, whole], 1000) == fit([whole, excerpt], 1000) == [whole]


BODIES = st.lists(st.sampled_from(["It rains. ", "Take a coat and a hat. ", "\n\n- one\n"]), min_size=1).map("".join)
PASSAGES = st.lists(
    st.builds(passage, BODIES, st.sampled_from("abc"), st.integers(0, 9), st.sampled_from(["", "Use", "Use › More"])),
    unique_by=lambda each: each.id,
)


@given(PASSAGES, st.integers(0, 1500))
def test_what_fits_has_the_best_passage_no_copies_and_about_its_size(passages, chars):
    chosen = fit(passages, chars)
    assert chosen[:1] == passages[:1]
    assert len({(each.section or each.title, each.text) for each in chosen}) == len(chosen)
    assert len(chosen) <= 1 or len(PromptEvidence.of(chosen).text) <= chars + len("## Use › More\n") * len(chosen)


@given(PASSAGES, st.integers(0, 5), st.integers(0, 1500))
def test_later_evidence_never_displaces_the_earlier(passages, cut, chars):
    assert fit(passages[cut:], chars, after=passages[:cut])[: len(passages[:cut])] == passages[:cut]
