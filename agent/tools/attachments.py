"""Files in a question: evidence for their own thread and no other."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from langchain_core.messages import HumanMessage
from pydantic import BaseModel

from agent.conversations.attachments import store_files
from agent.core.evidence import Passage, SearchResult
from agent.core.file_index import FileIndex
from agent.core.request import Attachment
from agent.messages import say
from agent.providers.encoder import in_background
from agent.providers.failures import ModelFailure, Unseen
from agent.retrieval.attached import index_file
from agent.retrieval.overlap import likeliest_of
from agent.runtime.context import TurnContext
from agent.runtime.file_pool import TooHeavy
from agent.text.logs import has_log
from agent.text.plain import escape, one_line, storable
from agent.text.secrets import mask

RANKED_PASSAGES = 12

READ_SCREENSHOT = "Copy the text in this screenshot exactly, error messages first. Add nothing of your own."


class Screenshot(BaseModel):
    text: str


async def read_attachments(context: TurnContext, language: str) -> tuple[Attachment, ...]:
    """The request's files with screenshots turned into text, stored for the rest of the thread."""
    seen = [await _read(context, file, language) for file in context.request.attachments]
    files = tuple([await _indexed(context, file, language) for file in seen])
    if context.request.thread_id and any(file.text for file in files):
        stored = await context.services.db.write(store_files, context.request, files)
        context.services.files.kept.update({key: file.index for key, file in stored.items() if file.index})
    return files


def unread_notes(files: Sequence[Attachment], language: str) -> list[str]:
    """Of the question's files that were not read, or perhaps not as they were meant."""
    files = [file for file in files if not file.aside]
    unread = [
        say("answer.unread", language, name=escape(one_line(file.name, 100)), problem=escape(file.problem))
        for file in files
        if file.problem
    ]
    doubts = ((file.name, file.index.warnings[0]) for file in files if file.index and file.index.warnings)
    return [*unread, *(escape(f"{one_line(name, 100)}: {one_line(doubt, 300)}") for name, doubt in doubts)]


def attachment_query(question: str, files: Sequence[Attachment]) -> str:
    """The question, with the telling lines of a log or screenshot that came with it."""
    files = [file for file in files if not file.aside]
    shown = dict.fromkeys(line for file in files for line in _error_lines(file).splitlines())
    return "\n".join([question, *shown]).strip() or " ".join(one_line(file.text[:3000], 300) for file in files)


async def attached_files(context: TurnContext) -> list[FileIndex]:
    request = context.request
    if request.thread_id and (context.has_files or request.attachments):
        return await context.services.files.of_thread(request.thread_id, request.user)
    return [file.index for file in request.attachments if file.index]


async def attachment_passages(context: TurnContext, question: str) -> list[Passage]:
    """Of the thread's files, the likeliest first."""
    files = await attached_files(context)
    return await asyncio.to_thread(_likeliest, question, files) if files else []


async def with_attachments(context: TurnContext, found: SearchResult, question: str) -> SearchResult:
    """For quoting. The files' passages lead only where they answer better, and a log is no answer to its error."""
    if not (passages := await attachment_passages(context, question)):
        return found
    async with context.services.files.pool.line(context.request.user):
        prose = await asyncio.to_thread(lambda: [passage for passage in passages if not has_log(passage.text)])
        with in_background():  # it costs ten times what a plain question does
            own = await context.services.retriever.rank(question, prose)
    if own.confidence > found.confidence:
        return SearchResult((*own.passages[:3], *found.passages), own.confidence)
    return found


def _error_lines(file: Attachment) -> str:
    if file.image:
        return one_line(file.text, 500)
    return file.index.error_lines if file.index else ""


def _likeliest(question: str, files: Sequence[FileIndex]) -> list[Passage]:
    places = likeliest_of(question, [file.terms for file in files], RANKED_PASSAGES)
    return [files[number].passage(position) for number, position in places]


def _unread(file: Attachment, problem: str) -> Attachment:
    return replace(file, text="", image=None, problem=problem)


async def _indexed(context: TurnContext, file: Attachment, language: str) -> Attachment:
    if file.index or not file.text:
        return file
    text = storable(file.text)
    try:
        index = await context.services.files.pool.run(context.request.user, index_file, file.name, text)
    except TooHeavy:
        return _unread(file, say("chat.file_too_heavy", language))
    return replace(file, text=text, index=index)


async def _read(context: TurnContext, file: Attachment, language: str) -> Attachment:
    if not file.image:
        return file
    if not (context.model and context.model.sees_images):
        return _unread(file, say("answer.no_vision", language))
    prompt = HumanMessage(
        [{"type": "text", "text": READ_SCREENSHOT}, {"type": "image_url", "image_url": {"url": file.image}}]
    )
    try:
        seen = await context.model.ask("vision", Screenshot, [prompt], context.meter, seconds=context.seconds_left)
    except Unseen:
        return _unread(file, say("answer.no_vision", language))
    except ModelFailure as failure:
        return _unread(file, say(f"answer.model_{failure.reason}", language))
    return replace(file, text=mask(seen.text))
