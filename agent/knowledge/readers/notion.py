"""The Markdown of Notion's API: a block on each line, children behind tabs, and tags for what Markdown lacks."""

import re
from collections.abc import Iterator
from html import escape
from itertools import takewhile
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag
from markdown_it import MarkdownIt

from agent.knowledge.readers import html
from agent.knowledge.readers.callouts import make_callout
from agent.knowledge.readers.html_signs import TICKED, UNTICKED
from agent.knowledge.readers.html_tree import attribute, refill
from agent.text.markdown import unmarked

SITE = "https://www.notion.so"

_INLINE = MarkdownIt().disable(["entity", "emphasis"])
_INLINE.parse("ready")  # before two threads can use it at once
_LITERAL = r"\\.| \* |`+[^`]+`+|<[^<>]*>|\]\([^()\s]*\)"
_STYLED = re.compile(rf"{_LITERAL}|(\*{{1,3}}|~~)((?>{_LITERAL}|.)+?)\1")
"""Notion escapes every other star, and styles spaces too, as in `**Note: **`, which CommonMark would not read."""
_STYLES = {"*": "em", "~~": "del"}
_ATTRIBUTES = re.compile(r'(?<!\\)\{(?:[\w-]+="[^"]*" ?)+\}$')
_FENCE = re.compile(r"(`{3,})([^`]*)|(\$\$)")
_MARK = re.compile(r"(?:(?P<heading>#{1,6})|(?P<number>\d{1,8})\.|- \[(?P<box>[ xX])\]|(?P<mark>[->]))(?: |$)|")
_TAG = re.compile(r"<(/?)([\w-]+)(?:\s[^<>]*)?(?<!/)>")
_WHOLE = re.compile(r"<(?:summary|t[dhr]|col|colgroup|callout|details|table)\b")
_ID = re.compile(r"([0-9a-f]{32})(?:[?#}/]|$)")
_SIGNED = re.compile(r"[?&](?:x-amz-)?signature=", re.IGNORECASE)
_FILES = ("file", "pdf", "audio", "video")


def to_markdown(text: str) -> str:
    page = _parse(text)
    for element in reversed(page.find_all()):
        if element.name in ("callout", "tab"):
            _box(element)
        elif element.name == "table":
            heads = ["tr:first-of-type > td"] * (element.get("header-row") == "true")
            heads += ["td:first-of-type"] * (element.get("header-column") == "true")
            for cell in element.select(", ".join(heads)) if heads else ():
                cell.name = "th"
        elif element.name == "mention-date":
            ends = (f"{attribute(element, end)} {attribute(element, f'{end}time')}".strip() for end in ("start", "end"))
            refill(element, [f"{' to '.join(filter(None, ends))} {attribute(element, 'timezone')}".strip()])
        elif element.name == "summary" and element.find(["p", "li"]):  # of a meeting
            element.name = "div"
        elif element.name == "img":
            del element["src"]
        elif element.name in ("page", "database"):
            element.clear()  # it is a document of its own, and its title must go when it does
        elif element.name in ("a", "embed", "bookmark", *_FILES) or "mention-" in element.name:
            _link(element)
    return html.to_markdown(page)


def children(text: str) -> list[tuple[str, str]]:
    """The kind, "page" or "database", and the id of each one that the page holds."""
    found = ((one.name, _ID.search(_address(one).replace("-", ""))) for one in _parse(text)(["page", "database"]))
    return list(dict.fromkeys((kind, number[1]) for kind, number in found if number))


def files(text: str) -> list[tuple[str, str]]:
    """The name and address of each. An address may be `file://` and a description in JSON, which names the block."""
    return [(_file_name(one), _address(one)) for one in _parse(text)(["file", "pdf"]) if _address(one)]


def _parse(text: str) -> BeautifulSoup:
    parts: list[str] = []
    opened: list[tuple[int, str]] = []  # each block's depth and its end. A tag has depth -1: only its end closes it
    lines = iter(text.replace("\r\n", "\n").split("\n"))
    for line in lines:
        if not (words := line.strip()):
            continue
        depth, tag = len(line) - len(line.lstrip("\t")), _TAG.fullmatch(words)
        while opened and opened[-1][0] >= (0 if tag and tag[1] else depth):
            parts.append(opened.pop()[1])
        if fence := _FENCE.fullmatch(words):
            parts.append(_code(fence, "\t" * depth, lines))
        elif tag and tag[2] not in ("col", "br"):
            parts.append(words)
            opened[len(opened) - bool(tag[1]) :] = [] if tag[1] else [(-1, "")]
        elif words == "---" or _WHOLE.match(words):
            parts.append("<hr>" if words == "---" else _inline(words))
        else:
            start, end = _block(words)
            if parts and parts[-1] == end and end.startswith(("</li>", "</tr>")):  # the list or table goes on
                parts[-1], start = end[:5], start.partition(">")[2]
            parts.append(start)
            opened.append((depth, end))
    return BeautifulSoup("".join(parts), "html.parser")


def _code(fence: re.Match[str], margin: str, lines: Iterator[str]) -> str:
    end = fence[1] or fence[3]
    code = list(takewhile(lambda line: line.rstrip() not in (end, margin + end), lines))
    if all(line.startswith(margin) for line in code if line):
        code = [line.removeprefix(margin) for line in code]
    body, language = escape("\n".join(code)), "latex" if fence[3] else fence[2].strip().replace("plain text", "")
    return f'<pre class="language-{escape(language)}">{body}</pre>'


def _block(line: str) -> tuple[str, str]:
    """The HTML that comes before its children, and after them."""
    if line.startswith("|") and line.endswith("|"):
        cells = re.split(r"(?<!\\)\|", line)[1:-1] if line.strip("|-: ") else []
        return "<table><tr>" + "".join(f"<td>{_inline(cell.strip())}</td>" for cell in cells), "</tr></table>"
    bare = _ATTRIBUTES.sub("", line)
    mark = _MARK.match(bare)
    assert mark
    words = _inline(bare[mark.end() :].strip())
    if level := len(mark["heading"] or ""):
        is_toggle = 'toggle="true"' in line[len(bare) :]  # what follows its children is no part of its section
        return f"<h{level}>{words}</h{level}>", f"<h{level} data-closes-section></h{level}>" * is_toggle
    if mark["number"]:
        return f'<ol start="{mark["number"]}"><li>{words}', "</li></ol>"
    if mark["box"] or mark["mark"] == "-":
        return f"<ul><li>{ {None: '', ' ': UNTICKED}.get(mark['box'], TICKED) } {words}", "</li></ul>"
    return (f"<blockquote><p>{words}</p>", "</blockquote>") if mark["mark"] else (f"<p>{words}</p>", "")


def _inline(words: str) -> str:
    def styled(found: re.Match[str]) -> str:
        if not found[1]:
            is_placeholder = re.fullmatch(r"<(?!br>)\w+>", found[0]) and f"</{found[0][1:]}" not in words
            return f"\\{found[0]}" if is_placeholder and not _WHOLE.match(found[0]) else found[0]
        name = _STYLES.get(found[1], "strong")
        return f"<{name}>{_STYLED.sub(styled, found[2])}</{name}>"

    if picture := re.fullmatch(r"!\[(.*)\]\(.*\)", words):  # whatever its signed address holds
        return f'<img alt="{escape(unmarked(picture[1]))}">'
    words = re.sub(r"(?<!\\)\$(`[^`]+`)\$", r"\1", words)  # an equation
    return str(_INLINE.renderInline(_STYLED.sub(styled, words)))


def _box(box: Tag) -> None:
    """An icon is an emoji, or a path such as icons/warning_red. A tab's first line is its name."""
    icon = attribute(box, "icon")
    if icon.isascii():
        icon = f"({named[1]})" if (named := re.search(r"\bicons/([a-z-]+)_", icon)) else ""
    if box.name == "callout":
        make_callout(box, icon)
    elif title := refill(Tag(name="p"), [attribute(box, "title")]) if box.has_attr("title") else box.find("p"):
        title.name = "summary"
        box.insert(0, title)


def _link(element: Tag) -> None:
    address = _address(element)
    address = SITE + address if address.startswith("/") else address
    is_open = address.startswith(("http", "mailto:")) and not _SIGNED.search(address)
    words = element.get_text().strip()
    if element.name in _FILES and not (words and element.name in ("audio", "video")):
        refill(element, [": ".join(dict.fromkeys(filter(None, [_file_name(element), words])))])
    elif not words or _SIGNED.search(words):
        kind = element.name.removeprefix("mention-")
        refill(element, [address if is_open and kind == element.name else f"(a {kind})"])
    element["href"] = address if is_open and element.name != "mention-user" else ""
    element.name = "a"


def _address(element: Tag) -> str:
    return attribute(element, "href", "url", "src").strip("{}")


def _file_name(element: Tag) -> str:
    address = unquote(_address(element).partition("?")[0])
    stored = re.search(r'"attachment:[^:"]*:([^"]*)"', address)
    return stored[1] if stored else address.rstrip("/").rpartition("/")[2]
