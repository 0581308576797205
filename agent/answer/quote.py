"""With no chat model, or after it failed: quote the best passage, or show the closest and hand over."""

from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.answer.known_error import without_fix
from agent.answer.replies import answered, silence
from agent.citations.numbering import cite
from agent.core.evidence import Claim, SearchResult
from agent.core.reply import Reply
from agent.core.route import Route
from agent.extractive.excerpts import answer_from, closest
from agent.extractive.rows import without_other_rows
from agent.messages import say
from agent.retrieval.confidence import LACKING
from agent.runtime.context import TurnContext
from agent.runtime.memory import history, live_data
from agent.runtime.state import Turn, case_of, closing, replying, with_step
from agent.text.logs import error_lines
from agent.tools.attachments import with_attachments
from agent.tools.calls import calling, calls_left, results, with_results
from agent.tools.code_filter import own_rows
from agent.tools.gather import cited_before
from agent.tools.web import web_search

Next = Command[Literal["remember", "tools", "escalate"]]


async def quote(state: Turn, runtime: Runtime[TurnContext]) -> Next:
    context = runtime.context
    state = state | with_results(state)
    question = error_lines(state["question"])
    in_documents = await _from_the_thread(state, context, question)
    on_the_web = [result.found for result in results(state) if result.tool == "web_search"]
    found = max([in_documents, *on_the_web], key=lambda each: each.confidence)
    must_be_sure = context.request.unprompted or state["route"] in (Route.VAGUE, Route.OFF_TOPIC)
    is_enough = found.passages and found.confidence >= (context.sure_threshold if must_be_sure else context.threshold)
    hits = without_other_rows(question, found.passages)
    if is_enough and (claims := await context.services.db.read(answer_from, hits)):
        claims = own_rows(question, claims)
        return Command(goto="remember", update=await _quoted(state, context, claims, found.confidence))
    if context.web and not (on_the_web or must_be_sure or live_data(state)) and calls_left(state, context):
        return Command(goto="tools", update=calling(web_search, question))
    next_step = await _no_answer(state, context, in_documents)
    return Command(goto=next_step.goto, update=Turn(steps=state["steps"]) | (next_step.update or {}))


async def _from_the_thread(state: Turn, context: TurnContext, question: str) -> SearchResult:
    """The best search of the documents; or the thread's files, or its report's web pages, where they answer better."""
    found = max(
        (result.found for result in results(state) if result.tool == "get_context"),
        key=lambda each: each.confidence,
        default=SearchResult(),
    )
    if state["route"] == Route.NOT_HELPED:
        return found
    if state.get("report"):
        quoted = [passage for passage in await cited_before(state, context, 0) if passage.origin == "web"]
        found = max(found, await context.services.retriever.rank(question, quoted), key=lambda each: each.confidence)
    return await with_attachments(context, found, question)


async def _quoted(state: Turn, context: TurnContext, claims: list[Claim], confidence: float) -> Turn:
    language = state["language"]
    why = f"answer.model_{state['model_failure'] or ('no_budget' if context.services.model else 'none')}"
    state = state | with_step(state, say("answer.quoted", why=say(why)).rstrip("."))
    if context.request.place.platform == "terminal":  # it is for the operator; a customer can do nothing about it
        state["notes"] = [say("answer.quoted", language, why=say(why, language)), *state["notes"]]
    doubt = (
        "second_try" if state["route"] == Route.NOT_HELPED else "unsure" if confidence < context.sure_threshold else ""
    )
    blocks: list[Claim | str] = [*([say(f"answer.{doubt}", language)] if doubt else []), *claims]
    return await answered(state, context, blocks, mode="quoted", sure=not doubt, confidence=round(confidence, 3))


async def _no_answer(state: Turn, context: TurnContext, found: SearchResult) -> Next:
    db, case, language, route = context.services.db, case_of(state).copy(), state["language"], state["route"]
    gap = found.confidence < LACKING and route not in (Route.VAGUE, Route.OFF_TOPIC) and not state["model_failure"]
    if context.request.unprompted:
        return Command(goto="remember", update=silence(gap=gap))
    if state["codes"]:
        return Command(goto="remember", update=await db.read(without_fix, state) | Turn(gap=True))
    if route == Route.OFF_TOPIC and found.confidence < LACKING:
        return Command(goto="remember", update=replying(Reply(kind="declined", text=say("talk.off_topic", language))))
    earlier = [said.text for said in history(state["messages"]) if said.role == "user"]
    has_told = any(len(text) > len(state["question"]) for text in earlier)
    if route == Route.VAGUE and not (case["clarified"] or has_told):
        case["clarified"] = True
        reply = Reply(kind="clarify", level=2, text=say("talk.clarify", language))
        return Command(goto="remember", update=closing(state | Turn(case=case), reply))

    claims = await db.read(closest, found.passages) if found.passages and found.confidence else []
    case["reason"] = "not_helped" if route == Route.NOT_HELPED else "unsure" if claims else "no_answer"
    text, citations = cite([say("handover.unsure" if claims else f"handover.{case['reason']}", language), *claims])
    mode: Literal["quoted"] | None = "quoted" if claims else None
    preface = Reply(kind="escalation", text=text, citations=citations, mode=mode, confidence=round(found.confidence, 3))
    return Command(goto="escalate", update=Turn(case=case, gap=gap, preface=preface.model_dump(mode="json")))
