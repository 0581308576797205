"""Markdown as a small immutable tree, holding only what a chat message can show."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from markdown_it.tree import SyntaxTreeNode

from agent.text.markdown import BARE_URL, MESSAGES, language_of

NodeKind = Literal[
    "document", "paragraph", "line", "heading", "code_block", "quote", "list", "item", "table", "row", "cell", "rule",
    "text", "code", "strong", "emphasis", "strike", "link", "break",
]  # fmt: skip

_MAX_DEPTH = 24
_STYLES: dict[str, NodeKind] = {"strong": "strong", "em": "emphasis", "s": "strike"}
_SCHEMES = ("http://", "https://", "mailto:")


@dataclass(frozen=True, slots=True)
class Node:
    kind: NodeKind
    children: tuple["Node", ...] = ()
    text: str = ""
    """The content of text, code and a code block."""
    detail: str = ""
    """A code block's language, a link's URL, an item's marker, or the marks of a heading or style."""
    header: tuple[str, ...] = ()
    """A table's column names."""

    def holding(self, children: Iterable["Node"]) -> "Node":
        return replace(self, children=tuple(children))


@lru_cache(maxsize=64)  # measuring, splitting and rendering one post all parse it
def parse(markdown: str) -> Node:
    """HTML is text, an image is a link, and a bare URL is a link without children."""
    tokens = MESSAGES.parse(markdown)
    if any(inner.level > _MAX_DEPTH for token in tokens for inner in (token, *(token.children or ()))):
        return Node("document", (paragraph_of(markdown),))  # The parser drops what is nested too deeply.
    return Node("document", _blocks(SyntaxTreeNode(tokens)))


def paragraph_of(text: str) -> Node:
    lines = (line.strip() for line in text.splitlines())
    return Node("paragraph", tuple(Node("line", (Node("text", text=line),)) for line in lines if line))


def plain(node: Node) -> str:
    """The words without their markup. A link's URL follows its label."""
    inner = [plain(child) for child in node.children]
    match node.kind:
        case "link":
            return f"{''.join(inner)} ({node.detail})" if inner else node.detail
        case "item":
            return f"{node.detail} " + "\n".join(inner)
        case "table":
            return "\n".join([" | ".join(node.header), *inner])
        case "row":
            return " | ".join(inner)
        case "document" | "paragraph" | "quote" | "list":
            return "\n".join(inner)
        case _:
            return node.text + "".join(inner)


def _blocks(parent: SyntaxTreeNode) -> tuple[Node, ...]:
    return tuple(map(_block, parent.children))


def _block(node: SyntaxTreeNode) -> Node:
    match node.type:
        case "paragraph":
            return Node("paragraph", _lines(_inlines(node.children[0])))
        case "heading":
            words = (Node("text", text=" ") if part.kind == "break" else part for part in _inlines(node.children[0]))
            return Node("heading", tuple(words), detail="#" * int(node.tag[1]))
        case "fence" | "code_block":
            return Node("code_block", text=node.content.removesuffix("\n"), detail=language_of(node.info))
        case "blockquote":
            return Node("quote", _blocks(node))
        case "bullet_list":
            return Node("list", tuple(Node("item", _blocks(item), detail="-") for item in node.children))
        case "ordered_list":
            numbered = enumerate(node.children, int(node.attrs.get("start", 1)))
            return Node("list", tuple(Node("item", _blocks(item), detail=f"{n}.") for n, item in numbered))
        case "table":
            header, *rows = (
                Node("row", tuple(Node("cell", tuple(_inlines(cell.children[0]))) for cell in row.children))
                for section in node.children
                for row in section.children
            )
            return Node("table", tuple(rows), header=tuple(map(plain, header.children)))
        case _:
            return Node("rule")


def _lines(inlines: Iterable[Node]) -> tuple[Node, ...]:
    lines: list[list[Node]] = [[]]
    for node in inlines:
        if node.kind == "break":
            lines.append([])
        else:
            lines[-1].append(node)
    return tuple(Node("line", tuple(line)) for line in lines if line)


def _inlines(parent: SyntaxTreeNode, *, in_link: bool = False) -> Iterator[Node]:
    for node in parent.children:
        if node.type in _STYLES:
            yield Node(_STYLES[node.type], tuple(_inlines(node, in_link=in_link)), detail=node.markup)
        elif node.type in ("softbreak", "hardbreak"):
            yield Node("text", text=" ") if in_link else Node("break", text="\n")
        elif node.type == "code_inline":
            yield Node("code", text=node.content)
        elif node.type in ("link", "image"):
            url = str(node.attrs.get("href") or node.attrs.get("src") or "")
            label = tuple(_inlines(node, in_link=True))
            if in_link or not url.lower().startswith(_SCHEMES):
                yield from label
            else:
                yield Node("link", () if node.markup == "autolink" else label, detail=url)
        else:
            for index, piece in enumerate([node.content] if in_link else BARE_URL.split(node.content)):
                if piece:
                    yield Node("link", detail=piece) if index % 2 else Node("text", text=piece)
