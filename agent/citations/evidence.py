"""Evidence as the chat model sees it: lines with handles. It names them; code copies the words."""

import textwrap
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from pydantic import Field

from agent.citations.injection import gives_orders
from agent.citations.lines import Line, lines_of
from agent.core.evidence import Passage
from agent.text.markdown import without_addresses
from agent.text.plain import one_line

MAX_HANDLES = 900
"""OpenAI allows a schema 1,000 enum values."""

GAP = "[…]"
ORIGINS = {
    "web": "from the web",
    "staff": "an answer saved by the support team",
    "attachment": "a file attached in this thread",
    "tool": "read just now from a live system",
    "catalogue": "from the error-code catalogue",
}


@dataclass(frozen=True)
class PromptEvidence:
    lines: dict[str, Line]
    """By handle."""
    pages: dict[str, Passage]
    """By handle, the best passage of each document."""

    @classmethod
    def of(cls, passages: Sequence[Passage]) -> "PromptEvidence":
        """The best document first, and each in reading order."""
        documents: dict[tuple[str, ...], list[Passage]] = {}
        for passage in passages:
            documents.setdefault(passage.document_key, []).append(passage)
        lines = [line for own in documents.values() for line in lines_of(sorted(own, key=lambda p: p.position))]
        return cls(
            {f"S{number}": line for number, line in enumerate(lines[:MAX_HANDLES], 1)},
            {f"P{number}": own[0] for number, own in enumerate(documents.values(), 1)},
        )

    @property
    def text(self) -> str:
        """For the prompt. It holds no address of a source."""
        handles = {passage.document_key: handle for handle, passage in self.pages.items()}
        shown: list[str] = []
        last: Passage | None = None
        for passage, own in groupby(self.lines.items(), lambda entry: entry[1].passage):
            if last is None or last.document_key != passage.document_key:
                shown.append(f"\n# {handles[passage.document_key]} {_title(passage)}")
                last = None
            if passage.section != (last.section if last else ""):
                shown.append(f"## {heading_of(passage.section)}")
            elif last and last.position + 1 < passage.position:
                shown.append(GAP)
            shown += [f"{handle}: {_shown(line)}" for handle, line in own]
            last = passage
        return "\n".join(shown).strip()

    def handles_field(self, **bounds: int) -> Any:
        """A list that admits only these handles. A server may not enforce that, so `named` drops others."""
        items: dict[str, Any] = {"type": "string", "enum": list(self.lines) or ["none"]}
        return Field(json_schema_extra={"items": items, **bounds})

    def named(self, handles: Collection[str]) -> list[Line]:
        return [line for handle, line in self.lines.items() if handle in handles]

    def only(self, passages: Collection[Passage]) -> "PromptEvidence":
        """These passages' lines, under the same handles."""
        lines = {handle: line for handle, line in self.lines.items() if line.passage in passages}
        return PromptEvidence(lines, self.pages)


def fit(passages: Iterable[Passage], chars: int, *, after: Sequence[Passage] = ()) -> list[Passage]:
    """`after`, and as many more as fit in `chars` of a prompt, without copies. The first is taken whatever its size."""
    chosen = {passage.id: passage for passage in after}
    seen = {_words(passage) for passage in after}
    places = {passage.place for passage in after}
    for passage in passages:
        excerpt = chosen.get(passage.id)
        if _words(passage) in seen or (excerpt and len(excerpt.text) >= len(passage.text)):
            continue
        cost = _size(passage) + (passage.place not in places) * len(f"\n# P1 {passage.title}\n## {passage.section}")
        if cost <= chars or len(chosen) == len(after):
            chosen[passage.id], chars = passage, chars - cost
            seen.add(_words(passage))
            places.add(passage.place)
    return list(chosen.values())


def heading_of(*path: str) -> str:
    """A heading is evidence too, so it gives no orders."""
    parts = dict.fromkeys(part for each in path for part in each.split(" › ") if part and not gives_orders(part))
    return one_line(" › ".join(parts), 200) or "Untitled"


def _words(passage: Passage) -> tuple[str, str]:
    """The same few words under another heading, such as "The default is 5.", are no copy."""
    return passage.section or passage.title, one_line(passage.text)


def _size(passage: Passage) -> int:
    return sum(len(f"S123: {_shown(line)}\n") for line in lines_of([passage]))


def _title(passage: Passage) -> str:
    labels = (passage.edition, passage.edited and f"edited {passage.edited}", ORIGINS.get(passage.origin))
    return heading_of(passage.title or passage.document) + "".join(f" ({label})" for label in labels if label)


def _shown(line: Line) -> str:
    if line.kind != "code":
        return without_addresses(one_line(line.span.text))
    # Indented, so that no line of a document can pass for a handle or a heading.
    first, _, rest = line.span.text.partition("\n")
    return f"{first}\n{textwrap.indent(textwrap.dedent(rest), '  ')}".rstrip()
