"""The log of a long-running process: text or JSON, with the thread's id, and with no secret or message text."""

import json
import logging
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from agent.core.errors import FootnoteError
from agent.text.secrets import MASK, mask

OUR_PACKAGES = ("agent", "bot")
REPEAT_SECONDS = 30

_thread: ContextVar[str | None] = ContextVar("thread", default=None)


@contextmanager
def about_thread(thread_id: str | None) -> Iterator[None]:
    token = _thread.set(thread_id)
    try:
        yield
    finally:
        _thread.reset(token)


def start_logging(level_name: str, *, as_json: bool, secrets: Sequence[str]) -> None:
    """Libraries log payloads below `warning`, so a lower level applies to Footnote's own loggers alone."""
    level = logging.getLevelNamesMapping()[level_name.upper()]
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(LogFormatter(as_json=as_json, secrets=secrets))
    handler.addFilter(_RepeatFilter())
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in OUR_PACKAGES:
        logging.getLogger(package).setLevel(level)


class LogFormatter(logging.Formatter):
    def __init__(self, *, as_json: bool, secrets: Sequence[str]) -> None:
        super().__init__()
        self._as_json = as_json
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message, thread = self._hide(record.getMessage()), _thread.get()
        error = self._hide(_trace(record.exc_info[1])) if record.exc_info and record.exc_info[1] else None
        if self._as_json:
            line = {"time": when, "level": record.levelname.lower(), "logger": record.name, "message": message}
            extras = {name: value for name, value in (("thread", thread), ("error", error)) if value}
            return json.dumps(line | extras, ensure_ascii=False)
        head = f"{when[:19]}Z {record.levelname.lower():7} {message}" + (f" thread={thread}" if thread else "")
        return f"{head}\n{error}" if error else head

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return mask(text)


def _trace(error: BaseException) -> str:
    """Where it was raised. A foreign error's own words may quote a message, so they need FOOTNOTE_DEBUG."""
    if os.environ.get("FOOTNOTE_DEBUG"):
        return "".join(traceback.format_exception(error)).rstrip()
    inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
    frames = "".join(traceback.format_tb(error.__traceback__))
    own = frames + type(error).__name__ + (f": {error}" if isinstance(error, FootnoteError) else "")
    return f"{_trace(inner)}\nwhich caused\n{own}" if inner else own


class _RepeatFilter(logging.Filter):
    """During an outage a library repeats its complaint at every poll."""

    def __init__(self) -> None:
        super().__init__()
        self._said_at: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.partition(".")[0] in OUR_PACKAGES:
            return True
        origin = (record.pathname, record.lineno)
        if record.created - self._said_at.get(origin, 0) < REPEAT_SECONDS:
            return False
        self._said_at[origin] = record.created
        return True
