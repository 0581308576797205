"""Fetching and reading the files of a question."""

import asyncio
import base64
from collections.abc import Sequence

from agent.core.errors import FootnoteError
from agent.core.request import Attachment
from agent.core.retry import Backoff
from agent.messages import say
from agent.retrieval.attached import read_file
from agent.runtime.file_pool import TooHeavy
from agent.runtime.services import Services
from bot.chat.events import File
from bot.chat.platform import Platform, TryAgain

MAX_FILES = 10

DOWNLOAD = Backoff(0.25, 10, tries=3)

_IMAGES = {b"\x89PNG\r\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}


async def read_files(
    services: Services, platform: Platform, files: Sequence[File], asker: str, language: str
) -> tuple[Attachment, ...]:
    """One attachment for each file. What cannot be read says why."""
    read = [await _read(services, platform, file, asker, language) for file in files[:MAX_FILES]]
    too_many = say("chat.too_many_files", language, limit=MAX_FILES)
    return (*read, *(Attachment(file.name, problem=too_many) for file in files[MAX_FILES:]))


async def _read(services: Services, platform: Platform, file: File, asker: str, language: str) -> Attachment:
    megabytes = services.settings.attachment_megabytes
    limit = int(megabytes * 2**20)
    if file.size > limit:
        return Attachment(file.name, problem=say("chat.file_too_large", language, megabytes=f"{megabytes:g}"))
    try:
        data = await DOWNLOAD.retry(lambda: platform.download(file, limit))
        if kind := _image_kind(data):
            encoded = await asyncio.to_thread(base64.b64encode, data)
            return Attachment(file.name, image=f"data:image/{kind};base64,{encoded.decode()}")
        return await services.files.pool.run(asker, read_file, file.name, data)
    except TooHeavy:
        return Attachment(file.name, problem=say("chat.file_too_heavy", language))
    except TryAgain:
        return Attachment(file.name, problem=say("chat.file_unreachable", language))
    except FootnoteError as error:
        return Attachment(file.name, problem=str(error).removeprefix(f"{file.name}: ").rstrip("."))


def _image_kind(data: bytes) -> str | None:
    """By its first bytes, since a name or a media type may say anything."""
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "webp"
    return next((kind for start, kind in _IMAGES.items() if data.startswith(start)), None)
