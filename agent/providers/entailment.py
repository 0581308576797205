"""A local model that says whether one text follows from another."""

import json
import logging
import math
import threading
import time
from dataclasses import dataclass
from functools import cache

from safetensors import SafetensorError

from agent.core.errors import FootnoteError
from agent.providers import encoder, hub
from agent.providers.deberta import Deberta, softmax
from agent.providers.unigram import Unigram
from agent.settings.search import SearchSettings

log = logging.getLogger(__name__)

TOKENS = 384
RETRY_SECONDS = 300

_loading = threading.Lock()


@dataclass
class Entailment:
    name: str
    threads: int | None = None
    _retry_at: float = -math.inf

    @classmethod
    def from_settings(cls, settings: SearchSettings) -> "Entailment":
        """Cheap: the model loads on first use."""
        return cls(settings.entailment_model, settings.model_threads)

    async def odds(self, premise: str, hypothesis: str) -> float | None:
        """The log odds that the hypothesis follows, from about -6 to 6. None when there is no model to ask."""
        if self.name.lower() == "off" or time.monotonic() < self._retry_at:
            return None
        try:
            return (await encoder.map_on_threads(self._judge, [(premise, hypothesis)], self.threads))[0]
        except FootnoteError as error:
            if time.monotonic() >= self._retry_at:
                log.warning("%s Until then, the claim check refuses paraphrases.", error)
            self._retry_at = time.monotonic() + RETRY_SECONDS
            return None

    def _judge(self, pair: tuple[str, str]) -> float:
        with _loading:
            model = _load(self.name)
        return model.odds(*pair)


class _Model:
    def __init__(self, name: str) -> None:
        config, vocabulary, weights = (
            hub.fetch(name, file) for file in ("config.json", "tokenizer.json", "model.safetensors")
        )
        try:
            shape = json.loads(config.read_bytes())
            self._entailed = {label.lower(): int(n) for n, label in shape["id2label"].items()}["entailment"]
            self._tokenizer = Unigram(vocabulary)
            self._network = Deberta(weights, shape)
        except (OSError, ValueError, LookupError, TypeError, SafetensorError) as error:
            raise FootnoteError(
                f"The model {name} cannot be loaded ({error}). "
                "Set FOOTNOTE_ENTAILMENT_MODEL to a whole DeBERTa-v3 entailment model."
            ) from error

    def odds(self, premise: str, hypothesis: str) -> float:
        tokens = self._tokenizer.pair(premise, hypothesis, TOKENS)
        chance = float(softmax(self._network.logits(tokens))[self._entailed])
        return math.log((chance + 1e-4) / (1 - chance + 1e-4))


_load = cache(_Model)
