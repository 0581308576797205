"""Plain text: its lines, and making it safe to store and to show."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_MARKUP = re.compile(r"[\\`*\[\]<>~|]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_LINE_MARKUP = re.compile(r"^( *\d*)((?<!\d)[#+=-]|(?<=\d)[.)](?=\s|$))", re.MULTILINE)


def storable(text: str) -> str:
    """Without NUL and lone surrogates, which Postgres and UTF-8 refuse."""
    return _UNSTORABLE.sub("", text)


def escape(text: str) -> str:
    """Markdown that shows exactly this text."""
    return _LINE_MARKUP.sub(r"\1\\\2", escape_inline(text))


def escape_inline(text: str) -> str:
    """`escape`, for text that begins no line."""
    return _MARKUP.sub(r"\\\g<0>", text)


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def line_bounds(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Where each line of a stretch starts, and where the next does."""
    bounds = []
    while start < end:
        bounds.append((start, start := text.find("\n", start, end) + 1 or end))
    return bounds


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(text.split())
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"
