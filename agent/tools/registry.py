"""The tools that the chat model is offered, by action."""

from agent.tools.documents import SEARCH
from agent.tools.pages import READ_PAGE
from agent.tools.web import WEB_SEARCH

TOOLS = {tool.action: tool for tool in (SEARCH, READ_PAGE, WEB_SEARCH)}
