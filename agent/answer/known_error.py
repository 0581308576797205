"""A known error code is answered from the catalogue, with no model call."""

from collections.abc import Mapping, Sequence
from typing import Literal

import sqlalchemy as sa
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.citations.numbering import cite
from agent.core.evidence import Claim, Passage, Quote
from agent.core.reply import Reply
from agent.error_codes.catalogue import CodeEntry, entries_of
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.state import Turn, case_of, closing, with_step
from agent.support.saved_answers.store import corrections_of
from agent.tools.calls import calling
from agent.tools.documents import get_context

MAX_CODES = 8
"""The most codes that one reply explains."""


async def catalogue(state: Turn, runtime: Runtime[TurnContext]) -> Command[Literal["remember", "tools", "escalate"]]:
    db, readable = runtime.context.services.db, runtime.context.request.collections
    entries = await db.read(entries_of, state["codes"])
    update = with_step(state, f"Looked up {', '.join(state['codes'])} in the error-code catalogue")
    if any(entry.escalate for entry in entries):
        case = case_of(state).copy()
        case["reason"] = "code"
        return Command(goto="escalate", update=update | Turn(case=case))
    corrected = await db.read(corrections_of, [entry.passage() for entry in entries], readable)
    if not (corrected or any(entry.solution for entry in entries)):
        query = " ".join([state["question"], *(entry.description for entry in entries)])
        return Command(goto="tools", update=update | calling(get_context, query))
    return Command(goto="remember", update=known_error(state | update, entries, corrected))


def known_error(state: Turn, entries: Sequence[CodeEntry], corrected: Mapping[str, list[Passage]]) -> Turn:
    language = state["language"]
    by_staff = {one.id: Claim(one.text, (Quote(one, one.text),)) for each in corrected.values() for one in each}
    entries = [entry for entry in entries if entry.code not in corrected]
    unfixed = [f"`{entry.code}`" for entry in entries if not entry.solution]
    closing_words = [say("answer.no_fix", language, codes=", ".join(unfixed))] if unfixed else []
    claims = (claim for entry in entries for claim in entry.claims(language))
    text, citations = cite([*by_staff.values(), *claims, *closing_words])
    partial = bool(unfixed or state["notes"])
    return closing(state, Reply(kind="known_error", level=2 if partial else 1, text=text, citations=citations))


def described(connection: sa.Connection, codes: Sequence[str], language: str) -> list[Claim]:
    """What the catalogue says about these codes."""
    return [claim for entry in entries_of(connection, codes) for claim in entry.claims(language)]


def without_fix(connection: sa.Connection, state: Turn) -> Turn:
    """The reply when the documents add nothing to the catalogue's description."""
    return known_error(state, entries_of(connection, state["codes"]), {})
