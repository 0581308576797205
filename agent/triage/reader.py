"""Reading a message."""

from typing import TYPE_CHECKING

from agent.diagnosis.incident import has_log
from agent.triage.commands import is_stop, workflow_prefix
from agent.triage.intents import Intent, Reading

if TYPE_CHECKING:
    from agent.providers.embeddings import Embedder


class Triage:
    def __init__(self, embedder: "Embedder") -> None:
        self._embedder = embedder

    async def read(self, text: str, *, after: str | None = None) -> Reading:
        if prefix := workflow_prefix(text):
            return Reading(Intent(prefix[0]), prefix[1])
        if is_stop(text):
            return Reading(Intent.STOP)
        return Reading(Intent.INCIDENT if has_log(text) else Intent.QUESTION)
