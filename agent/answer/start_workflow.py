"""Starting a workflow, if its asker may."""

import time
from typing import Literal

from langgraph.types import Command

from agent.core.reply import Reply
from agent.core.request import Request
from agent.core.route import Route
from agent.core.workflow_arguments import Workflow, is_usable, split_options
from agent.limits import budgets
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.state import Turn, replying

Start = Command[Literal["research", "persona", "remember"]]


async def start_workflow(
    state: Turn, context: TurnContext, workflow: Workflow, typed: str, *, revising: bool = False
) -> Start:
    request = context.request
    topic, options = split_options(workflow, typed)
    options += request.options
    if not is_usable(topic, options):
        return _declined(say(f"chat.usage_{workflow}", state["language"]))
    if workflow == "persona" and not context.services.model:
        return _declined(say("persona.no_model", state["language"]))
    if refusal := await admit_run(context, workflow, state["language"]):
        return _declined(refusal)
    update = Turn(
        route=Route(workflow), question=topic, options=dict(options), revising=revising, order=order_of(request)
    )
    return Command(goto=workflow, update=update)


async def admit_run(context: TurnContext, workflow: str, language: str) -> str | None:
    """Count a run against the asker's limits, or say why it may not start."""
    request, settings = context.request, context.services.settings
    if (forbidden := dict(request.refusals).get(workflow)) or request.unlimited:
        return forbidden
    limit = await context.services.db.write(budgets.count_run, settings, request, time.time())
    return limit and say(f"limits.{limit}", language, limit=settings.user_workflows_per_day)


def order_of(request: Request) -> str:
    """Equal for two requests that ask for the same run, with the same rights."""
    collections = None if request.collections is None else sorted(request.collections)
    return repr((request.workflow, request.text, request.options, request.user, collections, request.refusals))


def declining(text: str) -> Turn:
    return replying(Reply(kind="declined", level=2, text=text)) | Turn(route=Route.REFUSED)


def _declined(text: str) -> Start:
    return Command(goto="remember", update=declining(text))
