"""Claims that keep the words of their evidence, and add or drop its "not"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.text.terms import COMMON, stem, terms, words
from agent.verification.identifiers import without_identifiers

_NEGATION = re.compile(
    "^(?:not?|never|none?|nothing|nobody|neither|nor|without|unable|pas|jamais|aucune?|sans|안|마세요)$"
    "|없|않|못|아[니닙닌]|불가"
)
_CLAUSE_BREAK = re.compile(
    r"[,;:()] | [-–—|] | (?:but|and|because|so|if|when|while|until|as|which|or|mais|et) |[.!?](?!\w)"
)


@dataclass(frozen=True, slots=True)
class _Clause:
    terms: frozenset[str]
    negated: bool


def reversal(claim: str, sentences: Sequence[str]) -> str | None:
    """How the claim turns round a clause whose very words it has, if it does. Looser wordings are the model's."""
    wanted = set(terms(claim))
    followed = [each for each in sentences if len(wanted & set(terms(each))) >= 0.75 * len(wanted)]
    known = [clause for sentence in followed for clause in _clauses(sentence)]
    for clause in _clauses(claim):
        same = [each for each in known if clause.terms <= each.terms and len(each.terms) <= 2 * len(clause.terms)]
        if len(clause.terms) > 1 and same and all(each.negated != clause.negated for each in same):
            return 'it adds a "not" that the evidence lacks' if clause.negated else 'it drops the evidence\'s "not"'
    return None


def affirmed(text: str) -> frozenset[str]:
    """Its terms, but for those that follow a "not" in their clause."""
    found: set[str] = set()
    for part in _CLAUSE_BREAK.split(text.lower()):
        for word in words(part):
            if _NEGATION.search(word):
                break
            found.add(stem(word))
    return frozenset(found)


def _clauses(sentence: str) -> list[_Clause]:
    clauses = []
    for part in _CLAUSE_BREAK.split(without_identifiers(sentence).lower()):
        found = words(part)
        plain = [word for word in found if not _NEGATION.search(word)]
        clauses.append(_Clause(frozenset(stem(word) for word in plain if word not in COMMON), plain != found))
    return clauses
