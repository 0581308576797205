"""Fetching and reading the files of a question."""

import asyncio
import base64
from collections.abc import Sequence

from agent.core.errors import FootnoteError
from agent.core.request import Attachment
from agent.core.retry import Backoff
from agent.knowledge.readers import read_attachment
from agent.messages import say
from agent.text.plain import storable
from agent.text.secrets import mask
from bot.chat.events import File
from bot.chat.platform import Platform, Refused, TryAgain

MAX_FILES = 10
MAX_CHARS = 400_000
"""Of a longer file, the start and the end are read: a log's last lines matter most."""

DOWNLOAD = Backoff(0.25, 10, tries=3)

_IMAGES = {b"\x89PNG\r\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}


async def read_files(
    platform: Platform, files: Sequence[File], *, megabytes: float, language: str
) -> tuple[Attachment, ...]:
    """One attachment for each file. What cannot be read says why."""
    read = [await _read(platform, file, megabytes, language) for file in files[:MAX_FILES]]
    too_many = say("chat.too_many_files", language, limit=MAX_FILES)
    return (*read, *(Attachment(file.name, problem=too_many) for file in files[MAX_FILES:]))


async def _read(platform: Platform, file: File, megabytes: float, language: str) -> Attachment:
    limit = int(megabytes * 2**20)
    if file.size > limit:
        return Attachment(file.name, problem=say("chat.file_too_large", language, megabytes=f"{megabytes:g}"))
    try:
        data = await DOWNLOAD.retry(lambda: platform.download(file, limit))
        return await asyncio.to_thread(_parse, file.name, data)
    except TryAgain:
        return Attachment(file.name, problem=say("chat.file_unreachable", language))
    except (Refused, FootnoteError) as error:
        return Attachment(file.name, problem=str(error).removeprefix(f"{file.name}: ").rstrip("."))


def _parse(name: str, data: bytes) -> Attachment:
    if kind := _image_kind(data):
        return Attachment(name, image=f"data:image/{kind};base64,{base64.b64encode(data).decode()}")
    text = storable(read_attachment(name, data))
    if len(text) > MAX_CHARS:  # cut at line ends, so that no secret loses the name that gives it away
        head, tail = text[: MAX_CHARS // 2], text[-MAX_CHARS // 2 :]
        text = "\n\n…\n\n".join([head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail])
    return Attachment(name, mask(text))


def _image_kind(data: bytes) -> str | None:
    """By its first bytes, since a name or a media type may say anything."""
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "webp"
    return next((kind for start, kind in _IMAGES.items() if data.startswith(start)), None)
