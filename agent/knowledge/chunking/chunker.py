"""Cutting a document into passages that follow its structure.

A passage never crosses a heading, so its link opens the section that holds it. Its text is an unbroken stretch of the
document, white space and markup aside.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from agent.core.evidence import Origin, Passage
from agent.knowledge.chunking import boundaries
from agent.knowledge.document import BREAK, Document, Form, digest
from agent.knowledge.outline import LONGEST_HEADING, SEPARATOR, Outline
from agent.text.plain import one_line, storable

BLOCKS = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])

FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+)[ \t]*\n((?:#.*\n|[ \t]*\n)*[\w\"'-]+ *[:=](?:.*\n)+?)(?:\1|\.\.\.)[ \t]*$", re.M
)

_CAPITALS = re.compile(r"(?:\d+(?:\.\d+)*\.? )?[A-ZÀ-Þ]{2}[A-ZÀ-Þ ()/&,'?-]{2,60}")
_COMMENT = re.compile(r"\s*<!--(?:(?!-->).)*-->\s*", re.DOTALL)
_MARKDOWN_SIGNS = re.compile(r"\A\s*#{1,3} \S|^```|\n\n#{2,3} \w.*\n(?!#)", re.MULTILINE)
_LINK_ITEM = re.compile(r"\s*(?:[-+*]|\d+\.) +\[.*\]\((\S+)\)\s*")
_CONTENTS = re.compile(
    r"\W*(?:topics|(?:table of )?contents|(?:on|in) this (?:page|article|section))\W*", re.IGNORECASE
)
_ITEM_MARGIN = re.compile(r" *(?:(?:[-+*]|\d+\.) +)?")
_STATEMENT_WORDS = 7


@dataclass(frozen=True, slots=True)
class _Piece:
    text: str
    path: tuple[str, ...]
    anchor: str


def chunk_text(
    document_id: str, title: str, markdown: str, *, origin: Origin = "docs", url: str | None = None
) -> list[Passage]:
    return chunk(Document(document_id, title, markdown, url=url), origin=origin)


def chunk(document: Document, *, origin: Origin = "docs") -> list[Passage]:
    text = storable(document.text).replace("\r\n", "\n").replace("\r", "\n")
    title = one_line(storable(document.title))
    form = document.form
    if form in ("plain", "markdown"):
        text = FRONT_MATTER.sub("", text)
    if form == "plain" and _MARKDOWN_SIGNS.search(text):
        form = "markdown"
    outline = Outline(title, derive_anchors=form == "markdown")
    passages: list[Passage] = []
    for number, part in enumerate(text.split(BREAK) if form in ("pages", "rows") else [text], 1):
        page = number if form == "pages" else None
        for piece in _Part(part, form, document.url).pieces(outline):
            url = _link(document.url, f"page={page}" if page else piece.anchor)
            section = SEPARATOR.join(piece.path)
            passages.append(Passage("", document.id, title, piece.text, section, url, page, origin))
    return identified(passages)


def identified(passages: Iterable[Passage]) -> list[Passage]:
    """One document's passages, numbered, with ids that survive edits elsewhere in the document."""
    seen: Counter[str] = Counter()
    result = []
    for position, passage in enumerate(passages):
        key = digest(passage.collection, passage.source, passage.document, passage.title, passage.section, passage.text)
        seen[key] += 1
        result.append(replace(passage, id=digest(key, seen[key]), position=position))
    return result


def embedded_text(passage: Passage) -> str:
    """What the embedding model reads: where the passage stands, then its words."""
    words = boundaries.readable(passage.text)
    title = "" if words.startswith(passage.title) else passage.title[:LONGEST_HEADING]
    place = ": ".join(filter(None, [title, *passage.section.split(SEPARATOR)[-3:]]))
    return f"{place}\n{words}" if place else words


def _link(url: str | None, fragment: str) -> str | None:
    return f"{url}#{quote(fragment, safe='=:/%')}" if url and fragment and "#" not in url else url


class _Part:
    """A document, or one of its pages or rows."""

    def __init__(self, text: str, form: Form, url: str | None) -> None:
        self.text = text + "\n"
        self.form = form
        self.own_links = ("#", f"{url}#")
        self.lines = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        self.tokens = BLOCKS.parse(self.text)

    def pieces(self, outline: Outline) -> Iterator[_Piece]:
        start, first_token = 0, 0
        bare: tuple[int, str] | None = None
        for index, token in enumerate(self.tokens):
            is_heading = token.type == "heading_open" and self.form != "plain"
            if token.level or not (left_out := self._span(token) if is_heading else self._noise(index)):
                continue
            top, bottom = left_out
            body = list(self._section(start, top, self.tokens[first_token:index], outline))
            yield from body
            if is_heading:
                level, words = int(token.tag[1]), self.tokens[index + 1].content
                if bare and not body and level <= bare[0]:
                    yield _Piece(bare[1], outline.path[:-1], outline.anchor)
                outline.enter(level, words)
                # A long heading with nothing under it is a statement in large type.
                bare = (level, outline.path[-1]) if outline.path and len(words.split()) >= _STATEMENT_WORDS else None
            elif body:
                bare = None
            start, first_token = bottom, index + 1
        body = list(self._section(start, len(self.text), self.tokens[first_token:], outline))
        yield from body or ([_Piece(bare[1], outline.path[:-1], outline.anchor)] if bare else [])

    def _noise(self, index: int) -> tuple[int, int] | None:
        """The span of a comment, or of a table of contents with its caption."""
        token = self.tokens[index]
        if token.type == "html_block" and _COMMENT.fullmatch(token.content):
            return self._span(token)
        if token.type not in ("bullet_list_open", "ordered_list_open"):
            return None
        top, bottom = self._span(token)
        links = [_LINK_ITEM.fullmatch(line) for line in self.text[top:bottom].split("\n") if line.strip()]
        if not all(links):
            return None
        follows_paragraph = index >= 3 and self.tokens[index - 1].type == "paragraph_close"
        if follows_paragraph and _CONTENTS.fullmatch(self.tokens[index - 2].content):
            return self._span(self.tokens[index - 3])[0], bottom
        return (top, bottom) if all(link and link[1].startswith(self.own_links) for link in links) else None

    def _section(self, start: int, end: int, tokens: Sequence[Token], outline: Outline) -> Iterator[_Piece]:
        captions = self._plain_headings(tokens) if self.form == "plain" else {}
        if not captions and boundaries.size(self.text[start:end]) <= (
            boundaries.LIMIT if self.form == "rows" else boundaries.TARGET
        ):
            stretches = [(start, end)]
        else:
            prices = boundaries.boundaries(self.text, self.lines, tokens) | dict.fromkeys(
                captions, boundaries.AT_HEADING
            )
            stretches = boundaries.choose(self.text, start, end, prices)
        blocks = [token for token in tokens if token.type in ("fence", "table_open", "code_block")]
        for left, right in stretches:
            words = self.text[left:right]
            if not any(map(str.isalnum, boundaries.readable(words))):
                continue
            begins = left + len(words) - len(words.lstrip("\n"))
            above = [caption for at, caption in captions.items() if at <= begins]
            spans_several = any(begins < at < right for at in captions)
            path = outline.path if spans_several else (*outline.path, *above[-1:])
            yield _Piece(self._standing_alone(left, right, blocks), path, outline.anchor)

    def _plain_headings(self, tokens: Sequence[Token]) -> dict[int, str]:
        """Lines in capitals, or underlined. Being guesses, they stay in the text and need not start a passage."""
        found = {}
        for token in tokens:
            if token.type in ("paragraph_open", "heading_open") and token.map and not token.level:
                first, last = token.map
                line = self.text[self.lines[first] : self.lines[first + 1]].strip()
                is_underlined = token.type == "heading_open" and last - first == 2
                if _CAPITALS.fullmatch(line) or (is_underlined and len(line) <= 60 and "  " not in line):
                    found[self.lines[first]] = line
        return found

    def _standing_alone(self, start: int, end: int, blocks: Sequence[Token]) -> str:
        """The stretch as Markdown that reads the same without what came before it."""
        text = re.sub(r"\A\s*\n", "", self.text[start:end]).rstrip()
        keep_indent = False
        for block in blocks:
            top, bottom = self._span(block)
            if bottom <= start or top >= end:
                continue
            if block.type == "fence":
                fence = self.text[top : self.text.index(block.markup, top)]
                fence = re.sub(r"[^>\s]", " ", fence) + block.markup
                text = f"{fence}\n" * (top < start) + text + f"\n{fence}" * (end < bottom)
            elif block.type == "code_block":
                keep_indent |= top <= start and not block.level and self.form != "plain"
            elif top < start and self.form not in ("markdown", "plain") and block.map:
                # Only a converted table repeats its header: a quote from written text must be found there as it is.
                header = self.text[top : self.lines[block.map[0] + 2]]
                text = header + text if top + len(header) <= start and len(header) < boundaries.TARGET else text
        cut_line = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        margin = _ITEM_MARGIN.match(cut_line) if cut_line else None
        indent = 0 if keep_indent else margin.end() if margin else len(text) - len(text.lstrip(" "))
        return re.sub(rf"(?m)^ {{1,{indent}}}", "", text) if indent else text

    def _span(self, token: Token) -> tuple[int, int]:
        first, last = token.map or (0, 0)
        return self.lines[first], self.lines[last]
