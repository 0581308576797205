"""Choosing the evidence that the chat model is shown. Later evidence adds to the earlier."""

import asyncio
from itertools import chain, zip_longest

import sqlalchemy as sa

from agent.citations.evidence import fit
from agent.citations.sections import in_context
from agent.conversations.turn_store import receipts_of_turns
from agent.core.evidence import Passage
from agent.core.request import Access
from agent.error_codes.catalogue import entries_of
from agent.knowledge import store
from agent.retrieval.overlap import likeliest
from agent.runtime.context import TurnContext
from agent.runtime.memory import evidence_left
from agent.runtime.state import Turn
from agent.tools.attachments import attachment_passages
from agent.tools.calls import results, rounds

EARLIER_ANSWERS = 2
"""The answers whose sources stay in view, for "are you sure?" and "which of the two?"."""

SIDE_SHARE = 0.3
"""The most that those sources, or the thread's files, take of the first evidence."""


async def gather(state: Turn, context: TurnContext, scale: float = 1.0) -> list[Passage]:
    """The most wanted first. `scale` shrinks it for a model that overflowed."""
    db, question = context.services.db, state["question"]
    chars = round(context.services.settings.evidence_chars * scale)
    side = round(chars * SIDE_SHARE)
    chosen = [entry.passage() for entry in await db.read(entries_of, state["codes"])] if state["codes"] else []
    if attached := await attachment_passages(context, question):
        chosen = await asyncio.to_thread(fit, attached, side, after=chosen)
    chosen = fit(await cited_before(state, context, side), side, after=chosen)
    found = [together for together in rounds(state) if together[0].tool != "use_tool"]
    for number, together in enumerate(found):
        # Each query's best in turn, since the scores of different queries do not compare.
        hits = [hit for hit in chain(*zip_longest(*(result.found.passages for result in together))) if hit]
        wanted = hits if together[0].tool == "read_page" else await db.read(in_context, hits[:30], chars)
        room = chars // max(len(found) - 1, 1) if number else chars - sum(len(passage.text) for passage in chosen)
        chosen = await asyncio.to_thread(fit, wanted, room, after=chosen)
    live = (hit for result in results(state) if result.tool == "use_tool" for hit in result.found.passages)
    return [*dict.fromkeys(live), *(passage for passage in chosen if passage.origin != "tool")]


async def cited_before(state: Turn, context: TurnContext, chars: int) -> list[Passage]:
    """What the thread's last answers and its last report cited, as far as it may still be read."""
    turns = [artifact["turn"] for artifact in evidence_left(state["messages"])][-EARLIER_ANSWERS:]
    turns += [report] if (report := state.get("report")) else []
    if not turns:
        return []
    return await context.services.db.read(_cited, turns, context.request.collections, state["question"], chars)


def _cited(
    connection: sa.Connection, turns: list[str], collections: Access, question: str, chars: int
) -> list[Passage]:
    citations = [receipt.citation for receipt in reversed(receipts_of_turns(connection, *turns))]
    stored = store.get_passages(connection, list(dict.fromkeys(citation.passage for citation in citations)))
    passages = [passage for passage in stored if collections is None or passage.collection in collections]
    codes = dict.fromkeys(citation.document for citation in citations if citation.origin == "catalogue")
    passages += [entry.passage() for entry in entries_of(connection, codes)]
    # The web's words survive only in their receipts.
    quoted = {citation.quote: citation for citation in reversed(citations) if citation.origin == "web"}.values()
    for place, cited in enumerate(quoted):
        where = cited.model_dump(include={"document", "title", "section", "url", "origin", "source"})
        passages.append(Passage(f"{cited.passage}:{place}", text=cited.quote, position=2 * place, **where))
    passages = likeliest(question, passages)[:12]
    return [*passages, *in_context(connection, passages, chars)]
