"""JSON Lines of `{id, title, text, url?}`, read a row at a time."""

import io
import json
from collections.abc import Iterator
from typing import BinaryIO

from agent.knowledge.document import Document
from agent.knowledge.readers.base import MEGABYTE, Unreadable, check_size, decode
from agent.settings.ingest import IngestSettings
from agent.text.plain import storable

SUFFIXES = (".jsonl", ".ndjson")
LONGEST_ID = 600

_SHAPE = 'Write one {"id", "title", "text"} object on each line.'


def read_rows(stream: BinaryIO, limits: IngestSettings) -> Iterator[tuple[int, Document | Unreadable]]:
    """Each row with its line number. Raises when the file as a whole is no JSON Lines."""
    encoding = json.detect_encoding(stream.read(4))
    stream.seek(0)
    longest = int(limits.max_file_mb * MEGABYTE) + 1
    with io.TextIOWrapper(stream, encoding, "surrogateescape" if "8" in encoding else "replace") as lines:
        for number, line in enumerate(iter(lambda: lines.readline(longest), ""), 1):
            check_size(len(line), limits)
            if not line.isascii() and storable(line) != line:
                line = decode(line.encode(errors="surrogateescape"))
            if line := line.strip().lstrip("\ufeff"):
                yield number, _parse(line)


def _parse(line: str) -> Document | Unreadable:
    try:
        row = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return Unreadable(f"it is not JSON. {_SHAPE}")
    if not isinstance(row, dict):
        return Unreadable(f"it is not a JSON object. {_SHAPE}")
    id_, title, text, url = (row.get(key) for key in ("id", "title", "text", "url"))
    if not isinstance(id_, str | int) or not storable(str(id_)).strip():
        return Unreadable(f'it has no "id". {_SHAPE}')
    if len(storable(str(id_)).encode()) > LONGEST_ID:
        return Unreadable(f'its "id" is over {LONGEST_ID} bytes long. Shorten it.')
    if "text" not in row or not isinstance(text, str | None):
        return Unreadable(f'it has no "text" string. {_SHAPE}')
    link = storable(url).strip() if isinstance(url, str) else ""
    return Document(storable(str(id_)), "" if title is None else str(title), text or "", url=link or None)
