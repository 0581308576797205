"""Through the real PgBouncer in transaction mode, where each transaction may get another of the server's sessions."""

import asyncio
import os
import shutil
import subprocess
from contextlib import ExitStack

import psycopg
import pytest

from agent.storage import open_database
from agent.storage.checkpoints import open_checkpoints
from agent.storage.queue import prepare_queue
from bot.settings import load_settings
from tests.postgres import free_port

SESSIONS = 4
CONFIG = """
[databases]
* = host=127.0.0.1 port={server} user=footnote
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {sessions}
server_round_robin = 1
log_connections = 0
log_disconnections = 0
"""


@pytest.fixture
def direct(postgres, monkeypatch):
    """The database's own address. DATABASE_URL is the pooler's."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        refuse = pytest.fail if os.environ.get("CI") else pytest.skip
        refuse("PGBOUNCER IS NOT TESTED: it is not installed (Debian: apt-get install pgbouncer).")
    url, port, config = postgres.new_database(), free_port(), postgres.folder / "pgbouncer.ini"
    config.write_text(CONFIG.format(server=postgres.port, port=port, sessions=SESSIONS))
    config.chmod(0o644)
    with subprocess.Popen([program, config], stderr=subprocess.PIPE, text=True, **postgres.user) as pooler:
        try:
            assert any("process up" in line for line in pooler.stderr)
            monkeypatch.setenv("DATABASE_URL", pooled := url.replace(f":{postgres.port}/", f":{port}/"))
            with ExitStack() as stack:  # all its sessions are opened, so that it has them to go round
                for _ in range(SESSIONS):
                    stack.enter_context(psycopg.connect(pooled)).execute("SELECT 1")
            yield url
        finally:
            pooler.kill()


async def test_questions_are_answered_through_a_transaction_pooler(direct, slack, model, start_bot):
    bot = await start_bot()
    asked = [await slack.say("How do I reset my password?", user=slack.add_user(f"U{n}")) for n in range(6)]
    for question in asked:
        assert "password" in (await slack.replies(question.thread))[0].text
    await bot.idle()
    assert (len(slack.posted), await bot.rows("tickets")) == (6, [])
    await bot.stop()

    left = "SELECT (SELECT count(*) FROM pg_prepared_statements) + (SELECT count(*) FROM pg_listening_channels())"
    with ExitStack() as stack:
        sessions = [stack.enter_context(psycopg.connect(os.environ["DATABASE_URL"])) for _ in range(SESSIONS)]
        assert [session.execute(left).fetchone()[0] for session in sessions] == [0] * SESSIONS


async def test_processes_that_start_at_once_set_up_through_a_pooler_and_still_end_frozen_transactions(direct):
    async def start():
        async with open_database(load_settings(), upgrade=True) as db, open_checkpoints(db):
            await prepare_queue(db)
            limit = "SHOW idle_in_transaction_session_timeout"
            return {await db.read(lambda connection: connection.exec_driver_sql(limit).scalar()) for _ in range(9)}

    async with asyncio.timeout(120):
        assert await asyncio.gather(start(), start(), start()) == [{"10s"}] * 3
