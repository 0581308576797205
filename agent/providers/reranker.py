"""A cross-encoder: it reads a question and a text together, and says how well the text answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.providers import encoder
from agent.settings.search import SearchSettings

TOKENS = 320


@dataclass(frozen=True, slots=True)
class Reranker:
    name: str
    threads: int | None = None

    @classmethod
    def from_settings(cls, settings: SearchSettings) -> "Reranker":
        """Cheap: the model loads on first use."""
        return cls(settings.reranker_model, settings.model_threads)

    async def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text: about -11 for an unrelated one, and up to 11 for a plain answer."""

        def read(text: str) -> float:
            return float(encoder.load(self.name).run(query, text, tokens=TOKENS).ravel()[-1])

        return await encoder.map_on_threads(read, texts, self.threads)
