"""Putting a customer's questions to the bot. They belong to no thread, so nothing is stored or counted."""

import asyncio
import uuid
from typing import Literal

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.runtime import Runtime
from langgraph.types import Command, Send

from agent.core.reply import Reply
from agent.core.request import Request
from agent.core.workflow_arguments import WORKFLOWS
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.workflows.persona.state import Persona, QuestionResult, QuestionTask


async def try_out(state: Persona, runtime: Runtime[TurnContext]) -> Command[Literal["put_question", "present"]]:
    if state["mode"] != "support":
        return Command(goto="present")
    questions = dict.fromkeys(query for customer in state["customers"] for query in customer["queries"])
    await runtime.context.progress(say("persona.asking", state["language"], count=len(questions)))
    return Command(goto=[Send("put_question", QuestionTask(question=question)) for question in questions])


async def put_question(state: QuestionTask, runtime: Runtime[TurnContext]) -> Persona:
    context, meter = runtime.context, runtime.context.meter
    request = Request(
        id=uuid.uuid4().hex,
        text=state["question"],
        place=context.request.place,
        user=context.request.user,
        collections=context.request.collections,
        unlimited=True,
        documents_only=True,
        refusals=tuple((workflow, "A simulated customer starts no workflow.") for workflow in WORKFLOWS),
    )
    reply = await asyncio.create_task(_ask_apart(context, request))
    meter.model_calls += reply.model_calls
    meter.tokens += reply.tokens
    meter.record("asked", question=state["question"], kind=reply.kind, level=reply.level)
    cited = reply.citations if reply.kind in ("answer", "known_error") and reply.level < 3 else ()
    titles = {citation.document: citation.title or citation.document for citation in cited}
    untested = "" if cited else reply.model_failure or ("unclear" if reply.kind == "clarify" else "")
    result = QuestionResult(
        **state, answered=bool(cited), untested=untested, documents=list(titles), titles=list(titles.values())
    )
    return Persona(results=[result])


async def _ask_apart(context: TurnContext, request: Request) -> Reply:
    """In a task of its own, or LangGraph would run that turn as a subgraph, with this run's checkpoint settings."""
    var_child_runnable_config.set(None)
    return await context.ask(request)
