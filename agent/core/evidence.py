"""What an answer rests on: passages, the words quoted from them, and the claims that those words support."""

from dataclasses import dataclass
from typing import Literal

Origin = Literal["docs", "web", "catalogue", "staff", "attachment", "tool"]


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of a document, a web page, a catalogue entry or an attachment. Its text is Markdown."""

    id: str
    document: str
    title: str
    text: str
    section: str = ""
    """The heading path, joined by " › "."""
    url: str | None = None
    page: int | None = None
    origin: Origin = "docs"
    source: str = ""
    collection: str = ""
    edition: str = ""
    position: int = 0
    """Its place among the passages of its document, from 0."""
    edited: str = ""
    """The day when its page was last edited, as YYYY-MM-DD, where a service tells."""
    question: str = ""
    """What was asked, if this is an answer in a thread. It helps to find the passage, and is never shown."""
    score: float = 0.0
    """How well it fits the search that found it, 0 to 1."""

    @property
    def searched_text(self) -> str:
        return "\n".join([self.title, self.section, self.question, self.text])

    @property
    def document_key(self) -> tuple[str, ...]:
        return self.origin, self.collection, self.source, self.document

    @property
    def place(self) -> tuple[str, ...]:
        """Its document and section."""
        return *self.document_key, self.section


@dataclass(frozen=True, slots=True)
class Quote:
    passage: Passage
    words: str
    """A verbatim, unbroken stretch of the passage's text."""


@dataclass(frozen=True, slots=True)
class Claim:
    """One block of a reply, as Markdown, with the words that it rests on."""

    text: str
    quotes: tuple[Quote, ...]


@dataclass(frozen=True, slots=True)
class SearchResult:
    """The result of a search: the best passage first."""

    passages: tuple[Passage, ...] = ()
    confidence: float = 0.0
    """How likely it is that these passages answer the question, up to 1; 0 when they are unrelated to it."""
