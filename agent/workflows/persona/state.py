"""What a persona run's checkpoints hold. Its `Panel` stays in the thread, for a follow-up to revise."""

from operator import add
from typing import Annotated, Any, TypedDict

from agent.settings.workflows import Mode
from agent.workflows.spending import Spending

TRAITS = ("age", "sex", "location", "interest", "hobby", "job", "info")

Traits = dict[str, str | int]


class Customer(TypedDict):
    character: str
    traits: Traits
    given: list[str]
    """The traits that the user gave. The others are invented."""
    queries: list[str]
    misfits: list[str]


class Panel(TypedDict):
    description: str
    options: dict[str, str]
    customers: list[Customer]


class QuestionTask(TypedDict):
    question: str


class QuestionResult(QuestionTask):
    answered: bool
    untested: str
    """Why no answer says nothing about the documents: `unclear`, or the chat model's failure."""
    documents: list[str]
    titles: list[str]


class Persona(TypedDict, total=False):
    description: str
    change: str
    """What a follow-up asks for."""
    before: list[Customer]
    """The customers that it changes."""
    mode: Mode
    language: str
    count: int
    look_ups: list[str]
    tool_calls: int
    facts: list[dict[str, Any]]
    """The passages that the look-ups found."""
    used: list[str]
    """The handles of the facts that the characters drew on."""
    character: str
    customer: Customer
    """The one being made."""
    subjects: list[str]
    """What the documents cover, as that customer is told it."""
    revisions: int
    customers: list[Customer]
    results: Annotated[list[QuestionResult], add]
    steps: Annotated[list[str], add]
    spent: Spending
    reply: dict[str, Any]


def described(traits: Traits) -> str:
    return "; ".join(f"{name}: {traits[name]}" for name in TRAITS if name in traits)
