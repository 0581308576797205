"""Turning the dialects of site generators into plain Markdown. Code is never touched.

No Python library parses MDX, so this works on the text: code is masked, the markup goes, and the code is unmasked.
"""

import html
import re
import textwrap
from collections.abc import Callable, Iterable
from functools import partial

from markdown_it.common.utils import normalizeReference

from agent.text.markdown import Block, blocks, inline_segments, segments
from agent.text.plain import one_line

# Masked code is spelled in private-use characters. Its white space stays, so that it is indented with its surroundings.
_MASK = {code: 0x10FF00 + code for code in range(ord("!"), ord("~") + 1)}
_MASK_WITH_BLANKS = _MASK | {code: 0x10FF00 + code for code in b" \t"}
_UNMASK = {masked: code for code, masked in _MASK_WITH_BLANKS.items()}
_MARGIN = " \t>-*+.)0123456789"
"""What quotes and list items put before a line's text."""

_NOT_TEXT = re.compile(
    r"""(?s:<!--.*?--> | \{/\*(?!\ *\#).*?\*/\} | <(script|style|svg|nav)\b[^<>]*(?<!/)>.*?</\1>)
    | ^import\s+(?:[\w*$\ ,]*(?:\{[^{}]*\})?\s*from\s+)?["'][^"'\n]+["'];?[ \t]*$
    | \{%.*?%\} | \{\{[<%].*?[>%]\}\} | ^\{:.*\}[ \t]*$                   # Liquid, Hugo, kramdown
    | ^[ \t]*(?:\[\[?(?i:_?toc_?)\]\]? | -+8<-+\ .* | \([\w-]+\)=)[ \t]*$   # contents, a snippet, a MyST label""",
    re.MULTILINE | re.VERBOSE,
)
_JAVASCRIPT = re.compile(
    r"""^export\ +(?:const|let|default|function|\{).*(?:\n(?:\n*[ \t]+|[^\s\#]).*)*
    | (?<![=\\{])\{\ *(?:["'](?P<space>\ )["']|(?:props|frontmatter)\.[\w.]+)\ *\}""",
    re.MULTILINE | re.VERBOSE,
)
_COLONS = re.compile(r"^([ \t]*):{3,} *(?:\{?([\w-]+)\}?)?(?:\[(.*)\])?(?:\{.*\})?(.*)$", re.MULTILINE)
_INDENTED = re.compile(
    r'^([ \t]*)(?:!!!|\?\?\?\+?|===) +([\w -]*)(?:"(.*)")?[ \t]*\n((?:\1(?: {4}|\t).*\n|\s*\n)*)', re.M
)
_STEP_HEADING = re.compile(r"^( *\d+\. +)#+ +(.*\S)", re.MULTILINE)
_ALERT = re.compile(r"(?<=> )\[!(\w+)\]")
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_VALUE = rf"""(?:"[^"]*"|'[^']*'|{_BRACES}|[\w%]+)"""
_TAG = re.compile(
    r"<(?P<close>/?)(?P<name>[A-Za-z][\w.]*)"
    rf"(?P<attributes>(?:\s+(?:[\w:-]+(?: ?= ?{_VALUE})?|{_BRACES}))*)\s*(?P<empty>/?)>"
)
_ATTRIBUTE = re.compile(r"""([\w-]+) ?= ?\{?\s*(?:"([^"]*)"|'([^']*)'|`([^`]*)`)""")
_REFERENCE = re.compile(r"(?<![\w\]\\])\[([^\[\]\n]+)\](?:\[([^\[\]\n]*)\]|(?![(:\[]))")
_DEFINITION = re.compile(r"^[ \t]*\[(?!\^)([^\[\]\n]+)\]: *\n? *<?([^\s>]*[/#.][^\s>]*)>?(?: +[\"'(].*)?[ \t]*$", re.M)
_TABLE = re.compile(r"^[ \t]*<table\b.*?</table>", re.DOTALL | re.MULTILINE)

_INLINE = {"a", "b", "i", "em", "strong", "small", "kbd", "code"}
_EMPTY = {"img", "br", "source"}
_LAYOUT = {"div", "span", "details", "summary", "center", "figure", "figcaption", "section", "p", "video"}
_LAYOUT |= {"iframe", "picture", *_EMPTY, *_INLINE}
_LABELS = ("title", "label", "header", "summary", "name", "text")
_NOT_SHOWN = {"toctree", "contents", "include", "literalinclude", "image", "figure", "eval-rst", "raw"}
_NOTICES = {"note", "tip", "info", "warning", "caution", "danger", "important", "hint", "admonition", "seealso"}


def plain_markdown(source: str, *, mdx: bool) -> str:
    text = "\n".join(map(_mask_spans, _mask_fences(source + "\n", mdx=mdx).split("\n")))
    text = _NOT_TEXT.sub("", text if mdx else _mask_indented_code(text))
    if mdx:
        text = _JAVASCRIPT.sub(r"\g<space>", text).expandtabs(4)
    text = _COLONS.sub(lambda match: f"\n{match[1]}{_label(match[2], match[3] or match[4])}\n", text)
    text = _ALERT.sub(lambda match: _label(match[1], ""), text)
    text = _without_tags(_TABLE.sub(_table, _unindented(text)), mdx=mdx)
    text = _STEP_HEADING.sub(r"\1**\2**", text)
    text = _without_images(_with_inline_links(text))
    text = re.sub(r"\n(?:[ \t]*\n){2,}", "\n\n", text).translate(_UNMASK)
    return _without_indented_code(text) if mdx else text


def _rewritten(text: str, chosen: Iterable[Block], rewrite: Callable[[str], str]) -> str:
    pieces, done = [], 0
    for block in chosen:
        pieces += [text[done : block.start], rewrite(text[block.start : block.end])]
        done = block.end
    return "".join([*pieces, text[done:]])


def _mask_fences(text: str, *, mdx: bool) -> str:
    """Tabs and notices indent a fence by any amount, so the parser is shown the lines flush left."""
    flush = "\n".join(map(_flush_left, text.split("\n")))
    while True:
        fences = [block for block in blocks(flush, html=False) if block.kind == "fence"]
        last = fences[-1] if fences else None
        if not last or text.count("\n", last.start, last.end) == last.content.count("\n") + 2:
            return _rewritten(text, fences, partial(_fence, mdx=mdx))
        # A fence that nothing closes is text, such as an underline, and must not hide the blocks after it.
        flush = flush[: last.start] + flush[last.start :].replace(last.markup, "." * len(last.markup))


def _flush_left(line: str) -> str:
    """At its own length. An item's mark becomes trailing dots, so that the line can open a fence but close none."""
    item = line.lstrip(" \t>")
    return item.lstrip(_MARGIN).ljust(len(item), ".").ljust(len(line))


def _fence(source: str, *, mdx: bool) -> str:
    """Masked, unless it is a MyST directive that holds no code."""
    opening, *body, _ = source.removesuffix("\n").split("\n")
    info = opening.lstrip(_MARGIN + "`~").rstrip()
    directive, _, title = info[1:].partition("}") if info.startswith("{") else ("", "", "")
    if directive in _NOT_SHOWN:
        return "\n"
    if directive in _NOTICES:
        return "\n\n".join([_label(directive, title), _mask_fences("\n".join([*body, ""]), mdx=mdx)]) + "\n"
    if mdx:
        source = source.replace(info, info.partition(" ")[0], 1)
    # In a block that is not indented, the blanks are the code's own, such as a Makefile's tabs.
    return source.translate(_MASK if source[0].isspace() else _MASK_WITH_BLANKS)


def _mask_spans(line: str) -> str:
    if "`" not in line:
        return line
    return "".join(
        part.text.translate(_MASK) if part.kind == "code" else part.text.replace(part.label, _mask_spans(part.label), 1)
        for part in inline_segments(line)
    )


def _mask_indented_code(text: str) -> str:
    """What is indented beneath a notice or a tag is its text."""
    code, above = [], ""
    for block in blocks(text):
        if block.kind == "indented" and not above.lstrip().startswith(("!!!", "???", "===", "<")):
            code.append(block)
        above = block.content or above
    return _rewritten(text, code, lambda source: source.translate(_MASK))


def _without_indented_code(text: str) -> str:
    """In MDX, indentation never makes code. Lifting one block may bare another within it."""

    def lift(source: str) -> str:
        return "\n".join(line.removeprefix("  ") for line in source.split("\n"))

    while (lifted := _rewritten(text, (one for one in blocks(text) if one.kind == "indented"), lift)) != text:
        text = lifted
    return text


def _without_images(text: str) -> str:
    """Nor the links that held only an image, such as badges."""
    if "![" not in text:
        return text
    pieces = []
    for part in segments(text):
        label = _without_images(part.label)
        is_picture = part.kind == "image" or (label != part.label and not label.strip())
        pieces.append("" if is_picture else part.text.replace(part.label, label, 1))
    return "".join(pieces)


def _label(kind: str | None, title: str | None) -> str:
    words = ": ".join(filter(None, [(kind or "").strip().capitalize(), (title or "").strip()]))
    return f"**{words}**" if words else ""


def _unindented(text: str) -> str:
    """MkDocs puts a notice's or a tab's text in an indented block, which Markdown would take for code."""

    def lift(match: re.Match[str]) -> str:
        body = textwrap.indent(_unindented(textwrap.dedent(match[4])), match[1])
        return f"\n{match[1]}{_label(match[2], match[3])}\n\n{body}\n"

    return _INDENTED.sub(lift, text)


def _table(match: re.Match[str]) -> str:
    from agent.knowledge.readers.html import fragment_to_markdown

    return f"\n{fragment_to_markdown(match[0])}\n"


def _without_tags(text: str, *, mdx: bool) -> str:
    """Components and layout tags go. Their labels and their children stay, at the tag's own indentation."""
    pieces, done = list[str](), 0
    opened: list[tuple[re.Match[str], int]] = []

    def close(depth: int) -> None:
        while len(opened) > depth:
            opening, start = opened.pop()
            pieces[start:] = [_element(opening, "".join(pieces[start:]))]

    for tag in _TAG.finditer(text):
        name = tag["name"]
        is_component = name[0].isupper() and (mdx or f"</{name}>" in text or (tag["empty"] and "=" in tag[0]))
        if not is_component and name not in _LAYOUT:
            continue
        pieces.append(text[done : tag.start()])
        done = tag.end()
        if tag["empty"] or name in _EMPTY:
            pieces.append(_element(tag, ""))
        elif not tag["close"]:
            opened.append((tag, len(pieces)))
        elif namesakes := [depth for depth, (opening, _) in enumerate(opened) if opening["name"] == name]:
            close(namesakes[-1])
    pieces.append(text[done:])
    for opening, start in reversed(opened):  # never closed: a slip, or a placeholder such as <code>
        children = "".join(pieces[start:])
        pieces[start:] = [opening[0] + children if opening["name"] in _INLINE else _element(opening, children)]
    return "".join(pieces)


def _element(tag: re.Match[str], children: str) -> str:
    line = tag.string[tag.string.rfind("\n", 0, tag.start()) + 1 : tag.start()]
    if tag["name"] == "br":
        return " "
    attributes = {name: "".join(values) for name, *values in _ATTRIBUTE.findall(tag["attributes"])}
    if tag["name"] == "a" and "href" in attributes and children.strip():
        return f"[{one_line(children)}]({attributes['href']})"
    if tag["name"] in ("code", "kbd") and "\n" not in children:
        return f"`{html.unescape(children)}`"
    if tag["name"] in _INLINE:
        return tag[0] + "</a>" if tag["name"] == "a" and line.startswith("#") else children
    if tag["name"][0].islower():
        attributes = {}
    if tag["name"] == "summary":
        return f"{_label(None, one_line(children))}\n"
    if line.strip() and "\n" not in children:
        return children or attributes.get("text", "")
    indent = "" if line.strip(_MARGIN) or ">" in line else " " * len(line.expandtabs(4))
    first, _, rest = children.partition("\n")
    body = f"{first.strip()}\n{textwrap.dedent(rest)}".strip("\n")
    parts = [*_from_attributes(attributes, has_children=bool(body.strip())), body]
    shown = textwrap.indent("\n\n".join(filter(str.strip, parts)), indent)
    return f"\n\n{shown}\n\n{indent}" if not line.strip() else f"{shown.lstrip()}\n\n{indent}"


def _from_attributes(attributes: dict[str, str], *, has_children: bool) -> list[str]:
    """What a component shows of its attributes: a tab's label, a card's link, or a command for each tool."""
    label = next((attributes[name] for name in _LABELS if attributes.get(name)), "")
    if "href" in attributes:
        return [f"[{label}]({attributes['href']})"] if label and not has_children else []
    if has_children:
        return [_label(attributes.get("type"), label)]
    shown = []
    for name, value in attributes.items():
        lines = [line.strip() for line in value.strip().split("\n")]
        if name in ("code", "command"):
            shown.append(f"```\n{value.strip()}\n```")
        elif any(line.split()[:1] == [name] for line in lines):
            shown.append("\n".join([f"{name}:", "```", *lines, "```"]))
    return shown


def _with_inline_links(text: str) -> str:
    """A passage is read alone, far from the definitions at the foot of its page."""
    targets = {normalizeReference(name.translate(_UNMASK)): target for name, target in _DEFINITION.findall(text)}
    if not targets:
        return text

    def inline(match: re.Match[str]) -> str:
        target = targets.get(normalizeReference((match[2] or match[1]).translate(_UNMASK)))
        return f"[{match[1]}]({target})" if target else match[0]

    return _REFERENCE.sub(inline, _DEFINITION.sub("", text))
