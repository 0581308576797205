"""Where a quote may begin and end, so that no procedure, list or command is cut in two."""

import re
from collections.abc import Iterable, Sequence

from agent.answer.quoting.outline import Unit
from agent.text.terms import COMMON, words

LONGEST = 3500
"""The most that finishing a procedure may add up to."""

_LEANS_BACK = re.compile(
    r"(?:it|its|they|their|he|she|this|these|those|that|such|both|then|after that|past that|otherwise|however|but"
    r"|instead|if (?:not|so)|in (?:that|this) case|for example|to do (?:so|this))\b",
    re.IGNORECASE,
)
_ANNOUNCES = re.compile(r"\b(?:the following|as follows|these steps|below)\b")
_QUALIFIES = re.compile(r"(?:after that|past that|otherwise|however|but|except|unless|instead|if not)\b", re.IGNORECASE)


def size(units: Sequence[Unit]) -> int:
    """About as many characters as the reply will have."""
    return sum(
        len(" ".join(unit.span.text.split())) + 2 + (len(unit.header.plain) if unit.header else 0) for unit in units
    )


def beginnings(units: Sequence[Unit], places: Iterable[int]) -> set[int]:
    """Back from each place to the first step of its procedure, and to the sentence that introduces it."""
    procedures = _procedures(units)
    return {_beginning(units, at, procedures) for at in places}


def _beginning(units: Sequence[Unit], at: int, procedures: Sequence[tuple[int, int]]) -> int:
    for first, last in procedures:
        if first <= at <= last:
            at = first
    top = at
    while top and units[top].kind == units[top - 1].kind == "step" and units[top].number is None:
        top -= 1
    at = top if size(units[top:at]) <= 400 else at
    if at and (units[at - 1].leads_in or units[at].kind == "code" or _leans_back(units, at)):
        return at - 1
    return at


def reading(units: Sequence[Unit], start: int, budget: int) -> list[Unit]:
    """From `start`, as much as the budget holds, and beyond it whatever finishes what was begun."""
    procedures = _procedures(units)
    end, used = start + 1, size(units[start : start + 1])
    while end < len(units) and not (_is_debris(units[end]) and not units[end - 1].leads_in):
        used += size(units[end : end + 1])
        before, unit = units[end - 1], units[end]
        owed = unit.kind == "code" or (before.leads_in and (unit.number is not None or end == start + 1))
        if owed or any(first < end <= last for first, last in procedures):
            limit = LONGEST
        else:
            limit = budget * 3 // 2 if unit.kind == "step" and (before.kind == "step" or before.leads_in) else budget
        if used > limit:
            break
        end += 1
    while end > start + 1 and (units[end - 1].leads_in or (end < len(units) and _is_caption(units, end - 1))):
        end -= 1
    return list(units[start:end])


def around(units: Sequence[Unit], at: int, budget: int) -> list[Unit]:
    """One sentence, with what it needs in order to be understood and not to mislead."""
    unit = units[at]
    if unit.kind == "row":
        return [unit]
    top = at
    while top and units[top].kind == "step" and unit.number is None:
        top -= 1
    if top < at and units[top].leads_in:
        whole = _introduced(units, top, budget)
        return whole if unit in whole and size(whole) <= budget // 3 else [units[top], unit]
    first = at - 1 if at and (unit.kind == "code" or _leans_back(units, at)) else at
    following = units[at + 1] if at + 1 < len(units) else None
    announces = following is not None and following.kind != "sentence" and bool(_ANNOUNCES.search(unit.plain))
    if following and (unit.leads_in or announces or following.kind == "code"):
        return [*units[first:at], *_introduced(units, at, budget)]
    qualified = following is not None and following.shares_block(unit) and bool(_QUALIFIES.match(following.plain))
    return list(units[first : at + 1 + qualified])


def instructs(units: Sequence[Unit]) -> bool:
    return any(unit.kind == "code" or unit.number is not None for unit in units)


def is_cut_short(units: Sequence[Unit], taken: Sequence[Unit]) -> bool:
    """Whether a procedure goes on past the last unit taken."""
    end = units.index(taken[-1])
    return len(taken) > 2 and any(first <= end < last for first, last in _procedures(units))


def _introduced(units: Sequence[Unit], at: int, budget: int) -> list[Unit]:
    """A sentence and the list, table or code that it announces."""
    end = at + 2
    if units[at + 1].kind != "code":
        while end < len(units) and (units[end].kind != "sentence" or units[end].shares_block(units[end - 1])):
            end += 1
    last = max((last for first, last in _procedures(units) if first == at + 1), default=0)
    return reading(units[: max(end, last + 1)], at, budget)


def _procedures(units: Sequence[Unit]) -> list[tuple[int, int]]:
    """The first and last unit of each run of numbered steps. Markdown lets every step be numbered 1."""
    runs: list[tuple[int, int, int]] = []
    for at, unit in enumerate(units):
        if (number := unit.number) is None:
            continue
        nested = unit.passage.text[: unit.span.start].endswith(("   ", "\t"))
        first, last, previous = runs[-1] if runs else (0, 0, -2)
        between = units[last + 1 : at]
        repeats = number == previous == 1 and not any(_begins_a_list(each) for each in between[-1:])
        if runs and (number == previous + 1 or repeats or nested):
            runs[-1] = (first, at, previous if nested and number != previous + 1 else number)
        else:
            runs.append((at, at, number))
    return [(first, _end_of_step(units, last)) for first, last, _ in runs if last > first]


def _end_of_step(units: Sequence[Unit], at: int) -> int:
    for unit in units[at + 1 :]:
        if not (units[at].leads_in or unit.shares_block(units[at]) or unit.kind == "code" or _is_indented(unit)):
            break
        at += 1
    return at


def _begins_a_list(unit: Unit) -> bool:
    return unit.kind == "sentence" and not unit.plain.endswith((".", "!", ")")) and not _is_indented(unit)


def _is_indented(unit: Unit) -> bool:
    paragraph = unit.passage.text[: unit.span.start + 1].rpartition("\n\n")[2]
    return paragraph.startswith(("  ", "\t"))


def _leans_back(units: Sequence[Unit], at: int) -> bool:
    return bool(at and units[at].shares_block(units[at - 1]) and _LEANS_BACK.match(units[at].plain))


def _is_caption(units: Sequence[Unit], at: int) -> bool:
    """A heading that plain text does not mark as one."""
    unit = units[at]
    is_bare = unit.kind == "sentence" and unit.plain[:1].isupper() and not unit.plain.endswith((".", "!", "?", ")"))
    return is_bare and len(unit.plain) < 80 and not units[at - 1].leads_in and not unit.shares_block(units[at - 1])


def _is_debris(unit: Unit) -> bool:
    """A menu or a table that lost its shape: many capitalised words, and none of those that make a sentence."""
    found = unit.plain.split()
    if unit.kind != "sentence" or len(found) < 12 or re.search(r"[=/\\$]| -\w|[.!?:]$", unit.plain):
        return False
    joining = sum(word in COMMON for word in words(unit.plain))
    return (
        joining < 0.12 * len(found)
        and sum(not word.islower() for word in found) > 0.7 * len(found)
        and unit.plain.isascii()
    )
