"""Cutting a document into passages that follow its structure.

A passage never crosses a heading, so its link opens the section that holds it. Its text is an unbroken stretch of the
document, white space and markup aside.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from agent.core.evidence import Origin, Passage
from agent.knowledge.chunking import boundaries
from agent.knowledge.document import BREAK, Document, Form, digest
from agent.knowledge.outline import LONGEST_HEADING, SEPARATOR, Outline
from agent.text.markdown import Block, blocks, inline_segments
from agent.text.plain import has_words, line_bounds, one_line, storable
from agent.text.sentences import CAPITALS, LIST_MARK

FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+)[ \t]*\n((?:#.*\n|[ \t]*\n)*[\w\"'-]+ *[:=](?:.*\n)+?)(?:\1|\.\.\.)[ \t]*$", re.M
)

_MARKDOWN_SIGNS = re.compile(r"\A\s*#{1,3} \S|^```|\n\n#{2,3} \w.*\n(?!#)", re.MULTILINE)
_CONTENTS = re.compile(
    r"\W*(?:topics|(?:table of )?contents|(?:on|in) this (?:page|article|section))\W*", re.IGNORECASE
)
_STATEMENT_WORDS = 7
_QUESTION_STORED, _QUESTION_EMBEDDED = 3000, 300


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
    whole = Passage("", document.id, title, "", origin=origin, edited=document.edited)
    whole = replace(whole, question=one_line(storable(document.question), _QUESTION_STORED))
    passages: list[Passage] = []
    for number, part in enumerate(text.split(BREAK) if form in ("pages", "rows") else [text], 1):
        page = number if form == "pages" else None
        for piece in _Part(part, form, document.url).pieces(outline):
            url = _link(document.url, f"page={page}" if page else piece.anchor)
            section = SEPARATOR.join(piece.path)
            passages.append(replace(whole, text=piece.text, section=section, url=url, page=page))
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
    return "\n".join(filter(None, [place, passage.question[:_QUESTION_EMBEDDED], words]))


def _link(url: str | None, fragment: str) -> str | None:
    return f"{url}#{quote(fragment, safe='=:/%')}" if url and fragment and "#" not in url else url


class _Part:
    """A document, or one of its pages or rows."""

    def __init__(self, text: str, form: Form, url: str | None) -> None:
        self.text = text + "\n"
        self.form = form
        self.own_links = ("#", f"{url}#")
        self.blocks = blocks(self.text)

    def pieces(self, outline: Outline) -> Iterator[_Piece]:
        start, first_block = 0, 0
        bare: tuple[int, str] | None = None
        for index, block in enumerate(self.blocks):
            is_heading = block.kind == "heading" and self.form != "plain"
            if block.depth or (top := block.start if is_heading else self._noise_from(index)) is None:
                continue
            body = list(self._section(start, top, self.blocks[first_block:index], outline))
            yield from body
            if is_heading:
                level, words = block.number or 1, block.content
                if bare and not body and level <= bare[0]:
                    yield _Piece(bare[1], outline.path[:-1], outline.anchor)
                outline.enter(level, words)
                # A long heading with nothing under it is a statement in large type.
                bare = (level, outline.path[-1]) if outline.path and len(words.split()) >= _STATEMENT_WORDS else None
            elif body:
                bare = None
            start, first_block = block.end, index + 1
        body = list(self._section(start, len(self.text), self.blocks[first_block:], outline))
        yield from body or ([_Piece(bare[1], outline.path[:-1], outline.anchor)] if bare else [])

    def _noise_from(self, index: int) -> int | None:
        """Where it starts, if the block is a comment, or a table of contents with its caption."""
        block, above = self.blocks[index], self.blocks[max(0, index - 1)]
        if block.kind == "html":
            comment, closed, rest = block.content.strip().partition("-->")
            return block.start if comment.startswith("<!--") and closed and not rest else None
        if block.kind != "list":
            return None
        targets = [_only_link(line) for line in self.text[block.start : block.end].split("\n") if line.strip()]
        if all(targets) and above.kind == "paragraph" and not above.depth and _CONTENTS.fullmatch(above.content):
            return above.start
        return block.start if all(target.startswith(self.own_links) for target in targets) else None

    def _section(self, start: int, end: int, held: Sequence[Block], outline: Outline) -> Iterator[_Piece]:
        captions = self._plain_headings(held) if self.form == "plain" else {}
        most = boundaries.LIMIT if self.form == "rows" else boundaries.TARGET
        if not captions and boundaries.size(self.text[start:end]) <= most:
            stretches = [(start, end)]
        else:
            prices = boundaries.boundaries(self.text, held) | dict.fromkeys(captions, boundaries.AT_HEADING)
            stretches = boundaries.choose(self.text, start, end, prices)
        places = list(captions)
        wholes = [block for block in held if block.kind in ("fence", "indented", "table")]
        for left, right in stretches:
            words = self.text[left:right]
            if not has_words(boundaries.readable(words)):
                continue
            above = bisect_right(places, right - len(words.lstrip("\n")))
            is_under_one = above and above == bisect_left(places, right)
            path = (*outline.path, captions[places[above - 1]]) if is_under_one else outline.path
            first = bisect_right(wholes, left, key=lambda block: block.end)
            last = bisect_left(wholes, right, key=lambda block: block.start)
            yield _Piece(self._standing_alone(left, right, wholes[first:last]), path, outline.anchor)

    def _plain_headings(self, held: Sequence[Block]) -> dict[int, str]:
        """Lines in capitals, or underlined. Being guesses, they stay in the text and need not start a passage."""
        found = {}
        for block in held:
            if block.kind in ("paragraph", "heading") and not block.depth:
                source = self.text[block.start : block.end]
                line = source.partition("\n")[0].strip()
                is_underlined = block.kind == "heading" and source.count("\n") == 2
                if CAPITALS.fullmatch(line) or (is_underlined and len(line) <= 60 and "  " not in line):
                    found[block.start] = line
        return found

    def _standing_alone(self, start: int, end: int, wholes: Sequence[Block]) -> str:
        """The stretch as Markdown that reads the same without what came before. `wholes` are its code and tables."""
        text = re.sub(r"\A\s*\n", "", self.text[start:end]).rstrip()
        keep_indent = False
        for block in wholes:
            if block.kind == "fence":
                margin = self.text[block.start : self.text.index(block.markup, block.start)]
                fence = "".join(sign if sign in ">\t" else " " for sign in margin) + block.markup
                text = f"{fence}\n" * (block.start < start) + text + f"\n{fence}" * (end < block.end)
            elif block.kind == "indented":
                keep_indent |= block.start <= start and not block.depth and self.form != "plain"
            elif self.form not in ("markdown", "plain"):
                # Only a converted table repeats its header: a quote from written text must be found there as it is.
                rows = line_bounds(self.text, block.start, min(start, block.start + boundaries.TARGET))
                if len(rows) > 1 and (header := self.text[block.start : rows[1][1]]).endswith("\n"):
                    text = header + text
        indent = 0 if keep_indent else self._margin_at(start, text)
        return re.sub(rf"(?m)^ {{1,{indent}}}", "", text) if indent else text

    def _margin_at(self, start: int, text: str) -> int:
        """The indentation of a stretch's text; after a cut within an item, that of the item's words."""
        cut_line = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        if mark := LIST_MARK.match(cut_line):
            return mark.end()
        line = cut_line or text
        return len(line) - len(line.lstrip(" "))


def _only_link(line: str) -> str:
    """The target, if the line is an item that holds links and nothing after them."""
    mark = LIST_MARK.match(line)
    parts = list(inline_segments(line[mark.end() :].rstrip())) if mark else []
    return parts[-1].target if parts and parts[0].kind == "link" else ""
