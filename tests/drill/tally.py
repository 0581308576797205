"""What was asked, set against what the platforms show. Each question of a thread has an answer of its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    mark: str
    """Words that its reply holds, and no other reply in its thread."""
    escalates: bool = False


@dataclass(frozen=True, slots=True)
class Tally:
    asked: int = 0
    lost: int = 0
    doubled: int = 0
    out_of_order: int = 0
    stray: int = 0
    """Posts that answer none of their thread's questions."""
    escalations: int = 0
    tickets: int = 0
    cards: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    @property
    def clean(self) -> bool:
        faults = self.lost + self.doubled + self.out_of_order + self.stray
        return self.asked > 0 and not faults and self.escalations == self.tickets == self.cards


def answered(questions: Sequence[Question], post: str) -> int | None:
    """Which question a post answers."""
    found = [(post.index(question.mark), number) for number, question in enumerate(questions) if question.mark in post]
    return min(found)[1] if found else None


def tally_thread(questions: Sequence[Question], posts: Sequence[str]) -> Tally:
    order = [number for post in posts if (number := answered(questions, post)) is not None]
    replies = Counter(order)
    firsts = list(replies)
    return Tally(
        asked=len(questions),
        lost=len(questions) - len(replies),
        doubled=len(order) - len(replies),
        out_of_order=sum(number < max(firsts[:at]) for at, number in enumerate(firsts) if at),
        stray=len(posts) - len(order),
        escalations=sum(question.escalates for question in questions),
    )
