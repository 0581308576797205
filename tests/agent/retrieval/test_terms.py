import tracemalloc
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.knowledge.store import Edition
from agent.retrieval.editions import preference
from agent.retrieval.search_terms import identifiers, search_terms, stems


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Raise `max_wal_size`.", ["max_wal_size"]),
        (r"Raise max\_wal\_size", ["max_wal_size"]),
        ("Add --no-header, or --force", ["no-header", "force"]),
        ("(ERR-PAIE-042)", ["err-paie-042"]),
        ("ERR-PAIE-042가 떠요", ["err-paie-042"]),
        ("call getUser in app.py on 8.5.1", ["getuser", "app.py", "8.5.1"]),
        ("a well-known sign-in page, e.g. ours", []),
    ],
)
def test_identifiers_are_kept_whole(text, expected):
    assert identifiers(text) == expected


def test_case_accents_width_and_endings_do_not_matter():
    assert stems("Clôturer les PÉRIODES") == stems("cloturer periodes")
    assert stems(unicodedata.normalize("NFD", "비밀번호 été")) == stems("비밀번호 été")
    assert stems("ＡＰＩ keys") == stems("the API's key")


@given(st.text())
def test_no_term_holds_white_space(text):
    assert all(term.split() == [term] for term in search_terms(text))


EDITIONS = [
    Edition("default", "old", "v1", current=False),
    Edition("default", "new", "v2", current=True),
    Edition("hr", "last-year", "2025 policy", current=False),
    Edition("hr", "this-year", "2026 policy", current=True),
]


@pytest.mark.parametrize(
    ("question", "passed_over"),
    [
        ("How do I add 1 plugin?", {"old", "last-year"}),
        ("What changed in v12?", {"old", "last-year"}),
        ("How do I do step 1?", {"old", "last-year"}),
        ("How do I add a plugin in V1?", {"new", "last-year"}),
        ("I am on version 1.4, how do I add a plugin?", {"new", "last-year"}),
        ("How do I add a plugin in Tauri 1?", {"new", "last-year"}),
        ("What changed from v1 to v2?", {"last-year"}),
        ("How much leave did we get in 2025?", {"old", "this-year"}),
    ],
)
def test_the_current_edition_is_meant_unless_another_is_named(question, passed_over):
    assert {source for _, source in preference(EDITIONS, question).passed_over} == passed_over


@pytest.mark.parametrize("letter", ["f", "漢"])
def test_long_runs_of_letters_are_not_kept(letter):
    tracemalloc.start()
    for length in range(2000, 2050):
        stems(letter * length)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 100_000


def test_a_word_keeps_its_vowel_signs():
    assert stems("किताब वापसी") == ["किताब", "वापसी"]
    assert stems("İzin") == stems("izin")


def test_korean_question_words_go_whole():
    assert stems("로그를 어떻게 삭제할 수 있나요? 어디서 왜곡") == ["로그", "삭제", "왜곡"]
