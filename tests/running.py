"""Fixtures that run the whole bot against a chat stand-in, over the handbook.

    async def test_it_answers(chat, bot):             # on Slack and on Discord; add `each_database` for both of those
        question = await chat.say("How do I reset my password?")
        [answer] = await chat.replies(question.thread)

`start_bot(**settings)` starts it later or with other settings; `slack` and `discord` give one platform alone.
`spawn` starts real processes. DBOS is a singleton, so one bot at a time can answer in the test's own process.
"""

import asyncio
import os
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
import sqlalchemy as sa

from agent.knowledge.sync import ingest
from agent.knowledge.vectors import embed_missing
from agent.providers.embeddings import Embedder
from agent.storage import open_database
from agent.storage.tables import schema
from agent.storage.tables.turns import inbox, outbox
from bot.inbox import backlog
from bot.server.roles import open_roles
from bot.server.web import open_routes
from bot.settings import load_settings
from bot.worker import loop
from tests.processes import Process
from tests.standins.chat import Chat
from tests.standins.discord import Discord
from tests.standins.model import faithful
from tests.standins.server import PATIENCE
from tests.standins.slack import Slack

HANDBOOK = Path(__file__).parent.parent / "examples" / "handbook"


class Bot:
    """`footnote run` in this process. While it runs, it has `db`, `services`, `desk`, `delivery` and `platforms`."""

    def __init__(self, role, overrides, chats):
        self.chats = chats
        self.role = role
        self.overrides = overrides
        self._stack = AsyncExitStack()

    def __getattr__(self, name):
        return getattr(self.__dict__["running"], name)

    async def start(self, **overrides):
        self.overrides |= overrides
        self.settings = load_settings(**self.overrides)
        routes = await self._stack.enter_async_context(open_routes("127.0.0.1", self.settings.port))
        self.origin = f"http://127.0.0.1:{routes.port}"
        self.running = await self._stack.enter_async_context(open_roles(self.settings, self.role, routes))
        if self.running.worker_loop:
            started, failed = map(asyncio.ensure_future, (self.running.worker_loop.started.wait(), self.running.wait()))
            done, _ = await asyncio.wait([started, failed], return_when=asyncio.FIRST_COMPLETED)
            started.cancel(), failed.cancel()
            done.pop().result()
        for chat in self.chats if self.running.listeners else ():
            await chat.connected()
        return self

    async def stop(self):
        """As on SIGTERM, but with no grace: turns under way are handed back."""
        await self._stack.aclose()

    async def restart(self, **overrides):
        await self.stop()
        await self.start(**overrides)

    async def learn(self, source, **options):
        """Ingests or syncs a source, and waits until it is searchable."""
        await index(self.db, self.settings, source, **options)
        await self.services.retriever.refresh()

    async def until(self, query, *arguments):
        """The first true result of a function of a connection."""
        async with asyncio.timeout(PATIENCE):
            while not (result := await self.db.read(query, *arguments)):  # noqa: ASYNC110 (a table cannot notify)
                await asyncio.sleep(0.02)
        return result

    async def idle(self):
        """Waits until every stored message is dealt with and no post is pending. Use it before asserting silence."""
        pending = sa.select(sa.func.count()).where(outbox.c.state == "pending")
        await self.until(lambda connection: not backlog.depth(connection)[0] and not connection.scalar(pending))

    async def took(self, message, **columns):
        """Waits until a person's message is in the inbox, with these values."""
        row = inbox.select().where(inbox.c.key.endswith(f":{message.id}")).filter_by(**columns)
        return await self.until(lambda connection: connection.execute(row).first())

    async def rows(self, table):
        return await self.db.read(lambda connection: connection.execute(schema().tables[table].select()).all())

    async def stored_text(self):
        """Every row of every table of ours, as one string to search."""
        return "\n".join([repr([tuple(row) for row in await self.rows(table)]) for table in schema().tables])


async def index(db, settings, source=HANDBOOK, **options):
    report = await ingest(db, settings, str(source), **options)
    assert not report.problems
    await embed_missing(db, Embedder.from_settings(settings))


def serving(stand_in, monkeypatch):
    for name, value in stand_in.environment.items():
        monkeypatch.setenv(name, value)
    return stand_in


@pytest.fixture(params=["slack", "discord"])
async def chat(request, monkeypatch):
    """Each platform's stand-in in turn, with the environment pointing at it."""
    async with Slack() if request.param == "slack" else Discord() as server:
        yield serving(server, monkeypatch)


@pytest.fixture
async def slack(monkeypatch):
    async with Slack() as server:
        yield serving(server, monkeypatch)


@pytest.fixture
async def discord(monkeypatch):
    async with Discord() as server:
        yield serving(server, monkeypatch)


@pytest.fixture
def gate(model):
    """The model's answers wait until this event is set."""
    opened = asyncio.Event()

    async def when_open(call):
        await opened.wait()
        return faithful(call)

    model.script("Decision", when_open)
    return opened


@pytest.fixture
async def start_bot(_surroundings, monkeypatch, remembering_models):
    """Starts the bot over the handbook, or over `docs`. Other arguments override settings."""
    monkeypatch.setattr(loop, "GRACE_SECONDS", 0)
    bots = []

    async def start(docs=HANDBOOK, role="run", **overrides):
        if docs:
            async with open_database(settings := load_settings(**overrides)) as db:
                await index(db, settings, docs)
        bots.append(bot := Bot(role, overrides, _surroundings))
        await bot.start()
        return bot

    yield start
    for bot in reversed(bots):
        await bot.stop()


@pytest.fixture
def _surroundings(request):
    """Whatever else the test asks for that sets the environment, set up before the bot and torn down after it."""
    names = ("each_database", "model", "tavily", "chat", "slack", "discord")
    values = [request.getfixturevalue(name) for name in names if name in request.fixturenames]
    return [value for value in values if isinstance(value, Chat)]


@pytest.fixture
async def bot(start_bot):
    return await start_bot()


@pytest.fixture
async def spawn(_surroundings):
    """Starts the real command, as `await spawn("worker")`, in the test's environment and with these variables."""
    async with AsyncExitStack() as stack:

        async def start(*arguments, **environment):
            return await stack.enter_async_context(Process(*arguments, environment=os.environ | environment))

        yield start
