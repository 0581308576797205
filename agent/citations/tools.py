"""`cite_sources`: the tool that answers "where did you get that?" from what the thread already holds."""

from typing import Annotated, Any

import sqlalchemy as sa
from langchain_core.tools import tool
from langgraph.prebuilt import InjectedState
from langgraph.runtime import get_runtime

from agent.citations.ledger import Receipt, receipts_of_thread
from agent.citations.recall import recall
from agent.citations.receipts import receipt_reply, turn_receipt
from agent.context import TurnContext
from agent.memory import evidence_left
from agent.messages import say
from agent.reply import Reply
from agent.state import Turn, replying, with_step
from agent.triage import Intent, Reading
from agent.triage.notions import subject_words


@tool(response_format="content_and_artifact")
async def cite_sources(claim: str, state: Annotated[dict[str, Any], InjectedState]) -> tuple[str, dict[str, Any]]:
    """Show the exact words behind an earlier claim in this thread; behind the last answer when `claim` is empty."""
    context = get_runtime(TurnContext).context
    db, collections, language = context.services.db, context.request.collections, state["language"]
    if subject_words(claim) or any(map(str.isdigit, claim)):
        receipts = await recalled(context, claim)
        reply = await db.read(receipt_reply, receipts, collections, language)
        if not receipts:
            reply = reply.model_copy(update={"text": say("receipts.never_said", language)})
    else:
        in_window = evidence_left(state["messages"])
        turn = in_window[-1]["turn"] if in_window else await db.read(_last_cited, context.request.thread_id or "")
        reply = await db.read(turn_receipt, turn, collections, language)
        if reply.citations and state.get("last_kind") in ("escalation", "clarify", "declined"):
            reply = reply.model_copy(update={"text": f"{say('receipts.earlier', language)}\n\n{reply.text}"})
    context.meter.record("receipt", quotes=len(reply.citations))
    return reply.text, {"reply": reply.model_dump(mode="json")}


async def asks_for_receipt(context: TurnContext, reading: Reading) -> bool:
    """Asking where a thing comes from may be about the product, unless the bot said it or it is a figure."""
    text = context.request.text
    return reading.intent is Intent.SOURCES and (
        reading.sure or any(map(str.isdigit, text)) or bool(await recalled(context, text))
    )


async def recalled(context: TurnContext, claim: str) -> list[Receipt]:
    receipts = await context.services.db.read(receipts_of_thread, context.request.thread_id or "")
    return await recall(claim, receipts, context.services.embedder)


async def show_receipt(state: Turn) -> Turn:
    reply = Reply.model_validate(getattr(state["messages"][-1], "artifact")["reply"])  # noqa: B009
    return replying(reply) | with_step(state, "Looked up the thread's receipts")


def _last_cited(connection: sa.Connection, thread_id: str) -> str:
    receipts = receipts_of_thread(connection, thread_id)
    return receipts[-1].turn if receipts else ""
