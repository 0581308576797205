"""Building a workflow's subgraph, and running it inside a turn until it ends or somebody stops it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.conversations.threads import stop_requested
from agent.core.reply import Reply
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.state import Turn, replying
from agent.storage.database import DatabaseUnavailable
from agent.workflows.spending import reading, settle

STOP_POLL_SECONDS = 0.25
MAX_STEPS = 1000
"""A backstop. Rounds, revisions and the size of a panel are bounded far below it."""
LONG_CHARS = 1800
"""A longer result reaches a chat as a summary and a file."""

Subgraph = CompiledStateGraph[Any, TurnContext, Any, Any]
WorkflowNode = Callable[[Any, Runtime[TurnContext]], Awaitable[Any]]


def compile_workflow(name: str, state: type[Any], nodes: Iterable[WorkflowNode], edges: Mapping[str, str]) -> Subgraph:
    """It uses the checkpointer of the turn that runs it. Checkpoints store the nodes' names, so never rename one."""
    graph = StateGraph(state, context_schema=TurnContext)
    for node in nodes:
        graph.add_node(_metered(node))
    for start, end in edges.items():
        graph.add_edge(start, end)
    return graph.compile(name=name)


async def run_workflow(
    graph: Subgraph, opening: Mapping[str, Any], context: TurnContext
) -> tuple[Turn, dict[str, Any]]:
    """The turn's update, and the subgraph's last state. A resumed subgraph ignores `opening`."""
    state = dict(opening)
    config: RunnableConfig = {
        "recursion_limit": MAX_STEPS,
        "max_concurrency": context.services.settings.workflow_calls_at_once,
    }
    try:
        async with asyncio.timeout(None) as scope:
            watcher = asyncio.create_task(_cancel_on_stop(context, scope))
            try:
                async for latest in graph.astream(opening, config, context=context, stream_mode="values"):
                    state = latest
            finally:
                watcher.cancel()
    except TimeoutError:
        if not scope.expired():
            raise
    settle(state.get("spent", {}), context.meter)
    stopped = Reply(kind="chat", level=2, text=say("workflow.stopped", state["language"]), steps=("Stopped",))
    reply = Reply.model_validate(state["reply"]) if state.get("reply") else stopped
    # A go-ahead, or the same command given again, finishes what another request began.
    return replying(reply) | Turn(request_id=context.request.id, steps=state.get("steps", [])), state


def needs_a_file(text: str, context: TurnContext) -> bool:
    return len(text) > LONG_CHARS and context.request.place.platform != "terminal"


def _metered(node: WorkflowNode) -> Any:
    """Its update also says what the run has spent, unless it sets that itself."""

    @wraps(node)  # LangGraph reads a node's name, input and destinations from its signature
    async def metered(state: Any, runtime: Runtime[TurnContext]) -> Any:
        result = await node(state, runtime)
        spent = {"spent": reading(runtime.context.meter)}
        return replace(result, update=spent | (result.update or {})) if isinstance(result, Command) else spent | result

    return metered


async def _cancel_on_stop(context: TurnContext, scope: asyncio.Timeout) -> None:
    request = context.request
    since = request.received_at or time.time() - context.meter.seconds
    while request.thread_id:
        with suppress(DatabaseUnavailable):
            if await context.services.db.read(stop_requested, request.thread_id, since):
                scope.reschedule(0)
                return
        await asyncio.sleep(STOP_POLL_SECONDS)
