"""Pieces of Markdown in which outside text stays text."""

from collections.abc import Iterable

from agent.text import markdown
from agent.text.plain import escape, one_line


def quoted(text: str, limit: int | None = None) -> str:
    text = text.strip()
    if limit and len(text) > limit:
        text = text[: limit - 1].rstrip() + "…"
    # An indented line would become code, and show its escapes.
    return text and markdown.quoted("\n".join(escape(line.strip()) for line in text.splitlines()))


def brief(text: str, limit: int = 80) -> str:
    return escape(one_line(text, limit))


def section(heading: str, items: Iterable[str]) -> str:
    bullets = "\n".join(f"- {item}" for item in items)
    return f"**{heading}**\n{bullets}" if bullets else ""


def paragraphs(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))
