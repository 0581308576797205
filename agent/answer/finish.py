"""From claims to a reply, written or quoted: its level, its labels and its notes."""

from collections.abc import Collection, Sequence
from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Command

from agent.answer.neighbours import is_about_another_code
from agent.answer.quote import quote as pick_quotes
from agent.answer.searches import searches
from agent.citations.ledger import receipts_of_turns
from agent.citations.matching import holds
from agent.citations.numbering import cite
from agent.context import TurnContext
from agent.diagnosis.catalogue_answer import described
from agent.diagnosis.incident import telling_lines
from agent.evidence import Claim, Found
from agent.memory import history
from agent.messages import say
from agent.reply import Reply
from agent.state import Turn, case_of, closing, with_step


async def quote(state: Turn, runtime: Runtime[TurnContext]) -> Command[Literal["remember", "look_further"]]:
    """Answer in the documents' own words, and say why."""
    context, search = runtime.context, searches(state)[-1]
    if not (claims := await best_quotes(state, context)):
        return Command(goto="look_further", update=with_step(state, "Found nothing in those passages worth quoting"))
    cause = state["model_failure"] or ("no_budget" if context.services.model else "none")
    why = f"answer.model_{cause}"
    told = state | with_step(state, say("answer.quoted", why=say(why)).rstrip("."))
    told["notes"] = [say("answer.quoted", state["language"], why=say(why, state["language"])), *state["notes"]]
    doubt = "answer.unsure" if cause == "budget" else None
    return Command(
        goto="remember", update=await answered(told, context, claims, search.found, mode="quoted", doubt=doubt)
    )


async def best_quotes(state: Turn, context: TurnContext) -> list[Claim]:
    """The words of the last search's passages that answer best."""
    done, given = searches(state), await earlier_quotes(state, context)
    first_try = len(done) == 1
    claims = await pick_quotes(
        telling_lines(state["question"]) if first_try else done[-1].query,
        history(state["messages"]) if first_try else (),
        done[-1].found,
        db=context.services.db,
        reranker=context.services.reranker,
        avoid=given,
    )
    return usable(state, claims, given)


async def earlier_quotes(state: Turn, context: TurnContext) -> list[str]:
    """On a second try, the words that did not help."""
    case = case_of(state)
    receipts = await context.services.db.read(receipts_of_turns, *case["turns"]) if case["retried"] else []
    return [receipt.citation.quote for receipt in receipts]


def usable(state: Turn, claims: Sequence[Claim], given: Collection[str]) -> list[Claim]:
    """None, if they only repeat an earlier answer or are about another error code."""
    words = [quote.words for claim in claims for quote in claim.quotes]
    repeats = all(any(holds(earlier, quoted) for earlier in given) for quoted in words)
    titles = [quote.passage.title for claim in claims for quote in claim.quotes]
    return [] if repeats or is_about_another_code(state["question"], "\n".join(words + titles)) else list(claims)


async def answered(
    state: Turn,
    context: TurnContext,
    claims: Sequence[Claim],
    found: Found,
    *,
    mode: Literal["written", "quoted"],
    doubt: str | None,
) -> Turn:
    """`doubt` is the message that says why the answer is level 2, when the caller knows a reason."""
    language = state["language"]
    from_web = any(quote.passage.origin == "web" for claim in claims for quote in claim.quotes)
    if found.confidence < context.sure_threshold:
        doubt = "answer.unsure"
    elif case_of(state)["retried"]:
        doubt = "answer.second_try"
    elif state["route"] == "incident" and claims[0].quotes[0].passage.origin != "staff":
        doubt = doubt or "answer.incident"
    lead = " ".join(say(key, language) for key in (doubt, from_web and "answer.from_web") if key)
    descriptions = await context.services.db.read(described, state["codes"], language) if state["codes"] else []
    text, citations = cite([*descriptions, *([lead] if lead else []), *claims], flowing=mode == "written")
    reply = Reply(
        kind="answer",
        level=2 if doubt else 1,
        text=text,
        citations=citations,
        confidence=round(found.confidence, 3),
        mode=mode,
    )
    return closing(state, reply)
