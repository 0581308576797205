"""What a research run's checkpoints hold while it lasts. They are deleted when it ends."""

from operator import add
from typing import Annotated, Any, TypedDict

from agent.core.evidence import Passage
from agent.settings.workflows import EffortName
from agent.workflows.spending import Spending


class Budgeted(TypedDict, total=False):
    effort: EffortName
    spent: Spending


class SearchTask(Budgeted, total=False):
    """One branch of a round."""

    query: str
    round: int
    broader: bool
    """It stands in for a web query that failed or found nothing."""


class Hits(TypedDict):
    """What a branch found: passages of the documents, or snippets of the web."""

    query: str
    round: int
    web: bool
    broader: bool
    found: list[dict[str, Any]]


class SourceExtract(TypedDict):
    """The parts of one document or page that bear on a query."""

    query: str
    round: int
    passages: list[dict[str, Any]]


class SummaryTask(Budgeted, total=False):
    """One source to summarise."""

    question: str
    source: SourceExtract
    no_model: str | None


class Note(SourceExtract):
    relevant: bool
    summary: str
    """Unchecked, so it guides the reflection and is never shown."""
    key_lines: list[str]
    """The sentences that matter most, as `passage id:offset`."""


class Remark(TypedDict):
    """Something that the report must admit: a message of the `research` area, and its values."""

    message: str
    about: str
    cause: str


class Research(Budgeted, total=False):
    topic: str
    """In the asker's own words."""
    question: str
    """The topic, made to stand without its thread."""
    conversation: str
    answers_given: list[str]
    """The bot's earlier replies in the thread, which quote the documents."""
    language: str
    waits: bool
    """It shows its plan first."""
    role: str
    round: int
    queries: list[str]
    """Those of the round in hand."""
    asked: Annotated[list[str], add]
    hits: Annotated[list[Hits], add]
    opened: Annotated[list[str], add]
    """The addresses of the pages that were read."""
    notes: Annotated[list[Note], add]
    remarks: Annotated[list[Remark], add]
    steps: Annotated[list[str], add]
    no_model: str | None
    """Why the run does without the chat model: the end of an `answer.model_` message."""
    reply: dict[str, Any]


def passages_of(source: SourceExtract) -> list[Passage]:
    return [Passage(**fields) for fields in source["passages"]]


def relevant_notes(state: Research) -> list[Note]:
    return [note for note in state["notes"] if note["relevant"]]


def remark(message: str, about: str = "", cause: str = "") -> Remark:
    return Remark(message=message, about=about, cause=cause)
