"""Markdown and MDX, without what only a site generator understands: front matter, imports, components, directives."""

import tomllib
from collections.abc import Mapping
from typing import Any

import yaml

from agent.knowledge.chunking.chunker import FRONT_MATTER
from agent.knowledge.outline import heading_words
from agent.knowledge.readers.base import Content, decode
from agent.knowledge.readers.directives import plain_markdown
from agent.settings.ingest import IngestSettings
from agent.text.markdown import blocks


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    text = decode(data)
    facts: Mapping[str, Any] = {}
    if front := FRONT_MATTER.match(text):
        facts, text = _front_matter(front[1], front[2]), text[front.end() :]
    text = plain_markdown(text, mdx=name.lower().endswith(".mdx"))
    title, slug = facts.get("title"), facts.get("slug") or facts.get("permalink")
    return Content(
        text,
        "markdown",
        str(title) if isinstance(title, str | int | float) else first_heading(text),
        slug if isinstance(slug, str) else None,
    )


def first_heading(markdown: str, *, alone: bool = False) -> str:
    """The document's title: its first heading, if no other ranks as high, or (unless `alone`) if it is of level 1."""
    found = blocks(markdown)
    headings = [block for block in found if block.kind == "heading"]
    if not headings:
        return ""
    level, *others = (heading.number or 0 for heading in headings)
    is_title = (level == 1 and not alone) or (headings[0] is found[0] and all(other > level for other in others))
    return heading_words(headings[0].content) if is_title else ""


def _front_matter(fence: str, text: str) -> Mapping[str, Any]:
    try:
        facts = tomllib.loads(text) if fence == "+++" else yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError):  # most often a title with a colon and no quotes
        facts = dict(line.split(": ", 1) for line in text.splitlines() if ": " in line)
    return facts if isinstance(facts, dict) else {}
