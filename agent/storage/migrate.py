"""Bringing a database to this release's schema."""

import asyncio
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock

import migrations
from agent.core.errors import FootnoteError
from agent.storage.database import Database, serialise

FOLDER = Path(migrations.__file__).parent


async def prepare(db: Database, *, upgrade: bool = False) -> None:
    """Set up an empty database and migrate SQLite. Postgres in use is migrated only with `upgrade`."""
    if db.embedded:
        await asyncio.to_thread(_use_write_ahead_log, db)
    current = await db.read(revision)
    if current == revisions()[0]:
        return
    if current and current not in revisions():
        raise FootnoteError(
            f"The database was made by a newer release of Footnote (schema {current}; this release knows "
            f"{revisions()[0]}). Upgrade Footnote, or restore a backup made with this release."
        )
    if current and not db.embedded and not upgrade:
        raise FootnoteError("The database is from an older release of Footnote. Run `footnote migrate`.")
    await db.write(_upgrade)


def revision(connection: sa.Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


@cache
def revisions() -> tuple[str, ...]:
    """Newest first."""
    return tuple(script.revision for script in ScriptDirectory(str(FOLDER)).walk_revisions())


def _upgrade(connection: sa.Connection) -> None:
    serialise(connection, "migrate")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")


def _use_write_ahead_log(db: Database) -> None:
    # Switching the journal mode does not wait for other connections, so processes take turns.
    try:
        with FileLock(db.home / "setup.lock"), db.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
    except sa.exc.DBAPIError as error:
        raise db.unavailable(error.orig) from error
    except OSError as error:
        raise db.unavailable(error) from error
