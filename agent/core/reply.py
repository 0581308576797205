"""What a turn returns. Its JSON is part of the public interface."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from agent.core.evidence import Origin

Kind = Literal["answer", "known_error", "sources", "clarify", "escalation", "declined", "chat", "report", "persona"]
Level = Literal[1, 2, 3]


class Citation(BaseModel):
    model_config = ConfigDict(frozen=True)

    n: int
    """The mark in the text. Several quotes from one place share a number."""
    document: str
    title: str
    section: str = ""
    url: str | None = None
    quote: str
    origin: Origin = "docs"
    changed: bool = False
    source: str = ""
    collection: str = ""
    page: int | None = None
    edition: str = ""
    edited: str = ""
    """The day when the page was last edited, where its service tells."""
    claim: str = ""
    """The words of the reply that this quote supports."""
    passage: str = ""
    """The id of the passage that holds the quote."""


class Page(BaseModel):
    """A page that came near the question without answering it."""

    model_config = ConfigDict(frozen=True)

    document: str
    title: str
    url: str | None = None


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Kind
    level: Level = 1
    """1 resolved, 2 partial or uncertain, 3 needs a person."""
    text: str
    """Markdown with marks such as `[1]`, without the list of sources. Empty when the bot stays silent."""
    citations: tuple[Citation, ...] = ()
    ticket: int | None = None
    steps: tuple[str, ...] = ()
    model_calls: int = 0
    tokens: int = 0
    ms: int = 0
    language: str = "en"
    confidence: float | None = None
    mode: Literal["written", "quoted"] | None = None
    """Whether the chat model wrote it or the documents are quoted. None for the bot's fixed words."""
    model_failure: str | None = None
    """Why the turn went on without its chat model, such as `timeout`."""
    note: str | None = None
    """A remark to show beneath the reply, such as why it is quoted."""
    nearest: tuple[Page, ...] = ()
    awaits: Literal["ticket", "go-ahead", "tool"] | None = None
    """The reply asks a yes-or-no question: shall it open a ticket, start the plan, or run the tool?"""
    goes_private: bool = False
    """The question needs a private tool, so the caller is to put it again where only its asker reads."""
    confidential: bool = False
    """It may repeat what a private tool said, so staff are not shown it."""
    full_text: str | None = None
    """The whole report, when `text` is only its summary."""
    research: dict[str, Any] | None = None
    persona: dict[str, Any] | None = None
