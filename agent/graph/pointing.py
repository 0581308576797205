"""Finding what a message points at when it has no subject of its own: "can you answer this?", or a bare mention."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from agent.core.request import Request
from agent.intent import Intent, IntentReader
from agent.retrieval.query import is_follow_up
from agent.text.logs import has_log

LOOKED_BACK = 8
_ASKING = (Intent.QUESTION, Intent.INCIDENT, Intent.OFF_TOPIC)


async def with_what_it_points_at(request: Request, triage: IntentReader, last_kind: str | None) -> Request:
    """A message that forwards or replies to another, or that brings files, has said what it is about."""
    since_the_bot = takewhile(lambda said: said.role == "user", reversed(request.history))
    latest_first = [said.text for said in since_the_bot if said.text]
    if not request.text:
        latest_first = latest_first or [said.text for said in reversed(request.history) if said.role == "user"]
    brings_files = any(not file.aside for file in request.attachments)
    may_point = request.quoted or ((latest_first or request.attachments) and not brings_files)
    if request.workflow or request.unprompted or not may_point:
        return request

    intent = (await triage.read(request.text, after=last_kind)).intent if request.text else Intent.VAGUE
    only_points = intent is Intent.VAGUE
    if request.quoted:
        return replace(request, gists=(request.quoted,) if only_points else ())
    is_beneath_one_post = last_kind is None and len(request.history) == 1
    if not (only_points or (is_beneath_one_post and intent in _ASKING and is_follow_up(request.text, request.history))):
        return request
    subject = await _subject(latest_first, triage)
    files = tuple(replace(file, aside=False) for file in request.attachments)
    return replace(request, quoted="\n\n".join(subject), gists=subject if only_points else (), attachments=files)


async def _subject(latest_first: Sequence[str], triage: IntentReader) -> tuple[str, ...]:
    """The last question or log, or else the opening post; and the last remark, which may be the real trouble."""
    telling = []
    for text in [*latest_first[:-1][:LOOKED_BACK], *latest_first[-1:]]:
        if len(latest_first) == 1 or (await triage.read(text)).intent in _ASKING:
            telling.append(text)
            if "?" in text or "？" in text or has_log(text[:2000]):
                break
    return tuple(dict.fromkeys([*telling[-1:], *telling[:1]] or latest_first[:1]))
