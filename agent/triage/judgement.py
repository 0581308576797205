"""From scores to a label. Mistaking a real question for anything else is the worst error, so the rest must earn it."""

import re
from dataclasses import dataclass

from agent.triage.notions import notions_in, subject_words

SEARCHED = ("question", "incident")
SMALL_TALK = frozenset({"greeting", "thanks", "help", "yes", "no", "stop", "vague", "broken"})

_CLEAR_LEAD = 0.2
_LEAD_PER_SUBJECT_WORD = 0.04
_MOST_SUBJECT_WORDS = dict.fromkeys(SMALL_TALK | {"summary"}, 2) | {"thanks": 8, "greeting": 1, "vague": 1, "broken": 1}
_NEEDS_ONE_OF = {
    "not_helped": {"not", "no", "still", "tried", "wrong", "failing", "trouble", "something"},
    "persona": {"pretend", "customer"},
    "summary": {"summary", "conversation", "we"},
}
_NEEDS_WITH_A_SUBJECT = {
    "sources": {"source", "document", "origin", "said", "sure", "know"},
    "person": {"talk", "hand_over", "ticket", "want", "give", "real", "someone", "help"},
    "not_helped": {"still", "tried", "wrong", "that", "you", "help", "information"},
    "thanks": {"thanks", "praise", "goodbye", "understood", "work", "now", "you"},
    "greeting": {"hello", "you"},
    "help": {"you", "bot"},
    "yes": {"yes", "proceed"},
    "no": {"no", "not"},
    "stop": {"stop"},
}
_RULED_OUT_BY = {
    "greeting": {"question", "trouble", "failing", "set_up", "want"},
    "thanks": {"but", "where", "who"},
    "yes": {"but", "where", "who", "how", "work"},
}
_ASKING = {"whether", "how", "where", "what", "who", "asking", "can", "want"}
_AUXILIARY = re.compile(r"(?:(?:and|also|so|et) )?(?:is|are|do|does|will|should|any|est-ce|y a)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(
    r"(?<=[.!?,;:…])\s+|(?<=안녕하세요|감사합니다)\s|\n+|"
    r"\s[-–—]\s|\s(?=(?:but|mais|그런데|근데|now how|and how|btw)\b)",
    re.IGNORECASE,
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
    if subjects and text.rstrip().endswith("?") and not notions & {"not", "no", "tried", "wrong", "failing", "trouble"}:
        scores = {label: score for label, score in scores.items() if label != "not_helped"}  # "Same for teams?"
    searched = max(SEARCHED, key=scores.__getitem__)
    others = [label for label in scores if label not in SEARCHED and _could_be(label, notions, subjects)]
    best = max(others, key=scores.__getitem__)
    lead = scores[best] - scores[searched]
    if lead > _lead_needed(best, notions, subjects) and (notions or len(text.split()) > 1 or lead > _CLEAR_LEAD):
        return Judgement(best, lead)
    return Judgement(searched, 0)


def _lead_needed(label: str, notions: set[str], subjects: int) -> float:
    """The dearer the mistake, the more. A doubtful request for sources, or off-topic one, is still searched."""
    if label == "sources" or (label == "off_topic" and "pastime" in notions):
        return -0.1
    if label == "research" and "depth" in notions and notions & {"research", "compare"}:
        return 0
    if label in ("research", "persona") or (label in SMALL_TALK and subjects and notions & _ASKING):
        return _CLEAR_LEAD
    return _LEAD_PER_SUBJECT_WORD * min(subjects, 4)


def _could_be(label: str, notions: set[str], subjects: int) -> bool:
    if subjects > _MOST_SUBJECT_WORDS.get(label, subjects):
        return False
    if notions & _RULED_OUT_BY.get(label, set()):
        return False
    if label == "person" and ({"how", "set_up"} <= notions or not _names_staff(notions, subjects)):
        return False
    if label == "research":
        in_depth = "depth" in notions and bool(notions & {"compare", "give", "want", "can", "write_up"})
        asks_about_it = bool(notions & _ASKING - {"want"}) and not notions & {"you", "give", "please"}
        return subjects > 0 and (in_depth or ("research" in notions and ("depth" in notions or not asks_about_it)))
    if (
        label == "sources"
        and subjects
        and not notions & {"you", "said", "that", "origin", "information", "number", "what"}
    ):
        return False
    if label == "not_helped" and "thanks" in notions and not notions & {"not", "but", "still", "failing"}:
        return False
    if label in ("yes", "no") and subjects > 1:
        return False
    needs = (_NEEDS_ONE_OF.get(label), _NEEDS_WITH_A_SUBJECT.get(label) if subjects else None)
    return all(one_of & notions for one_of in needs if one_of)


def _names_staff(notions: set[str], subjects: int) -> bool:
    """Outright, or as "not a bot" or "escalate this". "It fails to connect" names nobody."""
    outright = bool(notions & {"human", "support", "ticket"}) or {"bot", "not"} <= notions
    return (
        outright
        or ("hand_over" in notions and "failing" not in notions)
        or (not subjects and {"talk", "want"} <= notions)
    )


def clauses(text: str) -> list[str]:
    return [clause for part in _CLAUSE_END.split(text) if any(map(str.isalpha, clause := part.strip()))]


def may_ask(clause: str) -> bool:
    """Whether a clause of small talk could hold the real message, as in "Thanks, and how do I export?"."""
    notions = notions_in(clause)
    goes_on = bool(notions & (_ASKING | {"but", "not", "still", "failing", "human", "source", "summary", "set_up"}))
    opens_a_question = bool(_AUXILIARY.match(clause))
    return clause.endswith("?") or opens_a_question or (goes_on and not notions & {"thanks", "praise"})


def may_redirect(clause: str) -> bool:
    """Whether a clause of a longer question could be asking for something other than an answer."""
    notions = notions_in(clause)
    return len(clause) < 200 and bool(
        notions & {"human", "ticket", "hand_over", "source", "still"}
        or {"not", "that"} <= notions
        or {"where", "origin"} <= notions
    )
