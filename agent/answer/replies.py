"""Ending a turn with an answer, written or quoted, or with silence."""

from collections.abc import Sequence
from typing import Literal

from agent.answer.known_error import described
from agent.citations.numbering import cite
from agent.core.evidence import Claim
from agent.core.reply import Reply
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.state import Turn, closing, replying


async def answered(
    state: Turn,
    context: TurnContext,
    blocks: Sequence[Claim | str],
    *,
    mode: Literal["written", "quoted"],
    sure: bool,
    confidence: float | None = None,
) -> Turn:
    """`confidence` is the search's. An answer from the web alone is a gap in the documents."""
    language = state["language"]
    origins = {quote.passage.origin for block in blocks if isinstance(block, Claim) for quote in block.quotes}
    opening: list[Claim | str] = []
    if state["codes"] and "catalogue" not in origins:
        opening += await context.services.db.read(described, state["codes"], language)
    if "web" in origins:
        opening.append(say("answer.from_web" if origins == {"web"} else "answer.partly_from_web", language))
    text, citations = cite([*opening, *blocks], flowing=mode == "written")
    reply = Reply(
        kind="answer", level=1 if sure else 2, text=text, citations=citations, confidence=confidence, mode=mode
    )
    return closing(state, reply) | Turn(gap=origins == {"web"})


def silence(*, gap: bool) -> Turn:
    """For a post that did not address the bot."""
    return replying(Reply(kind="declined", level=3, text="")) | Turn(gap=gap)
