import pytest

from agent.text.compounds import joined


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Backing up, once it is set up", "Backup, once it is setup"),
        ("I logged in, then it timed out", "I login, then it timeout"),
        ("The sign-in page shuts down", "The signin page shutdown"),
        ("Read the log in that folder", "Read the log in that folder"),
        ("It can be set up to 5", "It can be set up to 5"),
        ("Set upper limits on log-in-place", "Set upper limits on log-in-place"),
    ],
)
def test_a_verb_and_its_particle_become_one_word(text, expected):
    assert joined(text) == expected
