"""Splitting Markdown into parts that each fit a limit and are each whole Markdown."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from agent.text.plain import escape
from agent.text.sentences import sentence_bounds
from bot.chat.markdown.renderer import Renderer, record
from bot.chat.markdown.tree import Node, paragraph_of, parse, plain

Fits = Callable[[Node], bool]
Cut = tuple[Node | None, Node | None]
"""What fits, and what is left."""

_LINE_END = re.compile(r"\n")
_WORD_END = re.compile(r"\s+")


def split(markdown: str, limit: int, measure: Callable[[str], int] = len) -> list[str]:
    """Parts of standard Markdown with `measure(part) <= limit`. Pass the size of a part as it will be sent.

    A block that fits one part is never cut. A longer code block is closed and reopened with its language, a table
    repeats its header, and a list keeps its numbers. Every part is measured exactly as it is returned.
    """
    if not markdown.strip():
        return []
    if measure(markdown) <= limit:
        return [markdown]
    write = _Writer().node

    def fits(node: Node) -> bool:
        return measure(write(node)) <= limit

    parts: list[str] = []
    rest: Node | None = parse(markdown)
    while rest and rest.children:
        head, tail = _cut(rest, fits, fits)
        if head is None:
            head, tail = _cut(_loosened(rest), fits, fits)
        if head is None:
            raise ValueError(f"A limit of {limit} leaves no room for text.")
        parts.append(write(head))
        rest = tail
    return [part for part in parts if part.strip()]


def _cut(node: Node, fits: Fits, fits_alone: Fits) -> Cut:
    """`fits` says whether a node fits the part being filled; `fits_alone`, whether it would fit an empty one."""
    if node.text:
        return _cut_text(node, fits, fits_alone)
    children = node.children
    count = _most(len(children), lambda n: fits(node.holding(children[:n])))
    if count == len(children):
        return (node, None) if count else (None, node)
    taken, following, later = children[:count], children[count], children[count + 1 :]
    head: Node | None = None
    tail: Node | None = following
    if following.kind == "text" or (following.kind != "row" and not fits_alone(node.holding([following]))):
        head, tail = _cut(
            following,
            lambda piece: fits(node.holding([*taken, piece])),
            lambda piece: fits_alone(node.holding([piece])),
        )
    if head:
        taken = (*taken, head)
    elif count > 1 and taken[-1].kind == "heading" and fits(node.holding(taken[:-1])):
        return node.holding(taken[:-1]), node.holding(children[count - 1 :])
    if not taken:
        return None, node
    left = (tail, *later) if tail else later
    rest = replace(node, detail="") if node.kind == "item" else node
    return node.holding(taken), rest.holding(left) if left else None


def _cut_text(node: Node, fits: Fits, fits_alone: Fits) -> Cut:
    text = node.text
    is_block = node.kind == "code_block"

    def piece(end: int) -> Node:
        return replace(node, text=text[:end].removesuffix("\n") if is_block else text[:end])

    room = _most(len(text), lambda end: fits(piece(end)))
    if room == len(text):
        return node, None
    boundary = _LINE_END if is_block else _WORD_END
    sentences = [] if is_block else [start for start, _ in sentence_bounds(text[: room + 1]) if start > room // 2]
    for ends in (sentences, [match.end() for match in boundary.finditer(text, 0, room)]):
        if ends and fits(piece(ends[-1])):
            return piece(ends[-1]), replace(node, text=text[ends[-1] :])
    first = boundary.search(text)
    if not room or fits_alone(piece(first.end() if first else len(text))):
        return None, node
    return piece(room), replace(node, text=text[room:])


def _most(total: int, fits: Callable[[int], bool]) -> int:
    """A count that was seen to fit, or 0. It doubles before it bisects, so a long text is never measured whole."""
    low, high = 0, 1
    while low < total and fits(high):
        low, high = high, min(total, high * 2)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low


def _loosened(document: Node) -> Node:
    """The first block as plain words, for what cannot be cut: a table's row or a URL longer than a part."""
    first, *later = document.children
    if first.kind == "table" and first.children:
        row, *rows = first.children
        words = record(first.header, [plain(cell) for cell in row.children])
        return document.holding([paragraph_of(words), *([first.holding(rows)] if rows else []), *later])
    return document.holding([paragraph_of(plain(first)), *later])


class _Writer(Renderer):
    """Markdown that parses back to the same tree."""

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        lines = [map(escape, header), ["-"] * len(header), *(map(escape, row) for row in rows)]
        return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

    def inline(self, nodes: Sequence[Node]) -> str:
        written = ""
        for node in nodes:
            if node.kind == "link" and written.endswith("!"):  # It would make the link an image.
                written = written[:-1] + "\\!"
            written += self.node(node)
        return written
