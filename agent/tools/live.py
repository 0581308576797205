"""The operator's tools: who is offered which, and running those that only read."""

import asyncio
import json
from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from langchain_core.tools import tool
from langgraph.runtime import get_runtime

from agent.citations.evidence import PromptEvidence
from agent.core.evidence import Passage, SearchResult
from agent.core.identity import person_id
from agent.core.request import Request
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.text.plain import escape, one_line
from agent.tools.calls import ToolResult
from agent.tools.live_evidence import as_passage
from agent.tools.tool import GraphState, Tool

if TYPE_CHECKING:
    from agent.providers.tool_servers import RemoteTool

RESULT_SHARE = 1 / 3
"""The most that one result takes, of `evidence_chars`."""


def live_tools(context: TurnContext) -> dict[str, "RemoteTool"]:
    """Those that this turn may choose, by action."""
    tools = (each for client in context.services.tool_clients.values() for each in client.tools.values())
    return {each.action: each for each in tools if _is_allowed(each, context.request)}


async def list_tools(context: TurnContext) -> None:
    names = {each.server.name for each in live_tools(context).values()}
    await asyncio.gather(*(context.services.tool_clients[name].ready(context.seconds_left / 4) for name in names))


def is_unseen(request: Request) -> bool:
    """Nobody but the asker reads the reply."""
    return request.private or request.place.platform == "terminal"


def _is_allowed(remote: "RemoteTool", request: Request) -> bool:
    server, asker, place = remote.server, request.asker, request.place
    if not asker or request.unprompted or not (asker.member or server.guests):
        return False
    here = {place.channel, "direct"} if asker.direct else {place.channel}
    if server.channels is not None and place.platform != "terminal" and here.isdisjoint(server.channels):
        return False
    if remote.writes and not (asker.present and request.thread_id):
        return False
    return not (request.draft and (remote.writes or remote.private))


def as_tool(remote: "RemoteTool") -> Tool:
    does = f"{remote.server.name}: {one_line(remote.description, 600) or remote.name}"
    if remote.writes:
        described = f"{does} It changes something, so choose it only when the user asks for that. inputs: none."
    else:
        described = f"{does} Its arguments: {json.dumps(remote.open_schema, ensure_ascii=False)}"
    return Tool(remote.action, described, use_tool, arguments=partial(_new_calls, remote.action))


def _new_calls(action: str, inputs: Sequence[str], _: PromptEvidence, done: Collection[str]) -> list[str]:
    calls = dict.fromkeys(f"{action}\n{written.strip()}" for written in inputs or ["{}"])
    return [call for call in calls if call not in done]


def identified(remote: "RemoteTool", arguments: dict[str, Any], request: Request) -> dict[str, Any]:
    return remote.with_asker(arguments, person_id(request.user), request.asker.email if request.asker else "")


async def evidence_from(
    context: TurnContext, remote: "RemoteTool", arguments: dict[str, Any], text: str
) -> tuple[Passage, bool]:
    chars = round(context.services.settings.evidence_chars * RESULT_SHARE)
    return await asyncio.to_thread(as_passage, remote.server.name, remote.name, arguments, text, chars)


@tool(response_format="content_and_artifact")
async def use_tool(call: str, state: GraphState) -> tuple[str, dict[str, Any]]:
    """Run one of the operator's read-only tools. `call` is its action, and on the next line its arguments."""
    from agent.providers.tool_servers import ToolFailure

    context, (action, _, written) = get_runtime(TurnContext).context, call.partition("\n")
    remote = live_tools(context).get(action)

    def result(step: str, *found: Passage, trouble: str = "") -> tuple[str, dict[str, Any]]:
        """Steps go on tickets, so they hold neither arguments nor results."""
        context.meter.record("tool", action=action, outcome=trouble or step)
        content, artifact = ToolResult("use_tool", call, SearchResult(found), step).returned()
        if remote and trouble:
            artifact["note"] = say(f"tools.{trouble}", state["language"], system=escape(remote.server.name))
        return content, artifact | ({"live": "private" if remote.private else "shared"} if remote and found else {})

    if not remote or remote.writes or (remote.private and not is_unseen(context.request)):
        return result(f"Did not run {action}: the user has not asked for it")
    client = context.services.tool_clients[remote.server.name]
    try:
        # Half, so that there is time to answer without it.
        remote = await client.listed(remote.name, context.seconds_left / 2)
        arguments = remote.checked(written)
        text, failed = await client.call(
            remote.name, identified(remote, arguments, context.request), context.seconds_left / 2
        )
    except ValueError as fault:
        return result(f"Did not run {action} with those arguments: {fault}")
    except ToolFailure as failure:
        return result(f"{action} failed ({failure.cause}), and the user is told so", trouble=failure.cause)
    passage, is_cut = await evidence_from(context, remote, arguments, text)
    if failed:
        return result(f"{action} reported an error", passage, trouble="error")
    return result(f"Read {action}{', only its first part' * is_cut}", passage, trouble="cut" * is_cut)
