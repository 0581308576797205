"""Finding what a message points at when it has no subject of its own: "can you answer this?", or a bare mention."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from agent.core.request import Request
from agent.intent import Intent, IntentReader
from agent.intent.similarity import subject_words
from agent.retrieval.query import is_follow_up

LOOKED_BACK = 8
_ASKING = (Intent.QUESTION, Intent.INCIDENT, Intent.OFF_TOPIC)


async def with_what_it_points_at(request: Request, triage: IntentReader, last_kind: str | None) -> Request:
    """A message that forwards or replies to another, or that brings files, has said what it is about."""
    if request.quoted or request.workflow or request.unprompted or any(not file.aside for file in request.attachments):
        return request
    since_the_bot = takewhile(lambda said: said.role == "user", reversed(request.history))
    latest_first = [said.text for said in since_the_bot if said.text]
    if not request.text:
        latest_first = latest_first or [said.text for said in reversed(request.history) if said.role == "user"]
    elif not (latest_first or request.attachments) or not await _points(request, triage, last_kind):
        return request
    files = tuple(replace(file, aside=False) for file in request.attachments)
    return replace(request, quoted=await _subject(latest_first, triage), attachments=files)


async def _points(request: Request, triage: IntentReader, last_kind: str | None) -> bool:
    intent = (await triage.read(request.text, after=last_kind)).intent
    if intent not in _ASKING:
        return intent is Intent.VAGUE
    is_beneath_one_post = last_kind is None and len(request.history) == 1
    return not subject_words(request.text) or (is_beneath_one_post and is_follow_up(request.text, request.history))


async def _subject(latest_first: Sequence[str], triage: IntentReader) -> str:
    """The last question or report of trouble, or else the opening post; and the last remark that may add to it."""
    telling = []
    for text in [*latest_first[:-1][:LOOKED_BACK], *latest_first[-1:]]:
        intent = (await triage.read(text)).intent if len(latest_first) > 1 else Intent.QUESTION
        if intent in _ASKING and subject_words(text):
            telling.append(text)
            if intent is Intent.INCIDENT or "?" in text or "？" in text:
                break
    return "\n\n".join(dict.fromkeys([*telling[-1:], *telling[:1]] or latest_first[:1]))
