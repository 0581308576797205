"""The fitted numbers of `weights.toml`."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from agent.providers.entailment import Entailment


@dataclass(frozen=True, slots=True)
class Probe:
    """A question of yes or no, put to the entailment model."""

    premise: str
    hypothesis: str
    threshold: float

    async def holds(self, entailment: Entailment, subject: str, predicate: str = "") -> bool | None:
        """None when there is no model to ask."""
        odds = await entailment.odds(self.premise.format(subject), self.hypothesis.format(predicate))
        return None if odds is None else odds >= self.threshold


_FITTED = tomllib.loads(Path(__file__).with_name("weights.toml").read_text(encoding="utf-8"))
PROBES = {name: Probe(**fields) for name, fields in _FITTED["probes"].items()}


def probability(model: str, features: Mapping[str, float]) -> float:
    """A logistic model. A feature that it has no weight for is ignored."""
    weights = _FITTED[model]
    return 1 / (1 + math.exp(-weights["bias"] - sum(weights.get(name, 0) * value for name, value in features.items())))
