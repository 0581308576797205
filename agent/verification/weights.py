"""The fitted numbers of `weights.toml`."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from agent.providers.entailment import Entailment


@dataclass(frozen=True, slots=True)
class EntailmentProbe:
    """A question of yes or no about a noun, put to the entailment model."""

    premise: str
    hypothesis: str
    threshold: float
    narrows_if: bool
    """The answer that makes the noun's phrase a condition."""

    async def narrows(self, entailment: Entailment, noun: str) -> bool:
        """With no model to ask, it does."""
        odds = await entailment.odds(self.premise.format(noun), self.hypothesis)
        return odds is None or (odds >= self.threshold) == self.narrows_if


_FITTED = tomllib.loads(Path(__file__).with_name("weights.toml").read_text(encoding="utf-8"))
PROBES = {name: EntailmentProbe(**fields) for name, fields in _FITTED["probes"].items()}


def probability(model: str, features: Mapping[str, float]) -> float:
    """A logistic model. A feature that it has no weight for is ignored."""
    weights = _FITTED[model]
    return 1 / (1 + math.exp(-weights["bias"] - sum(weights.get(name, 0) * value for name, value in features.items())))
