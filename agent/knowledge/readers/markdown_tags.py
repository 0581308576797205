"""HTML and components within Markdown. Code is masked by now."""

import html
import re
import textwrap
from collections import Counter

from agent.knowledge.readers.pictures import sign_named
from agent.text.plain import one_line

MARGIN = " \t>-*+.)0123456789"
"""What quotes and list items put before a line's text."""

_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_VALUE = rf"""(?:"[^"]*"|'[^']*'|{_BRACES}|[\w%#./:-]+?(?=\s|/?>))"""
_TAG = re.compile(
    r"<(?P<close>/?)(?P<name>[A-Za-z][\w.]*)"
    rf"(?P<attributes>(?:\s++(?:[\w:-]++(?: ?= ?{_VALUE})?|{_BRACES}))*+)\s*(?P<empty>/?)>"
)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++) ?= ?\{?\s*(?:"([^"]*)"|'([^']*)'|`([^`]*)`)""")
_SWITCHED_OFF = re.compile(r"\s(?:checked|selected)=\{false\}")
_LINE_WORDS = re.compile(r"^([ \t>]*+(?:(?:[-*+]|#+|\d+[.)]) +)?+)(.*\S)", re.MULTILINE)
_MASKED_FENCE = chr(0x10FF00 + ord("`")) * 3

_BLOCKS = {"table", "ol", "dl"}
_SIGNS = {"img", "input", "svg", "select", "textarea", "progress", "meter"}
_STRUCK = {"del", "s", "strike"}
_DEEPEST = 50
_LONGEST_MARGIN = 500
_INLINE = {"a", "b", "i", "em", "strong", "small", "kbd", "code", "ins", *_STRUCK}
_EMPTY = {"br", "source"}
_LAYOUT = {"div", "span", "details", "summary", "center", "figure", "figcaption", "section", "p", "video"}
_LAYOUT |= {"iframe", "picture", *_EMPTY, *_INLINE}
_LABELS = ("title", "label", "header", "summary", "name", "text")


def label(kind: str | None, title: str | None) -> str:
    words = ": ".join(filter(None, [(kind or "").strip().capitalize(), (title or "").strip()]))
    return f"**{words}**" if words else ""


def without_tags(text: str, *, mdx: bool) -> str:
    """Components and layout tags go. Their labels and their children stay, at the tag's own indentation."""
    text = _with_html_read(text, mdx=mdx)
    pieces, done = list[str](), 0
    opened: list[tuple[re.Match[str], int]] = []
    names = Counter[str]()
    tags = list(_TAG.finditer(text))
    closed = {tag["name"] for tag in tags if tag["close"]}

    def close() -> str:
        opening, start = opened.pop()
        names[opening["name"]] -= 1
        pieces[start:] = [_element(opening, "".join(pieces[start:]))]
        return opening["name"]

    for tag in tags:
        name = tag["name"]
        is_whole = tag["empty"] and ("=" in tag[0] or sign_named(name))
        if not (name[0].isupper() and (mdx or name in closed or is_whole)) and name not in _LAYOUT:
            continue
        pieces.append(text[done : tag.start()])
        done = tag.end()
        holds_more = not tag["empty"] and name not in _EMPTY and (name in closed or name not in ("p", *_INLINE))
        if tag["close"]:
            while names[name] and close() != name:
                pass
        elif holds_more and len(opened) < _DEEPEST:
            opened.append((tag, len(pieces)))
            names[name] += 1
        else:  # it has no children, or is never closed: a slip, or a placeholder such as <code>
            pieces.append(tag[0] if name in _INLINE and not tag["empty"] else _element(tag, ""))
    pieces.append(text[done:])
    while opened:
        if opened[-1][0]["name"] in _INLINE:
            opening, start = opened.pop()
            pieces.insert(start, opening[0])
        else:
            close()
    return "".join(pieces)


def _with_html_read(text: str, *, mdx: bool) -> str:
    """Tables, numbered lists, icons and fields mean what they do on a web page, so that reader takes them."""
    elements: list[tuple[re.Match[str], int]] = []
    opened: dict[str, list[re.Match[str]]] = {name: [] for name in (*_BLOCKS, *_SIGNS, "i", "span")}
    for tag in _TAG.finditer(text):
        if (name := tag["name"]) not in opened:
            continue
        if tag["close"] and opened[name]:
            opening = opened[name].pop()
            if name not in ("i", "span") or opening.end() == tag.start():
                elements.append((opening, tag.end()))
        elif tag["empty"] or name in ("img", "input"):
            elements += [(tag, tag.end())] * bool(tag["attributes"] or name == "img")  # <input> is a placeholder
        elif not tag["close"]:
            opened[name].append(tag)
    pieces, done = [], 0
    for tag, end in sorted(elements, key=lambda element: element[0].start()):
        if tag.start() >= done and (shown := _read(tag, end, mdx=mdx)) is not None:
            pieces += [text[done : tag.start()], shown]
            done = end
    return "".join([*pieces, text[done:]])


def _read(tag: re.Match[str], end: int, *, mdx: bool) -> str | None:
    """None for an element that is better left as it is."""
    from agent.knowledge.readers.html import fragment_to_markdown

    line, after = _line_before(tag), tag.string[end : end + _LONGEST_MARGIN]
    in_cell = line.lstrip().startswith("|") or line.rstrip().endswith("|") or after.lstrip(" ").startswith("|")
    if tag["name"] in _BLOCKS and line.strip() and not in_cell:
        return None
    source = _SWITCHED_OFF.sub("", tag.string[tag.start() : end])
    source = source.replace("className=", "class=").replace("defaultChecked", "checked")
    if tag["name"] in ("ol", "dl") and _MASKED_FENCE in source:
        return None
    beside = line.rpartition("|")[2] + after.partition("\n")[0].partition("|")[0]
    if in_cell and (tag["name"] in _BLOCKS or not _TAG.sub("", beside).strip()):
        return one_line(fragment_to_markdown(f"<table><tr><td>{source}", holds_markdown=True)).replace("|", "\\|")
    if tag["name"] in _BLOCKS:
        return "\n" + fragment_to_markdown(source, holds_markdown=mdx or "\n\n" in source) + "\n\n"
    if line.startswith("#"):
        return ""
    is_linked = line.endswith("[") or after.lstrip().startswith("</a>")
    words = one_line(fragment_to_markdown(f"<a>{source}</a>" if is_linked else source))
    return words + " " * bool(words and after[:1].isalnum())


def _line_before(tag: re.Match[str]) -> str:
    """Of a very long line, only its end."""
    return tag.string[max(0, tag.start() - _LONGEST_MARGIN) : tag.start()].rpartition("\n")[2]


def _element(tag: re.Match[str], children: str) -> str:
    line = _line_before(tag)
    if tag["name"] == "br":
        return " "
    attributes = {name: "".join(values) for name, *values in _ATTRIBUTE.findall(tag["attributes"])}
    if tag["name"] in _STRUCK or "line-through" in tag["attributes"]:
        children = children if _MASKED_FENCE in children else _LINE_WORDS.sub(r"\1~~\2~~", children)
    if not children.strip() and tag["name"][0].isupper():
        names = [tag["name"], attributes.get("icon", ""), attributes.get("name", "") * ("Icon" in tag["name"])]
        if sign := next(filter(None, map(sign_named, names)), ""):
            return sign
    if tag["name"] == "a" and "href" in attributes and children.strip():
        return f"[{one_line(children)}]({attributes['href']})"
    if tag["name"] in ("code", "kbd") and "\n" not in children:
        return f"`{html.unescape(children)}`"
    if tag["name"] in _INLINE:
        return tag[0] + "</a>" if tag["name"] == "a" and line.startswith("#") else children
    if tag["name"][0].islower():
        attributes = {}
    if tag["name"] == "summary":
        return f"{label(None, one_line(children))}\n"
    if line.strip() and "\n" not in children:
        return children or attributes.get("text", "")
    indent = "" if line.strip(MARGIN) or ">" in line else " " * len(line.expandtabs(4))
    first, _, rest = children.partition("\n")
    body = f"{first.strip()}\n{textwrap.dedent(rest)}".strip("\n")
    parts = [*_from_attributes(attributes, has_children=bool(body.strip())), body]
    shown = textwrap.indent("\n\n".join(filter(str.strip, parts)), indent)
    return f"\n\n{shown}\n\n{indent}" if not line.strip() else f"{shown.lstrip()}\n\n{indent}"


def _from_attributes(attributes: dict[str, str], *, has_children: bool) -> list[str]:
    """What a component shows of its attributes: a tab's label, a card's link, or a command for each tool."""
    words = next((attributes[name] for name in _LABELS if attributes.get(name)), "")
    if "href" in attributes:
        return [f"[{words}]({attributes['href']})"] if words and not has_children else []
    if has_children:
        return [label(attributes.get("type"), words)]
    shown = []
    for name, value in attributes.items():
        lines = [line.strip() for line in value.strip().split("\n")]
        if name in ("code", "command"):
            shown.append(f"```\n{value.strip()}\n```")
        elif any(line.split()[:1] == [name] for line in lines):
            shown.append("\n".join([f"{name}:", "```", *lines, "```"]))
    return shown
