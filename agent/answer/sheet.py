"""Choosing the evidence that the chat model is shown."""

import asyncio
from collections.abc import Sequence

from agent.answer.quote import PASSAGES_AFTER, PASSAGES_BEFORE
from agent.answer.quoting.outline import Role, outline
from agent.citations.handles import Sheet
from agent.context import TurnContext
from agent.evidence import Claim, Found, Passage
from agent.knowledge import store


async def sheet_for(context: TurnContext, found: Found, quoted: Sequence[Claim]) -> Sheet:
    """What quote mode would give comes first, since the passage that matches best often only states the problem.

    That statement is left out: a small model would answer by repeating it.
    """
    best = found.passages[0]
    close = [each for each in found.passages if each.score >= best.score / 3 or each.origin == "attachment"]
    passages = [*(quote.passage for claim in quoted for quote in claim.quotes), *close]
    document = await context.services.db.read(store.document_passages, best.collection, best.source, best.document)
    nearby = [each for each in document if -PASSAGES_BEFORE <= each.position - best.position <= PASSAGES_AFTER]
    return await asyncio.to_thread(_sheet, passages, nearby, context.services.settings.evidence_chars)


def _sheet(passages: Sequence[Passage], document: Sequence[Passage], chars: int) -> Sheet:
    sections = outline(document) if document else []
    has_fix = any(section.role is Role.FIX for section in sections)
    problem = [unit for section in sections if has_fix and section.role is Role.PROBLEM for unit in section.units]
    return Sheet.of(passages, chars=chars, without={(unit.passage.id, unit.span.start) for unit in problem})
