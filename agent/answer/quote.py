"""Quote mode: answering in the documents' own words."""

from collections.abc import Collection, Sequence

from agent.evidence import Claim, Found, Quote
from agent.request import Said


async def quote(
    question: str,
    history: Sequence[Said],
    found: Found,
    *,
    db: object,
    embedder: object,
    reranker: object,
    avoid: Collection[str] = (),
) -> list[Claim]:
    fresh = [passage for passage in found.passages if not any(given in passage.text for given in avoid)]
    return [Claim(passage.text.strip(), (Quote(passage, passage.text.strip()),)) for passage in fresh[:1]]
