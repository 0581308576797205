"""What each model's server has refused, kept in the data folder so that the next process need not find out again."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from agent.providers.dialect import Dialect
from agent.settings import Settings

KEPT_SECONDS = 24 * 3600
"""Servers improve, and a passing fault can look like a refusal."""


class DialectNotes:
    """A file that cannot be read or written costs only the learning again."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._known: dict[str, tuple[Dialect, float]] = {}

    def of(self, name: str) -> Dialect:
        fullest = Dialect(self._settings)
        if name not in self._known:
            self._known[name] = fullest, 0
            with suppress(OSError, ValueError):
                path = self._path(name)
                self._known[name] = fullest.dropping(*path.read_text().split()), path.stat().st_mtime
        dialect, learnt_at = self._known[name]
        return dialect if time.time() - learnt_at < KEPT_SECONDS else fullest

    def add(self, name: str, *parts: str) -> None:
        """To what is known by now, since other calls learn meanwhile."""
        if not (known := self.of(name)).without.issuperset(parts):
            self._keep(name, known.dropping(*parts))

    def forget(self, name: str) -> None:
        self._keep(name, Dialect(self._settings))

    def _keep(self, name: str, dialect: Dialect) -> None:
        self._known[name] = dialect, time.time()
        with suppress(OSError):
            path = self._path(name)
            path.parent.mkdir(exist_ok=True)
            path.write_text("\n".join(sorted(dialect.without)))

    def _path(self, name: str) -> Path:
        own = self._settings
        asked = (name, own.openai_base_url, own.model_api, own.model_output, own.model_reasoning_effort)
        return own.home / "dialects" / hashlib.sha256(repr(asked).encode()).hexdigest()[:16]
