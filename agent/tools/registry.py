"""The tools that the chat model is offered, by action."""

from agent.runtime.context import TurnContext
from agent.runtime.memory import live_data
from agent.runtime.state import Turn
from agent.tools.documents import SEARCH
from agent.tools.live import as_tool, live_tools
from agent.tools.pages import READ_PAGE
from agent.tools.tool import Tool
from agent.tools.web import WEB_SEARCH

TOOLS = {tool.action: tool for tool in (SEARCH, READ_PAGE, WEB_SEARCH)}


def tools_for(state: Turn, context: TurnContext) -> dict[str, Tool]:
    """The built-in ones, then the operator's. A model that has read one of those writes no query for the web."""
    own = [
        tool for tool in TOOLS.values() if tool.is_available(context) and not (tool is WEB_SEARCH and live_data(state))
    ]
    return {tool.action: tool for tool in (*own, *map(as_tool, live_tools(context).values()))}
