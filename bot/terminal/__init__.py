"""The terminal: lines in, replies out."""

from bot.terminal.conversation import ask, chat

__all__ = ["ask", "chat"]
