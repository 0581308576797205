"""Syncing the stand-in of a wiki or help centre, and reading what that stored."""

from contextlib import AsyncExitStack

import pytest

from agent.core import retry
from agent.knowledge import sources
from agent.knowledge.sync import ingest
from agent.settings.ingest import Source
from agent.storage import open_database
from agent.storage.tables.knowledge import passages
from bot.settings import load_settings
from tests.standins.confluence import Confluence
from tests.standins.gdrive import GoogleDrive
from tests.standins.github import GitHub
from tests.standins.notion import Notion
from tests.standins.zendesk import Zendesk

SERVICES = {
    "confluence": lambda folder: Confluence(),
    "notion": lambda folder: Notion(),
    "gdrive": GoogleDrive,
    "zendesk": lambda folder: Zendesk(),
    "github": lambda folder: GitHub(),
}


class Library:
    """A database, and the one source that it follows."""

    def __init__(self, db, stack, monkeypatch, waits):
        self.db, self._stack, self._monkeypatch, self.waits = db, stack, monkeypatch, waits

    async def follow(self, service):
        self.service = await self._stack.enter_async_context(service)
        for name, value in service.environment.items():
            self._monkeypatch.setenv(name, value)
        return service

    async def sync(self, location=None, progress=lambda report: None, **options):
        source = Source(location=location or self.service.location, **options)
        return await ingest(self.db, load_settings(), source, progress=progress)

    async def passages(self):
        return await self.db.read(lambda connection: connection.execute(passages.select()).all())

    async def texts(self):
        return sorted(passage.text for passage in await self.passages())

    async def status(self):
        [status] = await self.db.read(sources.summaries)
        return status


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each retry's wait, which takes no time."""
    asked = []

    async def note(seconds):
        asked.append(seconds)

    monkeypatch.setattr(retry, "sleep", note)
    return asked


@pytest.fixture
async def library(monkeypatch, waits):
    async with open_database(load_settings()) as db, AsyncExitStack() as stack:
        yield Library(db, stack, monkeypatch, waits)


def reasons(report):
    return sorted(skipped.reason for skipped in report.skipped if skipped.reason != "empty of text")
