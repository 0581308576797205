"""The three things that a key can do. Each has been admitted and counted already."""

import uuid

from agent.answer.check_draft import DraftTooLong, check_draft
from agent.conversations.threads import thread_for
from agent.core.reply import Reply
from agent.core.request import ChatMessage, Request
from agent.graph.turn import take_turn
from agent.knowledge.access import own_collection
from agent.limits.api_keys import ApiKey
from agent.retrieval.glossary import with_glossary
from agent.runtime.services import Services
from agent.text.logs import error_lines
from agent.text.plain import storable
from agent.text.secrets import mask
from bot.api.refusal import Refusal
from bot.api.shapes import Claims, Draft, Passages, Query, Question
from bot.observability import metrics


async def ask(services: Services, key: ApiKey, asked: Question) -> Reply:
    place = key.place(asked.thread or "")
    request = Request(
        id=f"api:{uuid.uuid4().hex}",
        text=asked.question,
        thread_id=await services.db.write(thread_for, place, key.user, private=False) if asked.thread else None,
        place=place,
        user=key.user,
        history=tuple(ChatMessage(said.role, said.text) for said in asked.history or ()),
        collections=_readable(key),
        counted=True,
    )
    reply = await take_turn(services, request)
    metrics.TURNS.labels(place.platform, reply.kind).inc()
    metrics.MODEL_CALLS.inc(reply.model_calls)
    metrics.TOKENS.inc(reply.tokens)
    return reply


async def search(services: Services, key: ApiKey, asked: Query) -> Passages:
    text = with_glossary(error_lines(mask(storable(asked.query)).strip()), services.settings.instructions)
    return Passages.model_validate(await services.retriever.search(text, collections=_readable(key)))


async def verify(services: Services, key: ApiKey, draft: Draft) -> Claims:
    try:
        claims = await check_draft(services, draft.text, collections=_readable(key))
    except DraftTooLong as error:
        raise Refusal(422, str(error), field="text") from None
    return Claims.model_validate({"claims": claims})


def _readable(key: ApiKey) -> frozenset[str]:
    """Like a channel, it also reads the answers that staff saved from its own tickets."""
    return frozenset((*key.collections, own_collection(key.place())))
