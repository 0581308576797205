"""Driving the turn's graph: alone, or under a thread's checkpoints, where it may resume or wait for a go-ahead."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any, cast

from langchain_core.messages import RemoveMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from agent.answer.start_workflow import admit_run, declining, order_of
from agent.core.identity import same_person
from agent.core.route import Route
from agent.core.workflow_arguments import WORKFLOWS
from agent.graph.builder import Graph, turn_graph
from agent.graph.pointing import with_what_it_points_at
from agent.intent import Intent, language_of, unmistakable
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.memory import divide, live_data, opening_messages, unsaid
from agent.runtime.services import Services
from agent.runtime.state import Turn, fresh
from agent.tools.attachments import read_attachments, unread_notes

MAX_GRAPH_STEPS = 200
"""A backstop. The budget of tool calls ends a turn long before."""

INTERRUPT = "__interrupt__"
ANSWERS = {Intent.YES: "yes", Intent.NO: "no", Intent.STOP: "no"}


async def run_alone(context: TurnContext) -> Turn:
    opening, context = await _opening(context, Turn())
    return cast(Turn, await turn_graph().ainvoke(opening, {"recursion_limit": MAX_GRAPH_STEPS}, context=context))


async def run_in_thread(context: TurnContext, thread_id: str) -> tuple[Turn, bool]:
    """The last state, and whether the graph came to its end, so that its checkpoints may be pruned.

    An ordinary turn saves one checkpoint, at its end. A workflow saves one after each of its steps.
    """
    request = context.request
    config: RunnableConfig = {"configurable": {"thread_id": thread_id}, "recursion_limit": MAX_GRAPH_STEPS}
    async with context.services.checkpoints.saver() as saver:
        graph = turn_graph().copy({"checkpointer": saver})
        saved = await saver.aget_tuple(config)
        state = cast(Turn, saved.checkpoint["channel_values"] if saved else {})
        resuming = state.get("request_id") == request.id
        plan_waits = saved is not None and any(channel == INTERRUPT for _, channel, _ in saved.pending_writes or ())

        context = _off_the_web(context, state)
        if not resuming and (verdict := _answer_to_proposal(state, context)):
            if verdict not in ("yes", "no"):
                language = state.get("language") or context.services.settings.language
                return fresh(request.id) | declining(say(f"tools.{verdict}", language)) | Turn(language=language), False
            state = cast(Turn, await graph.ainvoke(Command(resume=verdict), config, context=context, durability="exit"))
        elif _is_mid_workflow(state) and (resuming or state["order"] == order_of(request)):
            if not resuming and (refusal := await admit_run(context, state["route"], state["language"])):
                return state | declining(refusal), False
            state = await _run_workflow(graph, None, config, context)
        elif _is_mid_workflow(state) and plan_waits and (answer := await _answer_to_plan(context)):
            if answer == "yes" and (refusal := await admit_run(context, "research", state["language"])):
                return state | declining(refusal), False
            state = await _run_workflow(graph, Command(resume=answer), config, context)
        else:  # new input discards whatever was unfinished
            opening, context = await _opening(context, state)
            run = partial(graph.ainvoke, config=config, context=context, durability="exit", interrupt_before=WORKFLOWS)
            state = cast(Turn, await run(None if resuming else opening))
            if not (state.get("reply") or _is_mid_workflow(state)):  # it broke off at a node of an earlier release
                state = cast(Turn, await run(opening))
            if _is_mid_workflow(state):
                state = await _run_workflow(graph, None, config, _off_the_web(context, state))
    return state, state["route"] != Route.RESEARCH_PLAN


async def roll_back(services: Services, thread_id: str, turn_ids: Collection[str]) -> None:
    """Take a turn out of its thread's memory, when its question was edited or deleted before the reply went out."""
    checkpoints = services.checkpoints
    config: RunnableConfig = {"configurable": {"thread_id": thread_id}}
    async with services.heartbeat.lock(f"thread:{thread_id}") as lock, checkpoints.saver() as saver:
        graph = turn_graph().copy({"checkpointer": saver})
        state = (await graph.aget_state(config)).values
        if state.get("request_id") in turn_ids:
            before, own = divide(state["messages"])
            talk = [said for said in before if (said.id or "").startswith(f"{state['request_id']}:")]  # it comes again
            removed = [RemoveMessage(id=message.id or "") for message in (*talk, *own)]
            update = fresh("") | Turn(case=None, last_kind=None, awaits=None)
            update |= Turn(panel=None) if state["route"] == Route.PERSONA else Turn()
            await graph.aupdate_state(config, {**update, "messages": removed}, as_node="remember")
            await lock.write_and_release(await checkpoints.prune_with(thread_id, lambda _: None))


def _off_the_web(context: TurnContext, state: Turn) -> TurnContext:
    """Once the thread's memory holds what a tool said."""
    is_live = state.get("messages") and live_data(state)
    return replace(context, request=replace(context.request, documents_only=True)) if is_live else context


def _is_mid_workflow(state: Turn) -> bool:
    return state.get("route") in WORKFLOWS and not state.get("reply")


async def _run_workflow(graph: Graph, given: Command[Any] | None, config: RunnableConfig, context: TurnContext) -> Turn:
    result = await graph.ainvoke(given, config, context=context, durability="sync")
    state = cast(Turn, result)
    return state | Turn(route=Route.RESEARCH_PLAN, reply=result[INTERRUPT][0].value) if result.get(INTERRUPT) else state


def _answer_to_proposal(state: Turn, context: TurnContext) -> str | None:
    """ "yes" or "no" from the asker to the very call that waits; otherwise why it does not count, or None."""
    request, proposal = context.request, state.get("proposal")
    if request.confirms and not (proposal and proposal["id"] == request.confirms):
        return "stale"
    if not proposal or request.workflow or request.unprompted or not request.text:
        return None
    if not (answer := ANSWERS.get(unmistakable(request.text) or Intent.QUESTION)):
        return None
    is_typed_here = request.place.platform == "terminal" and request.asker and request.asker.present
    is_deliberate = answer == "no" or request.confirms or is_typed_here
    return answer if is_deliberate and same_person(request.user, proposal["asker"]) else "only_the_button"


async def _answer_to_plan(context: TurnContext) -> str | None:
    request = context.request
    if request.workflow or request.unprompted or not request.text:
        return None
    return ANSWERS.get((await context.services.triage.read(request.text, after="clarify")).intent)


async def _opening(context: TurnContext, earlier: Turn) -> tuple[Turn, TurnContext]:
    """The graph's input, and the context with the request's files read."""
    request = await with_what_it_points_at(context.request, context.services.triage, earlier.get("last_kind"))
    default = earlier.get("language") or context.services.settings.language
    language = language_of(request.text or request.quoted, default=default)
    files = await read_attachments(replace(context, request=request), language)
    request = replace(request, attachments=files)
    messages = [*unsaid(earlier.get("messages", []), context.withdrawn, language), *opening_messages(request)]
    opening = Turn(messages=messages, language=language, notes=unread_notes(files, language))
    opening |= Turn(report=None) if earlier.get("report") in context.withdrawn else Turn()
    return fresh(request.id) | opening, replace(context, request=request)
