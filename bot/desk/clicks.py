"""Which function takes which click, and the check that whoever clicked is staff.

Buttons that are already posted carry their action ids, so an id never changes.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

import sqlalchemy as sa

from agent.core.identity import Actor
from agent.core.request import ConversationRef
from agent.settings.desk import DeskSettings
from agent.support.actions import Refusal
from agent.support.tickets.store import lock_desk
from agent.text.plain import storable
from agent.text.secrets import mask
from bot.chat.events import Click
from bot.chat.posts import MAX_FIELD_CHARS, Form, Post
from bot.desk.context import DeskContext

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class StaffClick:
    event: Click
    by: Actor
    settings: DeskSettings


ClickHandler = Callable[[DeskContext, Click], Awaitable[Post | Form | None]]
StaffAction = Callable[[sa.Connection, StaffClick, T], Post | None]
Finder = Callable[[sa.Connection, Click], tuple[T, ConversationRef]]
"""What a button refers to, and the conversation whose staff may act on it."""

CLICKS: dict[str, ClickHandler] = {}


def on_click(action: str) -> Callable[[ClickHandler], ClickHandler]:
    return lambda handler: CLICKS.setdefault(action, handler)


def on_staff_click(action: str, find: Finder[T]) -> Callable[[StaffAction[T]], StaffAction[T]]:
    """For staff only. The function is one transaction under the desk's lock, so its posts commit with its changes."""

    def register(act: StaffAction[T]) -> StaffAction[T]:
        def locked(connection: sa.Connection, click: StaffClick, subject: T) -> Post | None:
            lock_desk(connection)
            return act(connection, click, subject)

        @on_click(action)
        async def handle(context: DeskContext, click: Click) -> Post | None:
            subject, by = await find_for_staff(context, click, find)
            return await context.db.write(locked, StaffClick(click, by, context.settings), subject)

        return act

    return register


async def find_for_staff(context: DeskContext, click: Click, find: Finder[T]) -> tuple[T, Actor]:
    subject, place = await context.db.read(find, click)
    return subject, await context.staff_member(click, place)


def number_in(click: Click) -> int:
    if not (click.value.isdecimal() and len(click.value) < 10):
        raise Refusal("desk.stale")
    return int(click.value)


def editable(text: str) -> str:
    if len(text) > MAX_FIELD_CHARS:
        raise Refusal("desk.too_long", limit=MAX_FIELD_CHARS)
    return text


def typed(click: Click, field: str, *, required: bool = True) -> str:
    """What a field of a form held, fit to store."""
    text = mask(storable(click.fields.get(field, ""))).strip()
    if required and not text:
        raise Refusal("desk.empty")
    return text
