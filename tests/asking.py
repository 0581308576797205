"""Fixtures for asking the agent directly, with no chat platform in between."""

import uuid
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from agent.conversations.threads import thread_for
from agent.core.request import ALL_COLLECTIONS, ConversationRef, Request
from agent.graph.turn import take_turn
from agent.knowledge.sync import ingest
from agent.knowledge.vectors import embed_missing
from agent.runtime.services import Services, open_services
from bot.settings import load_settings
from tests.standins.model import ModelStandIn
from tests.standins.tavily import TavilyStandIn

EXAMPLES = Path(__file__).parent.parent / "examples"
HANDBOOK = EXAMPLES / "handbook"


@dataclass
class Agent:
    services: Services

    async def request(self, text, thread="t", *, place=None, **fields):
        place = place or ConversationRef("terminal", "", "", thread)
        thread_id = await self.services.db.write(thread_for, place, "terminal", private=fields.get("private", False))
        return Request(
            **{
                "id": uuid.uuid4().hex,
                "text": text,
                "thread_id": thread_id,
                "place": place,
                "collections": ALL_COLLECTIONS,
                "unlimited": True,
            }
            | fields
        )

    async def ask(self, text, thread="t", **fields):
        return await take_turn(self.services, await self.request(text, thread, **fields))

    async def learn(self, source, **options):
        await ingest(self.services.db, self.services.settings, str(source), **options)
        await embed_missing(self.services.db, self.services.embedder)
        await self.services.retriever.refresh()

    async def write(self, name="notes", collection="default", **documents):
        """Ingests a folder of these Markdown files."""
        Path(name).mkdir(exist_ok=True)
        for stem, text in documents.items():
            Path(name, f"{stem}.md").write_text(text)
        await self.learn(Path(name).absolute(), collection=collection)

    async def saved(self, thread="t"):
        """The thread's checkpoints, newest first."""
        async with self.services.checkpoints.saver() as saver:
            return [saved async for saved in saver.alist({"configurable": {"thread_id": f"terminal:::{thread}"}})]


@pytest.fixture
async def start_agent(remembering_models):
    """Starts an agent over the handbook, or over `docs`. Other arguments override settings."""
    async with AsyncExitStack() as stack:

        async def start(docs=HANDBOOK, **overrides):
            agent = Agent(await stack.enter_async_context(open_services(load_settings(**overrides))))
            if docs:
                await agent.learn(docs)
            return agent

        yield start


@pytest.fixture
async def model(monkeypatch):
    async with ModelStandIn() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
async def tavily(monkeypatch):
    async with TavilyStandIn() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
