"""Files in a question: evidence for their own thread and no other."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from langchain_core.messages import HumanMessage
from pydantic import BaseModel

from agent.conversations.attachments import latest_files, store_files
from agent.core.evidence import Passage, SearchResult
from agent.core.request import Attachment
from agent.knowledge.chunking.chunker import chunk_text
from agent.messages import say
from agent.providers.failures import ModelFailure
from agent.retrieval.overlap import likeliest
from agent.runtime.context import TurnContext
from agent.text.logs import error_lines, has_log
from agent.text.plain import escape, one_line, storable
from agent.text.secrets import mask

RANKED_PASSAGES = 12

READ_SCREENSHOT = "Copy the text in this screenshot exactly, error messages first. Add nothing of your own."


class Screenshot(BaseModel):
    text: str


async def read_attachments(context: TurnContext, language: str) -> tuple[Attachment, ...]:
    """The request's files with screenshots turned into text, stored for the rest of the thread."""
    files = tuple([await _read(context, file, language) for file in context.request.attachments])
    if context.request.thread_id and any(file.text for file in files):
        await context.services.db.write(store_files, context.request, files)
    return files


def unread_notes(files: Sequence[Attachment], language: str) -> list[str]:
    return [
        say("answer.unread", language, name=escape(one_line(file.name, 100)), problem=escape(file.problem))
        for file in files
        if file.problem
    ]


def attachment_query(question: str, files: Sequence[Attachment]) -> str:
    """The question, with the telling lines of a log or screenshot that came with it."""
    shown = [lines for file in files if file.text and (lines := _error_lines(file))]
    return "\n".join([question, *shown]).strip() or " ".join(one_line(file.text, 300) for file in files)


async def attached_files(context: TurnContext) -> Sequence[Attachment]:
    request = context.request
    if request.thread_id and (context.has_files or request.attachments):
        return await context.services.db.read(latest_files, request.thread_id)
    return request.attachments


async def attachment_passages(context: TurnContext, question: str) -> list[Passage]:
    """Of the thread's files, the likeliest first."""
    files = await attached_files(context)
    return await asyncio.to_thread(_likeliest, question, files) if files else []


async def with_attachments(context: TurnContext, found: SearchResult, question: str) -> SearchResult:
    """For quoting. The files' passages lead only where they answer better, and a log is no answer to its error."""
    passages = [passage for passage in await attachment_passages(context, question) if not has_log(passage.text)]
    own = await context.services.retriever.rank(question, passages)
    return (
        SearchResult((*own.passages[:3], *found.passages), own.confidence)
        if own.confidence > found.confidence
        else found
    )


def _error_lines(file: Attachment) -> str:
    if file.image:
        return one_line(file.text, 500)
    return error_lines(file.text) if has_log(file.text) else ""


def _likeliest(question: str, files: Sequence[Attachment]) -> list[Passage]:
    passages = [p for file in files for p in chunk_text(file.name, file.name, file.text, origin="attachment")]
    return likeliest(question, passages)[:RANKED_PASSAGES]


async def _read(context: TurnContext, file: Attachment, language: str) -> Attachment:
    if not file.image:
        return replace(file, text=storable(file.text))
    if not (context.model and context.model.sees_images):
        return Attachment(file.name, problem=say("answer.no_vision", language))
    prompt = HumanMessage(
        [{"type": "text", "text": READ_SCREENSHOT}, {"type": "image_url", "image_url": {"url": file.image}}]
    )
    try:
        seen = await context.model.ask("vision", Screenshot, [prompt], context.meter, seconds=context.seconds_left)
    except ModelFailure as failure:
        return Attachment(file.name, problem=say(f"answer.model_{failure.reason}", language))
    return replace(file, text=mask(seen.text))
