"""`cite_sources`: the tool that answers "where did you get that?" from what the thread already holds."""

import asyncio
from typing import Any

from langchain_core.tools import tool
from langgraph.runtime import get_runtime

from agent.citations.claim_lookup import Recalled, only_points, recall
from agent.citations.receipts import claims_reply, receipt_reply, turn_receipt
from agent.conversations.turn_store import ThreadReceipts, read_thread
from agent.core.reply import Reply
from agent.intent import Intent, Reading, unmistakable
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.memory import evidence_left
from agent.runtime.state import Turn, replying, with_step
from agent.tools.tool import GraphState


@tool(response_format="content_and_artifact")
async def cite_sources(claim: str, state: GraphState) -> tuple[str, dict[str, Any]]:
    """Show the exact words behind an earlier claim in this thread; behind the last answer when `claim` is empty."""
    context = get_runtime(TurnContext).context
    db, collections, language = context.services.db, context.request.collections, state["language"]
    thread = await db.read(read_thread, context.request.thread_id or "")
    recalled = await _recall(context, claim, thread)
    match recalled.outcome:
        case "found":
            reply = await db.read(receipt_reply, recalled.receipts, collections, language)
        case "never_said":
            reply = Reply(kind="sources", level=2, text=say("receipts.never_said", language), language=language)
        case "last_answer":
            in_window = [artifact["turn"] for artifact in evidence_left(state["messages"])]
            turn = (in_window or [receipt.turn for receipt in thread.receipts] or [""])[-1]
            reply = await db.read(turn_receipt, turn, collections, language)
            if reply.citations and (thread.answers[-1:] != [turn] or state.get("last_kind") in ("clarify", "declined")):
                reply = reply.model_copy(update={"text": f"{say('receipts.earlier', language)}\n\n{reply.text}"})
        case doubt:
            reply = await db.read(claims_reply, doubt, recalled.receipts, collections, language)
    context.meter.record("receipt", quotes=len(reply.citations))
    return reply.text, {"reply": reply.model_dump(mode="json")}


async def asks_for_receipt(context: TurnContext, reading: Reading) -> bool:
    """Asking where a thing comes from may be about the product, so in doubt the bot must have said it."""
    if reading.intent is Intent.SOURCES and reading.sure:
        return True
    if reading.intent is not Intent.SOURCES and not context.after_receipt:
        return False
    text, thread = context.request.text, await context.services.db.read(read_thread, context.request.thread_id or "")
    if thread.last_receipt and only_points(text, thread):
        return True
    if reading.intent is not Intent.SOURCES or not thread.receipts:
        return False
    return (await _recall(context, text, thread)).outcome in ("found", "last_answer", "which")


async def show_receipt(state: Turn) -> Turn:
    reply = Reply.model_validate(getattr(state["messages"][-1], "artifact")["reply"])  # noqa: B009
    return replying(reply) | with_step(state, "Looked up the thread's receipts")


async def _recall(context: TurnContext, claim: str, thread: ThreadReceipts) -> Recalled:
    if not claim.strip() or unmistakable(claim) is Intent.SOURCES:
        return Recalled("last_answer")
    reading = await context.services.triage.read(claim, after="answer")
    is_bare = reading.intent is Intent.SOURCES and not reading.subject
    return await asyncio.to_thread(recall, claim, thread, names_a_claim=not is_bare)
