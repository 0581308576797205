"""Whether a source still holds the words that were quoted from it."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

import sqlalchemy as sa

from agent.citations.matching import holds
from agent.core.evidence import Passage
from agent.core.reply import Citation
from agent.error_codes.catalogue import get_entry
from agent.knowledge import store
from agent.text.sentences import split
from agent.text.terms import words

LEAST_LIKENESS = 0.4
"""Below this, no present words can be called the new form of a quote."""


@dataclass(frozen=True, slots=True)
class Freshness:
    state: Literal["unchanged", "changed", "gone", "untracked"]
    """Web pages, attachments and tools' results are read once, and so are untracked."""
    now: str = ""
    """The words that took the quote's place, if any did."""
    synced_at: float | None = None

    @property
    def changed(self) -> bool:
        return self.state in ("changed", "gone")


def freshness_of(connection: sa.Connection, citation: Citation) -> Freshness:
    if citation.origin in ("web", "attachment", "tool"):
        return Freshness("untracked")
    synced_at = store.last_sync(connection, citation.collection, citation.source) if citation.origin == "docs" else None
    if any(holds(passage.text, citation.quote) for passage in store.get_passages(connection, [citation.passage])):
        return Freshness("unchanged", synced_at=synced_at)
    passages = _document(connection, citation)
    if not passages:
        return Freshness("gone", synced_at=synced_at)
    if holds("\n\n".join(passage.text for passage in passages), citation.quote):
        return Freshness("unchanged", synced_at=synced_at)
    same_section = [passage for passage in passages if passage.section == citation.section]
    return Freshness("changed", successor(citation.quote, same_section or passages), synced_at)


def successor(quote: str, passages: list[Passage]) -> str:
    """The stretch of the passages that is most like the quote."""
    length = max(1, len(split(quote)))
    matcher = SequenceMatcher(b=words(quote), autojunk=False)
    best, likeness = "", LEAST_LIKENESS
    for passage in passages:
        spans = split(passage.text)
        for first, span in enumerate(spans):
            for last in spans[first + max(0, length - 2) : first + length + 1] or spans[-1:]:
                stretch = passage.text[span.start : last.end]
                matcher.set_seq1(words(stretch))
                if matcher.quick_ratio() > likeness and (ratio := matcher.ratio()) > likeness:
                    best, likeness = stretch, ratio
    return best


def _document(connection: sa.Connection, citation: Citation) -> list[Passage]:
    if citation.origin == "catalogue":
        entry = get_entry(connection, citation.document)
        return [entry.passage()] if entry else []
    return store.document_passages(connection, citation.collection, citation.source, citation.document)
