"""Reading takes work in proportion to a file's size, whatever is repeated in it."""

import cProfile

import pytest

from agent.knowledge import readers
from agent.settings.ingest import IngestSettings


def read(name, source):
    return readers.read(name, source.encode(), IngestSettings()).text


def calls(name, source):
    with cProfile.Profile() as profile:
        read(name, source)
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize(
    ("name", "opening", "repeated"),
    [
        ("a.html", "<ol>", "<li>a"),
        ("a.html", "", "<header><h1>a</h1></header>"),
        ("a.rst", "", "#. a\n"),
    ],
)
def test_four_times_the_items_take_four_times_the_calls(name, opening, repeated):
    read(name, opening + repeated)  # the libraries load
    assert calls(name, opening + repeated * 200) < 4.3 * calls(name, opening + repeated * 50)


@pytest.mark.parametrize(
    ("name", "repeated", "times"),
    [
        ("a.md", "<!--", 150_000),
        ("a.md", "{% ", 150_000),
        ("a.md", "{/* ", 150_000),
        ("a.rst", ":a", 100_000),
        ("a.rst", "*a ", 100_000),
    ],
)
def test_markup_that_never_closes_is_passed_over_once(name, repeated, times):
    """The work is within one pattern, where no call can be counted. At this size, more would outlast the timeout."""
    assert read(name, f"Start {repeated * times}\n\nThe end.").strip().endswith("The end.")


def test_a_comment_that_never_closes_hides_no_heading():
    assert readers.read("a.md", b"<!-- draft\n\n# Rates\n\nText.", IngestSettings()).title == "Rates"
