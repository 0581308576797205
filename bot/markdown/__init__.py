"""Rendering from parsed Markdown: what every chat platform shares."""

from bot.markdown.renderer import Renderer
from bot.markdown.splitting import split
from bot.markdown.tables import table_text
from bot.markdown.tree import Node, parse, plain

__all__ = ["Node", "Renderer", "parse", "plain", "split", "table_text"]
