"""What SQLite's files still hold of deleted rows. In Postgres, that is autovacuum's work."""

import asyncio
import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from agent.storage.database import SQLITE_WAIT_SECONDS, Database

log = logging.getLogger(__name__)


async def vacuum(db: Database, *, rewrite: bool) -> None:
    """Empty the write-ahead logs. `rewrite` also clears the gaps inside pages, and holds up writers meanwhile."""
    for name in ("footnote.db", "checkpoints.db") if db.embedded else ():
        try:
            await asyncio.to_thread(_clean, db.home / name, rewrite)
        except sqlite3.OperationalError as error:
            raise db.unavailable(error) from error


def _clean(path: Path, rewrite: bool) -> None:
    with closing(sqlite3.connect(path, timeout=SQLITE_WAIT_SECONDS, isolation_level=None)) as connection:
        if rewrite:
            connection.execute("VACUUM")
        # A reader that stays would keep every writer waiting behind this.
        connection.execute("PRAGMA busy_timeout=1000")
        for _ in range(10):
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_busy:
                return
        log.warning("Another program is reading %s, so its -wal file keeps erased text until it is reused.", path)
