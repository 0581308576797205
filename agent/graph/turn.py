"""Taking one turn: the single way in for every caller, and so the place where limits and budgets apply."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import sqlalchemy as sa

from agent.answer.escalate import hand_over
from agent.answer.topics import confidential_in
from agent.conversations.threads import confidential_topic, mark_confidential
from agent.conversations.turn_store import files_and_last_kind, store_turn, stored_reply
from agent.conversations.withdrawals import withdrawn_in
from agent.core.meter import Meter
from agent.core.reply import Reply
from agent.core.request import MAX_QUESTION_CHARS, Request
from agent.core.route import Route
from agent.error_codes.catalogue import look_up
from agent.graph.runner import run_alone, run_in_thread
from agent.knowledge import store as documents
from agent.limits import budgets
from agent.limits.questions import LimitReached, count_question
from agent.messages import say
from agent.runtime.context import Progress, TurnContext
from agent.runtime.services import Services
from agent.runtime.state import Turn, fresh, new_case, replying
from agent.support.feedback import threshold
from agent.text.language import detect
from agent.text.plain import storable
from agent.text.secrets import mask


async def take_turn(
    services: Services, request: Request, *, progress: Progress | None = None, meter: Meter | None = None
) -> Reply:
    """Answer a message and store the turn. Repeating it gives the stored reply, or resumes where it broke off.

    Unless the request is `unlimited`, the day's budgets apply, and over an hourly limit it raises `LimitReached`.
    """
    too_long = len(request.text) > MAX_QUESTION_CHARS
    request = _cleaned(request)
    begin = partial(_begin, services=services, request=request, progress=progress or _unwatched, meter=meter)
    if request.thread_id is None:
        context = await services.db.write(begin)
        state = _refusal(context, too_long) or await run_alone(context)
        return await services.db.write(_end, context, state)

    def reuse_or_begin(connection: sa.Connection) -> Reply | TurnContext:
        return stored_reply(connection, request.id) or begin(connection)

    async with services.heartbeat.lock_and_read(f"thread:{request.thread_id}", reuse_or_begin) as lock:
        if isinstance(lock.found, Reply):
            return lock.found
        context = lock.found
        refusal = _refusal(context, too_long)
        state, ended = (refusal, False) if refusal else await run_in_thread(context, request.thread_id)
        end: Callable[[sa.Connection], Reply] = partial(_end, context=context, state=state)
        if ended:
            end = await services.checkpoints.prune_with(request.thread_id, end)
        return await lock.write_and_release(end)


async def give_up(services: Services, request: Request) -> Reply:
    """For a message that crashes its turn every time: tell the asker, and hand it to a person."""
    request = _cleaned(request)
    if stored := await services.db.read(stored_reply, request.id):
        return stored
    if request.thread_id and (topic := await confidential_in(services, request.question)):
        await services.db.write(mark_confidential, request.thread_id, topic.name)
    request = await services.db.read(_kept_in, request)
    case = new_case(request.text)
    case["reason"], case["steps"] = "failure", ["The turn failed on every try; the log has the error"]
    language = services.settings.language
    reply = await hand_over(services, request, case, summary="", language=language, agreed=False)
    reply = reply.model_copy(update={"steps": tuple(case["steps"])})

    def end(connection: sa.Connection) -> Reply:
        budgets.charge(connection, request, reply, Route.FAILURE, time.time())
        return store_turn(connection, request, reply, route=Route.FAILURE, gap=False, trace=[])

    return await services.db.write(end)


def _cleaned(request: Request) -> Request:
    def clean(text: str) -> str:
        return mask(storable(text[:MAX_QUESTION_CHARS])).strip()

    history = tuple(replace(said, text=clean(said.text)) for said in request.history)
    return replace(request, text=clean(request.text), quoted=clean(request.quoted), history=history)


def _begin(
    connection: sa.Connection, services: Services, request: Request, progress: Progress, meter: Meter | None
) -> TurnContext:
    """Apply the limits, and read what the turn will need."""
    settings, now = services.settings, time.time()
    if not (request.unlimited or request.counted):
        limit = count_question(connection, settings, request.user, request.place, now, unprompted=request.unprompted)
        if limit:
            raise LimitReached(limit, settings)
    pays_for_answers = services.model and not (request.unlimited or request.workflow)
    if pays_for_answers and "answers" in budgets.spent(connection, settings, now):
        request = replace(request, quote_only=True)
    has_files, last_kind = files_and_last_kind(connection, request.thread_id)
    for topic in settings.topics:  # its staff may be asking about a case
        if topic.confidential and request.thread_id and request.place.channel in topic.staff_channel:
            mark_confidential(connection, request.thread_id, topic.name)
    if last_kind or settings.topics:
        request = _kept_in(connection, request)
    return TurnContext(
        services,
        request,
        progress,
        ask=partial(take_turn, services),
        threshold=threshold(connection, settings),
        documents_version=documents.version(connection),
        codes={request.text: look_up(connection, request.text)},
        has_files=has_files,
        after_receipt=last_kind == "sources",
        withdrawn=withdrawn_in(connection, request.thread_id) if last_kind else frozenset(),
        meter=meter or Meter(),
    )


def _kept_in(connection: sa.Connection, request: Request) -> Request:
    """A confidential thread has neither the web nor the operator's tools, and only its topic's staff."""
    if not (topic := confidential_topic(connection, request.thread_id)):
        return request
    return replace(request, place=request.place.about(topic, confidential=True), documents_only=True, asker=None)


def _end(connection: sa.Connection, context: TurnContext, state: Turn) -> Reply:
    """Store the turn, and charge what it spent."""
    request, reply, route = context.request, _final_reply(state, context), state["route"]
    kept, hidden = reply, ("query", "claim", "reason") if reply.confidential else ()
    if route == Route.TOOL and reply.kind == "answer":  # a ticket or a report on it should name the request, not "yes"
        request = replace(request, text=state["question"])
    if request.thread_id:
        if state.get("topic"):
            context.meter.record("topic", name=state["topic"])
        trace = [{name: fact for name, fact in event.items() if name not in hidden} for event in context.meter.events]
        kept = store_turn(connection, request, reply, route=route, gap=state["gap"], trace=trace)
    if not request.unlimited:
        budgets.charge(connection, request, reply, route, time.time())
    return kept


async def _unwatched(_: str) -> None:
    pass


def _refusal(context: TurnContext, too_long: bool) -> Turn | None:
    request = context.request
    if not too_long and (request.question or request.attachments or request.history or request.workflow):
        return None
    language = detect(request.text[:500], default=context.services.settings.language)
    text = say("talk.too_long", language, limit=f"{MAX_QUESTION_CHARS:,}") if too_long else say("talk.empty", language)
    reply = Reply(kind="declined", level=2, text="" if request.unprompted else text)
    return fresh(request.id) | replying(reply) | Turn(route=Route.REFUSED, language=language)


def _final_reply(state: Turn, context: TurnContext) -> Reply:
    reply, meter = Reply.model_validate(state["reply"]), context.meter
    cites_a_tool = any(cited.origin == "tool" for cited in reply.citations)  # a receipt outlives the memory
    is_guarded = state.get("live") == "private" or state["route"] == Route.CONFIDENTIAL
    facts = {
        "steps": (*state["steps"], *reply.steps),
        "note": " ".join(filter(None, (reply.note, *state["notes"]))) or None,
        "language": state["language"],
        "model_failure": state["model_failure"],
        "model_calls": meter.model_calls,
        "tokens": meter.tokens,
        "confidential": is_guarded or (context.request.private and cites_a_tool),
        "ms": round(meter.seconds * 1000),
    }
    return reply.model_copy(update=facts)
