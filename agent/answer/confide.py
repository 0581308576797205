"""The reply on a confidential topic: fixed words and the operator's contact, with nothing of what was told."""

from dataclasses import replace

import sqlalchemy as sa
from langgraph.runtime import Runtime

from agent.answer.translation import translated
from agent.conversations.threads import mark_confidential
from agent.core.reply import Reply
from agent.core.route import Route
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.state import Turn, continued, new_case, replying
from agent.support.tickets.opening import Opened, open_ticket
from agent.support.tickets.timeline import strike
from agent.text.plain import one_line


async def confide(state: Turn, runtime: Runtime[TurnContext]) -> Turn:
    """Also for whatever needs a person later in that thread, since it may go on with the same matter."""
    context, language = runtime.context, state["language"]
    settings, before = context.services.settings, context.request.place
    # The local models read a message alone, and a follow-up says too little to send the matter to other people.
    stays = before.confidential and (not context.model or state["model_failure"])
    name = (state.get("topic") if state.get("confidential") and not stays else "") or before.topic
    request = replace(context.request, place=before.about(name, confidential=True))
    topic, goes_on, earlier = settings.topic(name), before.topic == name, state.get("case")

    was_offered = goes_on and state.get("awaits") == "ticket"
    agreed = was_offered and state["route"] == Route.PERSON
    case = new_case(request.question or one_line(state["question"], 500))
    if was_offered and earlier:  # the case holds what was offered to be passed on
        case = earlier if agreed or request.question in earlier["question"] else continued(earlier, request.question)
    staffed = settings.staff_channel_for(request.place) is not None
    must_ask = staffed and not agreed and (request.private or settings.escalation == "offer")

    def record(connection: sa.Connection) -> Opened | None:
        if request.thread_id is None:
            return None
        mark_confidential(connection, request.thread_id, name)
        strike(connection, request.id.partition("~")[0])  # an edited message's turn has its revision there
        if must_ask or (request.private and not agreed):
            return None
        return open_ticket(
            connection,
            request,
            question=case["question"],
            summary="",
            steps=(),
            nearest=(),
            reason="needs_staff",
            language=language,
            urgent=settings.is_urgent(request.place),
        )

    opened = await context.services.db.write(record)
    asks = must_ask and request.thread_id is not None
    outcome = "offer" if asks else "nobody" if not (opened and staffed) else "added" if opened.existing else "opened"
    in_public = request.place.in_chat and not request.private

    async def words(*keys: str) -> str:
        text = " ".join(say(f"confidential.{key}", language, number=opened and opened.number) for key in keys)
        return await translated(text, state, context)

    lead = await words("again" if goes_on else "lead", *(["contact"] if topic else []))
    ending = await words(*(["go_private"] if in_public else []), outcome)
    reply = Reply(
        kind="escalation",
        level=3,
        text=f"{lead} {topic.contact if topic else ''}".strip() + f"\n\n{ending}",
        ticket=opened.number if opened else None,
        awaits="ticket" if asks else None,
    )
    return replying(reply) | Turn(route=Route.CONFIDENTIAL, case=case, gap=False, steps=[], notes=[])
