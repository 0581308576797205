"""Making a file from chat ready for questions. It is slow work, for `agent.runtime.file_pool`."""

from agent.core.file_index import FileIndex
from agent.core.request import Attachment
from agent.knowledge.chunking.chunker import chunk_text
from agent.knowledge.readers import read_attachment
from agent.retrieval.overlap import index_terms
from agent.text.logs import error_lines, has_log
from agent.text.plain import one_line, storable
from agent.text.secrets import mask

MAX_CHARS = 400_000
"""Of a longer file, the start and the end are read: a log's last lines matter most."""

ERROR_CHARS = 1200
"""A log in which no line stands out would otherwise join the question whole."""


def read_file(name: str, data: bytes) -> Attachment:
    content = read_attachment(name, data)
    text = content.text
    if len(text) > MAX_CHARS:  # cut at line ends, so that no secret loses the name that gives it away
        head, tail = text[: MAX_CHARS // 2], text[-MAX_CHARS // 2 :]
        text = "\n\n…\n\n".join([head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail])
    text = mask(text)
    return Attachment(name, text, index=index_file(name, text, tuple(map(mask, content.warnings))))


def index_file(name: str, text: str, warnings: tuple[str, ...] = ()) -> FileIndex:
    name = storable(name)
    passages = chunk_text(name, name, text, origin="attachment")
    pieces = tuple((passage.id, passage.section, passage.text) for passage in passages)
    errors = error_lines(text)[:ERROR_CHARS] if has_log(text) else ""
    return FileIndex(name, one_line(name), pieces, index_terms(passages), errors, warnings)
