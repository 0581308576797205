"""A document's headings: their words, their nesting and their anchors."""

import re
from collections import Counter
from dataclasses import dataclass

from agent.text.markdown import inline_tokens
from agent.text.plain import one_line

SEPARATOR = " › "
LONGEST_HEADING = 200

_ATTRIBUTES = re.compile(r"\\?\{(?::? *|/\* *)#([^\s{}\\]++)[^{}]*\}\s*$")
_NAMED_ANCHOR = re.compile(r"<a\s[^<>]*?\b(?:name|id)=[\"']([^\"']+)[\"']")


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    words: str
    anchor: str


def heading_words(markdown: str) -> str:
    """Without images and HTML, but with a placeholder such as <name>."""
    shown = (
        token.content
        for token in inline_tokens(_ATTRIBUTES.sub("", markdown))
        if token.type != "image" and (token.type != "html_inline" or token.content[1:-1].isidentifier())
    )
    return one_line("".join(shown), LONGEST_HEADING)


def slug(words: str) -> str:
    """The anchor that GitHub, Docusaurus and Starlight give a heading."""
    return re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")


class Outline:
    """The headings above a place, as a document is read from the top."""

    def __init__(self, title: str, *, derive_anchors: bool) -> None:
        self._title = title.casefold()
        self._derive_anchors = derive_anchors
        self._open: list[Heading] = []
        self._slugs: Counter[str] = Counter()

    def enter(self, level: int, markdown: str) -> None:
        words = heading_words(markdown)
        named = _ATTRIBUTES.search(markdown) or _NAMED_ANCHOR.search(markdown)
        anchor = named[1] if named else self._next_slug(words)
        is_title = not self._open and words.casefold() == self._title
        self._open = [heading for heading in self._open if heading.level < level]
        if words and not is_title:
            self._open.append(Heading(level, words, anchor))

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(heading.words for heading in self._open)

    @property
    def anchor(self) -> str:
        return next((heading.anchor for heading in reversed(self._open) if heading.anchor), "")

    def _next_slug(self, words: str) -> str:
        if not self._derive_anchors:
            return ""
        name = slug(words)
        self._slugs[name] += 1
        return name if self._slugs[name] == 1 else f"{name}-{self._slugs[name] - 1}"
