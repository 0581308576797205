"""Old databases, the move to Postgres, and backups."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from agent.core.errors import FootnoteError
from agent.core.request import ALL_COLLECTIONS, ConversationRef, Request
from agent.graph.turn import take_turn
from agent.runtime.services import open_services
from agent.storage import copying, open_database
from agent.storage.database import Database
from agent.storage.locks import open_heartbeat
from agent.storage.tables import schema
from agent.storage.tables.knowledge import feed
from agent.storage.tables.support import tickets
from bot.settings import load_settings
from tests.asking import Agent
from tests.fixtures.make_release import releases, unpack
from tests.postgres import programs
from tests.workflows import TOPIC, play_researcher

OPERATING = Path(__file__).parents[3] / "docs" / "operating.md"


def contents(connection):
    """JSON is compared as text, so that NULL and null differ."""

    def rows(table):
        columns = (sa.cast(column, sa.Text) if isinstance(column.type, sa.JSON) else column for column in table.c)
        return sorted(map(repr, connection.execute(sa.select(*columns))))

    return {name: rows(table) for name, table in schema().tables.items() if name not in ("processes", "locks")}


async def copy(url):
    target = Database(load_settings(database_url=url))
    try:
        async with open_database(load_settings()) as source:
            return await copying.copy_installation(source, target, lambda *_: None)
    finally:
        await target.close()


async def assert_the_fixtures_threads_go_on():
    async with open_services(load_settings()) as services:

        async def ask(text, thread):
            place = ConversationRef("terminal", "", "", thread)
            return await take_turn(services, Request(text, text, place.key, place, collections=ALL_COLLECTIONS))

        [cited] = (await ask("Where did you get that?", "answered")).citations
        assert (cited.document, cited.changed) == ("payroll.md", False)
        assert "30 days" in (await ask("Can I reopen a closed period?", "answered")).text
        assert (await services.retriever.check()).state == "ok"
        assert (await ask("I want to talk to a person", "ticket")).ticket == 1
        async with services.checkpoints.saver() as saver:
            remembered = await saver.aget({"configurable": {"thread_id": "terminal:::answered"}})
        assert remembered["channel_values"]["messages"][0].text.startswith("How long")


@pytest.mark.parametrize("release", releases(), ids=lambda release: release.name)
async def test_the_database_of_each_release_opens_and_its_threads_go_on(release, home):
    unpack(release, home)
    async with open_database(load_settings()) as db:
        assert (
            await db.read(lambda connection: compare_metadata(MigrationContext.configure(connection), schema())) == []
        )
    await assert_the_fixtures_threads_go_on()


async def test_a_move_to_postgres_is_whole(postgres, slack, start_bot, footnote, monkeypatch):
    bot, url = await start_bot(), postgres.new_database()
    answered = await slack.say("How do I reset my password?")
    for _ in range(2):
        await slack.replies((await slack.say("Do you offer a discount for charities?")).thread)
    await bot.idle()
    await bot.db.write(lambda connection: connection.execute(tickets.delete().filter_by(number=2)))
    await bot.stop()
    gateway = await start_bot(docs=None, role="gateway")
    await gateway.took(unanswered := await slack.say("How do I invite a colleague?"))
    before = await gateway.db.read(contents)
    await gateway.stop()

    result = await footnote("migrate", "--to", url)

    assert result.code == 0, result.err
    monkeypatch.setenv("DATABASE_URL", url)
    monkeypatch.setenv("FOOTNOTE_HOME", "another-host")
    async with open_database(load_settings()) as db:
        assert await db.read(contents) == before
    assert before["vectors"]
    await start_bot(docs=None)
    assert "invit" in (await slack.replies(unanswered.thread))[0].text.lower()
    await slack.say("I want to talk to a person", thread=answered.thread)
    assert re.search(r"ticket #?3", (await slack.replies(answered.thread, 2))[1].text)
    assert "reset my password" in slack.posts(slack.staff_channel)[-1].text  # which only the checkpoint knew


async def test_a_copy_is_refused_while_either_side_is_in_use_and_can_follow_one_that_broke_off(
    postgres, home, monkeypatch
):
    unpack(releases()[-1], home)
    url = postgres.new_database()
    async with open_database(load_settings()) as db, open_heartbeat(db, "run"):
        with pytest.raises(FootnoteError, match="Stop it"):
            await copy(url)

    def fill_the_disk(source, target, table, copy_rows=copying._copy_rows):
        if table is tickets:
            raise OSError
        return copy_rows(source, target, table)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(copying, "_copy_rows", fill_the_disk)
        await copy(url)
    assert (await copy(url)).checkpoints == 2
    async with open_database(load_settings(database_url=url)) as db:
        await db.write(lambda connection: connection.execute(feed.update().values(identity="another installation")))
    with pytest.raises(FootnoteError, match="in use"):
        await copy(url)


async def test_a_copy_that_ended_just_after_its_commit_is_finished_by_the_next(postgres, home, footnote, monkeypatch):
    unpack(releases()[-1], home)
    url = postgres.new_database()
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(copying, "prepare_queue", None)  # the step after the commit
        await copy(url)

    result = await footnote("migrate", "--to", url)

    assert result.code == 0, result.err
    assert "An earlier run copied everything" in result.out and "Set DATABASE_URL" in result.out
    async with open_database(load_settings(database_url=url)) as db:
        assert await db.read(lambda connection: sa.inspect(connection).has_schema("dbos"))
    async with open_database(load_settings()) as db:
        await db.write(lambda connection: connection.execute(tickets.update().values(state="resolved")))
    with pytest.raises(FootnoteError, match="earlier copy of this installation, and one of the two has changed"):
        await copy(url)


async def test_a_plan_that_waits_for_its_go_ahead_can_be_given_it_after_the_move(postgres, model, home, start_agent):
    play_researcher(model)
    unpack(releases()[-1], home)
    async with open_services(load_settings()) as services:
        assert (await Agent(services).ask(f"research: --effort deep {TOPIC}")).awaits == "go-ahead"
    await copy(url := postgres.new_database())
    after = await start_agent(docs=None, database_url=url)
    assert (await after.ask("go ahead")).kind == "report"
    assert len(model.asked("Plan")) == 1


async def run_documented(heading):
    """The commands under that heading, as they stand in the manual."""
    commands = re.search(rf"^### {heading}\n.*?```sh\n(.*?)```", OPERATING.read_text(), re.DOTALL | re.MULTILINE)[1]
    await asyncio.to_thread(subprocess.run, ["bash", "-euc", commands], check=True)


async def test_the_documented_backup_of_sqlite_restores(home, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    unpack(releases()[-1], home)
    async with open_services(load_settings()) as services:  # while it runs
        await services.retriever.ready()
        await run_documented("Back up SQLite")
        await services.db.write(lambda connection: connection.execute(sa.text("DELETE FROM threads")))
        await services.checkpoints.delete("terminal:::answered")
    await run_documented("Restore SQLite")
    await assert_the_fixtures_threads_go_on()


async def test_the_documented_backup_of_postgres_restores(postgres, home, monkeypatch):
    monkeypatch.setenv("PATH", str(programs()), prepend=os.pathsep)
    unpack(releases()[-1], home)
    await copy(url := postgres.new_database())
    monkeypatch.setenv("DATABASE_URL", url)
    await run_documented("Back up Postgres")
    monkeypatch.setenv("DATABASE_URL", postgres.new_database())
    shutil.rmtree(home)
    await run_documented("Restore Postgres")
    await assert_the_fixtures_threads_go_on()
