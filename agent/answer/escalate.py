"""Handing a case to a person, with its trail."""

from dataclasses import replace

from langgraph.runtime import Runtime

from agent.answer.confide import confide
from agent.answer.known_error import described
from agent.answer.replies import silence
from agent.answer.topics import with_topic
from agent.answer.translation import translated
from agent.citations.numbering import cite
from agent.core.evidence import Passage
from agent.core.reply import Page, Reply
from agent.core.request import Request
from agent.core.route import Route
from agent.knowledge import store
from agent.messages import say
from agent.retrieval.confidence import LACKING
from agent.runtime.context import TurnContext
from agent.runtime.memory import history, live_data, transcript
from agent.runtime.services import Services
from agent.runtime.state import Case, Turn, case_of, closing
from agent.support.tickets.opening import open_ticket
from agent.text.markdown import unmarked
from agent.text.plain import one_line
from agent.tools.calls import best_confidence, results

NEAREST_PAGES = 3


async def escalate(state: Turn, runtime: Runtime[TurnContext]) -> Turn:
    context, case, language = runtime.context, case_of(state).copy(), state["language"]
    if context.request.unprompted and state["route"] != Route.PERSON:
        return silence(gap=state["gap"])
    if not context.request.place.confidential:
        state = state | await with_topic(state, context, case["question"])
    if state.get("confidential") or context.request.place.confidential:
        return await confide(state, runtime)
    db, searched = context.services.db, results(state)
    # In private, the model may read an answer to the offer as agreement, but never go to staff without that offer.
    unasked = context.request.private and searched and not state["model_failure"] and state.get("awaits") != "ticket"
    agreed = state["route"] == Route.PERSON and not unasked
    near = [passage for result in searched if result.found.confidence >= LACKING for passage in result.found.passages]
    found_wanting = context.model and not state["model_failure"] and state["route"] != Route.PERSON  # it has read them
    case["evidence"] = _evidence(state, [] if found_wanting else near) or case.get("evidence", [])
    case["nearest"] = case["nearest"] or ([] if state["route"] == Route.PERSON else _pages(near))
    said = [replace(one, text=one_line(unmarked(one.text), 200)) for one in history(state["messages"])[-6:]]
    summary = state.get("summary") or transcript(said, chars=200)
    reply = await hand_over(
        context.services,
        replace(context.request, place=context.request.place.about(state.get("topic") or "", confidential=False)),
        case | {"steps": [*case["steps"], *state["steps"]]},
        summary="" if live_data(state) == "private" else summary,
        language=language,
        agreed=agreed,
        explained=bool(state.get("preface")) or state["route"] == Route.PERSON,
    )
    update: dict[str, object]
    if state.get("preface"):
        preface = Reply.model_validate(state["preface"])
        if preface.text == say(f"handover.{case['reason']}", language):  # the model gave no words of its own
            text = await translated(f"{preface.text} {reply.text}", state, context)
        else:
            joint = "\n\n" if preface.citations else " "
            text = f"{preface.text}{joint}{await translated(reply.text, state, context)}"
        update = {
            "text": text,
            "citations": preface.citations,
            "mode": preface.mode,
            "confidence": preface.confidence,
            "nearest": () if preface.citations else reply.nearest,
        }
    elif case["reason"] == "code" and not agreed:
        text, citations = cite([*await db.read(described, state["codes"], language), reply.text])
        update = {"text": text, "citations": citations}
    else:
        update = {"text": await translated(reply.text, state, context)}
    if update.get("confidence") is None:
        update["confidence"] = best_confidence(state)
    notes = state["notes"]
    if searched and not any(result.found.passages for result in searched):
        counts, readable = await db.read(store.passage_counts), context.request.collections
        if not any(count for name, count in counts.items() if readable is None or name in readable):
            notes = [*notes, say("handover.nothing_readable" if counts else "handover.empty_index", language)]
    return closing(state | Turn(case=case, notes=notes), reply.model_copy(update=update))


async def hand_over(
    services: Services,
    request: Request,
    case: Case,
    *,
    summary: str,
    language: str,
    agreed: bool,
    explained: bool = False,
) -> Reply:
    """Open a ticket, or offer one where the asker must agree first. The reply says only what is true so far."""
    nearest = tuple(Page.model_validate(page) for page in case["nearest"])
    lines = [] if explained else [say(f"handover.{case['reason']}", language)]
    reply = Reply(kind="escalation", level=3, text="", nearest=() if agreed else nearest, language=language)
    staffed = services.settings.staff_channel_for(request.place) is not None
    for_desk = services.settings.uses_helpdesk(request.place)
    if request.thread_id is None or (request.draft and not agreed):
        lines.append(say("handover.needs_person", language))
    elif not agreed and (request.private or services.settings.escalation == "offer"):
        offer = "helpdesk.offer_private" if for_desk else "handover.offer_private" if staffed else "handover.offer"
        lines.append(say(offer if request.private else "handover.offer", language))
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
            for_desk=for_desk,
            urgent=services.settings.is_urgent(request.place),
            evidence=case.get("evidence", ()),
        )
        lines.append(say("handover.added" if opened.existing else "handover.opened", language, number=opened.number))
        if not (staffed or for_desk):  # otherwise, whoever passes it on says whether it arrived
            where = "channel" if request.place.in_chat else request.place.platform
            lines.append(say(f"handover.unnotified_{where}", language))
        reply = reply.model_copy(update={"ticket": opened.number})
    return reply.model_copy(update={"text": " ".join(lines)})


def _evidence(state: Turn, near: list[Passage]) -> list[str]:
    """For a suggested reply: what the model found closest, then what staff saved, then the search's best."""
    preface = Reply.model_validate(state["preface"]) if state.get("preface") else None
    written = [one.passage for one in preface.citations] if preface and preface.mode == "written" else []
    best = sorted((one for one in near[:NEAREST_PAGES] if one.collection), key=lambda one: one.origin != "staff")
    return list(dict.fromkeys([*written, *(one.id for one in best)]))


def _pages(passages: list[Passage]) -> list[dict[str, object]]:
    pages = {p.document: Page(document=p.document, title=p.title, url=p.url) for p in reversed(passages)}
    documents = dict.fromkeys(passage.document for passage in passages if passage.origin == "docs")
    return [pages[document].model_dump() for document in documents][:NEAREST_PAGES]
