"""Posts that are to be shown, each under a key. `Delivery` makes the platform show what the outbox holds."""

import time
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from agent.core.request import ConversationRef
from agent.storage.database import clock, insert
from agent.storage.locks import alive
from agent.storage.tables.turns import outbox
from bot.chat.posts import Post

_POST = TypeAdapter(Post)


class State(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    REFUSED = "refused"
    """Kept, and tried again now and then."""


@dataclass(frozen=True, slots=True)
class Response:
    """The way to answer a command through its own channel."""

    token: str
    private: bool


@dataclass(frozen=True, slots=True)
class Shown:
    """A part that the platform has."""

    message_id: str
    digest: str


@dataclass(frozen=True, slots=True)
class Unsure:
    """A send that began, of which any part may have been stored."""

    post: Post
    since: float


@dataclass(frozen=True, slots=True)
class Outgoing:
    key: str
    place: ConversationRef
    post: Post
    state: State
    problem: str | None
    """Why the last try failed, with the remedy."""
    shown: tuple[Shown, ...]
    unsure: Unsure | None
    response: Response | None
    failures: int
    claim: str | None
    thread_id: str | None

    @property
    def message_ids(self) -> tuple[str, ...]:
        """Not empty once it has been posted, even while an edit is pending."""
        return tuple(part.message_id for part in self.shown)


def put(
    connection: sa.Connection,
    key: str,
    place: ConversationRef,
    post: Post,
    *,
    thread_id: str | None = None,
    response: Response | None = None,
    lifetime: float | None = None,
) -> None:
    """Store a post to be sent once. The same key with another post edits it in place.

    A refused post is tried again for `lifetime` seconds, or for ever. Until it is sent, it can move to another place.
    """
    now = clock(connection)
    content = {"post": _POST.dump_python(post, mode="json"), "state": State.PENDING, "due_at": now, "failures": 0}
    new = insert(connection, outbox).values(
        key=key,
        thread_id=thread_id,
        place=place.key,
        response=response and [response.token, response.private],
        shown=[],
        expires_at=None if lifetime is None else now + lifetime,
        created_at=time.time(),
        **content,
    )
    if connection.execute(new.on_conflict_do_nothing().returning(outbox.c.key)).first():
        return
    old = get(connection, key, lock=True)
    if old and old.place != place and not old.shown and not old.unsure:
        content["place"] = place.key
    if old and (old.post != post or "place" in content):
        connection.execute(outbox.update().where(outbox.c.key == key).values(content))


def get(connection: sa.Connection, key: str, *, lock: bool = False) -> Outgoing | None:
    """The reply to a turn is kept under the turn's id."""
    query = outbox.select().where(outbox.c.key == key)
    row = connection.execute(query.with_for_update() if lock else query).first()
    return _outgoing(row) if row else None


def edit(connection: sa.Connection, key: str, post: Post) -> None:
    """Replace the post under this key, if there is one."""
    if old := get(connection, key):
        put(connection, key, old.place, post)


def keys_starting(connection: sa.Connection, prefix: str, thread_id: str | None = None) -> list[str]:
    keys = sa.select(outbox.c.key).where(outbox.c.key.startswith(prefix))
    return list(connection.scalars(keys.filter_by(thread_id=thread_id) if thread_id else keys))


def discard(connection: sa.Connection, key: str) -> None:
    """Stop trying. What was posted stays."""
    connection.execute(outbox.delete().where(outbox.c.key == key))


def attach(connection: sa.Connection, key: str, thread_id: str) -> None:
    connection.execute(outbox.update().where(outbox.c.key == key).values(thread_id=thread_id))


def due(connection: sa.Connection, platforms: Collection[str], process: str, limit: int) -> list[tuple[str, str]]:
    """The place and key of the oldest posts that are to be tried now, and that no other process is sending."""
    ours = sa.or_(sa.false(), *(outbox.c.place.startswith(f"{name}:") for name in platforms))
    ready = sa.select(outbox.c.place, outbox.c.key).where(outbox.c.due_at <= clock(connection), ours, _free(process))
    return [(row.place, row.key) for row in connection.execute(ready.order_by(outbox.c.number).limit(limit))]


def waiting(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(outbox.c.due_at.is_not(None))) or 0


def refusals(connection: sa.Connection) -> dict[str, int]:
    """How many posts are kept for each reason that a platform gave for refusing them."""
    kept = sa.select(outbox.c.problem, sa.func.count()).where(
        outbox.c.state == State.REFUSED, outbox.c.due_at.is_not(None)
    )
    return {row[0]: row[1] for row in connection.execute(kept.group_by(outbox.c.problem))}


def claim(connection: sa.Connection, key: str, process: str) -> tuple[Outgoing | None, str | None]:
    """The post as it stood, and a claim on it if this process may send it now.

    The claim notes that a send may have begun, so that whoever comes next looks for it before sending.
    """
    now = clock(connection)
    ready = (outbox.c.due_at <= now) & _free(process)
    row = connection.execute(
        sa.select(outbox, ready.label("ready")).where(outbox.c.key == key).with_for_update()
    ).first()
    if not row or not row.ready:
        return (_outgoing(row) if row else None), None
    token = uuid.uuid4().hex
    unsure = row.unsure or [row.post, time.time()]
    connection.execute(outbox.update().where(outbox.c.key == key).values(sender=process, claim=token, unsure=unsure))
    return _outgoing(row), token


def record(
    connection: sa.Connection, token: str, tried: Outgoing, *, retry_in: float | None = None
) -> tuple[Outgoing | None, bool]:
    """Give up a claim with the outcome of the try. Returns the post as it now stands, and whether the claim held."""
    current = get(connection, tried.key, lock=True)
    if not current or current.claim != token:
        return current, False
    now = clock(connection)
    values: dict[str, Any] = {
        "sender": None,
        "claim": None,
        "place": tried.place.key if tried.shown or tried.unsure else current.place.key,
        "response": tried.response and [tried.response.token, tried.response.private],
        "shown": [[part.message_id, part.digest] for part in tried.shown],
        "unsure": tried.unsure and [_POST.dump_python(tried.unsure.post, mode="json"), tried.unsure.since],
    }
    if current.post == tried.post:  # otherwise it changed meanwhile, and stays due
        again = None if retry_in is None else sa.case((outbox.c.expires_at < now, None), else_=now + retry_in)
        values |= {"state": tried.state, "problem": tried.problem, "failures": tried.failures, "due_at": again}
    row = connection.execute(outbox.update().where(outbox.c.key == tried.key).values(values).returning(outbox)).one()
    return _outgoing(row), True


def _free(process: str) -> sa.ColumnElement[bool]:
    """A process sends one key at a time, so a claim in its own name is a leftover."""
    return outbox.c.sender.is_(None) | (outbox.c.sender == process) | ~alive(outbox.c.sender)


def _outgoing(row: sa.Row[*tuple[Any, ...]]) -> Outgoing:
    return Outgoing(
        key=row.key,
        place=ConversationRef.from_key(row.place),
        post=_POST.validate_python(row.post),
        state=State(row.state),
        problem=row.problem,
        shown=tuple(Shown(*part) for part in row.shown),
        unsure=row.unsure and Unsure(_POST.validate_python(row.unsure[0]), row.unsure[1]),
        response=row.response and Response(*row.response),
        failures=row.failures,
        claim=row.claim,
        thread_id=row.thread_id,
    )
