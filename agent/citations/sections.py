"""A passage with what a reader would see around it: its section, or at least the label and header above it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sqlalchemy as sa

from agent.citations.lines import lines_of
from agent.core.evidence import Passage
from agent.knowledge import store

REACH = 8
"""Passages on either side of a hit that can belong to what is shown of it."""

SECTION_SHARE = 0.15
"""The most that one section takes of the evidence."""


def in_context(connection: sa.Connection, hits: Sequence[Passage], chars: int) -> list[Passage]:
    """What to show of these hits, the most wanted first."""
    stored = store.passages_around(connection, hits, REACH)
    wanted: list[Passage] = []
    for rank, hit in enumerate(hits):
        document = neighbours_of(hit, stored)
        # The best hit may only state a problem, whose fix stands under the next heading.
        nearby = section_of(hit, document) if rank else document
        shown = list(outwards(hit, nearby, round(chars * SECTION_SHARE)))
        wanted += [*shown, *lead_in(min(shown, key=lambda passage: passage.position), document)]
    return wanted


def neighbours_of(hit: Passage, passages: Sequence[Passage]) -> list[Passage]:
    """Those of its document, in order. It stands alone when it is not among them, as after a change."""
    own = {passage.id: passage for passage in passages if passage.document_key == hit.document_key}
    return sorted((own | {hit.id: hit}).values(), key=lambda passage: passage.position) if hit.id in own else [hit]


def section_of(hit: Passage, document: Sequence[Passage]) -> list[Passage]:
    """The unbroken run of passages under its heading."""
    at = {passage.position: passage for passage in document if passage.section == hit.section}
    first = last = hit.position
    while first - 1 in at:
        first -= 1
    while last + 1 in at:
        last += 1
    return [hit if position == hit.position else at[position] for position in range(first, last + 1)]


def lead_in(passage: Passage, document: Sequence[Passage]) -> list[Passage]:
    """For a passage from the middle of a section: excerpts with the tab label and the table header that govern it."""
    lines = lines_of(each for each in section_of(passage, document) if each.position <= passage.position)
    first = next((line for line in lines if line.passage == passage), None)
    if first is None or first.kind == "heading":
        return []
    labels = [line for line in lines[: lines.index(first)] if line.kind == "heading"][-1:]
    excerpts = [replace(label.passage, text=label.span.text) for label in labels]
    if header := first.header:
        text = header.passage.text
        start = labels[0].span.start if labels and labels[0].passage == header.passage else header.span.start
        end = text.find("\n", text.find("\n", header.span.end) + 1)
        excerpt = replace(header.passage, text=text[min(start, header.span.start) : end if end > 0 else None])
        excerpts = [*(each for each in excerpts if each.id != excerpt.id), excerpt]
    return excerpts


def outwards(hit: Passage, passages: Sequence[Passage], chars: int) -> Iterator[Passage]:
    """From the hit, while they fit: its own section first, and what follows before what precedes."""

    def distance(passage: Passage) -> tuple[bool, float]:
        ahead = passage.position - hit.position
        return passage.position not in section, ahead if ahead >= 0 else -1.5 * ahead

    section = {passage.position for passage in section_of(hit, passages)}
    for passage in sorted(passages, key=distance):
        chars -= len(passage.text)
        if chars < 0 and passage.id != hit.id:
            return
        yield passage
