"""Files that were uploaded in the console. They are kept in the database, so no disk need be shared."""

from collections.abc import AsyncGenerator, Iterable

import sqlalchemy as sa

from agent.knowledge.connectors import archive
from agent.knowledge.connectors.file_names import is_document
from agent.knowledge.connectors.files import Complete, Fetch, Fetched, Skipped, SourceFile, Unchanged
from agent.knowledge.readers import suffix
from agent.storage.tables.knowledge import uploads

PREFIX = "uploads:"


def accepts(location: str) -> bool:
    return location.startswith(PREFIX)


def canonical(location: str) -> str:
    return location


def names(place: str) -> list[str]:
    return [place.removeprefix(PREFIX)]


async def fetch(job: Fetch) -> AsyncGenerator[Iterable[Fetched]]:
    assert job.db
    own = (uploads.c.collection == job.source.collection) & (uploads.c.source == job.source.name)
    listing = sa.select(uploads.c.name, uploads.c.uploaded_at).where(own).order_by(uploads.c.name)
    for name, uploaded_at in await job.db.read(lambda connection: connection.execute(listing).all()):
        is_zip, query = suffix(name) == ".zip", sa.select(uploads.c.content).where(own, uploads.c.name == name)
        if job.is_current(name, str(uploaded_at)):
            yield [Unchanged(name)]
        elif not (is_zip or is_document(name)):
            yield [Skipped(name, "other file type")]
        elif (content := await job.db.read(sa.Connection.scalar, query)) is not None:
            file = SourceFile(name, name, content, version=str(uploaded_at))
            yield archive.members(file, job.settings, restricted=False) if is_zip else [file]
    yield [Complete()]
