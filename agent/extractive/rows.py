"""A sheet's rows read so alike that a neighbour scores nearly as well as the row that was asked for."""

import re
from collections.abc import Sequence

from agent.core.evidence import Passage
from agent.text.terms import terms

_FIELD = re.compile(r"^- ([^:\n]+): ", re.MULTILINE)


def without_other_rows(question: str, hits: Sequence[Passage]) -> list[Passage]:
    """A row is dropped when a better one of its table has all its words of the question, and more."""
    asked = set(terms(question))
    kept: list[Passage] = []
    tables: dict[tuple[str, ...], list[set[str]]] = {}
    for hit in hits:
        if _FIELD.match(hit.text):
            better = tables.setdefault((*hit.document_key, *_FIELD.findall(hit.text)), [])
            shared = asked.intersection(terms(f"{hit.section}\n{hit.text}"))
            if any(shared < other for other in better):
                continue
            better.append(shared)
        kept.append(hit)
    return kept
