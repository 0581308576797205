"""Questions about a report. The documents can be searched again, but the web's words survive only in its receipts."""

from agent.citations.ledger import receipts_of_turns
from agent.context import TurnContext
from agent.evidence import Found, Passage
from agent.research.reading import likeliest
from agent.state import Turn, case_of

RANKED_QUOTES = 12


async def with_report(context: TurnContext, state: Turn, question: str, found: Found) -> Found:
    """What the thread's last report quoted from the web leads, where it answers better than the documents."""
    report = state.get("report")
    if not report or case_of(state)["retried"]:
        return found
    receipts = await context.services.db.read(receipts_of_turns, report)
    cited = {receipt.citation.quote: receipt.citation for receipt in receipts if receipt.citation.origin == "web"}
    passages = [
        Passage(
            f"{citation.passage}:{place}",
            citation.document,
            citation.title,
            citation.quote,
            section=citation.section,
            url=citation.url,
            origin="web",
            source=citation.source,
            position=place,
        )
        for place, citation in enumerate(cited.values())
    ]
    if not passages:
        return found
    quoted = await context.services.library.rank(question, likeliest(question, passages)[:RANKED_QUOTES])
    if quoted.confidence <= found.confidence:
        return found
    return Found((*quoted.passages[:4], *found.passages), quoted.confidence)
