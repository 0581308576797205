"""Claims that keep the words of their evidence and turn its meaning round."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from agent.text.terms import COMMON, stem, words

_NEGATIONS = frozenset(
    [
        "not",
        "no",
        "never",
        "none",
        "nothing",
        "nobody",
        "neither",
        "nor",
        "without",
        "non",
        "unable",
        "pas",
        "jamais",
        "aucun",
        "aucune",
        "sans",
    ]
)
_SOFT_NEGATIONS = re.compile(
    r"\b(?:avoid|prevent|refrain|instead|rather|unless|lack|fail|stop|free|only|except|impossible|optional)"
)
_KOREAN_NEGATION = re.compile("없|않|못|아[니닙닌]|불가|^안$|^마(?:세요|십시오)")
_NOT_NEGATING = re.compile(
    r"\b(?:not (?:only|just)|or not|no matter|no (?:more|later|less|fewer|longer) than|no\. ?\d)"
)
_CLAUSE_BREAK = re.compile(r"[,;:()] | [-–—|] | (?:but|and|because|so|if|when|while|until|as|which|or|mais|et) |[.!?]")

_OPPOSITES = """
before earlier prior / after later afterwards | more greater above over exceed / less fewer below under
least minimum min / most maximum max | increase raise / decrease reduce lower | higher / lower | longer / shorter
enable activate on / disable deactivate off | allow permit / block deny forbid prohibit refuse prevent
accept approve / reject refuse decline deny | add / remove delete | create / delete | keep retain kept / delete erase
open / close | start begin / stop end | include / exclude | import / export | upload / download | send sent / receive
incoming inbound / outgoing outbound | required mandatory / optional | public / private
show shown visible / hide hidden
succeed success / fail failure | true / false | first / last | next following / previous current same | left / right
always / never sometimes | automatic automatically / manual manually | permanent permanently / temporary temporarily
internal / external | upgrade / downgrade | encrypt / decrypt | newer / older | faster / slower | larger / smaller
full fully / partial partially | free / paid | monthly / yearly annual | read / write | inside / outside
"""
_PAIRS = [
    tuple(frozenset(map(stem, side.split())) for side in pair.split("/"))
    for pair in re.split(r"[|\n]", _OPPOSITES.strip())
]
_PREFIXES = ("un", "in", "dis", "de", "non", "im")


@dataclass(frozen=True, slots=True)
class _Clause:
    stems: tuple[str, ...]
    terms: frozenset[str]
    negated: bool
    denied: frozenset[str]
    """The terms that its "not" bears on."""
    hedged: bool
    """It may say "not" in other words."""

    @property
    def ordered(self) -> list[str]:
        return [each for each in self.stems if each in self.terms]


def reversal(claim: str, sentences: Sequence[str]) -> str | None:
    """How the claim says the opposite of the clause that it follows, if it does."""
    said = _clauses(claim)
    wanted = frozenset().union(*(clause.terms for clause in said))
    known = [
        (clause, len(wanted & frozenset().union(*(each.terms for each in clauses))))
        for clauses in map(_clauses, sentences)
        for clause in clauses
    ]
    for clause in said:
        fit = [(len(clause.terms & each.terms), rest) for each, rest in known]
        best = max(fit, default=(0, 0))
        closest = [each for (each, _), own in zip(known, fit, strict=True) if own == best]
        follows = best[0] >= max(1, 0.75 * len(clause.terms)) and best[1] >= 0.6 * len(wanted)
        if follows and all(_denies(clause, each) for each in closest):
            return 'it adds a "not"' if clause.negated else 'it drops a "not"'
        if closest and all(_opposes(clause, each) for each in closest):
            return "it says the opposite of the evidence"
        if _borrows_predicate(clause, [each for each, _ in known]):
            return "the evidence says this of something else"
    return None


def is_negative(text: str) -> bool:
    return any(clause.negated for clause in _clauses(text))


def _clauses(sentence: str) -> list[_Clause]:
    text = _NOT_NEGATING.sub(" ", sentence.lower()).replace("up to ", "at most ")
    clauses = []
    for part in _CLAUSE_BREAK.split(text):
        found = words(part)
        negations = [word for word in found if word in _NEGATIONS or _KOREAN_NEGATION.search(word)]
        terms = frozenset(stem(word) for word in found if word not in COMMON and word not in negations)
        after = [stem(word) for word in found[found.index(negations[0]) :] if stem(word) in terms] if negations else []
        denied = frozenset(after[:2]) if after and negations[0].isascii() else terms
        hedged = bool(_SOFT_NEGATIONS.search(part))
        if found:
            clauses.append(_Clause(tuple(map(stem, found)), terms, bool(negations), denied, hedged))
    return clauses


def _denies(said: _Clause, known: _Clause) -> bool:
    negative, positive = (said, known) if said.negated else (known, said)
    if said.negated == known.negated or (positive.hedged and not negative.hedged):
        return False
    return bool(negative.denied & positive.terms) and (len(said.terms) >= 2 or said.terms == known.terms)


def _opposes(said: _Clause, known: _Clause) -> bool:
    """One word was swapped for its opposite, where the words around it stayed."""
    new, gone = set(said.stems) - set(known.stems), set(known.stems) - set(said.stems)
    if said.negated != known.negated and "never" not in gone:
        return False  # "not before" may well be "after"
    for word in new:
        for other in gone:
            if _are_opposites(word, other) and _neighbours(said, word) & _neighbours(known, other):
                return len(said.terms & known.terms) >= max(1, 0.6 * len(said.terms - {word}))
    return False


def _borrows_predicate(said: _Clause, known: Sequence[_Clause]) -> bool:
    """As "members can delete projects" does from "owners can delete projects, but members can only archive them"."""
    subject, *predicate = said.ordered or [""]
    if len(predicate) < 2 or any(subject in each.terms and predicate[0] in each.terms for each in known):
        return False
    return any(
        lender.ordered[1:] == predicate
        and lender.negated == said.negated
        and owner.ordered[:1] == [subject]
        and len(owner.terms) > 1
        for neighbours in pairwise(known)
        for lender, owner in (neighbours, neighbours[::-1])
    )


def _are_opposites(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if len(short) > 3 and any(long == prefix + short for prefix in _PREFIXES):
        return True
    return any((one in left and other in right) or (one in right and other in left) for left, right in _PAIRS)


def _neighbours(clause: _Clause, word: str) -> set[str]:
    kept = [each for each in clause.stems if each == word or each in clause.terms]
    at = kept.index(word)
    return set(kept[max(0, at - 1) : at + 2]) - {word}
