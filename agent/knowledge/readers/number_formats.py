"""A cell's value as its number format shows it. The format may hold its unit, its currency or its scale."""

import datetime
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from operator import eq, ge, gt, le, lt, ne

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|e[+-]0+|[0#?]+(?:[.,]+[0#?]+)*[.,]*|\.[0#?]+,*|.', re.I)
_DIGITS = re.compile(r"\.?[0#?]")
_CONDITION = re.compile(r"\[(<>|[<>]=?|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "<>": ne}
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(value: object, number_format: str) -> str:
    """Dates are written year first, and numbers without separators, since those vary with the viewer's country."""
    if isinstance(value, datetime.datetime | datetime.time | datetime.timedelta):
        return _moment(value, "".join(token for token in _sections(number_format)[0] if len(token) == 1).lower())
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    tokens, has_own_sign = _section_for(value, _sections(number_format))
    text = _number(abs(value), tokens).strip()
    return text and "-" * (value < 0 and not has_own_sign) + text


def _moment(value: datetime.datetime | datetime.time | datetime.timedelta, letters: str) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return "-" * (value.days < 0) + f"{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)
    clock = f"{value:%H:%M:%S}" if "s" in letters and value.second else f"{value:%H:%M}"
    if isinstance(value, datetime.time) or ("h" in letters and not {"d", "y"} & set(letters)):
        return clock
    if "y" in letters and "d" not in letters:
        return f"{value:%Y-%m}" if "m" in letters else f"{value:%Y}"
    return f"{value:%Y-%m-%d} {clock}".removesuffix(" 00:00")


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections[:3]


def _section_for(value: float, sections: list[list[str]]) -> tuple[list[str], bool]:
    """Its tokens, and whether it writes a negative number's sign itself."""
    conditions = [next(filter(None, map(_CONDITION.fullmatch, tokens)), None) for tokens in sections]
    if any(conditions):
        for tokens, condition in zip(sections, conditions, strict=True):
            if not condition or _COMPARISONS[condition[1]](value, float(condition[2])):
                return tokens, "-" in map(_literal, tokens)
        return ["General"], False
    if value < 0 and len(sections) > 1 and "@" not in sections[1]:
        return sections[1], any(sign in _literal(token) for token in sections[1] for sign in "-−(")
    is_dash = len(sections) > 2 and "-" in map(_literal, sections[2])  # accounting's zero, which reads as "none given"
    return sections[2 if value == 0 and len(sections) > 2 and not is_dash else 0], False


def _number(value: float, tokens: list[str]) -> str:
    places = [index for index, token in enumerate(tokens) if _DIGITS.match(token)]
    parts = [_plain(value) if token.lower() in ("general", "@") else _literal(token) for token in tokens]
    if not places:
        return "".join(parts) if any(token.strip("[]") for token in tokens) else ""
    first, last = places[0], places[-1]
    if any(token[:2].lower() in ("e+", "e-") for token in tokens):
        return _plain(value)
    if "/" in tokens[first:last]:
        whole, rest = divmod(Fraction(value).limit_denominator(10 ** len(tokens[last]) - 1), 1)
        parts[first : last + 1] = [" ".join(str(part) for part in (whole, rest) if part) or "0"]
        return "".join(parts)
    if "/" in tokens[last:] and tokens[last].endswith("?"):  # a fraction of a fixed denominator
        return _plain(value)
    thousands = len(tokens[last]) - len(tokens[last].rstrip(","))
    scaled = Decimal(_plain(value)).scaleb(2 * tokens.count("%") - 3 * thousands)
    patterns = [tokens[place].replace(",", "") for place in places]
    patterns[-1], _, decimals = patterns[-1].partition(".")
    digits, _, fraction = f"{scaled.quantize(Decimal(1).scaleb(-len(decimals)), context=_ROUNDING):f}".partition(".")
    digits = digits.zfill("".join(patterns).count("0"))
    for place, pattern in zip(places[:0:-1], patterns[:0:-1], strict=True):  # as in the 000-0000 of a phone number
        digits, parts[place] = digits[: -len(pattern) or None], digits[-len(pattern) :] * bool(pattern)
    parts[first] = digits
    if fraction := fraction.rstrip("0").ljust(decimals.count("0"), "0"):
        parts[last] += f".{fraction}"
    return "".join(parts)


def _plain(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _literal(token: str) -> str:
    if token.startswith("[$"):  # "[$€-407]" is a euro sign with its locale
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in "[_*":  # a colour, a condition or padding
        return ""
    return token.strip('"').removeprefix("\\")
