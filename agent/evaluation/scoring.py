"""Scoring searches and replies against a team's labelled questions, and comparing two runs."""

import statistics
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict

from agent.core.reply import Reply
from agent.text.plain import one_line

RECALL_DEPTH = 5
CITED_DEPTH = 2

Grade = Literal["right", "wrong document", "beside the point", "not answered", "should not answer"]


class Outcome(BaseModel):
    """What happened to one question."""

    model_config = ConfigDict(frozen=True)

    id: str
    question: str
    gold_ids: tuple[str, ...]
    """The documents that answer it; none when it should be handed over."""
    must: tuple[tuple[str, ...], ...] = ()
    """The facts that a useful reply holds, each in one of its wordings."""
    documents: tuple[str, ...]
    confidence: float
    kind: str | None = None
    """The reply's kind. None when only retrieval was scored."""
    answered: bool = False
    cited: tuple[str, ...] = ()
    text: str = ""
    ms: int = 0
    level: int = 0
    model_calls: int = 0
    reached: bool | None = None
    """Whether the facts are in the evidence that a chat model is shown first."""

    def with_reply(self, reply: Reply) -> "Outcome":
        answered = reply.kind in ("answer", "known_error") and reply.level < 3
        cited = tuple(dict.fromkeys(citation.document for citation in reply.citations))
        facts = {"kind": reply.kind, "answered": answered, "cited": cited, "text": reply.text, "ms": reply.ms}
        return self.model_copy(update=facts | {"level": reply.level, "model_calls": reply.model_calls})

    @property
    def answerable(self) -> bool:
        return bool(self.gold_ids or self.must)

    @property
    def recall(self) -> float | None:
        gold = set(self.gold_ids)
        return len(gold.intersection(self.documents[:RECALL_DEPTH])) / len(gold) if gold else None

    @property
    def grade(self) -> Grade | None:
        if self.kind is None:
            return None
        if not self.answerable:
            return "should not answer" if self.answered else "right"
        if not self.answered:
            return "not answered"
        if self.must:
            return "right" if holds_fact(self.text, self.must) else "beside the point"
        return "right" if set(self.gold_ids).intersection(self.cited[:CITED_DEPTH]) else "wrong document"

    @property
    def fault(self) -> str | None:
        if self.recall == 0 and self.grade != "right":
            return "not found"
        return None if self.grade == "right" else self.grade


class EvalRun(BaseModel):
    model_config = ConfigDict(frozen=True)

    figures: dict[str, float]
    outcomes: tuple[Outcome, ...]

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "EvalRun":
        return cls(figures=figures(outcomes), outcomes=tuple(outcomes))


def holds_fact(text: str, must: Iterable[Iterable[str]]) -> bool:
    """Only letters and digits are compared, whatever their case."""

    def flat(words: str) -> str:
        return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", words).lower()))

    return all(any(flat(wording) in flat(text) for wording in wordings) for wordings in must)


def figures(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """A figure that has nothing to count is left out."""
    asked = [outcome for outcome in outcomes if outcome.kind is not None]
    with_facts = [outcome for outcome in asked if outcome.must]
    useful = [outcome for outcome in with_facts if outcome.grade == "right"]
    shares = {
        "recall@5": _mean(outcome.recall for outcome in outcomes if outcome.recall is not None),
        "reach": _mean(outcome.reached for outcome in outcomes if outcome.reached is not None),
        "precision": _mean(outcome.grade == "right" for outcome in asked if outcome.answered),
        "resolved": _mean(outcome.grade == "right" for outcome in asked if outcome.answerable),
        "declined": _mean(outcome.grade == "right" for outcome in asked if not outcome.answerable),
        "shown": _mean(holds_fact(outcome.text, outcome.must) for outcome in with_facts),
        "hedged": _mean(outcome.level == 2 for outcome in useful),
        "model_calls": _mean(outcome.model_calls for outcome in useful),
    }
    return {name: round(share, 3) for name, share in shares.items() if share is not None}


MEANINGS = {
    "recall@5": "of the right documents are among the first five found",
    "reach": "of the facts are in the evidence that a chat model sees first",
    "precision": "of the answers are right: they hold the facts or, with none given, cite a right document",
    "resolved": "of the answerable questions get such an answer",
    "declined": "of the unanswerable questions get no answer",
    "shown": "of the facts are in the reply, be it an answer or the closest passages",
    "hedged": "of the right answers are marked as unsure or partial",
    "model_calls": "calls to the chat model for a right answer",
}


def report(run: EvalRun, before: EvalRun | None, misses: int) -> str:
    answerable = sum(outcome.answerable for outcome in run.outcomes)
    lines = [f"{len(run.outcomes)} questions, {answerable} answerable", ""]
    for name, value in run.figures.items():
        change = f" ({value - before.figures[name]:+.3f})" if before and name in before.figures else ""
        lines.append(f"{name:<11} {value:.3f}{change}  {MEANINGS[name]}")
    if before:
        lines += ["", *_changes(run, before)]
    missed = [outcome for outcome in run.outcomes if outcome.fault]
    lines += ["", f"Misses: {len(missed)}"]
    for outcome in missed[:misses]:
        lines += _describe(outcome)
    if len(missed) > misses:
        lines.append(f"  and {len(missed) - misses} more; --misses {len(missed)} shows them all")
    return "\n".join(lines)


def _changes(run: EvalRun, before: EvalRun) -> list[str]:
    earlier = {outcome.id: outcome for outcome in before.outcomes}
    pairs = [(earlier[now.id], now) for now in run.outcomes if now.id in earlier]
    pairs = [(then, now) for then, now in pairs if then.question == now.question]
    lines = []
    if not len(pairs) == len(run.outcomes) == len(before.outcomes):
        lines.append(f"The saved run has other questions; {len(pairs)} are in both.")
    changes = [(_severity(now, then) - _severity(then, now), _fault(now, then), now) for then, now in pairs]
    broken = [f"  {now.id}  {fault}: {one_line(now.question, 90)}" for change, fault, now in changes if change > 0]
    mended = [f"  {now.id}  {one_line(now.question, 90)}" for change, _, now in changes if change < 0]
    return [*lines, f"Worse than the saved run: {len(broken)}", *broken, f"Better: {len(mended)}", *mended]


def _fault(outcome: Outcome, other: Outcome) -> str | None:
    """Its fault in what both runs measured."""
    return (outcome if other.kind else outcome.model_copy(update={"kind": None})).fault


def _severity(outcome: Outcome, other: Outcome) -> int:
    """A wrong answer is worse than no answer."""
    return 1 + bool(outcome.answered and other.kind) if _fault(outcome, other) else 0


def _describe(outcome: Outcome) -> list[str]:
    facts = {
        "wanted": ", ".join(outcome.gold_ids),
        "must": "; ".join(wordings[0] for wordings in outcome.must),
        "found": f"{', '.join(outcome.documents[:3]) or 'nothing'} (confidence {outcome.confidence:.2f})",
        "cited": ", ".join(outcome.cited),
        "said": one_line(outcome.text, 110),
    }
    title = f"  {outcome.id}  {outcome.fault}: {one_line(outcome.question, 90)}"
    return [title, *(f"      {name:<7}{fact}" for name, fact in facts.items() if fact)]


def _mean(values: Iterable[float]) -> float | None:
    counted = list(values)
    return statistics.fmean(counted) if counted else None
