"""When nothing holds up: clarify, decline, or hand the case to a person with its trail."""

from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.answer.searches import searches
from agent.citations.numbering import cite
from agent.context import TurnContext
from agent.diagnosis.catalogue_answer import described, without_fix
from agent.diagnosis.incident import missing_fact
from agent.knowledge import store
from agent.memory import history, transcript
from agent.messages import say
from agent.reply import Page, Reply
from agent.request import Request
from agent.services import Services
from agent.state import Case, Turn, case_of, closing, replying
from agent.support.tickets import open_ticket, staff_channel_for
from agent.text.terms import terms

BARE_REPORT_TERMS = 2
NEAREST_PAGES = 3
NEAR_ENOUGH = 0.05
"""Below this confidence, even the nearest pages are beside the point."""


async def give_way(state: Turn, runtime: Runtime[TurnContext]) -> Command[Literal["remember", "escalate"]]:
    context, case, language = runtime.context, case_of(state).copy(), state["language"]
    db, route = context.services.db, state["route"]
    if context.request.unprompted:
        silence = Reply(kind="declined", level=3, text="")
        return Command(goto="remember", update=replying(silence) | Turn(gap=route not in ("vague", "off_topic")))
    if state["codes"]:
        return Command(goto="remember", update=await db.read(without_fix, state) | Turn(gap=True))
    if route == "off_topic":
        return Command(goto="remember", update=replying(Reply(kind="declined", text=say("talk.off_topic", language))))
    question = _clarifying_question(route, state["question"])
    if question and not case["clarified"] and not case["retried"]:
        case["clarified"] = True
        reply = Reply(kind="clarify", level=2, text=say(question, language))
        return Command(goto="remember", update=closing(state | Turn(case=case), reply))

    case["nearest"] = case["nearest"] or [page.model_dump() for page in _nearest(state)]
    case["reason"] = "not_helped" if case["retried"] else "no_answer"
    notes = state["notes"]
    if not any(search.found.passages for search in searches(state)):
        counts, readable = await db.read(store.passage_counts), context.request.collections
        if not any(count for name, count in counts.items() if readable is None or name in readable):
            notes = [*notes, say("handover.nothing_readable" if counts else "handover.empty_index", language)]
    return Command(goto="escalate", update=Turn(case=case, gap=True, notes=notes))


async def escalate(state: Turn, runtime: Runtime[TurnContext]) -> Turn:
    context, case, language = runtime.context, case_of(state), state["language"]
    agreed = state["route"] == "person"
    reply = await hand_over(
        context.services,
        context.request,
        case | {"steps": [*case["steps"], *state["steps"]]},
        summary=transcript(history(state["messages"])[-6:], chars=200),
        language=language,
        agreed=agreed,
    )
    if case["reason"] == "code" and not agreed:
        text, citations = cite([*await context.services.db.read(described, state["codes"], language), reply.text])
        reply = reply.model_copy(update={"text": text, "citations": citations})
    if confidences := [search.found.confidence for search in searches(state)]:
        reply = reply.model_copy(update={"confidence": round(max(confidences), 3)})
    return closing(state, reply)


async def hand_over(
    services: Services, request: Request, case: Case, *, summary: str, language: str, agreed: bool
) -> Reply:
    """Open a ticket, or offer one where the asker must agree first. The reply says only what is true so far."""
    nearest = tuple(Page.model_validate(page) for page in case["nearest"])
    lines = [] if agreed else [say(f"handover.{case['reason']}", language)]
    reply = Reply(kind="escalation", level=3, text="", nearest=() if agreed else nearest, language=language)
    staffed = staff_channel_for(services.settings, request.place) is not None
    if request.thread_id is None or (request.draft and not agreed):
        lines.append(say("handover.needs_person", language))
    elif not agreed and (request.private or services.settings.escalation == "offer"):
        lines.append(say("handover.offer_private" if request.private and staffed else "handover.offer", language))
        reply = reply.model_copy(update={"awaits": "ticket"})
    else:
        opened = await services.db.write(
            open_ticket,
            request,
            question=case["question"],
            summary=summary,
            steps=case["steps"],
            nearest=nearest,
            reason=case["reason"],
            language=language,
        )
        lines.append(say("handover.added" if opened.existing else "handover.opened", language, number=opened.number))
        if not staffed:  # otherwise, whoever posts the card says whether it arrived
            where = "terminal" if request.place.platform == "terminal" else "channel"
            lines.append(say(f"handover.unnotified_{where}", language))
        reply = reply.model_copy(update={"ticket": opened.number})
    return reply.model_copy(update={"text": " ".join(lines)})


def _clarifying_question(route: str, message: str) -> str | None:
    """A report that already says what is wrong goes to a person without another round."""
    if route == "vague":
        return "talk.clarify"
    fact = missing_fact(message) if route == "incident" else None
    names_no_error = fact in ("incident.ask_action", "incident.ask_symptom")
    return None if names_no_error and len(terms(message)) > BARE_REPORT_TERMS else fact


def _nearest(state: Turn) -> list[Page]:
    pages: dict[str, Page] = {}
    for search in searches(state):
        for passage in search.found.passages if search.found.confidence >= NEAR_ENOUGH else ():
            if passage.origin == "docs":
                pages.setdefault(
                    passage.document, Page(document=passage.document, title=passage.title, url=passage.url)
                )
    return list(pages.values())[:NEAREST_PAGES]
