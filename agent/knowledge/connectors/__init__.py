"""Getting a source's files. Each kind of source is a module that is a `Connector`, and one entry in `CONNECTORS`."""

from collections.abc import AsyncGenerator, Iterable
from typing import Protocol

from agent.core.errors import UsageError
from agent.knowledge.connectors import folder, git, site, uploads
from agent.knowledge.connectors.files import ALLOW_PRIVATE, AddedSource, Fetch, Fetched
from agent.knowledge.connectors.services import SERVICES, ServiceConnector
from agent.settings.ingest import IngestSettings, Source


class Connector(Protocol):
    def accepts(self, location: str) -> bool:
        """Whether it reads this location, as the operator wrote it."""

    def canonical(self, location: str) -> str:
        """The form that is stored and shown. It holds no credentials."""

    def names(self, place: str) -> list[str]:
        """Default names for a source at this canonical location, the shortest first."""

    def fetch(self, job: Fetch) -> AsyncGenerator[Iterable[Fetched]]:
        """Everything in the source, in batches. A batch is iterated on a thread, and so may block.

        A known file is removed unless it is yielded as a `SourceFile` or `Unchanged`, or a `Failed` names or covers it.
        Raising `Unreachable` keeps everything.
        """


CONNECTORS: list[Connector] = [uploads, *SERVICES, git, site, folder]
"""The first that accepts a location reads it. `folder` takes almost anything, so it stays last."""


def connector_for(location: str) -> Connector:
    for connector in CONNECTORS:
        if connector.accepts(location):
            return connector
    raise UsageError(f"{location.partition(':')[0]}:// sources are not read. Give a path, a web or a git URL.")


def permitted(source: Source, settings: IngestSettings) -> Connector:
    """Its connector, unless that would give a source from the console this machine's files or its ssh keys."""
    connector, location = connector_for(source.location), source.location.removeprefix("git+")
    if not isinstance(source, AddedSource):
        return connector
    if connector not in (uploads, *SERVICES, git, site, folder):  # a new one may not check `Fetch.is_public_only`
        raise UsageError("That kind of source can be added only on the server.")
    if connector in (git, folder) and not site.accepts(location):
        if connector is git and not location.startswith("file://"):
            raise UsageError("Give the repository's address that begins with https://.")
        if not settings.private_sources:
            raise UsageError(f"A site's address begins with https://, and this is a local path. {ALLOW_PRIVATE}")
    return connector


def canonical(location: str) -> str:
    return connector_for(location).canonical(location)


def is_service(location: str) -> bool:
    return isinstance(connector_for(location), ServiceConnector)


def is_local(location: str) -> bool:
    return connector_for(location) is folder
