"""The same three calls as MCP tools."""

import logging
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import ToolAnnotations
from starlette.types import Receive, Scope, Send

from agent.core.reply import Reply
from bot import __version__
from bot.api import shapes
from bot.api.refusal import Refusal

logging.getLogger("mcp.server").setLevel(logging.CRITICAL)  # its complaints quote what a client sent

_server = MCPServer("Footnote", version=__version__, log_level=None, subscriptions=False)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)


@_server.tool(description=shapes.ASK, annotations=ToolAnnotations(destructive_hint=False))  # it may open a ticket
async def ask(
    context: Context, question: shapes.Text, thread: shapes.Thread = None, history: shapes.History = None
) -> Reply:
    reply: Reply = await _call(context, "ask", shapes.Question(question=question, thread=thread, history=history))
    return reply


@_server.tool(description=shapes.SEARCH, annotations=_READS)
async def search(context: Context, query: shapes.Text) -> shapes.Passages:
    passages: shapes.Passages = await _call(context, "search", shapes.Query(query=query))
    return passages


@_server.tool(description=shapes.VERIFY, annotations=_READS)
async def verify(context: Context, text: shapes.Text) -> shapes.Claims:
    claims: shapes.Claims = await _call(context, "verify", shapes.Draft(text=text))
    return claims


async def _call(context: Context, name: str, given: object) -> Any:
    assert context.request_context.request
    state = context.request_context.request.state
    try:
        return await state.api.call(name, state.key, given)
    except Refusal as refusal:
        raise ToolError(str(refusal)) from None


async def serve_mcp(scope: Scope, receive: Receive, send: Send) -> None:
    """Nothing outlives a request, so any process may take the next one."""
    # Checking the Host guards servers that ask for no key. Here it would only shut out proxies.
    any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    _server.streamable_http_app(stateless_http=True, json_response=True, transport_security=any_host)
    manager = _server.session_manager  # a new one, made by the line above
    async with manager.run():
        await manager.handle_request(scope, receive, send)
