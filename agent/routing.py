"""The first node of a turn: where a message goes, given what it means and how the thread stands."""

import re
from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.answer.attachments import attachment_query
from agent.answer.searches import calling
from agent.citations.tools import asks_for_receipt
from agent.context import TurnContext
from agent.diagnosis.catalogue_answer import MAX_CODES
from agent.diagnosis.codes import look_up
from agent.diagnosis.incident import telling_lines
from agent.memory import history
from agent.messages import say
from agent.request import Request
from agent.state import Case, Turn, new_case, with_step
from agent.text.courtesies import without_courtesies
from agent.text.plain import one_line
from agent.text.terms import terms
from agent.triage import Intent, Reading
from agent.workflows.starting import start_workflow

Route = Command[Literal["tools", "catalogue", "escalate", "small_talk", "summarise", "research", "persona", "remember"]]

SMALL_TALK = {
    Intent.GREETING: "greeting",
    Intent.THANKS: "thanks",
    Intent.HELP: "help",
    Intent.YES: "noted",
    Intent.NO: "noted",
    Intent.STOP: "noted",
}
CASE_CHARS = 6000
VAGUE_TERMS = 2
_ASKS_MEANING = re.compile(
    r"what does .{1,80} mean(?: (?:in|on|for) [\w .-]{1,30})?\W*|what(?: is|['’]s) the (?:default|maximum) [^.?]+\W*",
    re.IGNORECASE,
)
_STILL = re.compile(r"\b(still|toujours|encore)\b|여전히|계속|아직", re.IGNORECASE)


async def triage(state: Turn, runtime: Runtime[TurnContext]) -> Route:
    context = runtime.context
    request, case = context.request, state.get("case")
    reading = await _read(state, context)
    intent = reading.intent
    context.meter.record("triage", intent=intent.value, sure=reading.sure)

    if start := start_workflow(state, context, reading):
        return Command(goto=start.goto, update=start.update)
    if state.get("awaits") == "ticket" and intent is Intent.YES:
        return Command(goto="escalate", update=Turn(route="person", question=request.text))
    if state.get("awaits") == "ticket" and intent is Intent.NO:
        return Command(goto="small_talk", update=Turn(route="no_ticket"))
    if request.unprompted and intent not in (Intent.QUESTION, Intent.INCIDENT, Intent.OFF_TOPIC):
        return Command(goto="small_talk", update=Turn(route="noted"))
    if await asks_for_receipt(context, reading):
        return Command(goto="tools", update=Turn(route="sources") | calling("cite_sources", request.text))
    if intent is Intent.PERSON and (reading.sure or case):  # in doubt, a first message is searched
        return _to_a_person(state, request.text, reading, case)
    if intent is Intent.SUMMARY:
        return Command(goto="summarise", update=Turn(route="summary"))
    answers_the_bot = intent in (Intent.YES, Intent.NO) and _last_kind(state) == "clarify"
    if intent in SMALL_TALK and not (request.attachments or answers_the_bot):
        return Command(goto="small_talk", update=Turn(route=SMALL_TALK[intent]))
    if case and await _was_not_helped(state, context, reading, case):
        return _try_again(state, reading, case)
    return await _question(state, context, reading)


async def _read(state: Turn, context: TurnContext) -> Reading:
    if context.request.workflow:
        return Reading(Intent(context.request.workflow), context.request.text)
    if not context.request.text:  # files alone
        return Reading(Intent.INCIDENT, "", True)
    return await context.services.triage.read(context.request.text, after=_last_kind(state))


def _last_kind(state: Turn) -> str | None:
    """For a history that came with the request, told from its last message."""
    said = history(state["messages"])
    if state.get("last_kind") or not said or said[-1].role == "user":
        return state.get("last_kind")
    return "clarify" if said[-1].text.rstrip().endswith("?") else "answer"


def _to_a_person(state: Turn, text: str, reading: Reading, case: Case | None) -> Route:
    case = _continued(case, reading.subject and text) if case else new_case(text)
    case["reason"] = "asked"
    update = Turn(route="person", question=case["question"], case=case)
    return Command(goto="escalate", update=update | with_step(state, "The asker asked for a person"))


def _try_again(state: Turn, reading: Reading, case: Case) -> Route:
    """Something else once; then a person, with everything tried."""
    second_time = case["retried"] or not case["turns"]
    case = _continued(case, reading.subject)
    case["retried"], case["reason"] = True, "not_helped"
    update = Turn(route="not_helped", question=case["question"], case=case)
    update |= with_step(state, "The asker said that the answer did not help")
    if second_time:
        return Command(goto="escalate", update=update | Turn(gap=True))
    return Command(goto="tools", update=update | calling("get_context", telling_lines(case["question"])))


async def _was_not_helped(state: Turn, context: TurnContext, reading: Reading, case: Case) -> bool:
    """The asker says so, or still has the error that was just explained. A new error is a new question."""
    text = context.request.text
    says_so = reading.intent is Intent.NOT_HELPED and bool(case["turns"] or not reading.subject)
    persists = state.get("last_kind") == "known_error" and bool(_STILL.search(text))
    if state.get("last_kind") == "clarify" or not (says_so or persists):
        return False
    before, now = [set((await context.services.db.read(look_up, said)).entries) for said in (case["question"], text)]
    return now <= before and (says_so or bool(now))


async def _question(state: Turn, context: TurnContext, reading: Reading) -> Route:
    request, case = context.request, state.get("case")
    clarifies = case is not None and state.get("last_kind") == "clarify"
    case = _continued(case, request.text) if case and clarifies else new_case(request.text)
    # What was too vague to search would only blur the words that explain it.
    adds_to_it = clarifies and len(terms(case["question"])) > len(terms(request.text)) + VAGUE_TERMS
    question = attachment_query(case["question"] if adds_to_it else request.text, request.attachments)
    case["question"] = case["question"] or one_line(question, 500)
    update = Turn(route=_kind_of_question(reading, request, clarifies), question=question, case=case)

    known = await context.services.db.read(look_up, question)
    if known.entries:
        unknown = ", ".join(f"`{code}`" for code in known.unknown[:MAX_CODES])
        notes = (
            [*state["notes"], say("answer.unknown_codes", state["language"], codes=unknown)]
            if unknown
            else state["notes"]
        )
        codes = [entry.code for entry in known.entries[:MAX_CODES]]
        return Command(goto="catalogue", update=update | Turn(route="code", codes=codes, notes=notes))
    return Command(goto="tools", update=update | calling("get_context", telling_lines(question)))


def _kind_of_question(reading: Reading, request: Request, clarifies: bool) -> str:
    if reading.intent is Intent.INCIDENT:
        return "question" if _ASKS_MEANING.fullmatch(without_courtesies(request.text)) else "incident"
    if clarifies or request.attachments:
        return "question"
    if reading.intent in (Intent.VAGUE, Intent.NOT_HELPED):
        return "vague"
    return "off_topic" if reading.intent is Intent.OFF_TOPIC and reading.sure else "question"


def _continued(case: Case, more: str) -> Case:
    continued = case.copy()
    continued["question"] = f"{case['question'][:CASE_CHARS]}\n{more}".strip()
    return continued
