"""A document's words as Markdown that shows well in chat, whatever markup or layout they came with."""

import html
import re
import textwrap
from collections.abc import Sequence
from itertools import pairwise
from urllib.parse import urljoin

from markdown_it import MarkdownIt
from markdown_it.token import Token

from agent.citations.lines import Line
from agent.text.plain import escape
from agent.text.sentences import FENCE, LIST_MARK, wraps
from agent.text.terms import COMMON, words

LONGEST_LINE = 8000
"""Text that never ends its sentence, or a very long listing, is cut here."""


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Every link is read as one, so that `_marks` can keep its label and drop its target."""
        return True


_PARSER = _Parser("commonmark")
_HTML = re.compile(
    r"</?(?:a|b|i|u|p|br|hr|em|strong|code|kbd|samp|tt|pre|span|div|sub|sup|ul|ol|li|img|small|mark|font|center|h[1-6]"
    r"|table|thead|tbody|tr|td|th|details|summary|script|iframe|blockquote)(?:\s[^<>]*)?/?>|<!--.*?-->"
    r"|(?-i:</[A-Z][a-z]\w*>|<[A-Z][a-z]\w*(?:\s+\w+=[^<>]*|\s*/)>)",
    re.IGNORECASE | re.DOTALL,
)
_URL = re.compile(r"""(https?://[^\s<>\[\]"]*[^\s<>\[\]".,;:!?')])""")
_BRACKETED_ADDRESS = re.compile(r"(?:(https?://[^\s\[\]]+) )?\[ ?(https?://[^\s\]]+|/[^\s\]]*[?=][^\s\]]*)\](?!\()")
_DECORATION = re.compile(r"^\s*(?:>+ ?|:::+\w*|\[![A-Z]+\]|[*=_-]{5,}\s*$)|\{:[^{}]*\}")
_BLOCK_MARK = re.compile(r"^(\d*)((?<!\d)(?:[#+-]+(?= |$)|[=>])|(?<=\d)[.)](?= |$))")
_FOOTNOTE = re.compile(r"(?: |(?<=[.,]))\[\d{1,2}\](?=[ .,]|$)")  # it would pass for one of our own marks
_BREAK = "  \n"


def render(units: Sequence[Line]) -> str:
    groups: list[list[Line]] = []
    headers = {unit.header for unit in units}
    for unit in units:
        if unit in headers:  # each row names its columns
            continue
        if groups and _belongs(groups[-1], unit):
            groups[-1].append(unit)
        else:
            groups.append([unit])
    alone = sum(unit.kind == "step" for unit in units) == 1 and units[0].kind == "step"
    numbers = _numbers(units)
    shown: list[str] = []
    for group in groups:
        # Markdown would join two lists that have the same bullet.
        bullet = "* " if shown and shown[-1].startswith("- ") else "- "
        shown.append(_block(group, numbers, bullet, alone=alone))
    return "\n\n".join(text for text in shown if re.search(r"[^\W_]", text))


def inline(markdown: str, base: str | None = None) -> str:
    """One line. Emphasis, code and links that work are kept, and everything else is text."""
    text = _BRACKETED_ADDRESS.sub(_unbracket, " ".join(markdown.split()))
    tokens = _PARSER.parseInline(text.replace("``", '"') if text.count("``") % 2 else text)[0].children or []
    parts: list[str] = []
    closers: list[str] = []
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.nesting == 1:
            opening, closing = _marks(token, following, base)
            parts.append(opening)
            closers.append(closing)
        elif token.nesting == -1:
            parts.append(closers.pop())
        else:
            parts.append(_leaf(token))
    return _BLOCK_MARK.sub(r"\1\\\2", " ".join("".join(parts).split()))


def _belongs(group: list[Line], unit: Line) -> bool:
    first, last = group[0], group[-1]
    if unit.kind == "code":
        is_rest = last.passage != unit.passage and unit.span.start == 0 and unit.span.text.startswith("```\n")
        return last.kind == "code" and is_rest
    if unit.kind == "sentence":
        return unit.shares_block(last)
    if unit.kind == "step" and unit.number is None and unit.passage != last.passage and not _indent(unit):
        return False  # each row of a sheet is a passage, and a list of its fields
    return unit.kind == first.kind and unit.header == first.header


def _numbers(units: Sequence[Line]) -> dict[Line, int]:
    """The number to show for each step. Markdown lets a writer number them all 1."""
    steps = [unit for unit in units if unit.kind == "step" and unit.number is not None]
    outer = [step for step in steps if _indent(step) <= _indent(steps[0]) + 1]
    written = {step: step.number or 0 for step in steps}
    return written | {step: n for n, step in enumerate(outer, 1) if all(each.number == 1 for each in outer)}


def _block(group: Sequence[Line], numbers: dict[Line, int], bullet: str, *, alone: bool) -> str:
    kind = group[0].kind
    if kind == "code":
        return _code(group)
    if kind == "row":
        return "\n".join((bullet if len(group) > 1 else "") + _row(unit) for unit in group)
    return _list(group, numbers, bullet, alone=alone) if kind == "step" else _paragraph(group)


def _paragraph(units: Sequence[Line]) -> str:
    first, text = units[0], units[0].span.text
    for before, unit in pairwise(units):
        gap = unit.passage.text[before.span.end : unit.span.start]
        is_line = "\n" in gap and not gap.strip() and not before.plain.endswith((".", "?", "!"))
        text += ("\n\n" if is_line else " ") + unit.span.text
    mark = LIST_MARK.match(text) if first.kind == "step" else None
    lines = [_DECORATION.sub("", line).strip() for line in _limited(text[mark.end() if mark else 0 :]).split("\n")]
    joined = lines[:1]
    whole_lines = [_margin(first) + lines[0], *lines[1:]]
    for before_line, line in zip(whole_lines, lines[1:], strict=False):
        if before_line and line and (wraps(before_line, line) or before_line.endswith((".", ","))):
            joined[-1] += " " + line
        else:
            joined.append(line)
    return _BREAK.join(filter(None, (inline(line, first.passage.url) for line in joined)))


def _list(units: Sequence[Line], numbers: dict[Line, int], bullet: str, *, alone: bool) -> str:
    items: list[list[Line]] = []
    for unit in units:
        items += [[]] if unit.kind == "step" else []
        items[-1].append(unit)
    lines, outer = [], _indent(units[0])
    for item in items:
        number = numbers.get(item[0])
        nested = _indent(item[0]) > outer + 1
        mark = ("    " if nested else "") + (bullet if number is None else f"{number}. ")
        if alone and number != 1:
            mark = ""  # a "3." with no 1 and 2 reads as a mistake
        if text := _paragraph(item):
            lines.append(mark + text.replace("\n", "\n" + " " * len(mark)))
    return "\n".join(lines).lstrip()


def _indent(unit: Line) -> int:
    return len(_margin(unit).expandtabs(4))


def _margin(unit: Line) -> str:
    """What stands before it on its line."""
    return unit.passage.text[: unit.span.start].rpartition("\n")[2]


def _code(units: Sequence[Line]) -> str:
    language, lines = "", []
    for unit in units:
        own = (_margin(unit) + unit.span.text).split("\n")
        if fence := FENCE.match(own[0]):
            language = language or re.split(r"[^\w+#-]", own[0][fence.end() :].strip())[0]
            quoted = ">" in fence[0]
            own = own[1:-1] if len(own) > 1 and FENCE.fullmatch(own[-1]) else own[1:]
            own = [re.sub(r"^\s*> ?", "", line) for line in own] if quoted else own
        elif _is_prose(unit.plain):
            return _paragraph([unit])
        lines += own
    code = _limited(textwrap.dedent("\n".join(lines)).strip("\n"))
    marks = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", code))])
    return f"{marks}{language}\n{code}\n{marks}" if code.strip() else ""


def _is_prose(text: str) -> bool:
    """Plain text indents paragraphs too."""
    found = words(text)
    return (
        len(found) > 5 and sum(word in COMMON for word in found) > 0.25 * len(found) and not re.search(r"[={};]", text)
    )


def _row(unit: Line) -> str:
    cells = _cells(unit)
    names = [name.replace("**", "") for name in _cells(unit.header)] if unit.header else []
    named = zip([*names, *[""] * len(cells)], cells, strict=False)
    return " · ".join(f"**{name}**: {cell}" if name else cell for name, cell in named if cell)


def _cells(row: Line) -> list[str]:
    cells = re.split(r"(?<!\\)\|", _limited(row.span.text).removeprefix("|").removesuffix("|"))
    return [inline(cell.replace("\\|", "|"), row.passage.url) for cell in cells]


def _limited(text: str) -> str:
    return text if len(text) <= LONGEST_LINE else text[:LONGEST_LINE].rsplit(None, 1)[0] + " …"


def _unbracket(address: re.Match[str]) -> str:
    """Pages saved as text put each link's address in brackets after it."""
    if address[1] == address[2] or address[2].startswith("/"):
        return address[1] or ""
    return f"{address[1] or ''} ({address[2]})"


def _marks(token: Token, following: Token | None, base: str | None) -> tuple[str, str]:
    if token.type != "link_open":
        # `*.log and *.tmp` and `__init__` are not emphasis.
        is_text = token.markup == "__" or (
            following and following.type == "text" and following.content[:1] in (".", "/")
        )
        mark = "".join("\\" + sign for sign in token.markup) if is_text else "*" * len(token.markup)
        return mark, mark
    try:
        target = urljoin(base or "", str(token.attrs["href"]))
    except ValueError:
        return "", ""
    if token.markup == "autolink" or not target.startswith(("http://", "https://", "mailto:")):
        return "", ""
    return "[", f"]({target.replace('(', '%28').replace(')', '%29')})"


def _leaf(token: Token) -> str:
    if token.type == "code_inline":
        pad = " " if "`" in token.content else ""
        return f"{token.markup}{pad}{token.content}{pad}{token.markup}"
    if token.type == "image":
        return ""
    if token.type == "html_inline" and _HTML.fullmatch(token.content):
        return " " if re.match(r"</?(?:br|p|li|td|div)\b", token.content) else ""
    pieces = _URL.split(token.content)  # a placeholder such as <hostname> is text
    return "".join(_address(piece) if n % 2 else _text(piece) for n, piece in enumerate(pieces))


def _text(text: str) -> str:
    """Escaped for the middle of a line, where "Payroll > Periods" needs no backslash."""
    return escape("x" + _FOOTNOTE.sub("", text))[1:].replace("\\>", ">")


def _address(url: str) -> str:
    url = html.unescape(url) if "&amp;" in url else url
    return url if escape(url) == url else f"<{url}>"
