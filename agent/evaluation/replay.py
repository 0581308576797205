"""Asking past gaps again, to see which the documents now answer. Nothing is stored and no ticket opens."""

from collections.abc import AsyncIterator
from dataclasses import replace

from pydantic import BaseModel

from agent.core.request import ALL_COLLECTIONS, Request
from agent.graph.turn import take_turn
from agent.knowledge.access import readable
from agent.runtime.services import Services
from agent.support.insights.questions import Scope, latest_gaps, read_questions


class ReplayedGap(BaseModel):
    question: str
    answered: bool
    documents: list[str]


async def replay(services: Services, scope: Scope) -> AsyncIterator[ReplayedGap]:
    """Each gap that was not private, once, with what its own channel may read."""
    documents_only = replace(services, web=None)
    gaps = [q for q in await services.db.read(read_questions, scope, latest_gaps(scope)) if not q.private]
    for gap in {" ".join(gap.text.casefold().split()): gap for gap in gaps}.values():
        in_chat = gap.place.platform != "terminal"
        collections = readable(services.settings, gap.place, internal=True) if in_chat else ALL_COLLECTIONS
        request = Request("replay", gap.text, place=gap.place, collections=collections, unlimited=True)
        reply = await take_turn(documents_only, request)
        is_whole = reply.level == 1 or (reply.kind, reply.mode) == ("answer", "quoted")  # a partial answer is a gap
        answered = reply.kind in ("answer", "known_error") and is_whole
        cited = dict.fromkeys(citation.title or citation.document for citation in reply.citations)
        yield ReplayedGap(question=gap.text, answered=answered, documents=list(cited) if answered else [])
