"""What a page and its forms are given, and what they give back."""

import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import sqlalchemy as sa
from starlette.datastructures import FormData
from starlette.requests import Request

from agent.core.errors import FootnoteError
from agent.storage.database import Database, insert_new
from agent.storage.tables.console import console_changes
from agent.support.tickets.store import lock_desk
from agent.text.plain import storable
from bot.console import Console
from bot.desk.viewer import Viewer

P = ParamSpec("P")
T = TypeVar("T")

PAGE_ROWS = 30
MAX_FORM_BYTES = 2**20


class Missing(FootnoteError):
    def __init__(self, what: str) -> None:
        super().__init__(f"There is no such {what} among your work. It may have been erased.")


class Repeated(FootnoteError):
    """This very form has made its change already."""


@dataclass(frozen=True)
class Paged(Generic[T]):
    rows: Sequence[T]
    number: int
    has_more: bool


@dataclass(frozen=True)
class Visit:
    request: Request
    console: Console
    viewer: Viewer
    form: FormData = field(default_factory=FormData)

    @property
    def db(self) -> Database:
        return self.console.desk.db

    def query(self, name: str) -> str:
        return storable(self.request.query_params.get(name, "")).strip()

    def number(self, what: str) -> int:
        """The `{number:int}` of the page's path."""
        if (number := int(self.request.path_params["number"])) >= 2**31:
            raise Missing(what)
        return number

    def text(self, name: str) -> str:
        value = self.form.get(name)
        return storable(value).replace("\r\n", "\n").strip() if isinstance(value, str) else ""

    async def paged(self, query: sa.Select[*tuple[Any, ...]]) -> Paged[sa.Row[*tuple[Any, ...]]]:
        asked = self.query("page")
        number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 8 else 1
        part = query.limit(PAGE_ROWS + 1).offset(PAGE_ROWS * (number - 1))
        rows = await self.db.read(lambda connection: connection.execute(part).all())
        return Paged(rows[:PAGE_ROWS], number, len(rows) > PAGE_ROWS)

    async def change(
        self, what: str, work: Callable[Concatenate[sa.Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """The form's one transaction, recorded as `what` with who made it. `what` must not hold an asker's words."""
        actor, once = self.viewer.actor, self.text("once")[:64] or secrets.token_hex(16)

        def recorded(connection: sa.Connection) -> T:
            lock_desk(connection)
            who = {"person": actor.key, "name": actor.name}
            if not insert_new(connection, console_changes, id=once, what=what, created_at=time.time(), **who):
                raise Repeated
            return work(connection, *args, **kwargs)

        return await self.db.write(recorded)


class View:
    def __init__(self, template: str, /, **values: object) -> None:
        self.template, self.values = template, values


@dataclass(frozen=True)
class Done:
    notice: str
    to: str | None = None
    """Where to go next, if not back to the same page."""


Action = Callable[[Visit], Awaitable[Done | View]]


@dataclass
class Page:
    """Its forms post to its own address, and name their action in the field `do`.

    When an action raises `FootnoteError`, the page is shown again with the cause and with what was typed.
    """

    path: str
    show: Callable[[Visit], Awaitable[View]]
    for_admins: bool
    """Whether only admins may send its forms."""
    max_bytes: int
    actions: dict[str, Action] = field(default_factory=dict)

    def action(self, act: Action) -> Action:
        self.actions[act.__name__] = act
        return act


PAGES: list[Page] = []


def page(
    path: str, *, for_admins: bool = False, max_bytes: int = MAX_FORM_BYTES
) -> Callable[[Callable[[Visit], Awaitable[View]]], Page]:
    def register(show: Callable[[Visit], Awaitable[View]]) -> Page:
        PAGES.append(Page(path, show, for_admins, max_bytes))
        return PAGES[-1]

    return register
