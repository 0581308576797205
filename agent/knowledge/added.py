"""Adding a source in the console, and what can be done to it there."""

import time
from collections.abc import Mapping

import sqlalchemy as sa
from yarl import URL

from agent.core.errors import UsageError
from agent.knowledge import connectors, document_writer, sources
from agent.knowledge.connectors import git, site
from agent.knowledge.connectors.files import AddedSource, without_credentials
from agent.knowledge.connectors.private_addresses import public_addresses
from agent.knowledge.connectors.services import ServiceConnector
from agent.settings.ingest import SyncSettings
from agent.storage.database import insert
from agent.storage.tables import knowledge as tables


async def check(source: AddedSource, settings: SyncSettings) -> None:
    """So that a mistake is told at once. Each sync enforces the same by itself."""
    location = source.location
    if without_credentials(location) != location:
        raise UsageError("A password cannot be stored here. Take it out of the address.")
    connector = connectors.permitted(source, settings)
    if isinstance(connector, ServiceConnector):
        connector.parts(location)
        if missing := connector.missing(settings):
            raise UsageError(
                f"{connector.title} is not connected. Whoever runs Footnote must set {', '.join(missing)}."
            )
    elif connector in (site, git) and not settings.private_sources:
        try:
            host = URL(location).raw_host
        except ValueError:
            host = None
        if not host:
            raise UsageError("That address cannot be read. Write it as https://docs.example.com/guide/.")
        await public_addresses(host)


def add(connection: sa.Connection, source: AddedSource, name: str) -> None:
    document_writer.lock(connection)
    place = connectors.canonical(source.location)
    same = (tables.sources.c.name == name) | (tables.sources.c.location == place)
    if taken := connection.scalar(sa.select(tables.sources.c.name).filter_by(collection=source.collection).where(same)):
        raise UsageError(f'The collection {source.collection} has this source or this name already, as "{taken}".')
    values = {"collection": source.collection, "name": name, "location": place, "options": sources.options(source)}
    connection.execute(tables.sources.insert().values(**values, added=True))


def ask_for_sync(connection: sa.Connection, collection: str, name: str) -> None:
    asked = tables.sources.update().filter_by(collection=collection, name=name).values(due=True)
    if not connection.execute(asked).rowcount:
        raise UsageError(f'"{name}" has been removed.')


def put_files(connection: sa.Connection, collection: str, name: str, files: Mapping[str, bytes]) -> None:
    """Each replaces the one of its name."""
    ask_for_sync(connection, collection, name)
    for file, content in files.items():
        new = {"content": content, "uploaded_at": time.time()}
        entry = insert(connection, tables.uploads).values(collection=collection, source=name, name=file, **new)
        connection.execute(entry.on_conflict_do_update(index_elements=["collection", "source", "name"], set_=new))


def remove_file(connection: sa.Connection, collection: str, name: str, file: str) -> None:
    ask_for_sync(connection, collection, name)
    connection.execute(tables.uploads.delete().filter_by(collection=collection, source=name, name=file))
