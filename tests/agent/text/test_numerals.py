import pytest

from agent.text.numerals import numbers


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5,000 rows", [("5000", "")]),
        ("twenty-five days", [("25", "day")]),
        ("two hundred and fifty euros", [("250", "euro")]),
        ("1.5 million", [("1500000", "")]),
        ("$0.30", [("0.3", "dollar")]),
        ("Python 3.10", [("3.10", "")]),
        ("2.4.1", [("2.4.1", "")]),
        ("6-9 minutes", [("6", "minute"), ("9", "minute")]),
        ("two working days", [("2", "day")]),
        ("set it to -1", [("-1", "")]),
        ("10MB", [("10", "mb")]),
    ],
)
def test_a_number_is_read_with_its_unit(text, expected):
    assert [(number.value, number.unit) for number in numbers(text)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("100 000 euros", ("100000", "euro")),
        ("0,30 €", ("0.3", "euro")),
        ("quatre-vingt-dix jours", ("90", "day")),
        ("125 pour cent", ("125", "percent")),
        ("10만 유로", ("100000", "euro")),
        ("두 시간", ("2", "hour")),
    ],
)
def test_french_and_korean_numbers_are_read_too(text, expected):
    assert [(number.value, number.unit) for number in numbers(text, foreign=True)] == [expected]
