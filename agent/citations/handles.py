"""Evidence as the chat model sees it: numbered sentences. It names them; code copies the words."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from types import GenericAlias
from typing import Any

from pydantic import BaseModel, Field, create_model

from agent.evidence import Passage, Quote
from agent.text.plain import one_line
from agent.text.sentences import Span, split

MAX_HANDLES = 200
"""OpenAI limits the values of a schema's enums."""


class Draft(BaseModel):
    """A claim that the model proposes."""

    sources: list[str]
    text: str


@dataclass(frozen=True, slots=True)
class Line:
    handle: str
    passage: Passage
    span: Span
    index: int
    """Its place among the spans of its passage."""


@dataclass(frozen=True)
class Sheet:
    lines: tuple[Line, ...]

    @classmethod
    def of(cls, passages: Iterable[Passage], *, chars: int, without: Collection[tuple[str, int]] = ()) -> "Sheet":
        """As many of the passages as fit, in order and whole; the first is cut if it alone is too long.

        `without` names spans to leave out, by passage id and start.
        """
        lines: list[Line] = []
        for passage in {passage.id: passage for passage in passages}.values():
            if lines and len(passage.text) > chars:
                continue
            for index, span in enumerate(split(passage.text)):
                wanted = span.kind != "heading" and (passage.id, span.start) not in without
                if wanted and len(lines) < MAX_HANDLES and (span.end <= chars or not lines):
                    lines.append(Line(f"S{len(lines) + 1}", passage, span, index))
            chars -= len(passage.text)
        return cls(tuple(lines))

    @property
    def text(self) -> str:
        """For the prompt. It holds no address of a source."""
        return "\n\n".join(
            "\n".join([f"# {_heading(passage)}", *(f"{line.handle}: {_shown(line.span)}" for line in lines)])
            for passage, lines in groupby(self.lines, lambda line: line.passage)
        )

    def drafts_type(self, max_sources: int = 4) -> Any:
        """`list[Draft]`, with a schema that admits only this sheet's handles.

        A server may not enforce it, so parsing lets other handles through, and `named` drops them.
        """
        items: dict[str, Any] = {"type": "string", "enum": [line.handle for line in self.lines]}
        limits: dict[str, Any] = {"items": items, "minItems": 1, "maxItems": max_sources}
        draft = create_model("Claim", __base__=Draft, sources=(list[str], Field(json_schema_extra=limits)))
        return GenericAlias(list, draft)

    def named(self, handles: Collection[str]) -> list[Line]:
        return [line for line in self.lines if line.handle in handles]

    def beside(self, line: Line) -> list[Line]:
        """The lines of the same passage."""
        return [other for other in self.lines if other.passage.id == line.passage.id]


def quotes_of(lines: Sequence[Line]) -> tuple[Quote, ...]:
    """Neighbouring lines become one quote."""
    runs: list[list[Line]] = []
    for line in lines:
        if runs and runs[-1][-1].passage.id == line.passage.id and runs[-1][-1].index + 1 == line.index:
            runs[-1].append(line)
        else:
            runs.append([line])
    return tuple(Quote(run[0].passage, run[0].passage.text[run[0].span.start : run[-1].span.end]) for run in runs)


def _heading(passage: Passage) -> str:
    return one_line(" › ".join(filter(None, (passage.title, passage.section, passage.edition))), 160) or "Untitled"


def _shown(span: Span) -> str:
    # Indented, so that no line of a document can pass for a handle or a heading.
    return span.text.replace("\n", "\n    ") if span.kind == "code" else one_line(span.text)
