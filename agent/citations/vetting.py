"""From the model's drafts to claims that may be posted, each with just the words that support it."""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from agent.citations.check import ClaimChecker, Verdict
from agent.citations.handles import Draft, Line, Sheet, quotes_of
from agent.evidence import Claim
from agent.meter import Meter
from agent.text.sentences import split
from agent.text.terms import terms

_OWN_MARKS = re.compile(r"\s*[\[(]S\d+(?:\s*[,;]\s*S\d+)*[\])]|(?:^|\s+)(?:\[\d{1,2}\])+(?=[\s.,]|$)|^S\d+:\s*")
_NUMBERED = re.compile(r"\s*\d{1,3}\\?[.)]\s+")
_REFERS_BACK = re.compile(r"(?:it|its|they|their|this|these|those|that)\b", re.IGNORECASE)
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)


@dataclass(frozen=True)
class Vetted:
    claims: tuple[Claim, ...]
    dropped: tuple[int, ...]
    """The places, among the drafts, of those that failed."""
    cross_language: bool
    step_missing: bool
    """The claims give a numbered procedure, but not all of it."""


async def vet(drafts: Sequence[Draft], sheet: Sheet, checker: ClaimChecker, meter: Meter, *, language: str) -> Vetted:
    claims: dict[str, Claim] = {}
    used: list[Line] = []
    dropped: list[int] = []
    titles = {line.passage.title.casefold() for line in sheet.lines}  # true, but no part of an answer
    cross_language = lost_step = False
    for place, draft in enumerate(drafts):
        text = _without_marks(draft.text)
        if not re.search(r"\w", text) or text in claims or text.casefold() in titles or text.endswith("?"):
            continue
        cited = sheet.named(draft.sources)
        lines, verdict = await _support(text, cited, sheet, partial(checker.check, language=language))
        if place - 1 in dropped and _REFERS_BACK.match(text):
            verdict = Verdict(False, 0.0, "it refers to a claim that was dropped")
        if not verdict.supported:
            dropped.append(place)
            lost_step |= bool(_NUMBERED.match(text))
            meter.record("dropped", claim=text, reason=verdict.reason)
            continue
        claims[text] = Claim(text, quotes_of(lines))
        used += lines
        cross_language |= verdict.cross_language
    return Vetted(tuple(claims.values()), tuple(dropped), cross_language, lost_step or _skips_a_step(used, sheet))


def by_sentence(drafts: Sequence[Draft]) -> list[Draft]:
    """A small model writes a paragraph or a whole list as one claim, and cites only its beginning."""
    pieces: dict[str, Draft] = {}
    for draft in drafts:
        spans = split(draft.text)
        is_prose = all(span.kind in ("sentence", "step") for span in spans) and "\n " not in draft.text
        for text in [span.text for span in spans] if is_prose else [draft.text]:
            pieces.setdefault(text, Draft(sources=draft.sources, text=text))
    return list(pieces.values())


async def _support(
    text: str, cited: list[Line], sheet: Sheet, check: Callable[..., Awaitable[Verdict]]
) -> tuple[list[Line], Verdict]:
    claim = text[step.end() :] if (step := _NUMBERED.match(text)) else text
    verdict = Verdict(False, 0.0, "it cites nothing")
    for lines in _candidates(claim, cited, sheet):
        evidence = "\n".join(quote.words for quote in quotes_of(_with_column_names(lines, sheet)))
        places = (part for line in lines for part in (line.passage.title, line.passage.section) if part)
        tried = await check(claim, evidence, context="\n".join(dict.fromkeys(places)))
        # Across languages the check cannot tell sentences apart, so only the model's own choice counts.
        if tried.supported and (lines == cited or not tried.cross_language):
            return lines, tried
        if lines == cited:
            verdict = tried
    return [], verdict


def _candidates(claim: str, cited: list[Line], sheet: Sheet) -> Iterator[list[Line]]:
    """The cited lines that add something; all of them; then the sheet's best, since small models miscount."""
    seen: list[list[Line]] = [[]]
    for lines in (_covering(claim, cited), cited, _covering(claim, _best_passage(claim, sheet))):
        if lines not in seen:
            seen.append(lines)
            yield lines


def _covering(claim: str, lines: Sequence[Line]) -> list[Line]:
    """The fewest lines that hold what the claim shares with any of them."""
    wanted = set(terms(claim))
    held = {line.handle: set(terms(line.span.text)) & wanted for line in lines}
    chosen: set[str] = set()
    while held and len(chosen) < 6:
        best = max(held, key=lambda handle: len(held[handle] & wanted))
        if not held[best] & wanted:
            break
        chosen.add(best)
        wanted -= held.pop(best)
    return [line for line in lines if line.handle in chosen]


def _best_passage(claim: str, sheet: Sheet) -> list[Line]:
    wanted = set(terms(claim))
    passages = [list(lines) for _, lines in groupby(sheet.lines, lambda line: line.passage.id)]
    return max(passages, key=lambda lines: len(wanted & set(terms(lines[0].passage.text))), default=[])


def _with_column_names(lines: Sequence[Line], sheet: Sheet) -> list[Line]:
    rows = (line for line in lines if line.span.kind == "row")
    headers = [next(first for first in sheet.beside(row) if first.span.block == row.span.block) for row in rows]
    return sheet.named({line.handle for line in (*lines, *headers)})


def _skips_a_step(used: Sequence[Line], sheet: Sheet) -> bool:
    handles = {line.handle for line in used}
    procedures: list[list[Line]] = []
    for line in sheet.lines:
        if line.span.kind == "step" and _NUMBERED.match(line.span.text):
            begins = line.span.text.startswith(("1.", "1)", "1\\")) and (not procedures or len(procedures[-1]) > 1)
            if begins or not procedures or procedures[-1][-1].passage.id != line.passage.id:
                procedures.append([])
            procedures[-1].append(line)
    return any(2 <= sum(line.handle in handles for line in steps) < len(steps) for steps in procedures)


def _without_marks(text: str) -> str:
    """Citation marks are for code to add."""
    pieces = _CODE.split(text.strip())
    return "".join(piece if index % 2 else _OWN_MARKS.sub("", piece) for index, piece in enumerate(pieces)).strip()
