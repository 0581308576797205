"""What `ask`, `search` and `verify` take and give, over HTTP and MCP alike."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from agent.core.reply import Citation
from agent.core.request import MAX_QUESTION_CHARS

ASK = "Answer a question from the team's documents, with a quote for each claim. `kind` tells if it is an answer."
SEARCH = "Find the passages of the team's documents that fit a query best, the best first."
VERIFY = "Check a draft against the team's documents. Each claim comes back with its quotes, or as unsupported."


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


def _printable(name: str) -> str:
    if not name.isprintable() or name != name.strip():
        raise ValueError("it must be printable, with no space at either end")
    return name


Text = Annotated[str, Field(max_length=MAX_QUESTION_CHARS), AfterValidator(_not_blank)]
Thread = Annotated[
    Annotated[str, Field(max_length=200, coerce_numbers_to_str=True), AfterValidator(_printable)] | None,
    Field(description="A name of your choice. The same name continues a conversation. With none, nothing is stored."),
]


class Said(BaseModel):
    role: Literal["user", "assistant"]
    text: str


History = Annotated[list[Said] | None, Field(max_length=200, description="Earlier messages, the oldest first.")]


class Question(BaseModel):
    question: Text
    thread: Thread = None
    history: History = None


class Query(BaseModel):
    query: Text


class Draft(BaseModel):
    text: Text


class _Result(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Passage(_Result):
    document: str
    title: str
    section: str
    url: str | None
    text: str


class Passages(_Result):
    passages: list[Passage]
    confidence: float = Field(description="How likely it is that they answer the query, from 0 to 1.")


class Claim(_Result):
    claim: str
    supported: bool
    citations: list[Citation]


class Claims(_Result):
    claims: list[Claim]
