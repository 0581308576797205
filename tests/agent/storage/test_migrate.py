import asyncio

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from agent.core.errors import FootnoteError
from agent.storage import open_database
from agent.storage.database import DatabaseUnavailable
from agent.storage.migrate import prepare
from agent.storage.tables import schema
from agent.storage.tables.conversations import processes
from bot.settings import load_settings
from tests.postgres import free_port


async def test_the_migrations_add_up_to_the_declared_schema(db):
    assert await db.read(lambda connection: compare_metadata(MigrationContext.configure(connection), schema())) == []


async def test_a_database_from_a_newer_release_is_refused(db):
    await db.write(lambda connection: connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'")))
    with pytest.raises(FootnoteError, match="newer release"):
        await prepare(db, upgrade=True)


async def test_a_failed_transaction_leaves_nothing(db):
    def half_done(connection):
        connection.execute(processes.insert().values(id="a", role="worker", beat_at=0))
        raise RuntimeError

    with pytest.raises(RuntimeError):
        await db.write(half_done)
    assert await db.read(lambda connection: connection.execute(processes.select()).all()) == []


async def test_processes_that_start_at_once_migrate_safely(each_database, footnote):
    results = await asyncio.gather(*(footnote("migrate") for _ in range(3)))
    assert [result.code for result in results] == [0, 0, 0], results


async def test_an_unreachable_postgres_is_named_without_its_password():
    settings = load_settings(database_url=f"postgres://me:hunter2@127.0.0.1:{free_port()}/db")
    with pytest.raises(DatabaseUnavailable, match="Check DATABASE_URL") as caught:
        async with open_database(settings):
            pass
    assert "hunter2" not in str(caught.value)
