"""Where a person's words are, and which conversations have expired."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from agent.conversations.threads import terminal_place
from agent.core.errors import UsageError
from agent.storage.locks import living
from agent.storage.tables import schema
from agent.storage.tables.conversations import receipts, threads, turns
from agent.storage.tables.support import answer_drafts, staff_answers, ticket_events, tickets
from agent.storage.tables.turns import inbox
from agent.support.saved_answers import store as answer_store

UNANSWERED = inbox.c.state.not_in(("done", "heard"))
PERSON_COLUMNS = ("asker", "author", "decided_by", "owner", "person", "rater")


@dataclass(frozen=True, slots=True)
class User:
    """In any workspace, since one person may write in several, and in direct messages that have none."""

    id: str
    platform: str = ""
    keys: tuple[str, ...] = ()
    """What they are stored as, once `with_keys` has looked."""

    @classmethod
    def named(cls, name: str) -> "User":
        """From the platform's id, a pasted mention, or `platform:workspace:id`."""
        parts = name.strip().removeprefix("<@").removesuffix(">").lstrip("@!").partition("|")[0].split(":")
        if not parts[-1]:
            raise UsageError("The user's id is empty. Give the platform's id, such as U024BE7LH.")
        return cls(parts[-1], parts[0] if len(parts) > 1 else "")

    def is_(self, column: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        return column.in_(self.keys)

    def matches(self, column: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        """No index helps with this, so a write must not ask it of a large table."""
        keyed = _ends_with(column, f":{self.id}")
        if self.platform:
            return keyed & column.startswith(f"{self.platform}:", autoescape=True)
        return keyed | (column == self.id)


def with_keys(connection: sa.Connection, user: User) -> User:
    columns = (table.c[name] for table in schema().sorted_tables for name in PERSON_COLUMNS if name in table.c)
    found = sa.union(*(sa.select(column).where(user.matches(column)) for column in columns))
    return replace(user, keys=tuple(connection.scalars(found)))


def tables_of_askers() -> list[sa.Table]:
    """Whatever holds one person's words in a conversation has these two columns. Saved answers go their own way."""
    tables = (table for table in schema().sorted_tables if "asker" in table.c and "thread_id" in table.c)
    return [table for table in tables if table is not staff_answers]


def threads_named(connection: sa.Connection, name: str) -> list[str]:
    """A whole id names one conversation. A place names all that it has held, as a direct message's channel does."""
    if "#" in name and connection.scalar(sa.select(threads.c.id).filter_by(id=name)):
        return [name]
    for match in (
        threads.c.place.in_((terminal_place(name).key, name)),
        ~threads.c.place.startswith("terminal:") & _ends_with(threads.c.place, f":{name}"),
        threads.c.private & _ends_with(threads.c.place, f":{name}:"),
    ):
        found = connection.execute(sa.select(threads.c.id, threads.c.place).where(match)).all() if name else []
        if len(places := sorted({row.place for row in found})) > 1:
            raise UsageError(f'"{name}" names several conversations. Give one of: {", ".join(places[:5])}.')
        if found:
            return [row.id for row in found]
    return []


def threads_with(connection: sa.Connection, user: User) -> list[str]:
    """The conversations that they began or wrote in."""
    found = sa.union(
        sa.select(threads.c.id).where(user.is_(threads.c.asker)),
        sa.select(ticket_events.c.thread_id).where(user.is_(ticket_events.c.person), ticket_events.c.text != ""),
        sa.select(answer_drafts.c.thread_id).where(user.is_(answer_drafts.c.author) | user.is_(answer_drafts.c.person)),
        *(sa.select(table.c.thread_id).where(user.is_(table.c.asker)) for table in tables_of_askers()),
    )
    return sorted(filter(None, connection.scalars(found)))


def is_theirs_alone(connection: sa.Connection, thread_id: str, user: User) -> bool:
    """They began it, and nobody else has asked the bot anything there."""
    began = sa.exists().where(threads.c.id == thread_id, user.is_(threads.c.asker))
    others = (
        sa.exists().where(table.c.thread_id == thread_id, ~user.is_(table.c.asker), counts)
        for table, counts in ((turns, sa.true()), (tickets, sa.true()), (inbox, UNANSWERED))
    )
    return bool(connection.scalar(sa.select(began & ~sa.or_(*others))))


def answers_from(connection: sa.Connection, user: User) -> list[answer_store.SavedAnswer]:
    """What was saved from their question or their reply, or from any conversation in which they wrote."""
    saved = staff_answers.c
    theirs = user.is_(saved.asker) | user.is_(saved.author) | saved.thread_id.in_(threads_with(connection, user))
    return answer_store.find_answers(connection, theirs)


def threads_citing(connection: sa.Connection, documents: frozenset[str]) -> list[str]:
    citing = (receipts.c.source == answer_store.SOURCE) & receipts.c.document.in_(documents)
    return list(connection.scalars(sa.select(receipts.c.thread_id).where(citing).distinct()))


def turns_near(connection: sa.Connection, document: str) -> list[str]:
    """Those whose searches came near it."""
    came_near = sa.cast(turns.c.trace, sa.Text).contains(f'"{document}"', autoescape=True)
    return list(connection.scalars(sa.select(turns.c.id).where(came_near)))


def answers_saved_in(connection: sa.Connection, thread_ids: Sequence[str]) -> list[answer_store.SavedAnswer]:
    return answer_store.find_answers(connection, staff_answers.c.thread_id.in_(thread_ids))


def is_being_answered(connection: sa.Connection, messages: sa.ColumnElement[bool]) -> bool:
    begun = connection.scalar(sa.select(sa.exists().where(messages, UNANSWERED, inbox.c.starts > 0)))
    return bool(begun and {"run", "worker"} & set(living(connection).values()))


def idle_threads(connection: sa.Connection, cutoff: float, thread_id: str | None = None) -> list[tuple[str, str]]:
    """The id and place of some conversations that have been idle since then, or of that one if it has.

    Work on its ticket keeps a conversation alive, and so does a question that has yet to be answered.
    """
    worked_on = sa.exists().where(ticket_events.c.thread_id == threads.c.id, ticket_events.c.created_at >= cutoff)
    waiting = sa.exists().where(inbox.c.thread_id == threads.c.id, UNANSWERED)
    idle = threads.select().where(threads.c.active_at < cutoff, ~worked_on, ~waiting).limit(500)
    return [(row.id, row.place) for row in connection.execute(idle.filter_by(id=thread_id) if thread_id else idle)]


def _ends_with(column: sa.ColumnElement[str], ending: str) -> sa.ColumnElement[bool]:
    """SQLite's LIKE would ignore letter case."""
    return sa.func.substr(column, sa.func.length(column) - (len(ending) - 1), type_=sa.Text) == ending
