"""The things that a question asks, and seeing to it that a report answers each or admits that it does not."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from agent.answer.quote import quote
from agent.answer.quoting import asking
from agent.context import TurnContext
from agent.errors import FootnoteError
from agent.evidence import Claim, Found, Passage
from agent.knowledge.inquiry import leans
from agent.research.state import Note, document_of, passages_of
from agent.storage.database import DatabaseUnavailable
from agent.text.terms import terms

SUBJECT_WORDS = 2


@dataclass(frozen=True, slots=True)
class Part:
    text: str
    query: str
    """Understandable without the other part."""
    own_terms: frozenset[str]
    """Those that the other part lacks. Empty for a question that asks one thing."""

    def is_met_by(self, text: str) -> bool:
        return not self.own_terms or not self.own_terms.isdisjoint(terms(text))


def parts_of(question: str) -> list[Part]:
    first, *others = asking.parts(question)
    if not others:
        return [Part(first, first, frozenset())]
    first, second = (f"{text[0].upper()}{text[1:].rstrip('?')}?" for text in (first, others[0]))
    # What "it" stands for mostly ends the first part: "How do I back up a Postgres database, and how do I restore it?"
    subject = [word for word in first.rstrip("?").split() if terms(word)][-SUBJECT_WORDS:]
    query = f"{second[:-1]} ({' '.join(subject)})?" if leans(second, ()) else second
    ours, theirs = frozenset(terms(first)), frozenset(terms(query))
    return [Part(first, first, ours - theirs or ours), Part(second, query, theirs - ours)]


async def best_words(context: TurnContext, part: Part, notes: Sequence[Note]) -> list[Claim]:
    """What quote mode would answer from the sources that were read; nothing when it would not answer."""
    services = context.services
    read = {passage.id: passage for note in notes for passage in passages_of(note)}.values()
    relevant = {document_of(passage) for passage in read}

    def bearing(passages: Iterable[Passage]) -> tuple[Passage, ...]:
        return tuple(p for p in passages if document_of(p) in relevant and part.is_met_by(f"{p.section} {p.text}"))

    # Of a long document only parts were read, and those that a model's keywords found may be its special cases.
    searched = await _searched(context, part.query)
    in_documents = Found(bearing(searched.passages), searched.confidence)
    others = [passage for passage in bearing(read) if passage.origin == "web" or not in_documents.passages]
    ranked = await services.library.rank(part.query, others)
    found = in_documents if in_documents.passages and in_documents.confidence >= ranked.confidence else ranked
    if found.confidence < context.threshold:
        return []
    claims = await quote(part.query, (), found, db=services.db, reranker=services.reranker)
    documents = [document_of(claim.quotes[0].passage) for claim in claims]
    best = [claim for claim, document in zip(claims, documents, strict=True) if document == documents[0]]
    return best if part.is_met_by(" ".join(claim.text for claim in best)) else []


async def _searched(context: TurnContext, query: str) -> Found:
    """Nothing when the documents cannot be searched: the report must still be written from the web."""
    try:
        return await context.services.library.search(query, collections=context.request.collections)
    except DatabaseUnavailable:
        raise
    except FootnoteError:
        return Found()


def made_whole(
    answer: Sequence[Claim], findings: Sequence[Claim], quoted: Mapping[Part, Sequence[Claim]]
) -> tuple[list[Claim], list[str]]:
    """The answer, with the sources' own words for each part that the model's claims miss; and the parts left open."""
    said = " ".join(claim.text for claim in (*answer, *findings))
    whole, unanswered = list(answer), []
    for part, claims in quoted.items():
        is_missed = not part.is_met_by(said)
        if is_missed or not answer:
            whole += [claim for claim in claims if claim not in whole]
        if is_missed and not claims:
            unanswered.append(part.text)
    return whole, unanswered
