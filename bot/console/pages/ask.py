"""Trying a question as a channel would get it answered. Nothing is stored, and no ticket opens."""

import uuid

from pydantic import TypeAdapter, ValidationError

from agent.core.errors import UsageError
from agent.core.meter import Meter
from agent.core.request import ChatMessage, ConversationRef, Request
from agent.knowledge.access import DEFAULT_COLLECTION, own_collection, readable
from agent.knowledge.store import passage_counts
from bot.console.channels import known_channels
from bot.console.collections import known_collections
from bot.console.visit import View, Visit, page
from bot.desk.context import person_of

ORDINARY = ConversationRef("console", "", "")

_HISTORY = TypeAdapter(tuple[ChatMessage, ...])


@page("/")
async def home(visit: Visit) -> View:
    channels = [(place.channel, name) for place, name in (await known_channels(visit)).items()]
    is_empty = not await visit.db.read(passage_counts)
    return View("ask.html", channels=[("", "An ordinary channel"), *channels], is_empty=is_empty, reply=None)


@home.action
async def ask(visit: Visit) -> View:
    settings, question, meter = visit.console.settings, visit.text("question"), Meter()
    places = {place.channel: place for place in (ORDINARY, *await known_channels(visit))}
    if (place := places.get(visit.text("_channel"))) is None:
        raise UsageError("That channel is not among yours. Choose another.")
    try:
        history = _HISTORY.validate_json(visit.text("_history") or "[]")
    except ValidationError:
        raise UsageError("The earlier questions could not be read. Ask it as a new question.") from None
    request = Request(
        id=f"console:{uuid.uuid4().hex}",
        text=question,
        place=place,
        user=visit.viewer.actor.key,
        history=history,
        collections=await _collections(visit, place),
        counted=True,
        staff=True,
    )
    async with visit.console.api.admitted(request.user) as services:
        from agent.graph.turn import take_turn  # a gateway loads it only now

        reply = await take_turn(services, request, meter=meter)
    said = (*history, ChatMessage("user", question), ChatMessage("assistant", reply.text))[-settings.history_messages :]
    view = await home.show(visit)
    view.values |= {"reply": reply, "question": question, "earlier": history, "events": meter.events}
    view.values["history"] = _HISTORY.dump_json(said).decode()
    return view


async def _collections(visit: Visit, place: ConversationRef) -> frozenset[str]:
    """Without another team's saved answers. A guest among staff reads no more than in chat and under Knowledge."""
    internal = not visit.text("_outsider")
    if internal and DEFAULT_COLLECTION not in await known_collections(visit):
        person = person_of(visit.viewer.actor.key)
        internal = await visit.console.desk.platforms[person.platform].is_internal(ORDINARY, person, direct=True)
    found = readable(visit.console.settings, place, internal=internal)
    return found if visit.viewer.reads(place) else found - {own_collection(place)}
