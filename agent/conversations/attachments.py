"""The text of the files that were attached in a thread."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from agent.core.request import Attachment, Request
from agent.storage.database import insert
from agent.storage.tables.conversations import attachments
from agent.text.plain import storable

KEPT_FILES = 5
"""The latest files of a thread that a question can draw on."""


def store_files(connection: sa.Connection, request: Request, files: Sequence[Attachment]) -> None:
    shared = {"thread_id": request.thread_id, "asker": request.user, "created_at": time.time()}
    rows = [
        shared | {"id": f"{request.id}:{number}", "name": storable(file.name), "text": file.text}
        for number, file in enumerate(files)
        if file.text
    ]
    connection.execute(insert(connection, attachments).on_conflict_do_nothing(), rows)


def latest_files(connection: sa.Connection, thread_id: str) -> list[Attachment]:
    latest = sa.select(attachments.c.name, attachments.c.text).where(attachments.c.thread_id == thread_id)
    rows = connection.execute(latest.order_by(attachments.c.created_at.desc()).limit(KEPT_FILES))
    return [Attachment(row.name, row.text) for row in rows]
