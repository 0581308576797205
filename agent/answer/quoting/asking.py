"""What kind of answer a question wants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.request import Said
from agent.text.courtesies import without_courtesies
from agent.text.plain import one_line
from agent.text.terms import terms

QUERY_CHARS = 300
"""What the reranker reads of a long question. People put the point first."""

SHORT = 200

_METHOD = re.compile(
    r"\bhow (?:to|do|does|did|can|could|should|would|will|is|are|i|we|exactly)\b|어떻게|방법"
    r"|\b(?:steps?|procedure|process|instructions|policy|way to|walk me|guide me|explain|tell me (?:more|about)"
    r"|what (?:do|should|can) (?:i|we) do|comment)\b",
    re.IGNORECASE,
)
_HOW_TO = re.compile(
    r"\bhow (?:to|(?:do|can|should|would) (?:i|we|you|one|(?:\w+ ){1,3}be)) (?!fix|resolve|solve)",
    re.IGNORECASE,
)
_TROUBLE = re.compile(
    r"\b(?:errors?|fatal|fail\w*|exception|crash\w*|broken|stuck|hangs?|problem|issue|fix|not work\w*|unable"
    r"|can't|cannot|won't|doesn't|why|erreur|pourquoi)\b|오류|안 ?[돼되]",
    re.IGNORECASE,
)
_FACT = re.compile(
    r"(?:^|[,.?!] )(?:and |but |so |for |in |at |on |to )?(?:wh(?:at|en|ere|ich|o|om|ose)|how"
    r"|is|are|was|were|do|does|did|can|could|may|will|must|should|has|am"
    r"|combien|quel|quand|qui|est-ce|puis-je)(?:le)?s?\b|\?\s*$",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(r"^(?:and|what about|how about)\b|\b(?:it|that|this|they|them|those|these)\b", re.IGNORECASE)
_NEXT_QUESTION = re.compile(
    r"(?<=\?) +(?:and |also,? )?|,? and (?=(?:how|what|when|where|who|which|can|do|does|is|are) )", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Asked:
    query: str
    """The question, after the one before it when it cannot stand alone."""
    terms: frozenset[str]
    own_terms: frozenset[str]
    """Those of this message alone."""
    wants_fact: bool
    """A sentence or two will do."""
    wants_list: bool
    wants_steps: bool
    in_trouble: bool
    is_how_to: bool = False
    """One short question, clear without its thread, on how a thing is done."""


def read(question: str, history: Sequence[Said]) -> Asked:
    text = one_line(without_courtesies(question)).replace("’", "'")
    earlier = [without_courtesies(said.text) for said in history if said.role == "user"][-1:]
    leans = len(terms(text)) < 2 or (len(terms(text)) < 5 and _REFERS_BACK.search(text))
    query = " ".join([*(one_line(each, SHORT) for each in earlier), text]) if leans else text
    # "And on Windows?" asks what the question before it asked.
    form = query if re.match(r"(?:and|what about|how about) (?!how|wh|can|do|is)", text, re.IGNORECASE) else text
    in_trouble = bool(_TROUBLE.search(form))
    wants_list = bool(re.search(r"\b(?:what|which) (?:\w+ )?are\b", form, re.IGNORECASE))
    wants_steps = bool(_METHOD.search(form))
    wants_fact = len(text) <= SHORT and bool(_FACT.search(form)) and not wants_steps and not in_trouble
    is_how_to = len(text) <= SHORT and not (leans and earlier) and bool(terms(text)) and bool(_HOW_TO.search(text))
    with_earlier, own = (frozenset(terms(each[:2000])) for each in (query, text))
    return Asked(query[:QUERY_CHARS], with_earlier, own, wants_fact, wants_list, wants_steps, in_trouble, is_how_to)


def parts(question: str) -> list[str]:
    """The two questions of a short message that asks two things; else the message."""
    text = one_line(without_courtesies(question))
    found = [part for part in _NEXT_QUESTION.split(text) if part]
    are_questions = all(terms(part) and _FACT.search(part) for part in found)
    return found if len(found) == 2 and len(text) <= SHORT and are_questions else [question]
