"""A connector from outside gets change detection, deletions and naming from the seam alone."""

import pytest

from agent.core.errors import UsageError
from agent.knowledge import connectors
from agent.knowledge.connectors.files import Failed, SourceFile, Unchanged
from agent.knowledge.sync import ingest
from agent.storage import open_database
from bot.settings import load_settings


class Wiki:
    def __init__(self):
        self.versions = {"a": "1", "b": "1", "c": "1"}
        self.complete = True
        self.downloaded = []

    def accepts(self, location):
        return location.startswith("wiki:")

    def canonical(self, location):
        return location

    def names(self, place):
        return [place.removeprefix("wiki:")]

    async def fetch(self, job):
        for page, version in self.versions.items():
            if job.is_current(page, version):
                yield [Unchanged(page)]
            else:
                self.downloaded.append(page)
                yield [SourceFile(page, f"{page}.md", f"Page {page}, revision {version}.".encode(), version=version)]
        if not self.complete:
            yield [Failed(job.source.location, "the listing broke off.", covers="")]


async def test_only_changed_bodies_are_fetched_and_only_a_complete_listing_deletes(monkeypatch):
    wiki, settings = Wiki(), load_settings()
    monkeypatch.setattr(connectors, "CONNECTORS", [wiki, *connectors.CONNECTORS])
    async with open_database(settings) as db:
        first = await ingest(db, settings, "wiki:team")
        wiki.versions, wiki.complete = {"a": "1", "b": "2"}, False
        partial = await ingest(db, settings, "wiki:team")
        wiki.complete = True
        whole = await ingest(db, settings, "wiki:team")

    assert (first.name, first.added) == ("team", 3)
    assert (partial.unchanged, partial.changed, partial.removed) == (1, 1, 0)
    assert (whole.unchanged, whole.changed, whole.removed) == (2, 0, 1)
    assert wiki.downloaded == ["a", "b", "c", "b"]


def test_a_location_that_no_connector_accepts_is_a_usage_error():
    with pytest.raises(UsageError, match="ftp://"):
        connectors.connector_for("ftp://127.0.0.1/docs")
