import shutil
import stat

import pytest

from agent.storage import open_database, outages
from agent.storage.database import DatabaseUnavailable
from agent.storage.tables.operations import allowances
from bot.server.doctor import examine
from bot.server.roles import Running
from bot.settings import load_settings


async def is_healthy(db):
    return (await Running(db, {}, None, None).health()).parts["database"]


async def database_findings():
    return [(found.state, found.detail) async for found in examine() if found.subject in ("Database", "Data folder")]


async def test_a_database_that_reads_but_stores_nothing_is_down_until_it_stores_again(db, monkeypatch):
    def store_with_no_room(connection):
        connection.exec_driver_sql("PRAGMA max_page_count=1" if db.embedded else "SET TRANSACTION READ ONLY")
        connection.execute(allowances.insert().values(name="x" * 100_000, used=0, used_at=0))

    monkeypatch.setattr(outages, "REFUSAL_SECONDS", 3600)
    assert await is_healthy(db)
    with pytest.raises(DatabaseUnavailable, match="disk"):
        await db.write(store_with_no_room)
    assert not await is_healthy(db)
    assert not await outages.reachable(db)  # so that no question is blamed
    monkeypatch.setattr(outages, "REFUSAL_SECONDS", 0)
    assert await is_healthy(db)


async def test_a_full_disk_is_reported_before_any_write_fails(home, monkeypatch):
    async with open_database(load_settings()) as db:
        monkeypatch.setattr(shutil, "disk_usage", lambda path, real=shutil.disk_usage: real(path)._replace(free=0))
        assert not await is_healthy(db)
    [(state, detail)] = await database_findings()
    assert state == "failed" and "No space left" in detail


@pytest.mark.parametrize(("before", "after"), [(None, 0o700), (0o755, 0o700), (0o1777, 0o1777)])
async def test_a_new_data_folder_is_closed_to_other_users(home, before, after):
    if before:
        home.mkdir()
        home.chmod(before)
    async with open_database(load_settings()):
        assert stat.S_IMODE(home.stat().st_mode) == after


async def test_an_open_data_folder_in_use_is_left_as_it_is_and_named_by_the_doctor(home):
    assert [state for state, _ in await database_findings()] == ["ok"]
    home.chmod(0o755)
    _, (state, detail) = await database_findings()
    assert state == "warning" and f"chmod 700 {home}" in detail
