"""Turning the dialects of site generators into plain Markdown. Code is never touched.

No Python library parses MDX, so this works on the text: code is masked, the markup goes, and the code is unmasked.
"""

import re
import textwrap
from collections.abc import Callable, Iterable
from functools import partial

from markdown_it.common.utils import normalizeReference

from agent.knowledge.readers.markdown_tags import MARGIN, label, without_tags
from agent.knowledge.readers.pictures import picture_words, unlabelled_picture
from agent.text.markdown import Block, blocks, inline_segments, segments

# Masked code is spelled in private-use characters. Its white space stays, so that it is indented with its surroundings.
_MASK = {code: 0x10FF00 + code for code in range(ord("!"), ord("~") + 1)}
_MASK_WITH_BLANKS = _MASK | {code: 0x10FF00 + code for code in b" \t"}
_UNMASK = {masked: code for code, masked in _MASK_WITH_BLANKS.items()}

# Each pair also matches where it is never closed, so that the search does not start again at each later opening.
_COMMENT = re.compile(r"<!--.*?(?:(-->)|\Z)", re.DOTALL)
_PAIRS = [
    re.compile(r"\{/\*(?! *#).*?(?:(\*/\})|\Z)", re.DOTALL),
    *(re.compile(rf"<{name}\b[^<>]*(?<!/)>.*?(?:(</{name}>)|\Z)", re.DOTALL) for name in ("script", "style", "nav")),
    re.compile(r"\{%.*?(?:(%\})|$)", re.MULTILINE),  # Liquid
    re.compile(r"\{\{[<%].*?(?:([>%]\}\})|$)", re.MULTILINE),  # Hugo
]
_NOT_TEXT = re.compile(
    r"""^import\s++(?:[\w*$\ ,]{0,200}(?:\{[^{}]*\}\s*)?from\s+)?["'][^"'\n]+["'];?[ \t]*$
    | ^\{:.*\}[ \t]*$                                                     # kramdown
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
    r'^([ \t]*)(?:!!!|\?\?\?\+?|===) ++([\w -]*+)(?:"(.*)")?[ \t]*\n((?:\1(?: {4}|\t).*\n|\s*\n)*)', re.M
)
_STEP_HEADING = re.compile(r"^( *\d+\. +)#+ ++(.*\S)", re.MULTILINE)
_ALERT = re.compile(r"(?<=> )\[!(\w+)\]")
_REFERENCE = re.compile(r"(?<![\w\]\\])\[([^\[\]\n]+)\](?:\[([^\[\]\n]*)\]|(?![(:\[]))")
_DEFINITION = re.compile(
    r"^[ \t]*\[(?!\^)([^\[\]\n]+)\]: *+\n? *+<?([^\s>/#.]*[/#.][^\s>]*+)>?(?: +[\"'(].*)?[ \t]*$", re.M
)

_MOST_LIFTS = 20
_NOT_SHOWN = {"toctree", "contents", "include", "literalinclude", "image", "figure", "eval-rst", "raw"}
_NOTICES = {"note", "tip", "info", "warning", "caution", "danger", "important", "hint", "admonition", "seealso"}


def plain_markdown(source: str, *, mdx: bool) -> str:
    text = "\n".join(map(_mask_spans, _mask_fences(source + "\n", mdx=mdx).split("\n")))
    text = _without_machinery(text if mdx else _mask_indented_code(text))
    if mdx:
        text = _JAVASCRIPT.sub(r"\g<space>", text).expandtabs(4)
    text = _COLONS.sub(lambda match: f"\n{match[1]}{label(match[2], match[3] or match[4])}\n", text)
    text = _ALERT.sub(lambda match: label(match[1], ""), text)
    text = without_tags(_unindented(text), mdx=mdx)
    text = _STEP_HEADING.sub(r"\1**\2**", text)
    text = _without_images(_with_inline_links(text))
    text = re.sub(r"\n(?:[ \t]*\n){2,}", "\n\n", text).translate(_UNMASK)
    return _without_indented_code(text) if mdx else text


def _without_machinery(text: str) -> str:
    # A comment that nothing closes is text, and must not hide the headings after it.
    text = _COMMENT.sub(lambda match: "" if match[1] else match[0].replace("<!--", "&lt;!--"), text)
    for pair in _PAIRS:
        text = pair.sub(lambda match: "" if match[1] else match[0], text)
    return _NOT_TEXT.sub("", text)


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
    return item.lstrip(MARGIN).ljust(len(item), ".").ljust(len(line))


def _fence(source: str, *, mdx: bool) -> str:
    """Masked, unless it is a MyST directive that holds no code."""
    opening, *body, _ = source.removesuffix("\n").split("\n")
    info = opening.lstrip(MARGIN + "`~").rstrip()
    directive, _, title = info[1:].partition("}") if info.startswith("{") else ("", "", "")
    if directive in _NOT_SHOWN:
        return "\n"
    if directive in _NOTICES:
        return "\n\n".join([label(directive, title), _mask_fences("\n".join([*body, ""]), mdx=mdx)]) + "\n"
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

    for _ in range(_MOST_LIFTS):
        if (lifted := _rewritten(text, (one for one in blocks(text) if one.kind == "indented"), lift)) == text:
            break
        text = lifted
    return text


def _without_images(text: str) -> str:
    """Each leaves its label where that says something, which a logo's, a badge's or a heading's does not."""
    if "![" not in text:
        return text
    parts, pieces, line = list(segments(text)), [], ""
    for part, following in zip(parts, [*(part.text for part in parts[1:]), ""], strict=True):
        in_cell = line.lstrip()[:1] == "|" or line.rstrip()[-1:] == "|" or following.lstrip(" ")[:1] == "|"
        if part.kind == "image":
            words = picture_words(
                part.label, describing_only=not (line.strip() or following.partition("\n")[0].strip())
            )
            pieces.append("" if line.startswith("#") else words or unlabelled_picture(part.target) * in_cell)
        elif "![" in part.label:
            words = "".join(
                picture_words(one.label) * in_cell if one.kind == "image" else one.text
                for one in inline_segments(part.label)
            )
            pieces.append(part.text.replace(part.label, words, 1) if words.strip() else "")
        else:
            pieces.append(part.text)
        line = part.text.rpartition("\n")[2] if "\n" in part.text else line[:80] + part.text
    return "".join(pieces)


def _unindented(text: str) -> str:
    """MkDocs puts a notice's or a tab's text in an indented block, which Markdown would take for code."""

    def lift(match: re.Match[str]) -> str:
        body = textwrap.indent(_unindented(textwrap.dedent(match[4])), match[1])
        return f"\n{match[1]}{label(match[2], match[3])}\n\n{body}\n"

    return _INDENTED.sub(lift, text)


def _with_inline_links(text: str) -> str:
    """A passage is read alone, far from the definitions at the foot of its page."""
    targets = {normalizeReference(name.translate(_UNMASK)): target for name, target in _DEFINITION.findall(text)}
    if not targets:
        return text

    def inline(match: re.Match[str]) -> str:
        target = targets.get(normalizeReference((match[2] or match[1]).translate(_UNMASK)))
        return f"[{match[1]}]({target})" if target else match[0]

    return _REFERENCE.sub(inline, _DEFINITION.sub("", text))
