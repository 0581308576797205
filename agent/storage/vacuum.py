"""What SQLite's files still hold of deleted rows. In Postgres, that is autovacuum's work."""

import asyncio
import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from agent.storage.database import SQLITE_WAIT_SECONDS, Database

log = logging.getLogger(__name__)

REWRITTEN_BYTES = 8 * 2**20
"""Every writer waits while a file is rewritten, so a larger one is not."""
HOLD_SECONDS = 0.2
"""Writers also wait while the log waits for its readers."""
TRIES = 25


async def vacuum(db: Database, *, rewrite: bool) -> None:
    """Empty the write-ahead logs; `secure_delete` has zeroed the rows themselves.

    `rewrite` also clears the gaps inside a small file's pages, where a row that once moved may have left a copy.
    """
    for name in ("footnote.db", "checkpoints.db") if db.embedded else ():
        try:
            await asyncio.to_thread(_clean, db.home / name, rewrite)
        except sqlite3.OperationalError as error:
            raise db.unavailable(error) from error


def _clean(path: Path, rewrite: bool) -> None:
    with closing(sqlite3.connect(path, timeout=SQLITE_WAIT_SECONDS, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous=NORMAL")
        [(size,)] = connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        if rewrite and size <= REWRITTEN_BYTES:
            connection.execute("VACUUM")
        connection.execute(f"PRAGMA busy_timeout={HOLD_SECONDS * 1000:.0f}")
        for _ in range(TRIES):
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()  # does the copying, and holds up nobody
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_busy:
                return
            time.sleep(HOLD_SECONDS)
        log.warning("Another program is reading %s, so its -wal file keeps erased text until it is reused.", path)
