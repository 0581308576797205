"""The daily budgets: tokens for answers, tokens for workflows, and each person's runs."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from agent.core.reply import Reply
from agent.core.request import Request
from agent.core.route import Route
from agent.limits import allowances
from agent.limits.allowances import pseudonym
from agent.settings import Settings
from agent.storage.tables.conversations import turns

Budget = Literal["answers", "workflows"]


@dataclass(frozen=True, slots=True)
class Standing:
    spent: frozenset[Budget]
    runs: int
    """The workflows that this person has finished today."""


def tokens_of(settings: Settings) -> dict[Budget, int]:
    return {"answers": settings.daily_tokens, "workflows": settings.daily_workflow_tokens}


def standing(connection: sa.Connection, settings: Settings, person: str, now: float) -> Standing:
    sizes = tokens_of(settings)
    runs, *used = allowances.used_today(connection, [_runs(person), *map(_tokens, sizes)], now)
    spent = (budget for (budget, size), tokens in zip(sizes.items(), used, strict=True) if size and tokens >= size)
    return Standing(frozenset(spent), int(runs))


def charge(connection: sa.Connection, request: Request, reply: Reply, now: float) -> None:
    """A run that was stopped, or failed, counts if it spent anything. Its turn's route says what it was."""
    is_run = reply.kind in ("report", "persona")
    if not (is_run or reply.tokens):
        return
    route = connection.scalar(sa.select(turns.c.route).where(turns.c.id == request.id))
    if is_run := is_run or route in (Route.RESEARCH, Route.PERSONA):
        allowances.add(connection, _runs(request.user), 1, now)
    for_workflow = is_run or route == Route.RESEARCH_PLAN
    allowances.add(connection, _tokens("workflows" if for_workflow else "answers"), reply.tokens, now)


def _tokens(budget: Budget) -> str:
    return f"tokens:{budget}"


def _runs(person: str) -> str:
    return f"runs:{pseudonym(person)}"
