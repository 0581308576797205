"""An attached file as questions use it. It is made of few objects, so that it passes between processes quickly."""

from array import array
from dataclasses import dataclass

from agent.core.evidence import Passage


@dataclass(frozen=True, slots=True)
class TermIndex:
    """Which of some passages hold which terms."""

    passages: int
    hashes: "array[int]"
    holders: "array[int]"
    """For each hash of a term, the position of a passage that holds it."""


@dataclass(frozen=True, slots=True)
class FileIndex:
    name: str
    title: str
    pieces: tuple[tuple[str, str, str], ...]
    """The id, section and text of each passage."""
    terms: TermIndex
    error_lines: str
    """If it is a log."""
    warnings: tuple[str, ...] = ()
    """What its reader had to guess, or left out."""

    def passage(self, position: int) -> Passage:
        id_, section, text = self.pieces[position]
        return Passage(id_, self.name, self.title, text, section, origin="attachment", position=position)

    def around(self, position: int, reach: int) -> list[Passage]:
        return [self.passage(at) for at in range(max(0, position - reach), min(len(self.pieces), position + reach + 1))]

    def texts(self) -> tuple[str, str]:
        """All that a model may be shown of it: its headings, and what stands under them."""
        headings = dict.fromkeys(section for _, section, _ in self.pieces)
        return "\n".join(headings), "\n".join(text for _, _, text in self.pieces)
