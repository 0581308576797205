import pytest

from agent.citations.matching import holds

TEXT = "## Reopening\n\n- Open **Payroll > Periods** within\n  30.5 days\\. "
TEXT += "You can't use [the form](a.md). 期間は再開できます。"


@pytest.mark.parametrize(
    "quote",
    ["Open Payroll > Periods within 30.5 days.", "You can’t use the form.", "[the form](a.md)", "再開でき", TEXT],
)
def test_white_space_and_markup_do_not_matter(quote):
    assert holds(TEXT, quote)


@pytest.mark.parametrize(
    "quote", ["within 30", "within 305 days", "You can", "pen Payroll", "[the form](b.md)", "", "**"]
)
def test_a_changed_or_partial_word_does(quote):
    assert not holds(TEXT, quote)
