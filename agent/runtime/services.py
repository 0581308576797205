"""What a process opens once and every turn shares."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agent.core.meter import Meter
from agent.intent import IntentReader
from agent.limits import budgets
from agent.providers.embeddings import Embedder
from agent.providers.entailment import Entailment
from agent.providers.reranker import Reranker
from agent.retrieval.retriever import Retriever, open_retriever
from agent.runtime.thread_files import ThreadFiles
from agent.settings import Settings
from agent.storage import open_database
from agent.storage.checkpoints import Checkpoints, open_checkpoints
from agent.storage.database import Database
from agent.storage.locks import Heartbeat, open_heartbeat
from agent.storage.stored_settings import following
from agent.support.saved_answers.recognition import SavedQuestions
from agent.verification.check import ClaimChecker

if TYPE_CHECKING:
    from agent.providers.chat import ChatModel
    from agent.providers.tool_servers import ToolClient
    from agent.providers.web import WebSearch


@dataclass(frozen=True)
class Services:
    settings: Settings
    db: Database
    heartbeat: Heartbeat
    checkpoints: Checkpoints
    embedder: Embedder
    reranker: Reranker
    entailment: Entailment
    retriever: Retriever
    files: ThreadFiles
    saved_questions: SavedQuestions
    checker: ClaimChecker
    triage: IntentReader
    model: "ChatModel | None"
    web: "WebSearch | None"
    tool_clients: Mapping[str, "ToolClient"] = field(default_factory=dict)

    async def warm_up(self) -> None:
        """Load the indexes and local models, so that the first asker does not wait for them."""
        await self.retriever.ready()
        await self.triage.read("How are the models loaded before the first question?")
        await self.triage.read_staff("What is open?")
        await self.reranker.score("ready", ["ready"])

    @asynccontextmanager
    async def model_on_budget(self, *, may_spend: bool = True) -> AsyncIterator[tuple["ChatModel | None", Meter]]:
        """For calls outside a turn: the model while the day's tokens for answers last, and a meter that is charged."""
        meter, model = Meter(), self.model if may_spend else None
        if model and "answers" in await self.db.read(budgets.spent, self.settings, time.time()):
            model = None
        try:
            yield model, meter
        finally:
            if meter.tokens:
                await self.db.write(budgets.spend, "answers", meter.tokens, time.time())


@asynccontextmanager
async def open_services(
    settings: Settings, *, upgrade: bool = False, role: str = "terminal"
) -> AsyncIterator[Services]:
    async with AsyncExitStack() as stack:
        db = await stack.enter_async_context(open_database(settings, upgrade=upgrade))
        await stack.enter_async_context(following(db, settings))
        embedder, entailment = Embedder.from_settings(settings), Entailment.from_settings(settings)
        model, web = await asyncio.to_thread(lambda: (chat_model(settings), web_search(settings)))
        tools = await asyncio.to_thread(tool_clients, settings) if model else {}
        for client in (model, web, *tools.values()):
            if client:
                stack.push_async_callback(client.close)
        yield Services(
            settings=settings,
            db=db,
            heartbeat=await stack.enter_async_context(open_heartbeat(db, role)),
            checkpoints=await stack.enter_async_context(open_checkpoints(db)),
            embedder=embedder,
            reranker=Reranker.from_settings(settings),
            retriever=await stack.enter_async_context(open_retriever(settings, db, embedder)),
            files=ThreadFiles(db),
            saved_questions=SavedQuestions(db, embedder),
            entailment=entailment,
            checker=ClaimChecker(entailment),
            triage=IntentReader(embedder),
            model=model,
            web=web,
            tool_clients=tools,
        )


def chat_model(settings: Settings) -> "ChatModel | None":
    if not (settings.openai_api_key or settings.openai_base_url):
        return None
    from agent.providers.chat import ChatModel

    return ChatModel(settings)


def tool_clients(settings: Settings) -> dict[str, "ToolClient"]:
    if not settings.tools:
        return {}
    from agent.providers.tool_servers import ToolClient

    return {server.name: ToolClient(server) for server in settings.tools}


def web_search(settings: Settings) -> "WebSearch | None":
    if not settings.tavily_api_key:  # without a key the SDK would still send queries
        return None
    from agent.providers.web import WebSearch

    return WebSearch(settings, settings.tavily_api_key.get_secret_value())
