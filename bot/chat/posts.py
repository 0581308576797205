"""What the bot shows, in terms that no platform owns."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

T = TypeVar("T")

STOP_ACTION = "stop"
QUICK_CHARS = 2_000


@dataclass(frozen=True, slots=True)
class Button:
    """Its action and value travel inside the message, so it works after a restart."""

    action: str
    """Lower-case letters, `_` and `.`; at most 24 characters."""
    label: str
    value: str = ""
    """A row's number or the like; at most 64 characters."""
    style: Literal["plain", "primary", "danger"] = "plain"


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    text: str


@dataclass(frozen=True, slots=True)
class Post:
    """One message, which a platform may have to send in several parts. Nothing in its words pings anybody."""

    text: str
    """Standard Markdown."""
    footer: str = ""
    """Markdown in small print: the sources and notes, one a line."""
    buttons: tuple[Button, ...] = ()
    upload: Upload | None = None
    ping: tuple[str, ...] = ()
    """Ids from a topic's `ping`, for a post of one short line."""


@dataclass(frozen=True, slots=True)
class FormField:
    name: str
    label: str
    value: str = ""
    required: bool = True
    multiline: bool = True


@dataclass(frozen=True, slots=True)
class Form:
    """A dialog of up to five text fields. Sending it gives a `Click` with this action and value."""

    action: str
    value: str
    title: str
    fields: tuple[FormField, ...]
    submit: str = "Send"


MAX_FIELD_CHARS = 3000
"""The most that a form's field holds on every platform."""


async def lay_out(layout: Callable[..., T], post: Post, *arguments: str) -> T:
    """Parsing a long post would hold up the event loop. A short one is not worth waiting for a thread."""
    if len(post.text) + len(post.footer) <= QUICK_CHARS:
        return layout(post, *arguments)
    return await asyncio.to_thread(layout, post, *arguments)
