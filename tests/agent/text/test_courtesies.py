import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.text.courtesies import without_courtesies

QUESTION = "Is there a free trial?"
OPENINGS = [
    *("", "Hi, ", "hey team! ", "Hello everyone :wave: ", "Good morning.\n", "Quick one: ", "Bonjour, ", "👋 "),
    *("Sorry to bother you, but ", "Hi all - silly question: ", "Sorry if this has been asked before, ", "Thanks! "),
]
CLOSINGS = ["", " Cheers.", " thanks in advance 🙏", "\n\nKind regards", " Any ideas? Thx!", " Merci d'avance", " :)"]


@pytest.mark.parametrize("opening", OPENINGS)
def test_the_question_is_what_remains(opening):
    assert {without_courtesies(opening + QUESTION + closing) for closing in CLOSINGS} == {QUESTION}


@pytest.mark.parametrize(
    "text",
    [
        "Hello world example for Python",
        "hello.py does not run",
        "Morning reports are late",
        "Question types in a survey",
        "How do I send a thank you",
        "What is the default of max_safety",
        "Thanks!",
        "Hi team",
    ],
)
def test_what_only_looks_like_a_courtesy_stays(text):
    assert without_courtesies(text) == text


def test_a_question_keeps_its_mark():
    assert without_courtesies("Can I get a refund, please?") == "Can I get a refund?"


@given(st.lists(st.sampled_from([*OPENINGS, *CLOSINGS, "a", " ", "?"])).map("".join))
def test_nothing_is_added_and_something_remains(text):
    bare = without_courtesies(text)
    assert bare.removesuffix("?") in text
    assert any(map(str.isalnum, bare)) == any(map(str.isalnum, text))
