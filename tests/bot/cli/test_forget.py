"""Erasures that are cut short, and what they cost everybody else."""

import itertools
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.storage import open_database, vacuum
from agent.storage.checkpoints import Checkpoints
from agent.storage.database import Database
from agent.storage.tables.conversations import receipts, turns
from agent.storage.tables.knowledge import sources
from bot.cli import forget
from bot.cli.sources import remove_named
from bot.settings import load_settings
from tests.bot.worker.test_erasure import holding
from tests.history import CITED, FORGOTTEN, REPLY, fill, thread_named

ERASURES = {
    "user": lambda db, settings, n: forget.erase(db, settings, thread=None, user=f"U{n}"),
    "thread": lambda db, settings, n: forget.erase(db, settings, thread=thread_named(n), user=None),
    "source": lambda db, settings, n: remove_named(db, settings, f"/files/{n}", None, purge=True),
}


class Killed(Exception):
    pass


def plant(connection, number):
    """A thread whose replies quote a source of their own."""
    fill(connection, [number])
    source = {"collection": "default", "source": f"source{number}"}
    reply = REPLY | {"text": "zanzibar", "citations": [CITED.model_dump() | source]}
    connection.execute(turns.update().filter_by(thread_id=thread_named(number)).values(reply=reply))
    connection.execute(receipts.update().filter_by(thread_id=thread_named(number)).values(quote="zanzibar", **source))
    connection.execute(
        sources.insert().values(collection="default", name=f"source{number}", location=f"/files/{number}")
    )


def kill_at(patch, step):
    """Before that step: a write of the erasure's own, or the clearing of a thread's memory or of a file."""
    steps = itertools.count(1)

    def deadly(method, counts=lambda *_: True):
        def stepping(*arguments, **options):
            if counts(*arguments) and next(steps) == step:
                raise Killed
            return method(*arguments, **options)

        return stepping

    patch.setattr(Database, "write", deadly(Database.write, lambda _, work, *__: "locks" not in work.__module__))
    patch.setattr(Checkpoints, "delete", deadly(Checkpoints.delete))
    patch.setattr(vacuum, "_clean", deadly(vacuum._clean))


@pytest.mark.parametrize("what", ERASURES)
async def test_an_erasure_killed_at_any_step_is_finished_by_running_it_again(db, what, monkeypatch):
    settings = load_settings()
    for step in itertools.count(1):
        await db.write(plant, step)
        with monkeypatch.context() as patch:
            kill_at(patch, step)
            try:
                await ERASURES[what](db, settings, step)
                break
            except Killed:
                pass
        await ERASURES[what](db, settings, step)
        assert await holding(SimpleNamespace(db=db, settings=settings), "zanzibar") == set(), step
        with pytest.raises(FootnoteError):  # now it is an unknown name
            await ERASURES[what](db, settings, step)
    assert step > 3


async def test_what_writers_wait_for_does_not_grow_with_other_peoples_history(tmp_path, monkeypatch):
    monkeypatch.setattr(vacuum, "REWRITTEN_BYTES", 2**20)
    write, steps = Database._write, []

    def counted(db, work, **options):
        def counting(connection):
            driver = connection.connection.driver_connection
            driver.set_progress_handler(lambda: steps.append(1), 1)
            try:
                return work(connection)
            finally:
                driver.set_progress_handler(None, 1)

        return write(db, counting, **options)

    def rewrites(connection):
        return connection.scalar(sa.text("PRAGMA schema_version"))

    costs = []
    for count in (100, 400):
        async with open_database(settings := load_settings(home=tmp_path / str(count))) as db:
            await db.write(fill, range(count))
            before = await db.read(rewrites)
            with monkeypatch.context() as patch:
                patch.setattr(Database, "_write", counted)
                await forget.erase(db, settings, thread=None, user=FORGOTTEN)
            assert await db.read(rewrites) == before
        costs.append(len(steps))
        steps.clear()
    assert costs[1] < costs[0] + 500  # one scan of the smallest table would add 900
