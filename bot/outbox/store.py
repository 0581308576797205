"""Posts that are to be shown, each under a key. `Delivery` makes the platform show what the outbox holds."""

import time
import uuid
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from agent.core.request import ConversationRef
from agent.storage.database import built_once, clock, insert
from agent.storage.locks import alive
from agent.storage.tables.turns import outbox
from bot.chat.posts import Post

_POST = TypeAdapter(Post)

_GET = outbox.select().filter_by(key=sa.bindparam("key"))
_GET_LOCKED = _GET.with_for_update()
_UPDATE = outbox.update().filter_by(key=sa.bindparam("which"))
_WAITING = sa.select(sa.func.count()).where(outbox.c.due_at.is_not(None))
# A process sends one key at a time, so a claim in its own name is a leftover.
_FREE = outbox.c.sender.is_(None) | (outbox.c.sender == sa.bindparam("process")) | ~alive(outbox.c.sender)


class PostState(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    REFUSED = "refused"
    """Kept, and tried again now and then."""


@dataclass(frozen=True, slots=True)
class CommandResponse:
    """The way to answer a command through its own channel."""

    token: str
    private: bool


@dataclass(frozen=True, slots=True)
class ShownPart:
    """A part that the platform has."""

    message_id: str
    digest: str


@dataclass(frozen=True, slots=True)
class UnconfirmedSend:
    """A send that began, of which any part may have been stored."""

    post: Post
    since: float


@dataclass(frozen=True, slots=True)
class Outgoing:
    key: str
    place: ConversationRef
    post: Post
    state: PostState
    problem: str | None
    """Why the last try failed, with the remedy."""
    shown: tuple[ShownPart, ...]
    unsure: UnconfirmedSend | None
    response: CommandResponse | None
    failures: int
    claim: str | None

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
    response: CommandResponse | None = None,
    lifetime: float | None = None,
    over: Sequence[ShownPart] = (),
) -> None:
    """Store a post to be sent once. The same key with another post edits it in place.

    A refused post is tried again for `lifetime` seconds, or for ever. Until it is sent, it can move to another place.
    A new post may be written `over` the messages of another.
    """
    content = {"post": _POST.dump_python(post, mode="json"), "state": PostState.PENDING, "failures": 0}
    row = {
        "key": key,
        "thread_id": thread_id,
        "place": place.key,
        "response": response and [response.token, response.private],
        "shown": [astuple(part) for part in over],
        "lifetime": lifetime,
        "created_at": time.time(),
    }
    if connection.scalar(_insert(connection), row | content):
        return
    old = get(connection, key, lock=True)
    if old and old.place != place and not old.shown and not old.unsure:
        content["place"] = place.key
    if old and (old.post != post or "place" in content):
        connection.execute(_UPDATE.values(due_at=clock(connection)), {"which": key} | content)


def get(connection: sa.Connection, key: str, *, lock: bool = False) -> Outgoing | None:
    """The reply to a turn is kept under the turn's id."""
    row = connection.execute(_GET_LOCKED if lock else _GET, {"key": key}).first()
    return _outgoing(row) if row else None


def lock_all(
    connection: sa.Connection, thread_id: str | None, keys: Collection[str], prefixes: Collection[str]
) -> list[Outgoing]:
    """The posts of that thread, those with these keys, and those whose keys start so."""
    in_thread = outbox.c.thread_id == thread_id if thread_id else sa.false()
    wanted = sa.or_(in_thread, outbox.c.key.in_(keys), *(_starts(connection, prefix) for prefix in prefixes))
    return [_outgoing(row) for row in connection.execute(outbox.select().where(wanted).with_for_update())]


def edit(connection: sa.Connection, key: str, post: Post) -> None:
    """Replace the post under this key, if there is one."""
    if old := get(connection, key):
        put(connection, key, old.place, post)


def keys_starting(connection: sa.Connection, prefix: str, thread_id: str | None) -> list[str]:
    keys = sa.select(outbox.c.key).where(_starts(connection, prefix))
    return list(connection.scalars(keys.filter_by(thread_id=thread_id) if thread_id else keys))


def discard(connection: sa.Connection, key: str) -> None:
    """Stop trying. What was posted stays."""
    connection.execute(outbox.delete().where(outbox.c.key == key))


def discard_finished(connection: sa.Connection, prefix: str) -> None:
    """The posts whose keys start so, and that are to be tried no more."""
    connection.execute(outbox.delete().where(_starts(connection, prefix), outbox.c.due_at.is_(None)))


def attach(connection: sa.Connection, key: str, thread_id: str) -> None:
    connection.execute(_UPDATE, {"which": key, "thread_id": thread_id})


def due(connection: sa.Connection, platforms: Collection[str], process: str, limit: int) -> list[tuple[str, str]]:
    """The place and key of the oldest posts that are to be tried now, and that no other process is sending."""
    ours = sa.or_(sa.false(), *(outbox.c.place.startswith(f"{name}:") for name in platforms))
    ready = sa.select(outbox.c.place, outbox.c.key).where(outbox.c.due_at <= clock(connection), ours, _FREE)
    rows = connection.execute(ready.order_by(outbox.c.number).limit(limit), {"process": process})
    return [(row.place, row.key) for row in rows]


def waiting(connection: sa.Connection) -> int:
    return connection.scalar(_WAITING) or 0


def refusals(connection: sa.Connection) -> dict[str, int]:
    """How many posts are kept for each reason that a platform gave for refusing them."""
    kept = sa.select(outbox.c.problem, sa.func.count()).where(
        outbox.c.state == PostState.REFUSED, outbox.c.due_at.is_not(None)
    )
    return {row[0]: row[1] for row in connection.execute(kept.group_by(outbox.c.problem))}


def claim(connection: sa.Connection, key: str, process: str) -> tuple[Outgoing | None, str | None]:
    """The post as it stood, and a claim on it if this process may send it now.

    The claim notes that a send may have begun, so that whoever comes next looks for it before sending.
    """
    row = connection.execute(_with_readiness(connection), {"key": key, "process": process}).first()
    if not row or not row.ready:
        return (_outgoing(row) if row else None), None
    token = uuid.uuid4().hex
    unsure = row.unsure or [row.post, time.time()]
    connection.execute(_UPDATE, {"which": key, "sender": process, "claim": token, "unsure": unsure})
    return _outgoing(row), token


def record(
    connection: sa.Connection, token: str, tried: Outgoing, *, retry_in: float | None = None
) -> tuple[Outgoing | None, bool]:
    """Give up a claim with the outcome of the try. Returns the post as it now stands, and whether the claim held."""
    current = get(connection, tried.key, lock=True)
    if not current or current.claim != token:
        return current, False
    values: dict[str, Any] = {
        "which": tried.key,
        "sender": None,
        "claim": None,
        "place": tried.place.key if tried.shown or tried.unsure else current.place.key,
        "response": tried.response and [tried.response.token, tried.response.private],
        "shown": [astuple(part) for part in tried.shown],
        "unsure": tried.unsure and [_POST.dump_python(tried.unsure.post, mode="json"), tried.unsure.since],
    }
    if current.post != tried.post:  # it changed meanwhile, and stays due
        return _outgoing(connection.execute(_UPDATE.returning(outbox), values).one()), True
    values |= {"state": tried.state, "problem": tried.problem, "failures": tried.failures, "retry_in": retry_in}
    return _outgoing(connection.execute(_reschedule(connection), values).one()), True


def _starts(connection: sa.Connection, prefix: str) -> sa.ColumnElement[bool]:
    """SQLite's LIKE would read every post, while all writers wait. Postgres may not sort keys by their bytes."""
    if connection.dialect.name == "sqlite":
        return outbox.c.key.between(prefix, f"{prefix}\U0010ffff")
    return outbox.c.key.startswith(prefix)


@built_once
def _insert(connection: sa.Connection) -> sa.Executable:
    now = clock(connection)
    new = insert(connection, outbox).values(due_at=now, expires_at=now + sa.bindparam("lifetime"))  # null for None
    return new.on_conflict_do_nothing().returning(outbox.c.key)


@built_once
def _with_readiness(connection: sa.Connection) -> sa.Executable:
    return _GET_LOCKED.add_columns(((outbox.c.due_at <= clock(connection)) & _FREE).label("ready"))


@built_once
def _reschedule(connection: sa.Connection) -> sa.Executable:
    now = clock(connection)
    again = sa.case((outbox.c.expires_at < now, None), else_=now + sa.bindparam("retry_in"))  # null for None
    return _UPDATE.values(due_at=again).returning(outbox)


def _outgoing(row: sa.Row[*tuple[Any, ...]]) -> Outgoing:
    return Outgoing(
        key=row.key,
        place=ConversationRef.from_key(row.place),
        post=_POST.validate_python(row.post),
        state=PostState(row.state),
        problem=row.problem,
        shown=tuple(ShownPart(*part) for part in row.shown),
        unsure=row.unsure and UnconfirmedSend(_POST.validate_python(row.unsure[0]), row.unsure[1]),
        response=row.response and CommandResponse(*row.response),
        failures=row.failures,
        claim=row.claim,
    )
