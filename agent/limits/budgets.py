"""The daily budgets: tokens for answers, tokens for workflows, and each person's runs."""

from typing import Literal

import sqlalchemy as sa

from agent.core.reply import Reply
from agent.core.request import Request
from agent.core.route import WORKFLOW_ROUTES, Route
from agent.limits import allowances
from agent.limits.allowances import pseudonym
from agent.settings.operations import OperationSettings

Budget = Literal["answers", "workflows"]


def sizes(settings: OperationSettings) -> dict[Budget, int]:
    """In tokens. 0 is no limit."""
    return {"answers": settings.daily_tokens, "workflows": settings.daily_workflow_tokens}


def spent(connection: sa.Connection, settings: OperationSettings, now: float) -> list[Budget]:
    size = sizes(settings)
    used = allowances.used_today(connection, [_tokens(budget) for budget in size], now)
    return [budget for budget, tokens in zip(size, used, strict=True) if 0 < size[budget] <= tokens]


def count_run(
    connection: sa.Connection, settings: OperationSettings, request: Request, now: float
) -> Literal["staff_only", "workflows_spent", "runs"] | None:
    """Count a workflow's run, or say what is in its way. It counts from its start, or many at once would all pass."""
    if settings.workflows_for == "staff" and not request.staff:
        return "staff_only"
    if "workflows" in spent(connection, settings, now):
        return "workflows_spent"
    reserved = allowances.reserve(connection, _runs(request), request.id, settings.user_workflows_per_day, now)
    return None if reserved else "runs"


def charge(connection: sa.Connection, request: Request, reply: Reply, route: Route, now: float) -> None:
    """A plan is no run yet. Nor is one that ended before it spent anything, or that a later try refused or gave up."""
    is_workflow = route in WORKFLOW_ROUTES
    did_nothing = is_workflow and not (reply.tokens or reply.kind in ("report", "persona"))
    if did_nothing or route in (Route.RESEARCH_PLAN, Route.REFUSED, Route.FAILURE):
        allowances.cancel(connection, _runs(request), request.id, now)
    spend(connection, "workflows" if is_workflow else "answers", reply.tokens, now)


def spend(connection: sa.Connection, budget: Budget, tokens: int, now: float) -> None:
    if tokens:
        allowances.add(connection, _tokens(budget), tokens, now)


def _tokens(budget: Budget) -> str:
    return f"tokens:{budget}"


def _runs(request: Request) -> str:
    return f"runs:{pseudonym(request.user)}"
