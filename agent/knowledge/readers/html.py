"""HTML to Markdown whose headings carry their anchors. DOCX and reStructuredText come this way too."""

import re
import textwrap
import warnings
from typing import Any
from urllib.parse import quote

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from markdownify import MarkdownConverter

from agent.knowledge.outline import heading_words
from agent.knowledge.readers.base import Content, decode, markdown_table
from agent.knowledge.readers.main_content import HEADINGS, classes, main_content
from agent.settings.ingest import IngestSettings
from agent.text.markdown import blocks
from agent.text.plain import escape_inline, one_line

_WIDEST_SPAN = 50
_CLOSING = "data-closes-section"
"""Marks an empty heading, which ends the last term's section so that the text after the list is not filed under it."""
_NOTICES = {"note", "tip", "warning", "caution", "important"}
_TITLE_PARTS = re.compile(r" [|·•–—-] ")
_TERM_END = re.compile(r"\A(.*?):?(\**)\n\n(?!- |\||```|\d+\. )")

warnings.filterwarnings("ignore", category=UnusualUsageWarning)


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    page = parse(decode(data))
    tab = one_line(page.title.get_text()) if page.title else ""
    text = to_markdown(main_content(page))
    first = next((block for block in blocks(text) if block.kind == "heading" and block.content), None)
    heading = heading_words(first.content) if first else ""
    is_title = first and (first.number == 1 or heading in tab or not tab)
    return Content(text, "converted", heading if is_title else _TITLE_PARTS.split(tab)[0])


def parse(html: str) -> BeautifulSoup:
    return BeautifulSoup(html, "lxml")


def fragment_to_markdown(html: str) -> str:
    return to_markdown(parse(html))


def to_markdown(root: Tag) -> str:
    for literal in root.select("tt, span.literal"):
        literal.name = "code"
    for caption in root.select("summary, .admonition-title, .rubric, .topic-title, caption, button"):
        if not caption.find(["b", "strong", *HEADINGS]) and not caption.find_parent(HEADINGS):
            caption.string = one_line(caption.get_text())
            caption.contents[0].wrap(Tag(name="strong"))
        caption.name = "caption" if caption.name == "caption" else "div"
    _terms_to_headings(root)
    for definitions in root.find_all("dl"):
        _terms_to_items(definitions)
    converter = _Converter(bullets="-", wrap=True, wrap_width=None, autolinks=False, strip=["img", "video", "title"])
    return converter.process_tag(root, set()).strip("\n")


def _terms_to_headings(root: Tag) -> None:
    """Reference pages define each setting as a term with an anchor. That makes it a section that a link can open."""
    level = 1
    for element in root.find_all([*HEADINGS, "dt"]):
        if element.name != "dt":
            if element.parent and _NOTICES.intersection(classes(element.parent)):
                element.name = "dt"
            else:
                level = int(element.name[1])
        elif element.has_attr("id") and not element.find_parent(["li", "td", "blockquote"]):
            _join_aliases(element)
            element.name = f"h{min(6, level + len(element.find_parents('dl')))}"
            if element.parent and not element.find_next_sibling("dt"):
                element.parent.append(Tag(name=element.name, attrs={_CLOSING: ""}))


def _terms_to_items(definitions: Tag) -> None:
    """A term shares a line with the start of its definition, so that no quote gives one without the other."""
    terms = definitions.find_all("dt", recursive=False)
    if not terms or definitions.find(HEADINGS):
        return
    definitions.name = "ul"
    for term in terms:
        if term.parent is not definitions:
            continue
        _join_aliases(term)
        item = term.wrap(Tag(name="li"))
        while (meaning := item.find_next_sibling()) and meaning.name == "dd":
            item.append(meaning.extract())


def _join_aliases(term: Tag) -> None:
    while (alias := term.find_next_sibling()) and alias.name == "dt":
        term.extend([", ", *alias.extract().contents])


def _anchor(heading: Tag) -> str:
    if own := heading.get("id"):
        return str(own)
    words = heading.get_text().strip()
    for parent in heading.find_parents(limit=5):
        first_words = next(parent.stripped_strings, "")
        if parent.name in ("body", "main") or not words.startswith(first_words):
            break
        if parent.has_attr("id") and parent.find(HEADINGS) is heading:
            return str(parent["id"])
    before = heading.find_previous_sibling()
    for mark in [*heading.find_all(["a", "span"]), *([before] if before and not before.get_text().strip() else [])]:
        if name := mark.get("id") or mark.get("name"):
            return str(name)
    return ""


class _Converter(MarkdownConverter):
    def process_tag(self, node: Tag, parent_tags: Any = None) -> str:
        if node.name == "table" and "_inline" not in parent_tags:
            return self._table(node, parent_tags)
        if node.name == "pre" and "_inline" not in parent_tags:
            return _code_block(node)
        return str(super().process_tag(node, parent_tags))  # type: ignore[misc]

    def escape(self, text: str, parent_tags: Any) -> str:
        """A stretch of text seldom begins a line, so what is markup only there is left to `convert_p`."""
        return escape_inline(text)

    def convert_p(self, el: Tag, text: str, parent_tags: Any) -> str:
        text = re.sub(r"(?m)^ *(?=#|[=-]+ *$)", r"\\", text.strip())
        return self._block(text, parent_tags)

    def convert_div(self, el: Tag, text: str, parent_tags: Any) -> str:
        return self._block(text, parent_tags)

    convert_aside = convert_details = convert_figure = convert_header = convert_dd = convert_caption = convert_div

    def convert_dt(self, el: Tag, text: str, parent_tags: Any) -> str:
        words = one_line(text)
        return self._block(f"**{words}**" if words and "*" not in words else words, parent_tags)

    def convert_li(self, el: Tag, text: str, parent_tags: Any) -> str:
        if el.find("dt", recursive=False):
            text = _TERM_END.sub(r"\1\2: ", text.strip())
        return str(super().convert_li(el, text, parent_tags))  # type: ignore[misc]

    def convert_pre(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f" `{one_line(text)}` "

    def convert_a(self, el: Tag, text: str, parent_tags: Any) -> str:
        target = quote(str(el.get("href", "")).strip(), safe="/:#?&=%@+,;~!$*'")
        if not target or not text.strip() or "\n" in text.strip() or {"_noformat", *HEADINGS} & parent_tags:
            return "" if target.startswith("#") and text.strip() in ("#", "¶", "§", "\u200b", "🔗") else text
        before, after = " " * text[0].isspace(), " " * text[-1].isspace()
        return text if target.startswith("javascript:") else f"{before}[{text.strip()}]({target}){after}"

    def convert_hN(self, n: int, el: Tag, text: str, parent_tags: Any) -> str:
        words = one_line(text)
        if el.has_attr(_CLOSING):
            return f"\n\n{'#' * n}\n\n"
        if {"_inline", "li", "blockquote"} & parent_tags:
            return self.convert_dt(el, text, parent_tags)
        anchor = quote(_anchor(el), safe="=:/%")
        return f"\n\n{'#' * min(n, 6)} {words}{f' {{#{anchor}}}' * bool(anchor)}\n\n" if words else ""

    def convert_sup(self, el: Tag, text: str, parent_tags: Any) -> str:
        """10³ must not read as 103."""
        return f"^{text}" if text.lstrip("-−").isdecimal() else text

    def _block(self, text: str, parent_tags: Any) -> str:
        return f" {text.strip()} " if "_inline" in parent_tags else f"\n\n{text.strip()}\n\n" * bool(text.strip())

    def _table(self, table: Tag, parent_tags: Any) -> str:
        rows = [
            row.find_all(["td", "th"], recursive=False)
            for row in table.find_all("tr")
            if row.find_parent("table") is table
        ]
        caption = table.find("caption", recursive=False)
        above = self.process_tag(caption, parent_tags) if caption else ""
        is_layout = table.get("role") == "presentation" or (
            not table.find("th") and table.find(["table", "pre", *HEADINGS])
        )
        if is_layout or all(len(cells) < 2 for cells in rows):
            for cell in (cells := [cell for row in rows for cell in row]):
                cell.name = "div"
            parts = [part for cell in cells if (part := self.process_tag(cell, parent_tags).strip())]
            if len(parts) > 1 and not any("\n" in part or part.startswith("#") for part in parts):
                return above + self._block("\n".join(f"- {part}" for part in parts), parent_tags)
            return above + self._block("\n\n".join(parts), parent_tags)
        grid = [row for row in self._grid(rows, parent_tags) if any(row)]
        return above + self._block(markdown_table(grid), parent_tags)

    def _grid(self, rows: list[Any], parent_tags: Any) -> list[list[str]]:
        """A merged cell is repeated in each of its rows, so that a row can be read alone."""
        grid: list[dict[int, str]] = [{} for _ in rows]
        for number, cells in enumerate(rows):
            column = 0
            for cell in cells:
                while column in grid[number]:
                    column += 1
                cell.name = "div"
                words = one_line(self.process_tag(cell, parent_tags | {"_inline"}))
                down, across = (_span(cell, name) for name in ("rowspan", "colspan"))
                shown = words.replace("\\|", "|").replace("|", "\\|")  # in code too
                for row in grid[number : number + down]:
                    row |= {column + step: shown if len(cells) > 1 or not step else "" for step in range(across)}
        return [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]


def _span(cell: Tag, name: str) -> int:
    value = str(cell.get(name, ""))
    return min(max(int(value), 1), _WIDEST_SPAN) if value.isdecimal() else 1


def _code_block(pre: Tag) -> str:
    for line in pre.find_all(["br", "div"]):  # highlighters end lines with these instead of line feeds
        if line.name == "br" or not (line.find(["br", "div"]) or line.get_text().endswith("\n")):
            line.insert_after("\n")
    code = textwrap.dedent(pre.get_text()).strip("\n").rstrip()
    names = " ".join(
        name for tag in [pre, *pre.find_all("code", limit=1), *pre.find_parents(limit=2)] for name in classes(tag)
    )
    language = re.search(r"\b(?:language|lang|highlight)-([\w+#]+)", names)
    fence = "```"
    while fence in code:
        fence += "`"
    return f"\n\n{fence}{language[1] if language else ''}\n{code}\n{fence}\n\n" if code.strip() else ""
