"""The claim check: whether the words that a claim cites support it."""

import re
from dataclasses import dataclass

from agent.settings import Settings


@dataclass(frozen=True, slots=True)
class Verdict:
    supported: bool
    score: float
    reason: str = ""
    """Why it failed, in a few words, for the trace."""
    cross_language: bool = False
    """The claim is not in the language of its evidence, so only numbers and identifiers were checked."""


class ClaimChecker:
    @classmethod
    def from_settings(cls, settings: Settings) -> "ClaimChecker":
        return cls()

    async def check(self, claim: str, evidence: str, *, context: str = "") -> Verdict:
        said, known = (set(re.findall(r"\w+", text.lower())) for text in (claim, f"{context} {evidence}"))
        if invented := sorted(word for word in said - known if word.isdigit()):
            return Verdict(False, 0.0, f"{invented[0]} is not in the evidence")
        score = len(said & known) / max(1, len(said))
        return Verdict(score >= 0.6, score, "" if score >= 0.6 else "the evidence does not say this")
