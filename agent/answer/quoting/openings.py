"""Where the answer to a short how-to question begins, among the best few documents.

Search finds the passages that say most about a subject, and those are often its special cases. The plain way to do it
is where a heading or a first sentence says what the question says, and a command or a step follows.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent.answer.quoting.asking import Asked
from agent.answer.quoting.extent import beginnings, instructs, reading, size
from agent.answer.quoting.outline import PATH, Role, Section, Unit
from agent.evidence import Passage
from agent.knowledge.keywords import name_of_file
from agent.providers.reranker import Reranker
from agent.text.terms import terms

WEIGHTS = {
    "document": 7.0,
    "near_a_hit": 1.4,
    "own_words": 0.4,
    "words_with_headings": 1.2,
    "heading": 0.3,
    "first": 0.75,
    "instructs": 1.0,
    "names_code": 0.85,
    "directs": 2.2,
    "goes_on": -0.75,
    "special_case": -1.0,
}
LOGIT = 0.18
FAINT_HIT, FADE = 0.7, 0.08
"""As shares of the best score: the least that makes a hit count, and what each passage of distance takes off."""
SHORTLIST = 10
REACH = 1.5
"""How far behind the best an opening can be for the reranker still to lift it."""
HEAD_CHARS, HEAD_MOST = 180, 400

_DIRECTS = re.compile(r"(?:to|in order to|you can|use|pour)\b", re.IGNORECASE)
_GOES_ON = re.compile(
    r"(?:for example|also|additionally|alternatively|another|if you|it is also|note|this|these|the above"
    r"|however|now|after|then|when|there (?:is|are) also)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Page:
    hits: Sequence[Passage]
    """What the search found in it, the best first."""
    sections: Sequence[Section]


@dataclass(frozen=True, slots=True)
class Opening:
    page: Page
    section: Section
    at: int
    text: str
    signs: dict[str, float]
    score: float


async def openings(asked: Asked, pages: Sequence[Page], reranker: Reranker) -> list[Opening]:
    """The best first. `pages` are in the search's order."""
    found = (each for page in pages for each in _openings_of(page, asked, pages[0].hits[0].score))
    shortlist = sorted(sorted(found, key=lambda each: -_nearness(each))[:SHORTLIST], key=lambda each: -each.score)
    close = [each for each in shortlist if each.score >= shortlist[0].score - REACH]
    if len(close) < 2:
        return shortlist
    logits = await reranker.score(asked.query, [each.text for each in close])
    read = (
        replace(each, score=each.score + LOGIT * (logit - min(logits)))
        for each, logit in zip(close, logits, strict=True)
    )
    return [*sorted(read, key=lambda each: -each.score), *shortlist[len(close) :]]


def _nearness(opening: Opening) -> float:
    """To the question alone, so that a well-made opening on another subject does not reach the shortlist."""
    signs = opening.signs
    worded = signs["own_words"] + signs["words_with_headings"]
    return worded + 2 * signs["document"] + 0.6 * signs["near_a_hit"] + (signs["first"] + signs["instructs"]) / 4


def _openings_of(page: Page, asked: Asked, best_score: float) -> Iterator[Opening]:
    title, wanted = page.hits[0].title, asked.terms
    for section in page.sections:
        if section.role in (Role.PROBLEM, Role.ASIDE):
            continue
        units = section.units
        heading = {term for term in terms(section.heading or title) if not term.isdigit()}
        headed = wanted.intersection(terms(f"{title} {name_of_file(page.hits[0])} {section.path}"))
        above = wanted.intersection(terms(section.path.rpartition(PATH)[0]))
        is_special_case = not section.inline and not heading & wanted and 2 * len(above) >= len(wanted)
        paragraphs = [at for at in range(1, len(units)) if not units[at].shares_block(units[at - 1])]
        for at in sorted(beginnings(units, paragraphs) | {0}):
            head, lead = _head(units, at), units[at].plain
            words = " ".join(unit.plain for unit in head)[:HEAD_MOST]
            shared = wanted.intersection(terms(words))
            signs = {
                "document": page.hits[0].score / best_score,
                "near_a_hit": _near_a_hit(units[at].passage, page.hits, best_score),
                "own_words": len(shared) / len(wanted),
                "words_with_headings": len(shared | headed) / len(wanted),
                "heading": len(heading & wanted) / max(1, len(heading)),
                "first": at == 0,
                "instructs": instructs(reading(units, at, HEAD_MOST)),
                "names_code": any("`" in unit.span.text for unit in head),
                "directs": len(wanted.intersection(terms(lead))) / len(wanted) if _DIRECTS.match(lead) else 0,
                "goes_on": bool(_GOES_ON.match(lead)),
                "special_case": is_special_case,
            }
            score = sum(WEIGHTS[name] * value for name, value in signs.items())
            yield Opening(page, section, at, f"{title}: {section.heading}: {words}", signs, score)


def _near_a_hit(passage: Passage, hits: Sequence[Passage], best_score: float) -> float:
    """1 in the best passage, and less in a weaker one or further along its section."""
    beside = (hit for hit in hits if hit.section == passage.section)
    shares = [hit.score / best_score - FADE * abs(hit.position - passage.position) for hit in beside]
    return (max([FAINT_HIT, *shares]) - FAINT_HIT) / (1 - FAINT_HIT)


def _head(units: Sequence[Unit], at: int) -> Sequence[Unit]:
    end = at + 1
    while end < len(units) and size(units[at:end]) < HEAD_CHARS:
        end += 1
    return units[at:end]
