"""Before each round: who researches, what is asked, and whether to begin."""

import re
from typing import Any, Literal

from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field, create_model

from agent.core.reply import Reply
from agent.messages import say
from agent.providers.failures import ModelFailure
from agent.runtime.context import TurnContext
from agent.runtime.model_calls import ask, between, distinct, listed, shown, today
from agent.text.plain import one_line
from agent.text.sentences import split
from agent.text.terms import terms
from agent.workflows.research.effort import effort_of, left
from agent.workflows.research.state import Research, remark

ROLES = {
    "researcher": "Look for definitions, the main facts and the exceptions. Prefer primary sources.",
    "support engineer": "Look for symptoms, causes, fixes and workarounds, and the versions that they apply to.",
    "software architect": "Look for requirements, limits, compatibility and the trade-offs between options.",
    "security analyst": "Look for advisories, affected versions, severity, patches and mitigations.",
    "compliance specialist": "Look for the rule itself, who it applies to, deadlines, exceptions and penalties.",
    "financial analyst": "Look for prices, fees, rates and totals, each with its currency and date.",
    "market analyst": "Look for the alternatives, how they differ, who uses them and recent changes.",
    "operations specialist": "Look for the procedure, who may carry it out, its time limits and what can go wrong.",
}
"""The kinds of expert. The model picks one; its instructions shape the queries and the report."""
GENERALIST = "researcher"

PLAN = """Pick the kind of expert who should research the topic. {today}"""
RESTATE = 'In "question", restate the topic as one question that is clear without the conversation.'
QUERIES = """{role} {today}
Write {count} search queries of a few keywords, each about a different side of the question. Keep product names \
and error codes as they are. Do not answer the question."""

_ROLE_NAMES: dict[str, Any] = {"enum": list(ROLES)}
_PARTS = re.compile(r";|,? (?:and|or|versus|vs\.?|compared (?:to|with)|et|ou|그리고|및) ", re.IGNORECASE)


class Plan(BaseModel):
    role: str = Field(json_schema_extra=_ROLE_NAMES)


class PlanInThread(Plan):
    question: str


class Queries(BaseModel):
    queries: list[str]


async def plan(state: Research, runtime: Runtime[TurnContext]) -> Research:
    context, topic = runtime.context, state["topic"]
    await context.progress(say("research.planning", state["language"]))
    update = Research(role=GENERALIST, question=topic)
    if state["no_model"]:
        return update
    in_thread = bool(state["conversation"])
    try:
        planned = await ask(
            context,
            "plan",
            create_model("Plan", __base__=PlanInThread if in_thread else Plan),
            f"{PLAN.format(today=today())}\n{RESTATE if in_thread else ''}".strip(),
            f"Experts: {', '.join(ROLES)}",
            _conversation(state),
            f"Topic: {topic}",
            max_tokens=150,
            seconds=left(state, context).seconds,
        )
    except ModelFailure as failure:
        return update | failed("plan_failed", failure, state, context)
    role = planned.role.lower() if planned.role.lower() in ROLES else GENERALIST
    restated = one_line(planned.question, 500) if isinstance(planned, PlanInThread) else ""
    steps = [f"Chose the role: {role}"]
    return Research(role=role, question=restated or topic, steps=steps)


async def write_queries(
    state: Research, runtime: Runtime[TurnContext]
) -> Command[Literal["go_ahead", "search", "report"]]:
    """For the first round, and again after a round that found mostly the wrong things."""
    context, asked, first = runtime.context, state["asked"], not state["round"]
    count = effort_of(state, context).queries
    update, proposed = Research(), []
    if not state["no_model"]:
        try:
            written = await ask(
                context,
                "queries",
                create_model("Queries", __base__=Queries, queries=(list[str], between(count, count))),
                QUERIES.format(role=role_prompt(state["role"]), today=today(), count=count),
                _conversation(state),
                listed("These queries found little, so try other words", asked),
                f"Question: {state['question']}",
                max_tokens=60 + 40 * count,
                seconds=left(state, context).seconds,
                usable=lambda written: distinct(written.queries),
            )
            proposed = written.queries
        except ModelFailure as failure:
            update = failed("queries_failed", failure, state, context)
    queries = distinct(proposed, besides=asked)[:count]
    if first and len(queries) < count:
        queries = distinct([*queries, *plain_queries(state["question"])])[:count] or [one_line(state["topic"], 300)]
    goto: Literal["go_ahead", "search"] = "go_ahead" if first and state["waits"] else "search"
    return Command(goto=goto if queries else "report", update=update | Research(queries=queries))


async def go_ahead(state: Research, runtime: Runtime[TurnContext]) -> Command[Literal["search", "__end__"]]:
    """Show the plan, and go on when a later message agrees to it."""
    language, effort = state["language"], effort_of(state, runtime.context)
    text = say(
        "research.plan",
        language,
        role=say(f"research.role_{state['role'].replace(' ', '_')}", language),
        queries="\n".join(f"{number}. {shown(query)}" for number, query in enumerate(state["queries"], 1)),
        rounds=1 if state["no_model"] else effort.rounds,
        minutes=max(1, round(effort.seconds / 60)),
    )
    facts = {"role": state["role"], "queries": state["queries"], "rounds": 0, "fallback": False, "failed": []}
    proposal = Reply(kind="clarify", level=2, text=text, awaits="go-ahead", research=facts, steps=tuple(state["steps"]))
    if interrupt(proposal.model_dump(mode="json")) == "yes":
        return Command(goto="search", update=Research(spent={}))  # the plan's own turn was charged for it
    cancelled = Reply(kind="chat", text=say("research.cancelled", language))
    return Command(goto="__end__", update=Research(spent={}, reply=cancelled.model_dump(mode="json")))


def role_prompt(role: str) -> str:
    return f"Your role: {role}. {ROLES[role]}"


def plain_queries(question: str) -> list[str]:
    """The queries that need no model: the question, then its parts."""
    parts = [part.strip(" ,.?") for span in split(question) for part in _PARTS.split(span.text)]
    return [question, *(part for part in parts if len(terms(part)) >= 2)]


def failed(message: str, failure: ModelFailure, state: Research, context: TurnContext) -> Research:
    """The run goes on without that step, and after an outage without the model."""
    is_down = failure.reason.is_outage and left(state, context).seconds > 0
    cause = failure.reason.value
    return Research(remarks=[remark(message, cause=cause)], no_model=cause if is_down else None)


def _conversation(state: Research) -> str:
    return state["conversation"] and f"Conversation so far:\n{state['conversation']}"
