"""From scores to a label. Mistaking a real question for anything else is the worst error, so the rest must earn it."""

import re
from dataclasses import dataclass

from agent.triage.notions import notions_in, subject_words

SEARCHED = ("question", "incident")
SMALL_TALK = frozenset({"greeting", "thanks", "help", "yes", "no", "stop", "vague", "broken"})

_CLEAR_LEAD = 0.2
_LEAD_PER_SUBJECT_WORD = 0.04
_MOST_SUBJECT_WORDS = dict.fromkeys(SMALL_TALK | {"summary"}, 2) | {"thanks": 6, "vague": 1, "broken": 1}
_NEEDS_ONE_OF = {
    "person": {"human", "support", "ticket", "hand_over", "bot", "talk"},
    "persona": {"pretend", "customer"},
    "summary": {"summary", "conversation", "we"},
}
_NEEDS_WITH_A_SUBJECT = {
    "sources": {"source", "document", "origin", "said", "sure", "know"},
    "not_helped": {"still", "tried", "wrong", "that", "you", "help", "information"},
    "thanks": {"thanks", "praise", "goodbye", "understood", "work", "now", "you"},
    "greeting": {"hello", "you"},
    "help": {"you", "bot"},
    "yes": {"yes", "proceed"},
    "no": {"no", "not"},
    "stop": {"stop"},
}
_ASKING = {"how", "where", "what", "who", "asking", "can", "want"}
_CLAUSE_END = re.compile(
    r"(?<=[.!?,;:…])\s+|\n+|\s[-–—]\s|\s(?=(?:but|mais|그런데|근데|now how|and how|btw)\b)", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Judgement:
    label: str
    lead: float
    """By how much it beat being a question or an incident."""

    @property
    def clear(self) -> bool:
        return self.label in SEARCHED or self.lead >= _CLEAR_LEAD


def judge(text: str, scores: dict[str, float]) -> Judgement:
    notions, subjects = notions_in(text), len(subject_words(text))
    searched = max(SEARCHED, key=scores.__getitem__)
    others = [label for label in scores if label not in SEARCHED and _could_be(label, notions, subjects)]
    best = max(others, key=scores.__getitem__)
    lead = scores[best] - scores[searched]
    needed = _LEAD_PER_SUBJECT_WORD * min(subjects, 4)
    # A doubtful source or off-topic reading is still searched; these are not.
    if best in ("research", "persona") or (best not in ("sources", "off_topic") and subjects and notions & _ASKING):
        needed = _CLEAR_LEAD
    if lead > needed and (notions or len(text.split()) > 1):
        return Judgement(best, lead)
    return Judgement(searched, 0)


def _could_be(label: str, notions: set[str], subjects: int) -> bool:
    if subjects > _MOST_SUBJECT_WORDS.get(label, subjects):
        return False
    if label == "person" and {"how", "set_up"} <= notions:
        return False
    if label == "research":
        in_depth = "depth" in notions and bool(notions & {"compare", "give", "want", "can", "write_up"})
        return subjects > 0 and ("research" in notions or in_depth)
    if label in ("yes", "no") and subjects > 1:
        return False
    needed = _NEEDS_ONE_OF.get(label) or (_NEEDS_WITH_A_SUBJECT.get(label) if subjects else None)
    return not needed or bool(needed & notions)


def clauses(text: str) -> list[str]:
    return [clause for part in _CLAUSE_END.split(text) if any(map(str.isalpha, clause := part.strip()))]


def may_ask(clause: str) -> bool:
    """Whether a clause of small talk could hold the real message, as in "Thanks, and how do I export?"."""
    notions = notions_in(clause)
    goes_on = bool(notions & (_ASKING | {"but", "not", "still", "failing", "human", "source", "summary", "set_up"}))
    return clause.endswith("?") or (goes_on and not notions & {"thanks", "praise"})


def may_redirect(clause: str) -> bool:
    """Whether a clause of a longer question could be asking for something other than an answer."""
    notions = notions_in(clause)
    return len(clause) < 200 and bool(
        notions & {"human", "ticket", "hand_over", "source", "research", "depth", "pretend", "still"}
        or {"not", "that"} <= notions
        or {"where", "origin"} <= notions
    )
