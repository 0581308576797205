"""What a thread's checkpoint holds: plain data and a bounded window of messages."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from langchain_core.messages import AnyMessage
from langgraph.graph.message import add_messages

from agent.core.reply import Reply
from agent.core.route import Route
from agent.support.tickets.store import Reason

CASE_STEPS = 20
CASE_CHARS = 6000


class Case(TypedDict):
    """The problem in hand. It lasts over a clarifying question, a second try and an offer of a ticket."""

    question: str
    steps: list[str]
    turns: list[str]
    """The turns that answered it."""
    passages: list[str]
    """The ids of the passages that those answers cited."""
    nearest: list[dict[str, Any]]
    clarified: bool
    retried: bool
    reason: Reason
    """Why it would go to a person."""
    evidence: NotRequired[list[str]]
    """The ids of the passages for a reply that is suggested to staff."""


class Proposal(TypedDict):
    """A call of a tool that writes, exactly as its asker was shown it."""

    id: str
    """Of the turn that showed it."""
    asker: str
    action: str
    arguments: dict[str, Any]
    at: float


class Turn(TypedDict, total=False):
    messages: Annotated[list[AnyMessage], add_messages]
    language: str
    case: Case | None
    last_kind: str | None
    awaits: str | None
    panel: dict[str, Any] | None
    """The simulated customers that a follow-up may revise."""
    report: str | None
    """The turn of the latest research report, which a follow-up may draw on."""
    live: Literal["shared", "private"] | None
    """An operator's tool has answered in this thread, so any later words of the bot's may repeat what it said."""

    # The rest begins afresh with each turn.
    request_id: str
    route: Route
    """A checkpoint may bring it back as a plain string, so compare it with `==`."""
    question: str
    """What is to be answered: the message, joined to its case where it continues one; or a workflow's topic."""
    options: dict[str, str]
    """A workflow's."""
    revising: bool
    """The workflow changes the thread's panel."""
    order: str
    """What asked for the workflow. The same order, given again, resumes a run that was cut off."""
    codes: list[str]
    """Catalogue entries that describe the question's error but have no fix."""
    steps: list[str]
    notes: list[str]
    model_failure: str | None
    preface: dict[str, Any] | None
    """A `Reply` with what a hand-over says first: what is missing, and what came closest."""
    summary: str
    """The model's account of the case, for staff."""
    gap: bool
    """The documents lack the answer."""
    topic: str | None
    """One of the operator's, or empty. None until the message has been read for it."""
    confidential: bool
    proposal: Proposal | None
    reply: dict[str, Any] | None


def fresh(request_id: str) -> Turn:
    return Turn(
        request_id=request_id,
        route=Route.QUESTION,
        question="",
        options={},
        revising=False,
        order="",
        codes=[],
        steps=[],
        notes=[],
        model_failure=None,
        preface=None,
        summary="",
        gap=False,
        topic=None,
        confidential=False,
        proposal=None,
        reply=None,
    )


def new_case(question: str) -> Case:
    return Case(
        question=question,
        steps=[],
        turns=[],
        passages=[],
        nearest=[],
        clarified=False,
        retried=False,
        reason="no_answer",
    )


def case_of(state: Turn) -> Case:
    return state.get("case") or new_case(state["question"])


def continued(case: Case, more: str) -> Case:
    """The case, with what the asker has added to it."""
    case = case.copy()
    case["question"] = f"{case['question'][:CASE_CHARS]}\n{more}".strip()
    return case


def replying(reply: Reply) -> Turn:
    """The update with which a node ends its turn."""
    return Turn(reply=reply.model_dump(mode="json"))


def with_step(state: Turn, *steps: str) -> Turn:
    return Turn(steps=[*state["steps"], *steps])


def closing(state: Turn, reply: Reply) -> Turn:
    """Like `replying`, for a reply that works on the case: the case keeps what was tried."""
    case = case_of(state).copy()
    case["steps"] = [*case["steps"], *state["steps"]][-CASE_STEPS:]
    if reply.citations:
        # A tool's section holds its arguments, and steps go on tickets.
        paths = ((c.title or c.document, c.document if c.origin == "tool" else c.section) for c in reply.citations)
        places = dict.fromkeys(" › ".join(filter(None, path)) for path in paths)
        case["steps"].append(f"{'Showed' if reply.level == 3 else 'Answered from'} {'; '.join(places)}")
        case["turns"] = [*case["turns"], state["request_id"]]
        case["passages"] = [*case["passages"], *(citation.passage for citation in reply.citations)]
    return replying(reply) | Turn(case=case, steps=state["steps"], notes=state["notes"])
