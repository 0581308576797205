import pytest

from agent.text.numerals import numbers, ordinals, size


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
        ("10k euros", [("10000", "euro")]),
        ("3 hundred", [("300", "")]),
        ("3 hundred thousand euros", [("300000", "euro")]),
        ("5 thousand five hundred", [("5500", "")]),
        ("in 2024 one hundred users", [("2024", ""), ("100", "")]),
        ("a thirty-second timeout", [("30", "second")]),
        ("disk I/O on any OS", []),
        ("tens of files, or hundreds", []),
        ("20°C", [("20", "celsius")]),
        ("the second of two", [("2", "")]),
        ("\ud800 two", [("2", "")]),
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
        ("5 cents", ("5", "cent")),
        ("un an", ("1", "year")),
        ("10만 유로", ("100000", "euro")),
        ("두 시간", ("2", "hour")),
    ],
)
def test_french_and_korean_numbers_are_read_too(text, expected):
    assert [(number.value, number.unit) for number in numbers(text, "fr")] == [expected]


def test_number_words_are_those_of_the_texts_language():
    assert [number.value for number in numbers("dreißig Tage", "de")] == ["30"]
    assert [number.value for number in numbers("once días", "es")] == ["11"]
    assert not numbers("an elf", "en")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("the twenty-first", [21]), ("la deuxième", [2]), ("die dritte", [3]), ("두 번째 답변", [2]), ("30 seconds", [])],
)
def test_an_ordinal_is_read_in_the_given_languages(text, expected):
    assert list(ordinals(f"none, or {text}", ["de", "en", "fr"]).values()) == expected


def test_equal_quantities_have_one_size():
    assert size("2", "week") == size("14", "day") == size("336", "hour")
    assert size("1", "month") != size("30", "day")
    assert size("2.4.1", "day") is None
