"""Corrective retrieval: grade what was found; when it is weak, rewrite, then try the web, then give way."""

import re
from typing import Literal

from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.runtime import Runtime
from langgraph.types import Command
from pydantic import BaseModel

from agent.answer.searches import calling, can_call, searches
from agent.context import TurnContext
from agent.diagnosis.incident import telling_lines
from agent.memory import history, transcript
from agent.providers.failures import ModelFailure
from agent.state import Turn, with_step
from agent.text.language import detect
from agent.text.language_names import name_of
from agent.text.plain import one_line
from agent.text.sentences import split
from agent.text.terms import terms

REWRITE = """You turn a support question into a search query for a product's documentation.
Write one query of at most twelve words, in {language}, that stands alone: name the subject that the conversation \
implies, keep error codes and names as they are, and use the words that a manual would use. Do not answer it."""

LONGEST_REWRITE = 20
"""In words that carry meaning."""

_PREAMBLE = re.compile(
    r"^.{0,80}?\b(?:(?:need|want|like) (?:some )?help(?: with| on)?|help me(?: with| to)?|(?:want|like|need) to know"
    r"|wondering(?: if| whether)?|(?:can|could) you (?:please )?tell me|do(?:es)? (?:you|it) support) ",
    re.IGNORECASE,
)

NOT_WORTH_A_SEARCH = ("vague", "off_topic")
"""Routes that get one look at the documents, in case triage was wrong, and no more."""


class Rewrite(BaseModel):
    query: str


async def grade(state: Turn, runtime: Runtime[TurnContext]) -> Command[Literal["compose", "quote", "look_further"]]:
    """Answer from what the last search found when it is good enough; otherwise look further."""
    context, search = runtime.context, searches(state)[-1]
    must_be_sure = context.request.unprompted or (state["route"] == "vague" and not history(state["messages"]))
    enough = search.found.passages and search.found.confidence >= (
        context.sure_threshold if must_be_sure else context.threshold
    )
    update = with_step(state, search.report)
    if not enough or (state["rewritten"] and _was_turned_down(state, context)):
        return Command(goto="look_further", update=update)
    return Command(goto="compose" if context.model and not state["model_failure"] else "quote", update=update)


def _was_turned_down(state: Turn, context: TurnContext) -> bool:
    """An earlier search of this turn led with the same passage, was good enough, and still gave no answer."""
    *earlier, last = (search.found for search in searches(state))
    good = (found for found in earlier if found.passages and found.confidence >= context.sure_threshold)
    return any(found.passages[0].id == last.passages[0].id for found in good)


async def look_further(state: Turn, runtime: Runtime[TurnContext]) -> Command[Literal["tools", "give_way"]]:
    context, done = runtime.context, searches(state)
    if state["route"] in NOT_WORTH_A_SEARCH or context.request.unprompted:
        return Command(goto="give_way")
    update, query = Turn(), done[-1].query
    if not state["rewritten"] and can_call(state, context):
        query, update = await _rewrite(state, context)
        if all(terms(query) != terms(search.query) for search in done):
            return Command(goto="tools", update=update | calling("get_context", query))
    if context.web and can_call(state, context) and all(search.tool != "web_search" for search in done):
        return Command(goto="tools", update=update | calling("web_search", query))
    if not can_call(state, context):
        update |= with_step(state, "Stopped looking: the turn's budget is spent")
    return Command(goto="give_way", update=update)


async def _rewrite(state: Turn, context: TurnContext) -> tuple[str, Turn]:
    question = telling_lines(state["question"])
    if not context.model or state["model_failure"]:
        return bare_question(question), Turn(rewritten=True)
    # The nearest passages may miss the question, but they show what language the documents are in.
    sample = " ".join(passage.text for passage in searches(state)[0].found.passages[:3])
    language = detect(sample, default=context.services.settings.language)
    earlier = transcript(history(state["messages"])[-4:], chars=300)
    prompt = [
        SystemMessage(REWRITE.format(language=name_of(language))),
        HumanMessage(f"{earlier}\nQuestion: {question[:1500]}".strip()),
    ]
    try:
        better = await context.model.ask(
            "rewrite", Rewrite, prompt, context.meter, max_tokens=100, seconds=context.seconds_left
        )
    except ModelFailure as failure:
        outage = failure.reason.value if failure.reason.is_outage else None
        return bare_question(question), Turn(rewritten=True, model_failure=outage)
    parrots = len(terms(better.query)) > LONGEST_REWRITE  # a small model gives a long message back whole
    return bare_question(question) if parrots or not better.query.strip() else one_line(better.query), Turn(
        rewritten=True
    )


def bare_question(message: str) -> str:
    """The rewrite that needs no model: a chatty message's one question, without the talk around it."""
    if len(message) >= 400:
        return message
    asked = [span.text for span in split(message) if span.text.endswith(("?", "？"))]
    question = asked[0] if len(asked) == 1 and len(terms(asked[0])) >= 3 else message
    subject = _PREAMBLE.sub("", question)
    return subject if terms(subject) else question
