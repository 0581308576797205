"""A document's words as Markdown that shows well in chat, whatever markup or layout they came with."""

import re
import textwrap
from collections.abc import Sequence
from itertools import pairwise
from urllib.parse import urljoin

from markdown_it.token import Token

from agent.citations.lines import Line
from agent.text.markdown import BARE_URL, blocks, code_span, fenced, inline_tokens, language_of, link
from agent.text.plain import escape, has_words, one_line
from agent.text.sentences import without_list_mark, wraps
from agent.text.terms import COMMON, words

LONGEST_LINE = 8000
"""Text that never ends its sentence, or a very long listing, is cut here."""

_BRACKETED_ADDRESS = re.compile(r"(?:(https?://[^\s\[\]]+) )?\[ ?(https?://[^\s\]]+|/[^\s\]]*[?=][^\s\]]*)\](?!\()")
_DECORATION = re.compile(r"^\s*(?:>+ ?|:::+\w*|\[![A-Z]+\]|[*=_-]{5,}\s*$)|\{:[^{}]*\}")
_BLOCK_MARK = re.compile(r"^(\d*)((?<!\d)(?:[#+-]+(?= |$)|[=>])|(?<=\d)[.)](?= |$))")
_FOOTNOTE = re.compile(r"(?: |(?<=[.,]))\[\d{1,2}\](?=[ .,]|$)")  # it would pass for one of our own marks
_HARD_BREAK = re.compile(r"(?<=[^\s\\])\\$", re.MULTILINE)
_BREAK = "  \n"


def render(lines: Sequence[Line]) -> str:
    groups: list[list[Line]] = []
    headers = {line.header for line in lines}
    for line in lines:
        if line in headers:  # each row names its columns
            continue
        if groups and _belongs(groups[-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    alone = sum(line.kind == "step" for line in lines) == 1 and lines[0].kind == "step"
    numbers = _numbers(lines)
    shown: list[str] = []
    for group in groups:
        # Markdown would join two lists that have the same bullet.
        bullet = "* " if shown and shown[-1].startswith("- ") else "- "
        shown.append(_block(group, numbers, bullet, alone=alone))
    return "\n\n".join(text for text in shown if has_words(text))


def _inline(markdown: str, base: str | None) -> str:
    """One line. Emphasis, code and links that work are kept, and everything else is text."""
    text = _BRACKETED_ADDRESS.sub(_unbracket, one_line(markdown))
    tokens = inline_tokens(text.replace("``", '"') if text.count("``") % 2 else text)
    parts: list[str] = []
    opened: list[tuple[Token, int]] = []
    for token in tokens:
        if token.nesting == 1:
            opened.append((token, len(parts)))
        elif token.nesting == -1:
            opening, first = opened.pop()
            parts[first:] = [_enclosed("".join(parts[first:]), opening, base)]
        else:
            parts.append(_leaf(token))
    return _BLOCK_MARK.sub(r"\1\\\2", one_line("".join(parts)))


def _belongs(group: list[Line], line: Line) -> bool:
    first, last = group[0], group[-1]
    if line.kind == "code":
        is_rest = last.passage != line.passage and line.span.start == 0 and line.span.text.startswith("```\n")
        return last.kind == "code" and is_rest
    if line.kind == "sentence":
        return line.shares_block(last)
    if line.kind == "step" and line.number is None and line.passage != last.passage and not _indent(line):
        return False  # each row of a sheet is a passage, and a list of its fields
    return line.kind == first.kind and line.header == first.header


def _numbers(lines: Sequence[Line]) -> dict[Line, int]:
    """The number to show for each step. Markdown lets a writer number them all 1."""
    steps = [line for line in lines if line.kind == "step" and line.number is not None]
    outer = [step for step in steps if _indent(step) <= _indent(steps[0]) + 1]
    written = {step: step.number or 0 for step in steps}
    are_all_one = all(step.number == 1 for step in outer)
    return written | {step: n for n, step in enumerate(outer, 1) if are_all_one}


def _block(group: Sequence[Line], numbers: dict[Line, int], bullet: str, *, alone: bool) -> str:
    kind = group[0].kind
    if kind == "code":
        return _code(group)
    if kind == "row":
        return "\n".join((bullet if len(group) > 1 else "") + _row(line) for line in group)
    return _list(group, numbers, bullet, alone=alone) if kind == "step" else _paragraph(group)


def _paragraph(lines: Sequence[Line]) -> str:
    first, text = lines[0], _HARD_BREAK.sub("", lines[0].span.text)
    for before, line in pairwise(lines):
        gap = line.passage.text[before.span.end : line.span.start]
        is_line = "\n" in gap and not has_words(gap) and not before.plain.endswith((".", "?", "!"))
        text += ("\n\n" if is_line else " ") + _HARD_BREAK.sub("", line.span.text)
    text = _limited(without_list_mark(text) if first.kind == "step" else text)
    rows = [_DECORATION.sub("", row).strip() for row in text.split("\n")]
    joined = rows[:1]
    for above, row in pairwise([_margin(first) + rows[0], *rows[1:]]):
        if above and row and (wraps(above, row) or above.endswith((".", ","))):
            joined[-1] += " " + row
        else:
            joined.append(row)
    return _BREAK.join(filter(None, (_inline(row, first.passage.url) for row in joined)))


def _list(lines: Sequence[Line], numbers: dict[Line, int], bullet: str, *, alone: bool) -> str:
    items: list[list[Line]] = []
    for line in lines:
        items += [[]] if line.kind == "step" else []
        items[-1].append(line)
    shown, outer = [], _indent(lines[0])
    for item in items:
        number = numbers.get(item[0])
        nested = _indent(item[0]) > outer + 1
        mark = ("    " if nested else "") + (bullet if number is None else f"{number}. ")
        if alone and number != 1:
            mark = ""  # a "3." with no 1 and 2 reads as a mistake
        if text := _paragraph(item):
            shown.append(mark + text.replace("\n", "\n" + " " * len(mark)))
    return "\n".join(shown).lstrip()


def _indent(line: Line) -> int:
    return len(_margin(line).expandtabs(4))


def _margin(line: Line) -> str:
    """What stands before it on its line."""
    text, start = line.passage.text, line.span.start
    return text[text.rfind("\n", 0, start) + 1 : start]


def _code(lines: Sequence[Line]) -> str:
    language, parts = "", []
    for line in lines:
        source = textwrap.dedent(_margin(line) + line.span.text)
        if fence := next((block for block in blocks(source) if block.kind == "fence" and not block.start), None):
            language, source = language or language_of(fence.info), fence.content.removesuffix("\n")
        elif _is_prose(line.plain):
            return _paragraph([line])
        parts.append(source)
    code = _limited(textwrap.dedent("\n".join(parts)).strip("\n"))
    return fenced(code, language) if code.strip() else ""


def _is_prose(text: str) -> bool:
    """Plain text indents paragraphs too."""
    found = words(text)
    is_wordy = len(found) > 5 and sum(word in COMMON for word in found) > 0.25 * len(found)
    return is_wordy and set(text).isdisjoint("={};")


def _row(line: Line) -> str:
    cells = _cells(line)
    names = [name.replace("**", "") for name in _cells(line.header)] if line.header else []
    named = zip([*names, *[""] * len(cells)], cells, strict=False)
    return " · ".join(f"**{name}**: {cell}" if name else cell for name, cell in named if cell)


def _cells(row: Line) -> list[str]:
    cells = re.split(r"(?<!\\)\|", _limited(row.span.text).removeprefix("|").removesuffix("|"))
    return [_inline(cell.replace("\\|", "|"), row.passage.url) for cell in cells]


def _limited(text: str) -> str:
    return text if len(text) <= LONGEST_LINE else text[:LONGEST_LINE].rsplit(None, 1)[0] + " …"


def _unbracket(address: re.Match[str]) -> str:
    """Pages saved as text put each link's address in brackets after it."""
    if address[1] == address[2] or address[2].startswith("/"):
        return address[1] or ""
    return f"{address[1] or ''} ({address[2]})"


def _enclosed(inner: str, opening: Token, base: str | None) -> str:
    """In its emphasis, its strike or its link."""
    if opening.type == "s_open":
        return f"~~{inner}~~"
    if opening.type != "link_open":
        is_text = opening.markup == "__" or inner.startswith((".", "/"))  # `__init__`, or `*.log and *.tmp`
        mark = "".join("\\" + sign for sign in opening.markup) if is_text else "*" * len(opening.markup)
        return mark + inner + mark
    try:
        target = urljoin(base or "", str(opening.attrs["href"]))
    except ValueError:
        return inner
    works = opening.markup != "autolink" and target.startswith(("http://", "https://", "mailto:"))
    return link(inner, target) if works else inner


def _leaf(token: Token) -> str:
    if token.type == "code_inline":
        return code_span(token.content.strip() or " ")
    if token.type == "image" or (token.type == "html_inline" and token.content.startswith("<!--")):
        return ""
    return "".join(_address(piece) if n % 2 else _text(piece) for n, piece in enumerate(BARE_URL.split(token.content)))


def _text(text: str) -> str:
    """Escaped for the middle of a line, where "Payroll > Periods" needs no backslash."""
    return escape("x" + _FOOTNOTE.sub("", text))[1:].replace("\\>", ">")


def _address(url: str) -> str:
    url = url.replace("&amp;", "&")
    return url if escape(url) == url else f"<{url}>"
