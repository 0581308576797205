"""Reading numbers and their units, in digits or in English, French or Korean words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal


def _numbered(names: str, first: int = 0, step: int = 1) -> dict[str, int]:
    return {name: first + step * n for n, each in enumerate(names.split()) for name in each.split("/")}


_ENGLISH = _numbered(
    "zero one/once two/twice three four five six seven eight nine ten eleven twelve/dozen "
    "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
) | _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
_FRENCH = _numbered("deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize", 2)
_FRENCH |= _numbered("vingt/vingts trente quarante cinquante soixante", 20, 10)
_KOREAN = _numbered("한 두 세 네 다섯 여섯 일곱 여덟 아홉 열", 1) | {"스무": 20}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_FOREIGN_SCALES = {"cent": 100, "cents": 100, "mille": 10**3, "millions": 10**6, "milliard": 10**9}
_KOREAN_SCALES = {"백": 100, "천": 10**3, "만": 10**4, "억": 10**8}
_MONTHS = "January February March April May June July August September October November December"
MONTHS = _MONTHS.split()
_UNITS = """
millisecond ms | second sec secs seconde 초 | minute min mins 분 | hour hr hrs h heure 시간 | day jour 일 daily
week semaine 주 weekly | month mois 개월 달 monthly | year yr yrs an ans année 년 yearly
percent % pct pourcent 퍼센트 | euro € eur 유로 | dollar $ usd 달러 | pound £ gbp lb lbs | cent centime | won ₩ krw 원
byte octet | bit | kb kib kilobyte ko | mb mib megabyte mo | gb gib gigabyte | tb tib terabyte
kilometre kilometer kilomètre km 킬로미터 | mile | metre meter mètre | centimetre centimeter cm
millimetre millimeter mm
inch inches | foot feet ft | kilogram kg kilo | gram g | ounce oz | litre liter | ml | cup
teaspoon tsp | tablespoon tbsp tbs | celsius | fahrenheit
"""
UNITS = {
    form: names.split()[0]
    for names in re.split(r"[|\n]", _UNITS.strip())
    for name in names.split()
    for form in (name + "s", name)
}
UNITS["Go"] = UNITS["gb"]

_TOKEN = re.compile(
    r"\d+(?:\.\d+){2,}|\d{1,3}(?:[ ,']\d{3})+(?:\.\d+)?(?![\d])|\d+(?:[.,]\d+)?|(?<![\w.])\.\d+"
    r"|[가-힣]+|[^\W\d_가-힣]+|[^\s\w]"
)
_RANGE = frozenset(("-", "–", "—", "~", "to", "or", "and", "à", "ou", "et"))
_BETWEEN = frozenset(
    ("-", ")", "working", "business", "calendar", "more", "full", "whole", "degree", "degrees", "°", "d", "'", "de")
)


@dataclass(frozen=True, slots=True)
class Number:
    value: str
    """In one spelling. "1,500" could be two values, and the other is in `readings`."""
    readings: frozenset[str]
    unit: str
    """A known unit, else empty."""
    counted: str
    """The word after it."""
    start: int
    end: int
    spelled: bool


def numbers(text: str, *, foreign: bool = False) -> list[Number]:
    """`foreign` adds French and Korean number words, some of which are other words in English."""
    return list(_Reader(text, foreign).read())


class _Reader:
    def __init__(self, text: str, foreign: bool) -> None:
        self._found = list(_TOKEN.finditer(text))
        self._text = text
        self._foreign = foreign
        self._names = _ENGLISH | _FRENCH if foreign else _ENGLISH
        self._scales = _SCALES | _FOREIGN_SCALES if foreign else _SCALES

    def read(self) -> Iterator[Number]:
        at = 0
        while at < len(self._found):
            values, after = self._value_at(at)
            if values:
                start, end = self._found[at].start(), self._found[after - 1].end()
                if re.search(r"(?:^|[\s(=])[-−]$", self._text[max(0, start - 2) : start]) and not self._in_range(at):
                    values = ["-" + value for value in values]
                unit = self._currency_before(at) or self._unit_after(after)
                counted = self._word(after) if self._word(after).isalpha() else ""
                yield Number(values[0], frozenset(values), unit, counted, start, end, self._word(at).isalpha())
            at = max(after, at + 1)

    def _word(self, at: int) -> str:
        return self._found[at][0].lower() if 0 <= at < len(self._found) else ""

    def _in_range(self, at: int) -> bool:
        return self._word(at - 2)[-1:].isdigit()

    def _value_at(self, at: int) -> tuple[list[str], int]:
        word = self._word(at)
        if word[-1].isdecimal():
            return self._digits(at)
        if self._foreign and word in _KOREAN and re.match("번|개|명|시간|달|주|가지|자리", self._word(at + 1)):
            return [str(_KOREAN[word])], at + 1
        return self._spelled(at)

    def _digits(self, at: int) -> tuple[list[str], int]:
        word, after = self._word(at), self._word(at + 1)
        if word.count(".") > 1 or len(word) > 25:
            return [word], at + 1
        grouped = re.fullmatch(r"[1-9]\d{0,2}(?:[ ,']\d{3})+(?:\.\d+)?", word)
        values = [re.sub("[ ,']", "", word)] if grouped else [re.sub("[ ']", "", word).replace(",", ".", 1)]
        values = [values[0].replace(",", "")]
        if self._foreign and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", word):
            values.append(word.replace(".", ""))
        touching = bool(after) and self._found[at].end() == self._found[at + 1].start()
        scale = self._scales.get(after) if not after.startswith("cent") else None
        if touching and not scale:
            scale = 1000 if after == "k" else _KOREAN_SCALES.get(after[0])
        if scale:
            return [f"{(Decimal(values[0]) * scale).normalize():f}"], at + (1 if after[0] in _KOREAN_SCALES else 2)
        # 3.10 is not 3.1 when it is a version, but 0.30 euros are 0.3 euros.
        is_amount = self._unit_after(at + 1) or self._currency_before(at) or re.search(r"^0?\.|\.0+$", values[0])
        if "." in values[0] and is_amount:
            values[0] = values[0].rstrip("0").rstrip(".")
        return [re.sub(r"^0*(?=\d)", "", "0" + value) for value in values], at + 1

    def _spelled(self, at: int) -> tuple[list[str], int]:
        total, part, after = 0, 0, at
        while True:
            step = after + (after > at and self._word(after) in ("-", "and", "et"))
            word = self._word(step)
            if word in self._scales and not (word.startswith("cent") and self._word(step - 1) in ("pour", "per")):
                scale = self._scales[word]
                total, part = (total, max(part, 1) * scale) if scale == 100 else (total + max(part, 1) * scale, 0)
            elif word in self._names and (after == at or self._extends(part, total, self._names[word], after)):
                part = 80 if (part, word[:5]) == (4, "vingt") else part + self._names[word]
            else:
                return ([str(total + part)] if after > at else []), after
            after = step + 1

    def _extends(self, part: int, total: int, value: int, at: int) -> bool:
        """Twenty-five is one number; "twenty and five" and "two three" are two."""
        if part % 100 == 0:
            return part + total > 0
        french = self._foreign and ((part, value) == (4, 20) or (part in (60, 80) and value < 20))
        return french or (part % 10 == 0 and value < 10 and self._word(at) != "and")

    def _unit_after(self, at: int) -> str:
        if self._word(at) in _RANGE and (self._word(at + 1)[:1].isdigit() or self._word(at + 1) in self._names):
            at += 2
        while self._word(at) in _BETWEEN:
            at += 1
        word = self._word(at)
        if word and "가" <= word[0] <= "힣":
            if self._word(at - 2) == "월":
                return ""  # a day of the month
            word = word.lstrip("".join(_KOREAN_SCALES)) or self._word(at + 1)
            return next((UNITS[word[:size]] for size in (4, 3, 2, 1) if word[:size] in UNITS), "")
        if word in ("c", "f") and self._word(at - 1) in ("°", "degree", "degrees"):
            return "celsius" if word == "c" else "fahrenheit"
        if (word, self._word(at + 1)) in (("per", "cent"), ("pour", "cent")):
            return "percent"
        if word in ("an", "won") and not self._foreign:
            return ""
        return UNITS.get(word) or (UNITS.get(self._found[at][0], "") if word else "")

    def _currency_before(self, at: int) -> str:
        return UNITS[self._word(at - 1)] if self._word(at - 1) in ("$", "€", "£", "₩", "eur", "usd", "gbp") else ""
