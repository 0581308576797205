"""What is done to everything that people write, before it is stored."""

import asyncio
from dataclasses import replace

from agent.core.request import MAX_QUESTION_CHARS
from agent.text.plain import storable
from agent.text.secrets import mask
from bot.chat.events import File, Message, Person

QUICK_CHARS = 1000
"""Masking this much takes less time than handing it to a thread."""


async def cleaned(message: Message) -> Message:
    """Without secrets or NUL."""
    return replace(
        message,
        text=await cleaned_text(message.text),
        author=cleaned_person(message.author),
        files=cleaned_files(message.files),
        quotes=tuple([await cleaned(quote) for quote in message.quotes]),
    )


def cleaned_files(files: tuple[File, ...]) -> tuple[File, ...]:
    return tuple(replace(file, name=mask(storable(file.name)), url=storable(file.url)) for file in files)


async def cleaned_text(text: str) -> str:
    text = storable(text[: 2 * MAX_QUESTION_CHARS])  # still long enough to be refused as too long
    return mask(text) if len(text) < QUICK_CHARS else await asyncio.to_thread(mask, text)


def cleaned_person(person: Person) -> Person:
    return replace(person, name=storable(person.name))
