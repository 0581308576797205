"""The chat model reads the evidence and decides, in one call. Code checks the decision and carries it out."""

import asyncio
import re
from typing import TYPE_CHECKING, Literal

from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.answer.act import propose
from agent.answer.known_error import without_fix
from agent.answer.overhear import CHATTER, wants_person
from agent.answer.prompt import Action, Decision, is_small, most_tokens, on_offer, prompt, schema
from agent.answer.replies import answered, silence
from agent.answer.start_workflow import start_workflow
from agent.answer.topics import chosen
from agent.answer.write import remark, written
from agent.citations.evidence import PromptEvidence
from agent.citations.numbering import cite
from agent.core.reply import Kind, Reply
from agent.core.route import Route
from agent.core.workflow_arguments import Workflow
from agent.intent import Intent
from agent.messages import say
from agent.providers.failures import FailureReason, ModelFailure
from agent.runtime.context import TurnContext
from agent.runtime.memory import live_data
from agent.runtime.model_calls import unlinked
from agent.runtime.state import Turn, case_of, closing, continued, new_case, replying, with_step
from agent.support.tickets.store import STEP_FOR
from agent.text.plain import one_line
from agent.tools.calls import best_confidence, calling, calls_left, results, with_results
from agent.tools.gather import gather
from agent.tools.live import is_unseen, list_tools, live_tools
from agent.tools.registry import tools_for
from agent.tools.sources import cite_sources

if TYPE_CHECKING:
    from agent.providers.tool_servers import RemoteTool

SCALES = (1, 1 / 2, 1 / 5)
"""Of the evidence, for a model whose context it overflows."""

MOST_QUERIES = 3

TALK: dict[Action, tuple[Kind, str, Route]] = {
    Action.ASK: ("clarify", "talk.clarify", Route.VAGUE),
    Action.CHAT: ("chat", "talk.help", Route.CHAT),
    Action.DECLINE: ("declined", "talk.off_topic", Route.OFF_TOPIC),
}
"""The reply's kind, the message that stands in for words that cannot be posted, and the route."""

Next = Command[Literal["tools", "classify", "confide", "escalate", "summarise", "research", "persona", "remember"]]


async def decide(state: Turn, runtime: Runtime[TurnContext]) -> Next:
    context, logged = runtime.context, with_results(state)
    state = state | logged
    await list_tools(context)
    try:
        decision, evidence = await _ask(state, context)
        logged |= chosen(context.services.settings.topics, decision)
        settled = logged | _thread_update(state, context, decision)
        if logged["confidential"]:  # before anything that it chose is carried out
            route = Route.PERSON if decision.action == Action.PERSON else state["route"]
            return Command(goto="confide", update=logged | Turn(language=settled["language"], route=route))
        remote = live_tools(context).get(decision.action) if decision.action in on_offer(state, context) else None
        if remote and (ending := await _instead_of_running(state | settled, context, remote)):
            return Command(goto="remember", update=settled | ending)
    except ModelFailure as failure:
        return _fall_back(state, failure.reason.value)
    context.meter.record("decision", action=decision.action, coverage=decision.coverage, lines=len(evidence.lines))
    if decision.action not in on_offer(state, context):
        return _fall_back(state, "budget")
    if decision.action in tools_for(state, context):
        return _expand_search(state, context, decision, evidence)
    command = await _carry_out(state | settled, context, decision, evidence)
    return Command(goto=command.goto, update=settled | (command.update or {}))


async def _ask(state: Turn, context: TurnContext) -> tuple[Decision, PromptEvidence]:
    settings = context.services.settings
    for scale in SCALES:
        evidence = await asyncio.to_thread(PromptEvidence.of, await gather(state, context, scale))
        actions = on_offer(state, context)
        if not context.model or context.seconds_left <= 0:
            raise ModelFailure(FailureReason.TIMEOUT)
        try:
            decision = await context.model.ask(
                "answer",
                schema(evidence, actions, small=is_small(settings), topics=settings.topics),
                prompt(state, context, evidence, actions),
                context.meter,
                max_tokens=most_tokens(settings),
                seconds=context.seconds_left,
            )
        except ModelFailure as failure:
            if failure.reason is not FailureReason.OVERFLOW:
                raise
        else:
            return decision, evidence
    raise ModelFailure(FailureReason.OVERFLOW)


async def _instead_of_running(state: Turn, context: TurnContext, remote: "RemoteTool") -> Turn | None:
    """A private tool never runs where others read: the question is put again in private. One that writes must wait."""
    if remote.private and not is_unseen(context.request):
        reply = Reply(kind="chat", text=say("tools.in_private", state["language"]), goes_private=True)
        return replying(reply) | Turn(route=Route.TOOL)
    return await propose(state, context, remote) if remote.writes else None


def _fall_back(state: Turn, cause: str) -> Next:
    """The turn goes on as it would with no model, from what has been found."""
    return Command(goto="classify", update=Turn(model_failure=cause, steps=state["steps"]))


def _expand_search(state: Turn, context: TurnContext, decision: Decision, evidence: PromptEvidence) -> Next:
    tool = tools_for(state, context)[decision.action]
    name = tool.function.name
    arguments = tool.arguments(decision.inputs, evidence, {each.query for each in results(state) if each.tool == name})
    if not arguments:
        return _fall_back(state | with_step(state, f"The model asked for {name} again; stopped asking it"), "budget")
    most = min(MOST_QUERIES, calls_left(state, context))
    return Command(goto="tools", update=Turn(steps=state["steps"]) | calling(tool.function, *arguments[:most]))


def _thread_update(state: Turn, context: TurnContext, decision: Decision) -> Turn:
    """The reply's language, and the case: small talk and receipts leave it as it is."""
    language = decision.language.lower().partition("-")[0]
    update = Turn(language=language if re.fullmatch("[a-z]{2}", language) else state["language"])
    if decision.action in (Action.CHAT, Action.DECLINE, Action.CITE_SOURCES, Action.SUMMARISE):
        return update
    earlier, text = state.get("case"), context.request.question or one_line(state["question"], 500)
    if not earlier or state["codes"]:
        return update | Turn(case=earlier or new_case(text))
    if decision.relation == "new" and decision.action != Action.PERSON:
        return update | Turn(case=new_case(text))
    route = Route.NOT_HELPED if decision.relation == "did_not_help" else state["route"]
    return update | Turn(case=continued(earlier, text), route=route)


async def _carry_out(state: Turn, context: TurnContext, decision: Decision, evidence: PromptEvidence) -> Next:
    action = Action(decision.action)
    if context.request.unprompted and action is not Action.PERSON:
        return await _unprompted(state, context, decision, evidence)
    match action:
        case Action.ANSWER:
            return await _answer(state, context, decision, evidence)
        case Action.CITE_SOURCES:
            claim = " ".join(decision.inputs)
            return Command(goto="tools", update=Turn(route=Route.SOURCES) | calling(cite_sources, claim))
        case Action.PERSON:
            return _to_a_person(state, decision)
        case Action.SUMMARISE:
            return Command(goto="summarise", update=Turn(route=Route.SUMMARY))
        case Action.RESEARCH | Action.PERSONA | Action.REVISE_PERSONA:
            revising, text = action is Action.REVISE_PERSONA, context.request.text
            topic = text if revising or live_data(state) else " ".join(decision.inputs) or text
            workflow: Workflow = "research" if action is Action.RESEARCH else "persona"
            start = await start_workflow(state, context, workflow, topic, revising=revising)
            return Command(goto=start.goto, update=start.update)
        case Action.CHAT | Action.DECLINE | Action.ASK:
            return Command(goto="remember", update=_talk(state, context, decision, evidence))
    return await _hand_over(state, context, decision, evidence)


async def _answer(state: Turn, context: TurnContext, decision: Decision, evidence: PromptEvidence) -> Next:
    answer = await written(state, context, decision, evidence)
    state = state | with_step(state, answer.step)
    if not answer.blocks:
        return _fall_back(state, "unsupported")
    if context.request.unprompted and answer.doubtful:
        return Command(goto="remember", update=silence(gap=decision.coverage == "partial") | Turn(steps=state["steps"]))
    update = await answered(
        state, context, answer.blocks, mode="written", sure=not answer.doubtful, confidence=best_confidence(state)
    )
    return Command(goto="remember", update=update | (Turn(gap=True) if decision.coverage == "partial" else Turn()))


async def _unprompted(state: Turn, context: TurnContext, decision: Decision, evidence: PromptEvidence) -> Next:
    """For a post that did not address the bot. The model may see its problem and miss its call for a person."""
    is_chatter = decision.action == Action.CHAT
    if not is_chatter:
        reading = await context.services.triage.read(context.request.text, overheard=True)
        if wants_person(reading):
            return _to_a_person(state, decision)
        is_chatter = decision.action == Action.DECLINE and reading.intent in (*CHATTER, Intent.OFF_TOPIC)
    if decision.action == Action.ANSWER:
        return await _answer(state, context, decision, evidence)
    route = Route.NOTED if is_chatter else state["route"]
    return Command(goto="remember", update=silence(gap=decision.action == Action.NOT_FOUND) | Turn(route=route))


def _to_a_person(state: Turn, decision: Decision) -> Next:
    case = case_of(state).copy()
    case["reason"] = "asked"
    update = Turn(case=case, summary=unlinked(decision.summary, 600), gap=False, route=Route.PERSON)
    return Command(goto="escalate", update=update | with_step(state, STEP_FOR["asked"]))


def _talk(state: Turn, context: TurnContext, decision: Decision, evidence: PromptEvidence) -> Turn:
    """Only a question may name what the evidence says, since nothing here is checked as a claim."""
    is_question = decision.action == Action.ASK
    text = remark(decision.message, state, context, evidence if is_question else None)
    kind, instead, route = TALK[Action(decision.action)]
    reply = Reply(
        kind=kind,
        level=2 if is_question else 1,
        text=text or say(instead, state["language"]),
        mode="written" if text else None,
    )
    return (closing(state, reply) if is_question else replying(reply)) | Turn(route=route)


async def _hand_over(state: Turn, context: TurnContext, decision: Decision, evidence: PromptEvidence) -> Next:
    case, lacking = case_of(state).copy(), decision.action == Action.NOT_FOUND
    update = Turn(case=case, summary=unlinked(decision.summary, 600), gap=lacking)
    if state["codes"] and lacking:
        return Command(goto="remember", update=await context.services.db.read(without_fix, state) | Turn(gap=True))
    case["reason"] = "not_helped" if state["route"] == Route.NOT_HELPED else "no_answer" if lacking else "needs_staff"
    closest = await written(state, context, decision, evidence, closest=True)
    lead = remark(decision.message, state, context) or say(f"handover.{case['reason']}", state["language"])
    text, citations = cite([lead, *closest.blocks], flowing=True)
    preface = Reply(kind="escalation", text=text, citations=citations, mode="written")
    return Command(goto="escalate", update=update | Turn(preface=preface.model_dump(mode="json")))
