"""Choosing what to quote: whole passages, with a sign wherever their section goes on."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import sqlalchemy as sa

from agent.citations.evidence import heading_of
from agent.citations.lines import Line, lines_of, quotes_of
from agent.citations.sections import lead_in, neighbours_of, section_of
from agent.core.evidence import Claim, Passage
from agent.extractive.rendering import render
from agent.knowledge import store
from agent.text.plain import escape

BUDGET = 2000
"""Characters of a reply. The best passage is whole even so."""

LONGEST = 6000
"""A code block or a procedure that spans passages is finished up to this size."""

MOST_PASSAGES = 3
CONSIDERED = 6
REACH = 12

SAME_PAGE, OTHER_PAGE = 0.75, 0.9
"""The share of the best passage's score from which another may just as well be the answer."""

CUT = "…"

_FIX = re.compile(r"\W*(?:answer|solutions?|r[eé]solution|fix|workarounds?|resolving the problem)\W*", re.IGNORECASE)


def answer_from(connection: sa.Connection, hits: Sequence[Passage]) -> list[Claim]:
    """The best passage, and its close rivals if there is room for them."""
    best, stored = hits[0], _around(connection, hits)
    if best.origin == "staff":  # staff approved exactly these words
        return _claims(neighbours_of(best, stored), stored)
    first, *rivals = (_fix_of(hit, stored) for hit in hits[:CONSIDERED] if hit is best or _is_rival(hit, best))
    return _with_more(_finished(first, stored), rivals, stored)


def closest(connection: sa.Connection, hits: Sequence[Passage]) -> list[Claim]:
    """The two or three best passages. A second that does not fit is cut short."""
    return _with_more(hits[:1], hits[1:CONSIDERED], _around(connection, hits), least=2)


def _is_rival(hit: Passage, best: Passage) -> bool:
    return hit.score >= best.score * (SAME_PAGE if hit.document_key == best.document_key else OTHER_PAGE)


def _around(connection: sa.Connection, hits: Sequence[Passage]) -> list[Passage]:
    """Of a web page or an attachment, only the hits are known."""
    return [*store.passages_around(connection, hits[:CONSIDERED], REACH), *(hit for hit in hits if not hit.collection)]


def _with_more(
    chosen: Sequence[Passage], others: Sequence[Passage], stored: Sequence[Passage], *, least: int = 1
) -> list[Claim]:
    claims, taken = _claims(chosen, stored), 1
    for other in others:
        if taken == MOST_PASSAGES or any(other.text == each.text for each in chosen):
            continue
        more = _claims([*chosen, other], stored)
        ends = [line.span.end for line in lines_of([other])]
        while taken < least and len(ends) > 1 and _size(more) > BUDGET:
            ends.pop()
            other = replace(other, text=other.text[: ends[-1]])
            more = _claims([*chosen, other], stored)
        if _size(more) <= BUDGET or taken < least:
            chosen, claims, taken = [*chosen, other], more, taken + 1
    return claims


def _size(claims: Sequence[Claim]) -> int:
    return sum(len(claim.text) for claim in claims)


def _fix_of(hit: Passage, stored: Sequence[Passage]) -> Passage:
    """What matches a report of trouble is the symptom, and what helps stands under a later heading. Else the hit."""
    case = hit.section.rpartition(" › ")[0]
    for passage in neighbours_of(hit, stored):
        parent, _, name = passage.section.rpartition(" › ")
        labels = [name] if parent in (case, hit.section) else []
        if passage.section == hit.section:
            labels += [line.plain for line in lines_of([passage]) if line.kind == "heading"]
        if passage.position >= hit.position and any(map(_FIX.fullmatch, labels)):
            return passage
    return hit


def _finished(hit: Passage, stored: Sequence[Passage]) -> list[Passage]:
    """With the rest of any code block or procedure that it begins, continues or introduces."""
    runs: list[list[Passage]] = []
    for passage in section_of(hit, neighbours_of(hit, stored)):
        if runs and _continues(runs[-1][-1], passage):
            runs[-1].append(passage)
        else:
            runs.append([passage])
    run = next(run for run in runs if any(passage.id == hit.id for passage in run))
    while sum(len(passage.text) for passage in run) > LONGEST and len(run) > 1:
        run.pop(0 if run[-1].id == hit.id else -1)
    return run


def _continues(before: Passage, after: Passage) -> bool:
    ours, theirs = lines_of([before]), lines_of([after])
    if not ours or not theirs:
        return False
    last, first = ours[-1], theirs[0]
    is_step = (first.number or 0) > 1 or (first.number is not None and last.number is not None)
    return is_step or last.kind == first.kind == "code" or last.kind == "heading" or last.plain.endswith(":")


def _claims(passages: Sequence[Passage], stored: Sequence[Passage]) -> list[Claim]:
    """One for each section, under its heading when there are several."""
    places = list(dict.fromkeys(passage.place for passage in passages))
    ordered = sorted(passages, key=lambda passage: (places.index(passage.place), passage.position))
    claims = []
    for _, group in groupby(ordered, lambda passage: passage.place):
        own = list(group)
        text, lines = _excerpt(own, stored)
        path = [own[0].title if len(places) > 1 else "", own[0].section.rpartition(" › ")[2]]
        heading = f"**{escape(heading_of(*path))}**\n\n" if any(path) and own[0].origin != "staff" else ""
        claims += [Claim(heading + text, quotes_of(lines))] if lines else []
    return claims


def _excerpt(passages: Sequence[Passage], stored: Sequence[Passage]) -> tuple[str, list[Line]]:
    """Passages of one section, in order, with a sign for each stretch that is left out."""
    document = neighbours_of(passages[0], stored)
    section = section_of(passages[0], document)
    short = {each.position for each in passages for whole in stored if each.id == whole.id and each.text != whole.text}
    runs = [[*lead_in(passages[0], document), passages[0]]]
    for before, after in pairwise(passages):
        if before.position + 1 < after.position or before.position in short:
            runs.append([])
        runs[-1].append(after)
    parts = [lines_of(run) for run in runs]
    opening = [CUT] if section[0].position < passages[0].position else []
    closing = [CUT] if section[-1].position > passages[-1].position or passages[-1].position in short else []
    body = f"\n\n{CUT}\n\n".join(filter(None, map(render, parts)))
    return "\n\n".join([*opening, body, *closing]), [line for lines in parts for line in lines]
