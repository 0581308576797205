"""What a run has spent, kept in its checkpoints: a meter dies with its process."""

from typing import Annotated, TypedDict

from agent.core.meter import Meter


class Spent(TypedDict):
    model_calls: int
    tokens: int
    seconds: float


def _latest(old: dict[str, Spent], new: dict[str, Spent]) -> dict[str, Spent]:
    """Parallel steps report the same meter, and the later reading counts. An empty update starts afresh."""
    later = {key: spent for key, spent in new.items() if key not in old or spent["seconds"] >= old[key]["seconds"]}
    return old | later if new else {}


Spending = Annotated[dict[str, Spent], _latest]
"""One reading for each attempt at the run."""


def reading(meter: Meter) -> dict[str, Spent]:
    return {_attempt(meter): Spent(model_calls=meter.model_calls, tokens=meter.tokens, seconds=meter.seconds)}


def total(spending: dict[str, Spent], meter: Meter) -> Spent:
    attempts = (spending | reading(meter)).values()
    return Spent(
        model_calls=sum(spent["model_calls"] for spent in attempts),
        tokens=sum(spent["tokens"] for spent in attempts),
        seconds=sum(spent["seconds"] for spent in attempts),
    )


def settle(spending: dict[str, Spent], meter: Meter) -> None:
    """At the end of a run, charge the turn's meter with the attempts that were killed."""
    if killed := spending.keys() - {_attempt(meter)}:
        meter.record("resumed", attempts=len(killed) + 1)
    spent = total(spending, meter)
    meter.model_calls, meter.tokens = spent["model_calls"], spent["tokens"]


def _attempt(meter: Meter) -> str:
    return repr(meter.started)
