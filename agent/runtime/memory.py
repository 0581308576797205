"""A thread's window of messages: what goes in, what a turn reads from it, and what is left when the turn ends."""

from collections.abc import Collection, Sequence
from typing import Any, Literal

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.runtime import Runtime

from agent.core.reply import Reply
from agent.core.request import ChatMessage, Request
from agent.core.route import Route
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.state import Turn

KEPT_CHARS = 3000
"""Of each message, once its turn is over."""

ASIDES = ("chat", "sources", "declined")
"""Exchanges that say nothing about the thread's subject."""


def opening_messages(request: Request) -> list[AnyMessage]:
    earlier = [
        (HumanMessage if said.role == "user" else AIMessage)(
            said.text[:KEPT_CHARS], id=f"{request.id}:{number}", name=said.author or None
        )
        for number, said in enumerate(request.history)
    ]
    return [*earlier, HumanMessage(request.question, id=request.id)]


def unsaid(messages: Sequence[AnyMessage], withdrawn: Collection[str], language: str) -> list[AnyMessage]:
    """What replaces the replies of these turns, and their evidence. A message replaces the one that has its id."""
    replacing: list[AnyMessage] = []
    turn = None
    for message in messages:
        if isinstance(message, HumanMessage):
            turn = message.id
        elif isinstance(message, ToolMessage):  # after a go-ahead, only this names the turn
            turn = (message.artifact or {}).get("turn", turn)
            replacing += [message.model_copy(update={"artifact": None})] if turn in withdrawn else []
        elif turn in withdrawn and _is_speech(message):
            replacing.append(message.model_copy(update={"content": say("desk.withdrawn", language)}))
    return replacing


def divide(messages: Sequence[AnyMessage]) -> tuple[Sequence[AnyMessage], Sequence[AnyMessage]]:
    """The messages before this turn, and those from its question on."""
    start = max(index for index, message in enumerate(messages) if isinstance(message, HumanMessage))
    return messages[:start], messages[start:]


def history(messages: Sequence[AnyMessage], *, asides: bool = False) -> tuple[ChatMessage, ...]:
    """What was said before this turn."""
    return tuple(
        ChatMessage("user" if isinstance(message, HumanMessage) else "assistant", message.text, message.name or "")
        for message in divide(messages)[0]
        if _is_speech(message) and (asides or not message.additional_kwargs.get("aside"))
    )


def transcript(said: Sequence[ChatMessage], *, chars: int) -> str:
    """For a prompt or a summary: one message a line, each cut to `chars`."""
    return "\n".join(
        f"{entry.author or ('User' if entry.role == 'user' else 'Bot')}: {' '.join(entry.text.split())[:chars]}"
        for entry in said
    )


def evidence_left(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    """The artifacts of earlier turns that cited something, oldest first."""
    artifacts = (message.artifact for message in divide(messages)[0] if isinstance(message, ToolMessage))
    return [artifact for artifact in artifacts if "turn" in (artifact or {})]


def live_data(state: Turn) -> Literal["shared", "private"] | None:
    """The most guarded kind of operator's tool that has answered in the thread, this turn included."""
    kinds = {state.get("live"), *_from_tools(state["messages"], "live")}
    return "private" if "private" in kinds else "shared" if "shared" in kinds else None


def _from_tools(messages: Sequence[AnyMessage], key: str) -> list[str]:
    artifacts = (message.artifact or {} for message in messages if isinstance(message, ToolMessage))
    return list(dict.fromkeys(artifact[key] for artifact in artifacts if key in artifact))


def window(messages: Sequence[AnyMessage], size: int) -> list[AnyMessage]:
    """The last `size` things said, with the evidence between them. What an unfinished turn left behind goes."""
    folded = {
        message.tool_call_id
        for message in messages
        if isinstance(message, ToolMessage) and "turn" in (message.artifact or {})
    }
    whole = [message for message in messages if _is_speech(message) or _call_id(message) in folded]
    spoken = [index for index, message in enumerate(whole) if _is_speech(message)]
    return whole[spoken[-size] :] if len(spoken) > size else whole


async def remember(state: Turn, runtime: Runtime[TurnContext]) -> dict[str, Any]:
    """End the turn. Its tool calls fold into one, which names the cited passages and holds none of their text."""
    reply = Reply.model_validate(state["reply"])
    turn = state["request_id"]
    earlier, (question, *this_turn) = divide(state["messages"])
    aside = reply.kind in ASIDES or state["route"] == Route.PERSON
    exchange: list[AnyMessage] = [
        HumanMessage(question.text[:KEPT_CHARS], id=question.id, additional_kwargs={"aside": aside})
    ]
    if reply.citations and reply.kind != "sources":
        passages = list(dict.fromkeys(citation.passage for citation in reply.citations))
        call = {"name": "get_context", "args": {"query": state["question"][:200]}, "id": f"{turn}:evidence"}
        exchange += [
            AIMessage("", tool_calls=[call]),
            ToolMessage("", tool_call_id=call["id"], artifact={"turn": turn, "passages": passages}),
        ]
    if reply.text:
        exchange.append(AIMessage(reply.text[:KEPT_CHARS], additional_kwargs={"aside": aside or reply.level == 3}))
    kept = window([*earlier, *exchange], runtime.context.services.settings.history_messages)
    return {
        "messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *kept],
        "last_kind": state.get("last_kind") if reply.kind == "sources" else reply.kind,
        "awaits": reply.awaits,
        "live": live_data(state),
        "notes": [*state["notes"], *_from_tools(this_turn, "note")],
    }


def _is_speech(message: AnyMessage) -> bool:
    return _call_id(message) is None


def _call_id(message: AnyMessage) -> str | None:
    if isinstance(message, ToolMessage):
        return message.tool_call_id
    return message.tool_calls[0]["id"] if isinstance(message, AIMessage) and message.tool_calls else None
