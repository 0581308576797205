"""Turning the dialects of site generators into plain Markdown. Code is never touched.

No Python library parses MDX, so this works on the text: code is set aside, the markup goes, and the code comes back.
"""

import html
import re
import textwrap
from collections.abc import Callable

from markdown_it.common.utils import normalizeReference

from agent.knowledge.chunking.chunker import BLOCKS

_CODE = re.compile(
    r"^(?P<indent>[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?)(?P<fence>`{3,}|~{3,})(?P<info>[^`\n]*)\n"
    r"(?P<body>(?:.*\n)*?)[ \t>]*(?P=fence)[`~]*[ \t]*$|(?<![`\\])(?P<ticks>`+)(?!`)[^\n]+?(?<!`)(?P=ticks)(?!`)",
    re.MULTILINE,
)
_SET_ASIDE = re.compile("\ue000(\\d+)\ue001")
_COMMENT = re.compile(r"<!--.*?-->|\{/\*(?! *#).*?\*/\}|<(script|style|svg|nav)\b[^<>]*(?<!/)>.*?</\1>", re.DOTALL)
_IMPORT = re.compile(r"""^import\s+(?:[\w*$ ,]*(?:\{[^{}]*\})?\s*from\s+)?["'][^"'\n]+["'];?[ \t]*$""", re.MULTILINE)
_EXPORT = re.compile(r"^export +(?:const|let|default|function|\{).*(?:\n(?:\n*[ \t]+|[^\s#]).*)*", re.MULTILINE)
_EXPRESSION = re.compile(r"""(?<![=\\{])\{ *(?:["']( )["']|(?:props|frontmatter)\.[\w.]+) *\}""")
_TEMPLATE = re.compile(
    r"\{%.*?%\}|\{\{[<%].*?[>%]\}\}|^\{:.*\}[ \t]*$|^[ \t]*(?:\[\[?(?i:_?toc_?)\]\]?|-+8<-+ .*|\([\w-]+\)=)[ \t]*$",
    re.MULTILINE,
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
_IMAGE = re.compile(r"\[?!\[[^\[\]]*\]\([^()]*\)(?:\]\([^()]*\))?")
_TABLE = re.compile(r"^[ \t]*<table\b.*?</table>", re.DOTALL | re.MULTILINE)

_LAYOUT = {"div", "span", "details", "summary", "center", "figure", "figcaption", "section", "p", "img", "video"}
_INLINE = {"a", "b", "i", "em", "strong", "small", "kbd", "code"}
_LAYOUT |= {"source", "iframe", "picture", "br", *_INLINE}
_LABELS = ("title", "label", "header", "summary", "name", "text")
_NOT_SHOWN = {"toctree", "contents", "include", "literalinclude", "image", "figure", "eval-rst", "raw"}
_NOTICES = {"note", "tip", "info", "warning", "caution", "danger", "important", "hint", "admonition", "seealso"}


def plain_markdown(source: str, *, mdx: bool) -> str:
    code: list[str] = []

    def set_aside(text: str) -> str:
        code.append(text)
        return f"\ue000{len(code) - 1}\ue001"

    def protect(match: re.Match[str]) -> str:
        if match["ticks"]:
            return set_aside(match[0])
        if myst := re.match(r"\{([\w-]+)\}(.*)", match["info"]):
            if myst[1] in _NOT_SHOWN:
                return ""
            if myst[1] in _NOTICES:
                return f"{_label(myst[1], myst[2])}\n\n{_CODE.sub(protect, match['body'])}"
        # Line by line, so that indenting or dedenting the block's surroundings moves the code too.
        block = match[0].replace(match["info"], match["info"].split(" ")[0], 1) if mdx else match[0]
        return re.sub(r"\S.*" if match["indent"] else ".+", lambda line: set_aside(line[0]), block)

    text = _CODE.sub(protect, source.replace("\ue000", "") + "\n")
    if mdx:
        text = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(4), text)
    else:
        text = _with_indented_code_aside(text, set_aside)
    text = _IMPORT.sub("", _COMMENT.sub("", text))
    text = _TEMPLATE.sub("", _EXPRESSION.sub(r"\1", _EXPORT.sub("", text)) if mdx else text)
    text = _COLONS.sub(lambda match: f"\n{match[1]}{_label(match[2], match[3] or match[4])}\n", text)
    text = _ALERT.sub(lambda match: _label(match[1], ""), text)
    text = _without_tags(_TABLE.sub(_table, _unindented(text)), mdx=mdx)
    text = _STEP_HEADING.sub(r"\1**\2**", text)
    text = _IMAGE.sub("", _with_inline_links(text, code))
    text = re.sub(r"\n(?:[ \t]*\n){2,}", "\n\n", text)
    return _without_indented_code(_restored(text, code)) if mdx else _restored(text, code)


def _without_indented_code(text: str) -> str:
    """In MDX, indentation never makes code. Lifting one block may bare another within it."""
    while blocks := [token for token in BLOCKS.parse(text) if token.type == "code_block" and token.map]:
        lines = text.split("\n")
        for block in blocks:
            first, last = block.map or (0, 0)
            lines[first:last] = [line.removeprefix("  ") for line in lines[first:last]]
        if (lifted := "\n".join(lines)) == text:
            break
        text = lifted
    return text


def _restored(text: str, code: list[str]) -> str:
    return _SET_ASIDE.sub(lambda match: _restored(code[int(match[1])], code), text)


def _with_indented_code_aside(text: str, set_aside: Callable[[str], str]) -> str:
    lines = text.split("\n")
    previous = ""
    for token in BLOCKS.parse(text):
        if token.type == "code_block" and token.map and not previous.lstrip().startswith(("!!!", "???", "===", "<")):
            for number in range(*token.map):
                lines[number] = re.sub(r"\S.*", lambda line: set_aside(line[0]), lines[number])
        previous = token.content or previous
    return "\n".join(lines)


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
    stack: list[tuple[re.Match[str] | None, list[str]]] = [(None, [])]
    at = 0
    for tag in _TAG.finditer(text):
        name = tag["name"]
        is_component = name[0].isupper() and (mdx or f"</{name}>" in text or (tag["empty"] and "=" in tag[0]))
        if not is_component and name not in _LAYOUT:
            continue
        stack[-1][1].append(text[at : tag.start()])
        at = tag.end()
        if tag["empty"] or name in ("img", "br", "source"):
            stack[-1][1].append(_element(tag, ""))
        elif not tag["close"]:
            stack.append((tag, []))
        elif any(opened and opened["name"] == name for opened, _ in stack):
            while opened := stack[-1][0]:
                children = "".join(stack.pop()[1])
                stack[-1][1].append(_element(opened, children))
                if opened["name"] == name:
                    break
    stack[-1][1].append(text[at:])
    while opened := stack[-1][0]:  # never closed: a slip, or a placeholder such as <code>
        children = "".join(stack.pop()[1])
        stack[-1][1].append(opened[0] + children if opened["name"] in _INLINE else _element(opened, children))
    return "".join(stack[0][1])


def _element(tag: re.Match[str], children: str) -> str:
    line = tag.string[tag.string.rfind("\n", 0, tag.start()) + 1 : tag.start()]
    if tag["name"] == "br":
        return " "
    attributes = {name: "".join(values) for name, *values in _ATTRIBUTE.findall(tag["attributes"])}
    if tag["name"] == "a" and "href" in attributes and children.strip():
        return f"[{' '.join(children.split())}]({attributes['href']})"
    if tag["name"] in ("code", "kbd") and "\n" not in children:
        return f"`{html.unescape(children)}`"
    if tag["name"] in _INLINE:
        return tag[0] + "</a>" if tag["name"] == "a" and line.startswith("#") else children
    if tag["name"][0].islower():
        attributes = {}
    if tag["name"] == "summary":
        return f"{_label(None, ' '.join(children.split()))}\n"
    if line.strip() and "\n" not in children:
        return children or attributes.get("text", "")
    indent = re.sub(r"\S", " ", line) if re.fullmatch(r"\s*(?:(?:[-*+]|\d+\.) +)?", line) else ""
    first, _, rest = children.partition("\n")
    body = f"{first.strip()}\n{textwrap.dedent(rest)}".strip("\n")
    blocks = [*_from_attributes(attributes, has_children=bool(body.strip())), body]
    shown = textwrap.indent("\n\n".join(filter(str.strip, blocks)), indent)
    return f"\n\n{shown}\n\n{indent}" if not line.strip() else f"{shown.lstrip()}\n\n{indent}"


def _from_attributes(attributes: dict[str, str], *, has_children: bool) -> list[str]:
    """What a component shows of its attributes: a tab's label, a card's link, or a command for each tool."""
    label = next((attributes[name] for name in _LABELS if attributes.get(name)), "")
    if "href" in attributes:
        return [f"[{label}]({attributes['href']})"] if label and not has_children else []
    if has_children:
        return [_label(attributes.get("type"), label)]
    return [
        f"```\n{value.strip()}\n```" if name in ("code", "command") else f"{name}:\n```\n{_dedented(value)}\n```"
        for name, value in attributes.items()
        if name in ("code", "command") or any(line.split()[:1] == [name] for line in value.split("\n"))
    ]


def _dedented(value: str) -> str:
    return "\n".join(line.strip() for line in value.strip().split("\n"))


def _with_inline_links(text: str, code: list[str]) -> str:
    """A passage is read alone, far from the definitions at the foot of its page."""
    targets = {normalizeReference(_restored(name, code)): target for name, target in _DEFINITION.findall(text)}
    if not targets:
        return text

    def inline(match: re.Match[str]) -> str:
        target = targets.get(normalizeReference(_restored(match[2] or match[1], code)))
        return f"[{match[1]}]({target})" if target else match[0]

    return _REFERENCE.sub(inline, _DEFINITION.sub("", text))
