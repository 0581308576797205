"""Putting a customer's questions to the bot. They belong to no thread, so nothing is stored or counted."""

import uuid
from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Command, Send

from agent.context import TurnContext
from agent.messages import say
from agent.persona.state import Persona, Question, Result
from agent.request import Request
from agent.workflows.orders import WORKFLOWS
from agent.workflows.spending import reading


async def try_out(state: Persona, runtime: Runtime[TurnContext]) -> Command[Literal["put_question", "present"]]:
    if state["mode"] != "support":
        return Command(goto="present")
    questions = dict.fromkeys(query for customer in state["customers"] for query in customer["queries"])
    await runtime.context.progress(say("persona.asking", state["language"], count=len(questions)))
    return Command(goto=[Send("put_question", Question(question=question)) for question in questions])


async def put_question(asked: Question, runtime: Runtime[TurnContext]) -> Persona:
    context, meter = runtime.context, runtime.context.meter
    request = Request(
        id=uuid.uuid4().hex,
        text=asked["question"],
        place=context.request.place,
        user=context.request.user,
        collections=context.request.collections,
        documents_only=True,
        refusals=tuple((workflow, "A simulated customer starts no workflow.") for workflow in WORKFLOWS),
    )
    reply = await context.ask(request)
    meter.model_calls += reply.model_calls
    meter.tokens += reply.tokens
    meter.record("asked", question=asked["question"], kind=reply.kind, level=reply.level)
    cited = reply.citations if reply.kind in ("answer", "known_error") and reply.level < 3 else ()
    titles = {citation.document: citation.title or citation.document for citation in cited}
    result = Result(**asked, answered=bool(cited), documents=list(titles), titles=list(titles.values()))
    return Persona(results=[result], spent=reading(meter))
