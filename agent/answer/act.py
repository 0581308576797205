"""A tool that writes: proposed from the asker's own words, confirmed by them, and run at most once."""

import json
import time
from typing import TYPE_CHECKING, Any

from langchain_core.messages import HumanMessage
from langgraph.runtime import Runtime
from langgraph.types import interrupt
from pydantic import BaseModel

from agent.answer.write import remark
from agent.citations.numbering import cite
from agent.conversations import tool_runs
from agent.core.evidence import Claim, Quote
from agent.core.reply import Reply
from agent.core.route import Route
from agent.intent import Intent, unmistakable
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.model_calls import ask, listed, today
from agent.runtime.state import Proposal, Turn, closing, fresh, replying, with_step
from agent.storage.outages import retry_during_outage
from agent.text.markdown import quoted
from agent.text.plain import escape
from agent.tools.live import evidence_from, identified, is_unseen, live_tools

if TYPE_CHECKING:
    from agent.providers.tool_servers import RemoteTool

CONFIRM_SECONDS = 3600
MAX_ARGUMENT_CHARS = 1500
"""All of them must be seen in one message."""

RULES = """A user wrote to a support assistant. This can be done for them: {name}: {does}
{today}
- wanted: true only if their last message asks for it, or completes or corrects such a request. Asking how it is \
done is no request.
- arguments: a JSON object, as a string, from their words alone, that fits: {schema}
- question: "", unless they have not given a required value. Never guess it: ask for it here, in their language."""


class Order(BaseModel):
    wanted: bool
    arguments: str = ""
    question: str = ""


async def propose(state: Turn, context: TurnContext, remote: "RemoteTool") -> Turn | None:
    """None when the asker did not ask for it. Raises `ModelFailure`.

    The model that chose the tool had read documents, results, files and other people. The one that is asked here
    reads none of them, so nothing in them can start the tool or reach its arguments.
    """
    from agent.providers.tool_servers import ToolFailure

    request, language, system = context.request, state["language"], escape(remote.server.name)
    try:
        remote = await context.services.tool_clients[remote.server.name].listed(remote.name, context.seconds_left / 2)
        identified(remote, {}, request)
    except ToolFailure as failure:
        return _saying(f"{say(f'tools.{failure.cause}', language, system=system)} {say('tools.not_run', language)}")
    earlier = await context.services.db.read(tool_runs.words_so_far, request)
    rules = RULES.format(
        name=remote.name, does=remote.description, today=today(), schema=json.dumps(remote.open_schema)
    )
    parts = listed("Their earlier messages", earlier), f"Their last message: {request.text}"
    order = await ask(context, "answer", Order, rules, *parts, max_tokens=800, seconds=context.seconds_left)
    if not order.wanted:
        return None
    try:
        arguments = None if order.question else remote.checked(order.arguments)
    except ValueError:
        arguments = None
    if arguments is None or len(shown := _shown(arguments)) > MAX_ARGUMENT_CHARS:
        needed = escape(", ".join(remote.open_schema["required"] or remote.open_schema["properties"]))
        text = remark(order.question, state, context, known=rules) or say("tools.needs", language, arguments=needed)
        return replying(Reply(kind="clarify", level=2, text=text)) | Turn(route=Route.TOOL)
    how = "type" if request.place.platform == "terminal" else "click"
    lead = say("tools.propose", language, tool=escape(remote.name), system=system)
    text = f"{lead}\n\n```\n{shown}\n```\n\n{say(f'tools.{how}', language)}"
    proposal = Proposal(id=request.id, asker=request.user, action=remote.action, arguments=arguments, at=time.time())
    update = replying(Reply(kind="clarify", level=2, text=text, awaits="tool"))
    update |= with_step(state, f"Proposed {remote.action}")
    return update | Turn(route=Route.TOOL, proposal=proposal, question=request.text)


async def confirm(state: Turn, runtime: Runtime[TurnContext]) -> Turn:
    """It waits after the proposing turn was remembered, and goes on as the turn that answers it."""
    interrupt(state["reply"])  # it would return the "yes" of a try that broke off, even to a later "no"
    context, proposal, language = runtime.context, state["proposal"], state["language"]
    assert proposal
    request, agreed = context.request, unmistakable(context.request.text) is Intent.YES
    remote = live_tools(context).get(proposal["action"])
    is_fresh = (request.received_at or time.time()) - proposal["at"] < CONFIRM_SECONDS
    otherwise = "stale" if agreed else "cancelled"
    if agreed and is_fresh and remote and (is_unseen(request) or not remote.private):
        await _run(context, remote, proposal)
        otherwise = "not_reached"
    # What is said rests on the record alone, whichever try or process made it.
    run = await context.services.db.read(tool_runs.find, proposal["id"])
    update = _saying(say(f"tools.{otherwise}", language))
    if run:
        step = f"Ran {proposal['action']}" if run.result else f"Started {proposal['action']}, with an unknown outcome"
        update |= closing(state | Turn(steps=[step], notes=[]), _outcome(run, language))
        update["question"] = state["question"]
        update["live"] = "private" if not remote or remote.private else state.get("live") or "shared"
    return fresh(request.id) | update | Turn(messages=[HumanMessage(request.text, id=request.id)])


async def _run(context: TurnContext, remote: "RemoteTool", proposal: Proposal) -> None:
    from agent.providers.tool_servers import ToolFailure

    db, client = context.services.db, context.services.tool_clients[remote.server.name]

    async def record_attempt() -> bool:
        return await db.write(tool_runs.begin, proposal["id"], context.request, remote.server.name)

    try:
        remote = await client.listed(remote.name, remote.server.timeout)
        arguments = identified(remote, proposal["arguments"], context.request)
        text, failed = await client.call(remote.name, arguments, remote.server.timeout, record_attempt)
    except ToolFailure:
        return
    passage, _ = await evidence_from(context, remote, {}, text)
    await retry_during_outage(lambda: db.write(tool_runs.finish, proposal["id"], passage, failed))


def _outcome(run: tool_runs.Run, language: str) -> Reply:
    if run.result is None:
        return Reply(kind="chat", level=2, text=say("tools.unknown", language, system=escape(run.system)))
    lead = say("tools.refused" if run.failed else "tools.done", language, system=escape(run.system))
    text, citations = cite([lead, Claim(quoted(run.result.text), (Quote(run.result, run.result.text),))])
    return Reply(kind="answer", level=2 if run.failed else 1, text=text, citations=citations)


def _saying(text: str) -> Turn:
    return replying(Reply(kind="chat", level=2, text=text)) | Turn(route=Route.TOOL)


def _shown(arguments: dict[str, Any]) -> str:
    """As JSON, in which nothing is invisible and nothing can end the code block."""
    text = json.dumps(arguments, ensure_ascii=False, indent=2)
    return "".join(c if c == "\n" or (c.isprintable() and c != "`") else f"\\u{ord(c):04x}" for c in text)
