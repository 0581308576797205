"""Rendering from parsed Markdown: what every chat platform shares."""

from bot.chat.markdown.renderer import Renderer, hanging, table_text
from bot.chat.markdown.splitting import split
from bot.chat.markdown.tree import Node, parse, plain

__all__ = ["Node", "Renderer", "hanging", "parse", "plain", "split", "table_text"]
