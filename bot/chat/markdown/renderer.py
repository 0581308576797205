"""From the tree to a platform's text."""

import re
from collections.abc import Sequence

from rich.cells import cell_len

from agent.text.markdown import code_span, fenced, link, quoted
from agent.text.plain import escape
from bot.chat.markdown.tree import Node, parse, plain

TABLE_WIDTH = 72


class Renderer:
    """Writes standard Markdown, with tables as aligned text. A platform overrides the methods where it differs.

    Outside text enters through `text`, `code`, `code_block` and a link's `url`; `inner` and `label` are rendered.
    """

    def render(self, markdown: str) -> str:
        return self.node(parse(markdown))

    def text(self, text: str) -> str:
        return escape(text)

    def code(self, code: str) -> str:
        return code_span(code)

    def code_block(self, code: str, language: str) -> str:
        return fenced(code, language)

    def strong(self, inner: str) -> str:
        return f"**{inner}**"

    def emphasis(self, inner: str) -> str:
        return f"*{inner}*"

    def strike(self, inner: str) -> str:
        return f"~~{inner}~~"

    def link(self, label: str, url: str) -> str:
        """The label is empty for a bare URL."""
        return link(label, url) if label else f"<{url}>"

    def heading(self, inner: str, level: int) -> str:
        return f"{'#' * level} {inner}"

    def quote(self, inner: str) -> str:
        return quoted(inner)

    def item(self, marker: str, inner: str) -> str:
        """The marker is `-`, or a number and a dot."""
        return f"{marker} {hanging(inner, marker)}"

    def rule(self) -> str:
        return "___"

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        return self.code_block(table_text(header, rows), "")

    def node(self, node: Node) -> str:
        match node.kind:
            case "text":
                return self.text(node.text)
            case "code":
                return self.code(node.text)
            case "break":
                return "\n"
            case "strong" | "emphasis" | "strike":
                return self._styled(node)
            case "link":
                return self.link(self.inline(node.children).strip(), node.detail)
            case "line" | "row" | "cell":
                return self.inline(node.children).strip()
            case "paragraph":
                return "\n".join(filter(None, map(self.node, node.children)))
            case "heading":
                inner = self.inline(node.children).strip()
                return inner and self.heading(inner, len(node.detail))
            case "code_block":
                return self.code_block(node.text, node.detail)
            case "quote":
                inner = self._blocks(node)
                return inner and self.quote(inner)
            case "item":
                return self.item(node.detail, self._blocks(node)) if node.detail else self._blocks(node)
            case "table":
                return self.table(node.header, [[plain(cell) for cell in row.children] for row in node.children])
            case "rule":
                return self.rule()
            case "document" | "list":
                return self._blocks(node)

    def inline(self, nodes: Sequence[Node]) -> str:
        return "".join(map(self.node, nodes))

    def _styled(self, node: Node) -> str:
        """Marks work only when they touch the words, so white space stays outside them."""
        inner = self.inline(node.children)
        style = {"strong": self.strong, "emphasis": self.emphasis, "strike": self.strike}[node.kind]
        words = inner.strip()
        return inner.replace(words, style(words), 1) if words else inner

    def _blocks(self, parent: Node) -> str:
        pieces: list[str] = []
        previous: Node | None = None
        for block in parent.children:
            if rendered := self.node(block):
                if previous:
                    pieces.append("\n" if _may_touch(parent, previous, block) else "\n\n")
                pieces.append(rendered)
                previous = block
        return "".join(pieces)


def hanging(text: str, marker: str) -> str:
    """With every line but the first indented to stand under an item's words."""
    return re.sub(r"\n(?=[^\n])", "\n" + " " * (len(marker) + 1), text)


def table_text(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """For a monospaced block: aligned columns; or, when those would wrap in a chat window, one record a row."""
    widths = [max(1, *map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    if rows and sum(widths) + 2 * (len(widths) - 1) > TABLE_WIDTH:
        return "\n\n".join(record(header, row) for row in rows)
    return "\n".join(
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in (header, ["-" * width for width in widths], *rows)
    )


def record(header: Sequence[str], row: Sequence[str]) -> str:
    return "\n".join(f"{name}: {cell}".rstrip() if name else cell for name, cell in zip(header, row, strict=True))


def _may_touch(parent: Node, previous: Node, block: Node) -> bool:
    """Whether two blocks stay apart without a blank line. An item without a marker is the rest of a split one."""
    if parent.kind == "list":
        return bool(previous.detail)
    if parent.kind != "item" or previous.kind != "paragraph":
        return False
    if block.kind == "list":
        return block.children[0].detail in ("-", "1.") and bool(block.children[0].children)
    return block.kind == "code_block"
