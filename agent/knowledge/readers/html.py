"""HTML to Markdown whose headings carry their anchors. DOCX and reStructuredText come this way too."""

import re
import textwrap
import warnings
from typing import Any
from urllib.parse import quote

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from bs4.element import PageElement
from markdownify import MarkdownConverter

from agent.knowledge.outline import heading_words
from agent.knowledge.readers.base import Content, decode
from agent.knowledge.readers.html_lists import item_marks
from agent.knowledge.readers.html_reveal import reveal
from agent.knowledge.readers.html_signs import spell_out
from agent.knowledge.readers.html_tables import rows_of, table_text
from agent.knowledge.readers.html_tree import HEADINGS, attribute, classes, refill
from agent.knowledge.readers.html_tree import parse as parse
from agent.knowledge.readers.main_content import main_content
from agent.settings.ingest import IngestSettings
from agent.text.markdown import blocks, fenced
from agent.text.plain import escape_inline, one_line

_CLOSING = "data-closes-section"
"""Marks an empty heading, which ends the last term's section so that the text after the list is not filed under it."""
_NOTICES = {"note", "tip", "warning", "caution", "important"}
_ROLES = {"table": "table", "grid": "table", "row": "tr", "rowgroup": "tbody", "cell": "td", "gridcell": "td"}
_ROLES |= {"columnheader": "th", "rowheader": "th"}
_SIGNS = set("☑☐☒✓✔✗✘✕✅❌")
_SIGN_ABOVE = re.compile(rf"^ ?([{''.join(_SIGNS)}]) *\n\s*+(?![#|`-])", re.MULTILINE)
_SIGN_BELOW = re.compile(rf"(?<![\s|`]) *\n\s*+([{''.join(_SIGNS)}]) ?$", re.MULTILINE)
_TITLE_PARTS = re.compile(r" [|·•–—-] ")
_TERM_END = re.compile(r"\A(.*?):?(\**)\n\n(?!- |\||```|\d+\. )")

warnings.filterwarnings("ignore", category=UnusualUsageWarning)


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    page = parse(decode(data))
    title = page.select_one("title:not(svg title)")
    tab = one_line(title.get_text()) if title else ""
    text = _converted(shown_content(page))
    first = next((block for block in blocks(text) if block.kind == "heading" and block.content), None)
    heading = heading_words(first.content) if first else ""
    is_title = first and (first.number == 1 or heading in tab or not tab)
    return Content(text, "converted", heading if is_title else _TITLE_PARTS.split(tab)[0])


def shown_content(page: BeautifulSoup) -> Tag:
    reveal(page)
    _tables_by_role(page)
    spell_out(page)
    return main_content(page)


def fragment_to_markdown(html: str, *, holds_markdown: bool = False) -> str:
    return to_markdown(parse(html), holds_markdown=holds_markdown)


def to_markdown(root: Tag, *, holds_markdown: bool = False) -> str:
    spell_out(root)
    return _converted(root, holds_markdown=holds_markdown)


def _converted(root: Tag, *, holds_markdown: bool = False) -> str:
    for literal in root.select("tt, span.literal"):
        literal.name = "code"
    for caption in root.select("summary, .admonition-title, .rubric, .topic-title, caption, button"):
        if not caption.find(["b", "strong", *HEADINGS]) and not caption.find_parent(HEADINGS):
            words = caption.contents if caption.select_one("[data-struck]") else [one_line(caption.get_text())]
            refill(caption, [refill(Tag(name="strong"), words)])
        caption.name = "caption" if caption.name == "caption" else "div"
    for definitions in root.find_all("dl"):
        _join_aliases(definitions)
    _terms_to_headings(root)
    for definitions in root.find_all("dl"):
        _terms_to_items(definitions)
    converter = _Converter(bullets="-", wrap=True, wrap_width=None, autolinks=False, strip=["video", "del", "s"])
    return converter.process_tag(root, {"_markdown"} if holds_markdown else set()).strip("\n")


def _tables_by_role(page: Tag) -> None:
    for element in page.find_all(["div", "span"], role=list(_ROLES)):
        if _ROLES[attribute(element, "role")] == "table" or element.find_parent("table"):
            element.name = _ROLES[attribute(element, "role")]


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
            element.name = f"h{min(6, level + len(element.find_parents('dl')))}"
            if element.parent and not element.find_next_sibling("dt"):
                element.parent.append(Tag(name=element.name, attrs={_CLOSING: ""}))


def _terms_to_items(definitions: Tag) -> None:
    """A term shares a line with the start of its definition, so that no quote gives one without the other."""
    if not definitions.find("dt", recursive=False) or definitions.find(HEADINGS):
        return
    definitions.name = "ul"
    items: list[PageElement] = []
    item = None
    for child in _emptied(definitions):
        name = child.name if isinstance(child, Tag) else None
        if name == "dt":
            items.append(item := Tag(name="li"))
        elif name not in ("dd", None):
            item = None
        (items if item is None else item).append(child)
    definitions.extend(items)


def _join_aliases(definitions: Tag) -> None:
    term = None
    for child in _emptied(definitions):
        if isinstance(child, Tag):
            if child.name == "dt" and term is not None and (term.has_attr("id") or not child.has_attr("id")):
                term.extend([", ", *child.contents])
                continue
            term = child if child.name == "dt" else None
        definitions.append(child)


def _emptied(parent: Tag) -> list[PageElement]:
    children = list(parent.contents)
    parent.clear()
    return children


def _anchor(heading: Tag, entered: set[int]) -> str:
    """`entered` are the elements in which a heading was met before. Their ids are not this one's."""
    if own := heading.get("id"):
        return str(own)
    words = heading.get_text().strip()
    for parent in heading.find_parents(limit=5):
        if id(parent) in entered or parent.name in ("body", "main"):
            break
        entered.add(id(parent))
        if not words.startswith(next(parent.stripped_strings, "")):
            break
        if parent.has_attr("id") and parent.find(HEADINGS) is heading:
            return str(parent["id"])
    before = heading.find_previous_sibling()
    for mark in [*heading.find_all(["a", "span"]), *([before] if before and not before.get_text().strip() else [])]:
        if name := mark.get("id") or mark.get("name"):
            return str(name)
    return ""


class _Converter(MarkdownConverter):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._marks: dict[int, str] = {}
        self._entered: set[int] = set()

    def process_tag(self, node: Tag, parent_tags: Any = None) -> str:
        if node.has_attr("data-struck"):
            parent_tags = parent_tags | {"_struck"}
        if node.name == "table" and "_inline" not in parent_tags:
            return self._table(node, parent_tags)
        if node.name == "pre" and "_inline" not in parent_tags:
            return "" if "_struck" in parent_tags else _code_block(node)  # Markdown cannot strike a block of code
        if node.name == "ol":
            self._marks |= item_marks(node)
        if node.name in ("code", "kbd", "samp") and "_struck" in parent_tags:
            return _struck(super().process_tag(node, parent_tags - {"_struck"}))  # type: ignore[misc]
        text = _with_signs_joined(super().process_tag(node, parent_tags))  # type: ignore[misc]
        return text if "`" in text else text.replace("~~~~", "")  # two struck stretches that touch are one

    def process_text(self, el: PageElement, parent_tags: Any = None) -> str:
        """Each stretch is struck by itself, since a strike cannot span paragraphs, items or cells."""
        text = str(super().process_text(el, parent_tags))  # type: ignore[misc]
        return _struck(text) if "_struck" in parent_tags else text

    def escape(self, text: str, parent_tags: Any) -> str:
        """A stretch of text seldom begins a line, so what is markup only there is left to `convert_p`."""
        return text.replace("<", "\\<") if "_markdown" in parent_tags else escape_inline(text)

    def convert_title(self, el: Tag, text: str, parent_tags: Any) -> str:
        return ""

    def convert_x_sign(self, el: Tag, text: str, parent_tags: Any) -> str:
        """Set apart from the words that it touches."""
        before, after = (one.get_text() if one else "" for one in (el.previous_sibling, el.next_sibling))
        return text and " " * bool(before[-1:].strip()) + text + " " * (after[:1] not in ("", *" \n.,;:!?)"))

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
        mark = self._marks.get(id(el), "-")
        margin = " " * (len(mark.partition(" ")[0]) + 1)
        return f"{mark} {textwrap.indent(text.strip(), margin).lstrip()}\n" if text.strip() else "\n"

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
        anchor = quote(_anchor(el, self._entered), safe="=:/%")
        return f"\n\n{'#' * min(n, 6)} {words}{f' {{#{anchor}}}' * bool(anchor)}\n\n" if words else ""

    def convert_sup(self, el: Tag, text: str, parent_tags: Any) -> str:
        """10³ must not read as 103."""
        return f"^{text}" if text.lstrip("-−").isdecimal() else text

    def _block(self, text: str, parent_tags: Any) -> str:
        return f" {text.strip()} " if "_inline" in parent_tags else f"\n\n{text.strip()}\n\n" * bool(text.strip())

    def _table(self, table: Tag, parent_tags: Any) -> str:
        rows = rows_of(table)
        caption = table.find("caption", recursive=False)
        above = self.process_tag(caption, parent_tags) if caption else ""
        is_layout = table.get("role") == "presentation" or (
            not table.find("th") and table.find(["table", "pre", *HEADINGS])
        )
        if is_layout or all(len(cells) < 2 for cells in rows):
            parts = [part for row in rows for cell in row if (part := self._cell(cell, parent_tags).strip())]
            if len(parts) > 1 and not any("\n" in part or part.startswith("#") for part in parts):
                return above + self._block("\n".join(f"- {part}" for part in parts), parent_tags)
            return above + self._block("\n\n".join(parts), parent_tags)

        def words_of(cell: Tag) -> str:
            words = one_line(self._cell(cell, parent_tags | {"_inline"}))
            return words.replace("\\|", "|").replace("|", "\\|")  # in code too

        return above + self._block(table_text(rows, words_of), parent_tags)

    def _cell(self, cell: Tag, parent_tags: Any) -> str:
        is_struck = any(parent.has_attr("data-struck") for parent in cell.find_parents(limit=2))
        name, cell.name = cell.name, "div"
        text = self.process_tag(cell, parent_tags | {"_struck"} if is_struck else parent_tags)
        cell.name = name
        return text

    def convert_td(self, el: Tag, text: str, parent_tags: Any) -> str:
        """Of a table within a cell."""
        return f" {text.strip()} "

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"{text.rstrip()};"


def _with_signs_joined(text: str) -> str:
    """A box in a block of its own joins its label, which is on the side where the element has no box."""
    first, _, rest = text.strip().partition("\n")
    if rest and first.rstrip() in _SIGNS:
        return _SIGN_ABOVE.sub(r"\1 ", text)
    return _SIGN_BELOW.sub(r" \1", text) if rest.rpartition("\n")[2].lstrip() in _SIGNS else text


def _struck(text: str) -> str:
    words = text.strip()
    return text.replace(words, f"~~{words}~~", 1) if words else text


def _code_block(pre: Tag) -> str:
    for line in pre.find_all(["br", "div"]):  # highlighters end lines with these instead of line feeds
        if line.name == "br" or not (line.find(["br", "div"]) or line.get_text().endswith("\n")):
            line.append("\n")
    code = textwrap.dedent(pre.get_text()).strip("\n").rstrip()
    names = " ".join(
        name for tag in [pre, *pre.find_all("code", limit=1), *pre.find_parents(limit=2)] for name in classes(tag)
    )
    language = re.search(r"\b(?:language|lang|highlight)-([\w+#]+)", names)
    return f"\n\n{fenced(code, language[1] if language else '')}\n\n" if code.strip() else ""
