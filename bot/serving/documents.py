"""The documents that `run` starts with."""

from collections.abc import Sequence

from agent.errors import FootnoteError
from agent.knowledge import store
from agent.knowledge.schedule import sync_if_due
from agent.services import Services
from bot.cli.ingesting import ingest_shown


async def take_in(services: Services, docs: Sequence[str]) -> None:
    """Make the sources searchable by keyword. Those of footnote.toml are waited for only when nothing is indexed."""
    db, settings = services.db, services.settings
    reports = [await ingest_shown(db, settings, source) for source in docs]
    if await db.read(store.passage_counts):
        return
    for listed in settings.sources:
        await sync_if_due(db, settings, listed)
    if reports and not await db.read(store.passage_counts):
        raise FootnoteError("No document could be read, so there is nothing to answer from. Check --docs.")
