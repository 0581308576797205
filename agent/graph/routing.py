"""Where a message goes. With a chat model, only what is unmistakable is settled before the model reads it."""

from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.answer.known_error import MAX_CODES
from agent.answer.overhear import CHATTER, wants_person
from agent.answer.replies import silence
from agent.answer.start_workflow import start_workflow
from agent.answer.topics import with_topic
from agent.core.route import Route
from agent.core.workflow_arguments import Workflow
from agent.error_codes.catalogue import Lookup, look_up
from agent.intent import Intent, Reading, is_stop, unmistakable, workflow_prefix
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.memory import history
from agent.runtime.state import Case, Turn, continued, new_case, with_step
from agent.support.tickets.store import STEP_FOR
from agent.text.logs import error_lines
from agent.text.plain import one_line
from agent.text.terms import terms
from agent.tools.attachments import attachment_query
from agent.tools.calls import calling, results
from agent.tools.documents import get_context
from agent.tools.sources import asks_for_receipt, cite_sources

Triaged = Command[Literal["classify", "confide", "tools", "catalogue", "research", "persona", "remember"]]
Classified = Command[
    Literal[
        "tools",
        "quote",
        "confide",
        "catalogue",
        "escalate",
        "small_talk",
        "summarise",
        "research",
        "persona",
        "remember",
    ]
]

SMALL_TALK = {
    Intent.GREETING: Route.GREETING,
    Intent.THANKS: Route.THANKS,
    Intent.HELP: Route.HELP,
    Intent.YES: Route.NOTED,
    Intent.NO: Route.NOTED,
    Intent.STOP: Route.NOTED,
}
VAGUE_TERMS = 2


async def triage(state: Turn, runtime: Runtime[TurnContext]) -> Triaged:
    context = runtime.context
    request = context.request
    prefix = None if request.unprompted else workflow_prefix(request.text)
    if ordered := (request.workflow, request.text) if request.workflow else prefix:
        workflow, topic = ordered
        if (found := await with_topic(state, context, request.question)).get("confidential"):
            return Command(goto="confide", update=found)
        start = await start_workflow(state, context, workflow, f"{topic}\n\n{request.quoted}".strip())
        return Command(goto=start.goto, update=start.update)
    if not context.model or is_stop(request.text):
        return Command(goto="classify")
    intent = unmistakable(request.text)
    answers_the_offer = state.get("awaits") == "ticket" and intent in (Intent.YES, Intent.NO)
    if intent in (Intent.SOURCES, Intent.PERSON) or answers_the_offer:
        return Command(goto="classify")

    question = attachment_query(request.question, request.attachments)
    update = Turn(route=Route.QUESTION, question=question)
    known = await _look_up(context, question)
    if known.entries and not await _was_explained(state, context, known):
        update |= await with_topic(state, context, question)
        if update.get("confidential"):
            return Command(goto="confide", update=update)
        case = new_case(request.question or one_line(question, 500))
        return Command(goto="catalogue", update=update | Turn(case=case) | _with_codes(state, known))
    return Command(goto="tools", update=update | calling(get_context, error_lines(question)))


async def classify(state: Turn, runtime: Runtime[TurnContext]) -> Classified:
    """With no chat model, or after it failed, small models say what the message means. In doubt, search."""
    context, found = runtime.context, Turn()
    request = context.request
    if request.quoted or request.attachments or not (unmistakable(request.text) or is_stop(request.text)):
        found = await with_topic(state, context, attachment_query(request.question, request.attachments))
    if found.get("confidential"):
        return Command(goto="confide", update=found)
    command = await _by_intent(state, context)
    # With no topic in this message, a hand-over looks for one in its whole case.
    return Command(goto=command.goto, update=(found if found.get("topic") else {}) | (command.update or {}))


async def _by_intent(state: Turn, context: TurnContext) -> Classified:
    request, case = context.request, state.get("case")
    if state["codes"]:
        return Command(goto="quote")
    reading = Reading(Intent.INCIDENT)  # files or a quote alone
    if request.text:
        reading = await context.services.triage.read(
            request.text, after=_last_kind(state), overheard=request.unprompted
        )
    if request.quoted and _only_draws_attention(reading, _last_kind(state)):
        reading = Reading(Intent.QUESTION)
    intent = reading.intent
    context.meter.record("triage", intent=intent.value, sure=reading.sure)

    if request.unprompted and wants_person(reading):
        return _to_a_person(state, request.question, reading, case)
    if request.unprompted and intent not in (Intent.QUESTION, Intent.INCIDENT, Intent.OFF_TOPIC):
        route = Route.NOTED if intent in CHATTER and not request.attachments else Route.VAGUE
        return Command(goto="remember", update=silence(gap=False) | Turn(route=route))
    if reading.sure and intent in (Intent.RESEARCH, Intent.PERSONA):
        workflow: Workflow = "research" if intent is Intent.RESEARCH else "persona"
        start = await start_workflow(state, context, workflow, f"{reading.subject}\n\n{request.quoted}".strip())
        return Command(goto=start.goto, update=start.update)
    if state.get("awaits") == "ticket" and intent is Intent.YES:
        return Command(goto="escalate", update=Turn(route=Route.PERSON, question=request.text))
    if state.get("awaits") == "ticket" and intent is Intent.NO:
        return Command(goto="small_talk", update=Turn(route=Route.NO_TICKET))
    if await asks_for_receipt(context, reading):
        return Command(goto="tools", update=Turn(route=Route.SOURCES) | calling(cite_sources, request.text))
    if intent is Intent.PERSON and (reading.sure or case):  # in doubt, a first message is searched
        return _to_a_person(state, request.question, reading, case)
    if intent is Intent.SUMMARY:
        return Command(goto="summarise", update=Turn(route=Route.SUMMARY))
    answers_the_bot = intent in (Intent.YES, Intent.NO) and _last_kind(state) == "clarify"
    brings_files = any(not file.owner for file in request.attachments)
    if intent in SMALL_TALK and not (brings_files or answers_the_bot):
        return Command(goto="small_talk", update=Turn(route=SMALL_TALK[intent]))
    return await _question(state, context, reading)


def _only_draws_attention(reading: Reading, last_kind: str | None) -> bool:
    """Beside a quote, "hey" and "help" ask about it. So does "source?", where the bot has yet to say anything."""
    calls_out = reading.intent in (Intent.VAGUE, Intent.GREETING, Intent.HELP, Intent.OFF_TOPIC)
    return calls_out or (reading.intent is Intent.SOURCES and last_kind is None)


def _last_kind(state: Turn) -> str | None:
    """For a history that came with the request, told from its last message."""
    said = history(state["messages"])
    if state.get("last_kind") or not said or said[-1].role == "user":
        return state.get("last_kind")
    return "clarify" if said[-1].text.rstrip().endswith("?") else "answer"


def _to_a_person(state: Turn, text: str, reading: Reading, case: Case | None) -> Classified:
    case = continued(case, reading.subject and text) if case else new_case(text)
    case["reason"] = "asked"
    update = Turn(route=Route.PERSON, question=case["question"], case=case)
    return Command(goto="escalate", update=update | with_step(state, STEP_FOR["asked"]))


async def _question(state: Turn, context: TurnContext, reading: Reading) -> Classified:
    request, case = context.request, state.get("case")
    clarifies = case is not None and state.get("last_kind") == "clarify"
    known = await _look_up(context, attachment_query(request.question, request.attachments))
    if case and not clarifies:
        says_so = reading.intent is Intent.NOT_HELPED and bool(case["turns"] or not reading.subject)
        if await _was_explained(state, context, known) if known.entries else says_so:
            return _try_again(state, reading, case)

    case = continued(case, request.question) if case and clarifies else new_case(request.question)
    # What was too vague to search would only blur the words that explain it.
    adds_to_it = clarifies and len(terms(case["question"])) > len(terms(request.question)) + VAGUE_TERMS
    question = attachment_query(case["question"] if adds_to_it else request.question, request.attachments)
    case["question"] = case["question"] or one_line(question, 500)
    route = Route.QUESTION
    if not (clarifies or request.attachments or known.unknown):
        if reading.intent is Intent.VAGUE or (reading.intent is Intent.NOT_HELPED and not reading.subject):
            route = Route.VAGUE
        elif reading.intent is Intent.OFF_TOPIC and reading.sure:
            route = Route.OFF_TOPIC
    update = Turn(route=route, question=question, case=case)
    if known.entries:
        return Command(goto="catalogue", update=update | _with_codes(state, known))
    if results(state):  # the search was made before the model failed
        return Command(goto="quote", update=update)
    queries = dict.fromkeys(map(error_lines, [question, *request.gists]))
    return Command(goto="tools", update=update | calling(get_context, *queries))


def _try_again(state: Turn, reading: Reading, case: Case) -> Classified:
    """Something else once; then a person, with everything tried."""
    second_time = case["retried"] or not case["turns"]
    case = continued(case, reading.subject)
    case["retried"], case["reason"] = True, "not_helped"
    update = Turn(route=Route.NOT_HELPED, question=case["question"], case=case)
    update |= with_step(state, STEP_FOR["not_helped"])
    if second_time:
        return Command(goto="escalate", update=update)
    return Command(goto="tools", update=update | calling(get_context, error_lines(case["question"])))


async def _look_up(context: TurnContext, text: str) -> Lookup:
    return context.codes.get(text) or await context.services.db.read(look_up, text)


async def _was_explained(state: Turn, context: TurnContext, known: Lookup) -> bool:
    """The asker comes back about the error that the catalogue has just answered. A new error is a new question."""
    case = state.get("case")
    if not case or not case["turns"] or case["question"] == context.request.question:
        return False
    return set(known.entries) <= set((await _look_up(context, case["question"])).entries)


def _with_codes(state: Turn, known: Lookup) -> Turn:
    unknown = ", ".join(f"`{code}`" for code in known.unknown[:MAX_CODES])
    notes = [*state["notes"], *([say("answer.unknown_codes", state["language"], codes=unknown)] if unknown else [])]
    codes = [entry.code for entry in known.entries[:MAX_CODES]]
    return Turn(route=Route.CODE, codes=codes, notes=notes)
