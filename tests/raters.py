"""Simulated people, whose ratings move the answer threshold."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from agent.settings import Settings
from agent.support.feedback import Rating, moved

PEOPLE = 200
RATED = 0.3
"""The share of answers that get a rating."""
MISTAKEN = 0.1
"""The share of ratings that say the opposite of the truth."""
QUESTIONS = 5000


@dataclass(frozen=True)
class Outcome:
    confidence: float | None
    """None when it is not answered at any threshold."""
    right: bool

    def passes(self, threshold: float) -> bool:
        return self.confidence is not None and self.confidence >= threshold


@dataclass(frozen=True)
class Scenario:
    name: str
    start: float
    crowd: bool = True
    zealot: bool | None = None
    """One more person, who gives this rating to every single answer."""


def simulate(outcomes: Sequence[Outcome], scenario: Scenario, settings: Settings, seed: int) -> list[float]:
    """The threshold after each question."""
    chance, value, path = random.Random(seed), scenario.start, []
    ratings: list[Rating] = []
    for outcome in chance.choices(outcomes, k=QUESTIONS):
        rates, person, errs = chance.random() < RATED, chance.randrange(PEOPLE), chance.random() < MISTAKEN
        if outcome.confidence is not None and outcome.passes(value):
            if scenario.zealot is not None:
                ratings.append(Rating("zealot", scenario.zealot, outcome.confidence))
            if scenario.crowd and rates:
                ratings.append(Rating(str(person), outcome.right != errs, outcome.confidence))
            if rates and (after := moved(value, ratings, settings)) != value:
                value, ratings = after, []
        path.append(value)
    return path
