"""Numbers and their units, in digits or in words."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from decimal import Decimal

from text_to_num import Occurence, Token, find_numbers

from agent.text.plain import storable

_UNITS = """millisecond ms | second sec seconde 초 | minute min 분 | hour hr h heure 시간 | day jour 일 daily
| week semaine 주 weekly | month mois 개월 달 monthly | year yr ans année 년 yearly annual annually
| percent % pct pourcent 퍼센트 | euro € eur 유로 | dollar $ usd 달러 | pound £ gbp lb | cent centime | won ₩ krw 원
| byte octet | bit | kb kib kilobyte ko | mb mib megabyte mo | gb gib gigabyte | tb tib terabyte
| kilometre kilometer kilomètre km 킬로미터 | mile | metre meter mètre | centimetre centimeter cm
| millimetre millimeter mm | inch inches | foot feet ft | kilogram kg kilo | gram g | ounce oz | litre liter | ml
| celsius c | fahrenheit f"""
UNITS = {form: names[0] for names in map(str.split, _UNITS.split("|")) for n in names for form in (n + "s", n)}
UNITS["Go"] = UNITS["gb"]

_CONVERSIONS = {
    "millisecond": {"millisecond": 1, "second": 1000, "minute": 60_000, "hour": 3_600_000, "day": 86_400_000},
    "month": {"month": 1, "year": 12},  # a month is no fixed number of days
    "millimetre": {"millimetre": 1, "centimetre": 10, "metre": 1000, "kilometre": 1_000_000},
    "gram": {"gram": 1, "kilogram": 1000},
}
_CONVERSIONS["millisecond"]["week"] = 7 * _CONVERSIONS["millisecond"]["day"]

_LANGUAGES = ("da", "de", "en", "es", "fr", "it", "nl", "pt")
"""Those that text2num reads. Korean is read here."""
_KOREAN = dict(zip("한 두 세 네 다섯 여섯 일곱 여덟 아홉 열 스무".split(), (*range(1, 11), 20), strict=True))  # noqa: SIM905
_KOREAN_COUNTERS = ("번", "개", "명", "시간", "달", "주", "가지", "자리")
_KOREAN_SCALES = {"백": 100, "천": 10**3, "만": 10**4, "억": 10**8}
_TIMES = {"once": 1, "twice": 2, "dozen": 12}

_TOKEN = re.compile(
    r"\d+(?:\.\d+){2,}|(?P<grouped>[1-9]\d{0,2}(?:[ ,']\d{3})+(?:\.\d+)?)(?!\d)|\d+(?:[.,]\d+)?|(?<![\w.])\.\d+"
    r"|(?P<minus>(?<![^\s(=])(?<!\d )[-−](?=\d))|[가-힣]+|[^\W\d_가-힣]+|[^\s\w]"
)
_RANGE = frozenset(("-", "–", "—", "~", "to", "or", "and", "à", "ou", "et"))
_BEFORE_UNIT = frozenset(
    ("-", ")", "°", "degree", "degrees", "working", "business", "calendar", "more", "full", "whole", "d", "'", "de")
)


@dataclass(frozen=True, slots=True)
class Number:
    value: str
    """In one spelling. "1.500" could be two values, and the other is in `readings`."""
    readings: frozenset[str]
    unit: str
    """A known unit, else empty."""
    counted: str
    """The word after it."""
    start: int
    end: int
    spelled: bool

    @property
    def is_pronoun(self) -> bool:
        """As in "one of them" and "once it is done"."""
        return self.spelled and self.value == "1" and not self.unit


def numbers(text: str, language: str = "en") -> list[Number]:
    """But for ordinals in words, which seldom state a figure."""
    return list(_Reader(text, language).read())


def ordinals(text: str, languages: Container[str]) -> dict[str, int]:
    """Those in words, by their words. Only in these languages and Korean: "none" is the Italian for ninth."""
    tokens = [_Word(found[0].lower()) for found in _TOKEN.finditer(text)]
    read = (language for language in _LANGUAGES if language in languages)
    found = (each for language in read for each in find_numbers(tokens, language, 0) if each.is_ordinal)
    named = {" ".join(token.text() for token in tokens[each.start : each.end]): int(each.value) for each in found}
    korean = ((f"{name}{gap}번째", value) for name, value in (_KOREAN | {"첫": 1}).items() for gap in ("", " "))
    return named | {name: value for name, value in korean if name in text}


def size(value: str, unit: str) -> tuple[Decimal, str] | None:
    """In the smallest unit that it converts to, so that two weeks and 14 days have one size."""
    for smallest, factors in _CONVERSIONS.items():
        if unit in factors and value.replace(".", "", 1).isdecimal():
            return Decimal(value) * factors[unit], smallest
    return None


class _Word(Token):  # type: ignore[misc]  # the library has no types
    def __init__(self, word: str) -> None:
        self._word = storable(word)  # the library panics at a lone surrogate

    def text(self) -> str:
        return self._word


def _cardinals(words: list[str], language: str) -> dict[int, Occurence]:
    """By their first words."""
    if language == "en" or language not in _LANGUAGES:
        # The library reads dictation. In writing "I/O" has no zero, "hundreds" is no figure, and "thirty-second" is 30.
        language, words = "en", ["." if word in UNITS or word == "o" or word.endswith("s") else word for word in words]
    return {each.start: each for each in find_numbers([*map(_Word, words)], language, 0) if not each.is_ordinal}


class _Reader:
    def __init__(self, text: str, language: str) -> None:
        self._tokens = list(_TOKEN.finditer(text))
        self._words = [token[0].lower() for token in self._tokens]
        self._language = language
        self._spelled = _cardinals(self._words, language)

    def read(self) -> Iterator[Number]:
        at = 0
        while at < len(self._tokens):
            is_spelled = not self._word(at)[-1].isdecimal()
            values, after = self._in_words(at) if is_spelled else self._in_digits(at)
            if values:
                if at and self._tokens[at - 1]["minus"]:
                    values = ["-" + value for value in values]
                counted = self._word(after) if self._word(after).isalpha() else ""
                start, end = self._tokens[at].start(), self._tokens[after - 1].end()
                yield Number(values[0], frozenset(values), self._unit(at, after), counted, start, end, is_spelled)
            at = after

    def _word(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else ""

    def _in_words(self, at: int) -> tuple[list[str], int]:
        """The values that it may have, and where it ends."""
        before, word, following = self._word(at - 1), self._word(at), self._word(at + 1)
        if at in self._spelled and not (word in UNITS and (before == "pour" or before[-1:].isdecimal())):  # "5 cents"
            return [self._spelled[at].text.replace(",", ".")], self._spelled[at].end
        if word in _KOREAN and following.startswith(_KOREAN_COUNTERS) and not following.startswith("번째"):
            return [str(_KOREAN[word])], at + 1
        return [str(_TIMES[word])] if word in _TIMES else [], at + 1

    def _in_digits(self, at: int) -> tuple[list[str], int]:
        word, following = self._word(at), self._word(at + 1)
        if word.count(".") > 1 or len(word) > 25:
            return [word], at + 1
        is_grouped = self._tokens[at]["grouped"]
        value = word.translate(str.maketrans("", "", " ,'")) if is_grouped else word.replace(",", ".")
        if (rest := self._spelled.get(at + 1)) and self._is_scale(following):
            # The digits stand for the "one" that "thousand five hundred" leaves unsaid.
            scale = 10 ** Decimal(rest.value).adjusted()
            return [_shortest((Decimal(value) - 1) * scale + Decimal(rest.value))], rest.end
        scale = 1000 if following == "k" else _KOREAN_SCALES.get(following[:1], 0)
        if scale and self._tokens[at].end() == self._tokens[at + 1].start():
            return [_shortest(Decimal(value) * scale)], at + (2 if following == "k" else 1)
        whole, _, fraction = value.partition(".")
        # 3.10 is not 3.1 when it is a version, but 0.30 euros are 0.3 euros.
        is_version = whole.strip("0") and fraction.strip("0") and not self._unit(at, at + 1)
        values = [value if is_version else _shortest(Decimal(value))]
        if self._language != "en" and len(fraction) == 3 and whole.strip("0"):
            values.append(whole + fraction)
        return values, at + 1

    def _is_scale(self, word: str) -> bool:
        return word not in UNITS and any(each.value >= 100 for each in _cardinals([word], self._language).values())

    def _unit(self, start: int, at: int) -> str:
        """Of the number from `start` up to `at`."""
        if self._word(start - 1) in ("$", "€", "£", "₩", "eur", "usd", "gbp"):
            return UNITS[self._word(start - 1)]
        if self._word(at) in _RANGE and (self._word(at + 1)[:1].isdigit() or at + 1 in self._spelled):
            at += 2
        while self._word(at) in _BEFORE_UNIT:
            at += 1
        word = self._word(at)
        if "가" <= word[:1] <= "힣":
            word = word.lstrip("".join(_KOREAN_SCALES)) or self._word(at + 1)
            is_date = self._word(start - 1) == "월"
            return "" if is_date else next((UNITS[word[:n]] for n in (4, 3, 2, 1) if word[:n] in UNITS), "")
        if word in ("per", "pour") and self._word(at + 1) == "cent":
            return "percent"
        if (word, self._language) == ("an", "fr"):
            return "year"
        return UNITS.get(word) or (UNITS.get(self._tokens[at][0], "") if word else "")


def _shortest(value: Decimal) -> str:
    return f"{value.normalize():f}"
