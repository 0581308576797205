"""The text of the files that were attached in a thread."""

import time
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from agent.core.request import Attachment, Request
from agent.storage.database import insert
from agent.storage.tables.conversations import attachments
from agent.text.plain import storable

KEPT_FILES = 10
"""The latest files of a thread that a question can draw on: all that one message may bring."""

FileKey = tuple[str, float]
"""A row's id and time, since an edited question may store another file under the same id."""

_KEYS = sa.select(attachments.c.id, attachments.c.created_at)


def store_files(connection: sa.Connection, request: Request, files: Sequence[Attachment]) -> dict[FileKey, Attachment]:
    now = time.time()
    keyed = {
        (f"{request.id}:{number}{file.message and '@' + file.message}", now): file
        for number, file in enumerate(files)
        if file.text
    }
    shared = {"thread_id": request.thread_id, "created_at": now}
    rows = [
        shared | {"id": id_, "asker": file.owner or request.user, "name": storable(file.name), "text": file.text}
        for (id_, _), file in keyed.items()
    ]
    connection.execute(insert(connection, attachments).on_conflict_do_nothing(), rows)
    return keyed


def latest_files(connection: sa.Connection, thread_id: str) -> list[FileKey]:
    latest = _KEYS.filter_by(thread_id=thread_id).order_by(attachments.c.created_at.desc(), attachments.c.id)
    return [(row.id, row.created_at) for row in connection.execute(latest.limit(KEPT_FILES))]


def stored_file(connection: sa.Connection, key: FileKey) -> Attachment | None:
    row = connection.execute(attachments.select().filter_by(id=key[0], created_at=key[1])).first()
    return Attachment(row.name, row.text) if row else None


def still_stored(connection: sa.Connection, keys: Collection[FileKey]) -> set[FileKey]:
    rows = connection.execute(_KEYS.where(attachments.c.id.in_([id_ for id_, _ in keys])))
    return {(row.id, row.created_at) for row in rows}


def delete_files(connection: sa.Connection, thread_id: str | None, turn_ids: Collection[str]) -> None:
    held = connection.scalars(sa.select(attachments.c.id).filter_by(thread_id=thread_id))
    theirs = [id_ for id_ in held if id_.rpartition(":")[0] in turn_ids]
    connection.execute(attachments.delete().where(attachments.c.id.in_(theirs)))


def delete_borrowed_files(connection: sa.Connection, message_id: str) -> None:
    """A message's files, in every thread where a question pointed at it."""
    theirs = sa.select(attachments.c.id).where(attachments.c.id.endswith(f"@{message_id}", autoescape=True))
    connection.execute(attachments.delete().where(attachments.c.id.in_(theirs.correlate(None))))
