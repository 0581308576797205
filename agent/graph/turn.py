"""Taking one turn: the single way in for workers and terminal commands alike."""

from dataclasses import replace
from functools import partial

import sqlalchemy as sa

from agent.answer.escalate import hand_over
from agent.conversations.turn_store import store_turn, stored_reply
from agent.core.reply import Reply
from agent.core.request import MAX_QUESTION_CHARS, Request
from agent.core.route import Route
from agent.graph.runner import run_alone, run_in_thread
from agent.messages import say
from agent.runtime.context import Progress, TurnContext
from agent.runtime.services import Services
from agent.runtime.state import Turn, fresh, new_case, replying
from agent.settings import Settings
from agent.support.feedback import threshold
from agent.text.language import detect
from agent.text.plain import storable
from agent.text.secrets import mask


async def take_turn(services: Services, request: Request, *, progress: Progress | None = None) -> Reply:
    """Answer a message and store the turn. Repeating it gives the stored reply, or resumes where it broke off."""
    too_long = len(request.text) > MAX_QUESTION_CHARS
    request = _cleaned(request)
    read = partial(_reply_and_threshold, request=request, settings=services.settings)
    if request.thread_id is None:
        _, needed = await services.db.read(read)
        context = _context(services, request, needed, progress)
        state = _refusal(context, too_long) or await run_alone(context)
        return _final_reply(state, context)

    async with services.heartbeat.lock_and_read(f"thread:{request.thread_id}", read) as lock:
        stored, needed = lock.found
        if stored:
            return stored
        context = _context(services, request, needed, progress)
        state = _refusal(context, too_long) or await run_in_thread(context, request.thread_id)
        reply, trace = _final_reply(state, context), context.meter.events
        return await lock.write_and_release(
            partial(store_turn, request=request, reply=reply, route=state["route"], gap=state["gap"], trace=trace)
        )


async def give_up(services: Services, request: Request) -> Reply:
    """For a message that crashes its turn every time: tell the asker, and hand it to a person."""
    request = _cleaned(request)
    if stored := await services.db.read(stored_reply, request.id):
        return stored
    case = new_case(request.text)
    case["reason"], case["steps"] = "failure", ["The turn failed on every try; the log has the error"]
    language = services.settings.language
    reply = await hand_over(services, request, case, summary="", language=language, agreed=False)
    reply = reply.model_copy(update={"steps": tuple(case["steps"])})
    return await services.db.write(store_turn, request, reply, route=Route.FAILURE, gap=False, trace=[])


def _cleaned(request: Request) -> Request:
    def clean(text: str) -> str:
        return mask(storable(text[:MAX_QUESTION_CHARS])).strip()

    history = tuple(replace(said, text=clean(said.text)) for said in request.history)
    return replace(request, text=clean(request.text), history=history)


def _reply_and_threshold(connection: sa.Connection, request: Request, settings: Settings) -> tuple[Reply | None, float]:
    return stored_reply(connection, request.id) if request.thread_id else None, threshold(connection, settings)


def _context(services: Services, request: Request, needed: float, progress: Progress | None) -> TurnContext:
    async def unwatched(_: str) -> None:
        return None

    return TurnContext(services, request, needed, progress or unwatched, ask=partial(take_turn, services))


def _refusal(context: TurnContext, too_long: bool) -> Turn | None:
    request = context.request
    if not too_long and (request.text or request.attachments or request.history or request.workflow):
        return None
    language = detect(request.text[:500], default=context.services.settings.language)
    text = say("talk.too_long", language, limit=f"{MAX_QUESTION_CHARS:,}") if too_long else say("talk.empty", language)
    reply = Reply(kind="declined", level=2, text="" if request.unprompted else text)
    return fresh(request.id) | replying(reply) | Turn(route=Route.REFUSED, language=language)


def _final_reply(state: Turn, context: TurnContext) -> Reply:
    reply, meter = Reply.model_validate(state["reply"]), context.meter
    facts = {
        "steps": (*state["steps"], *reply.steps),
        "note": " ".join(filter(None, (reply.note, *state["notes"]))) or None,
        "language": state["language"],
        "model_failure": state["model_failure"],
        "model_calls": meter.model_calls,
        "tokens": meter.tokens,
        "ms": round(meter.seconds * 1000),
    }
    return reply.model_copy(update=facts)
