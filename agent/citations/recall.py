"""Finding which of the bot's earlier claims somebody is asking about."""

import re
from collections.abc import Sequence

from agent.citations.ledger import Receipt
from agent.providers.embeddings import Embedder
from agent.text.terms import terms

_ABOUT_SAYING = frozenset(
    terms(
        "said say saying told tell mention mentioned claim claimed statement answer reply earlier previous last above "
        "bit part thing stuff info information figure number fact rule limit deadline detail point source quote ago "
        "one first original come came get got read find take takes day days hour hours minute minutes week month year"
    )
)
_FIRST = re.compile(r"\b(first|original|premi[eè]re?)\b|첫|처음", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_MARK = re.compile(r"\W*(?:(?:source|reference|citation|footnote)\s*#?\[?(\d{1,2})|\[(\d{1,2})\])\W*", re.IGNORECASE)
_NUMBER_WORDS = {
    word: str(value)
    for value, word in [
        *enumerate("two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen".split(), 2),  # noqa: SIM905
        *zip(range(20, 100, 10), "twenty thirty forty fifty sixty seventy eighty ninety".split(), strict=True),  # noqa: SIM905
    ]
}

LEAST_SHARE = 0.6
"""Of the subject's words that a claim must hold."""
LEAST_COSINE = 0.45
COMPARED_BY_MEANING = 30


async def recall(subject: str, receipts: Sequence[Receipt], embedder: Embedder) -> list[Receipt]:
    """The receipts of the one claim that the subject means; none if the bot never made it."""
    if not receipts:
        return []
    if mark := _MARK.fullmatch(subject):
        return [r for r in receipts if r.turn == receipts[-1].turn and r.citation.n == int(mark[1] or mark[2])]
    numbers, wanted = _numbers(subject), _telling_words(subject)
    if not numbers and not wanted:
        pointed = [r for r in receipts if set(terms(subject)) & set(terms(r.citation.claim))] or list(receipts)
        turn = receipts[0].turn if _FIRST.search(subject) else pointed[-1].turn
        return [receipt for receipt in receipts if receipt.turn == turn]

    possible = [receipt for receipt in reversed(receipts) if numbers <= _numbers(receipt.citation.claim)]
    possible.sort(key=lambda receipt: _shares(wanted, receipt), reverse=True)  # stable, so the latest wins a tie
    if not possible:
        return []
    best: Receipt | None = possible[0]
    if wanted and _shares(wanted, possible[0])[0] < LEAST_SHARE:
        best = await _by_meaning(subject, possible[:COMPARED_BY_MEANING], embedder)
    if best is None:
        return []
    if not numbers and not wanted & set(terms(best.citation.claim)):  # it names the answer's topic, not one claim
        return [receipt for receipt in receipts if receipt.turn == best.turn]
    return [r for r in receipts if (r.turn, r.citation.claim) == (best.turn, best.citation.claim)]


def _numbers(text: str) -> set[str]:
    spelled = {_NUMBER_WORDS[word] for word in re.findall(r"[a-z]+", text.lower()) if word in _NUMBER_WORDS}
    return spelled | {re.sub(r",(?=\d{3})|\.0+$", "", number) for number in _NUMBER.findall(text)}


def _telling_words(subject: str) -> set[str]:
    return (
        {term for term in terms(subject) if not term[0].isdigit()} - _ABOUT_SAYING - set(terms(" ".join(_NUMBER_WORDS)))
    )


def _shares(wanted: set[str], receipt: Receipt) -> tuple[float, float]:
    """How much of the subject stands in and around the claim, and how much in the claim itself."""
    citation = receipt.citation
    said = set(terms(citation.claim))
    around = said | set(terms(f"{citation.quote} {citation.section} {receipt.question}"))
    return (len(wanted & around) / len(wanted), len(wanted & said) / len(wanted)) if wanted else (1, 1)


async def _by_meaning(subject: str, receipts: Sequence[Receipt], embedder: Embedder) -> Receipt | None:
    """Words that only the subject has may be a paraphrase, or a thing that was never said."""
    vectors = await embedder.embed_queries([subject, *(receipt.citation.claim for receipt in receipts)])
    cosines = vectors[1:] @ vectors[0]
    return receipts[int(cosines.argmax())] if cosines.max() >= LEAST_COSINE else None
