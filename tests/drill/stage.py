"""One scenario's world: the stand-ins, a database, the processes, and the people who ask."""

import asyncio
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import aiohttp

from tests.drill.tally import Question, Tally, tally_thread
from tests.messages import words
from tests.postgres import Postgres
from tests.processes import FOOTNOTE, ROOT, Process
from tests.standins.discord import Discord
from tests.standins.model import ModelStandIn, faithful
from tests.standins.slack import Slack
from tests.standins.tavily import TavilyStandIn

HANDBOOK = ROOT / "examples" / "handbook"
UNCHECKED = (sys.executable, "-m", "tests.drill.unchecked")

QUESTIONS = (
    Question("After how many hours without activity does a session end?", "Signing in"),
    Question("How do I turn on two-factor authentication?", "Two-factor authentication"),
    Question("How do I invite a colleague?", "Inviting a colleague"),
    Question("How much is repaid for travel in my own car?", "Mileage"),
    Question("How do I submit an expense?", "Submitting an expense"),
    Question("At what rate is an expense in another currency converted?", "Foreign currencies"),
)
PERSON = Question("I want to talk to a person", words("handover.opened"), escalates=True)

MODEL_SECONDS = 0.3
STALL_SECONDS = 120
"""With nothing new posted for this long, what is missing counts as lost."""
LIMITS = ("FOOTNOTE_USER_QUESTIONS_PER_HOUR", "FOOTNOTE_WORKSPACE_QUESTIONS_PER_HOUR", "FOOTNOTE_DAILY_TOKENS")
OUTSIDE = ("FOOTNOTE_", "SLACK_", "DISCORD_", "OPENAI_", "TAVILY_", "LANGSMITH_", "CHROMA_", "DATABASE_URL", "PORT")


@dataclass
class Thread:
    chat: Any
    user: str
    plan: list[Question]
    id: str | None = None
    asked: list[Question] = field(default_factory=list)

    def tally(self) -> Tally:
        return tally_thread(self.asked, [post.text for post in self.chat.posts(self.id)])


@dataclass
class Stage:
    stack: AsyncExitStack
    folder: Path
    chance: random.Random
    chats: Sequence[Any]
    model: Any
    tavily: Any
    postgres: Any
    command: Sequence[str]
    threads: list[Thread] = field(default_factory=list)
    processes: list[Any] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    """Settings for every process, over the stage's own."""
    notes: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    model_open: asyncio.Event = field(default_factory=asyncio.Event)
    """While it is clear, every model call waits."""

    async def start(self, *arguments: str, host: str = "home") -> Any:
        """Processes on different hosts share nothing but the database."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith(OUTSIDE)}
        for service in (*self.chats, self.model, self.tavily):
            environment |= service.environment
        environment |= {"FOOTNOTE_HOME": str(self.folder / host), "FOOTNOTE_MODEL_TIMEOUT": "300"}
        environment |= dict.fromkeys(LIMITS, "0")
        if self.postgres:
            environment["DATABASE_URL"] = self.postgres.url()
        process = Process(
            *arguments, environment=environment | self.variables, command=self.command, folder=self.folder
        )
        self.processes.append(await self.stack.enter_async_context(process))
        return process

    async def finish(self, *arguments: str) -> str:
        """Run a command to its end, for its output."""
        process = await self.start(*arguments)
        if await process.ended():
            raise RuntimeError(f"footnote {arguments[0]} failed:\n{process.log}")
        return str(process.log)

    async def serving(self, process: Any) -> Any:
        await process.ready()
        for chat in self.chats:
            await chat.connected()
        return process

    def plan(self, threads: int, each: int) -> list[Thread]:
        """A thread for each question to come, in a seeded order. Every fifth thread ends by asking for a person."""
        new = []
        for number in range(threads):
            chat, questions = self.chats[number % len(self.chats)], self.chance.sample(QUESTIONS, each)
            plan = [*questions[:-1], PERSON] if number % 5 == 0 and each > 1 else questions
            new.append(Thread(chat, chat.add_user(f"Asker {len(self.threads) + number}"), plan))
        self.threads += new
        return self.chance.sample(new * each, threads * each)

    async def ask(self, turns: Sequence[Thread]) -> None:
        """Each thread's next question. Half the follow-ups have no mention, and every fifth message arrives twice."""
        for thread in turns:
            question, mention = thread.plan[len(thread.asked)], thread.id is None or self.chance.random() < 0.5
            message = await thread.chat.say(question.text, user=thread.user, thread=thread.id, mention=mention)
            thread.id = message.thread
            thread.asked.append(question)
            if sum(len(one.asked) for one in self.threads) % 5 == 0:
                await thread.chat.redeliver(message)

    def posted(self) -> int:
        return sum(len(chat.posted) for chat in self.chats)

    async def until(self, condition: Callable[[], object], seconds: float = STALL_SECONDS) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110 (it watches several servers)
            await asyncio.sleep(0.01)
        return bool(condition())

    async def answered(self) -> None:
        """Until each thread has a post for each question, or nothing more comes."""

        def complete() -> bool:
            return all(len(one.chat.posts(one.id)) >= len(one.asked) for one in self.threads if one.id)

        while not complete():
            seen = self.posted()
            if not await self.until(lambda: self.posted() > seen):  # noqa: B023 (it is used at once)
                return

    async def drained(self, process: Any) -> None:
        """Until the process reports nothing waiting, so that a late double is seen too."""
        await self.answered()
        url, idle = f"{await process.origin()}/metrics", {"footnote_inbox_waiting 0.0", "footnote_outbox_waiting 0.0"}
        with suppress(TimeoutError):
            async with asyncio.timeout(STALL_SECONDS), aiohttp.ClientSession() as session:
                while not idle <= set((await (await session.get(url)).text()).splitlines()):  # noqa: ASYNC110
                    await asyncio.sleep(0.2)

    def measure(self, what: str, seconds: float, limit: float) -> None:
        self.notes.append(f"{what} {seconds:.1f} s")
        self.require(seconds <= limit, f"{what} took more than {limit:g} s")

    def require(self, holds: object, otherwise: str) -> None:
        if not holds:
            self.broken.append(otherwise)

    async def tally(self) -> Tally:
        tickets = json.loads(await self.finish("tickets", "--json"))
        cards = sum(len(chat.posts(chat.staff_channel)) for chat in self.chats)
        return sum((thread.tally() for thread in self.threads), Tally(tickets=len(tickets), cards=cards))


@asynccontextmanager
async def open_stage(
    *, seed: int, on_postgres: bool, duplicate_check: bool = True, checkout: Path = ROOT
) -> AsyncIterator[Stage]:
    async with AsyncExitStack() as stack:
        stage = Stage(
            stack,
            folder=Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="footnote-drill-"))),
            chance=random.Random(seed),
            chats=[await stack.enter_async_context(Slack()), await stack.enter_async_context(Discord())],
            model=await stack.enter_async_context(ModelStandIn(delay=MODEL_SECONDS)),
            tavily=await stack.enter_async_context(TavilyStandIn()),
            postgres=stack.enter_context(Postgres(durable=True)) if on_postgres else None,
            command=FOOTNOTE if duplicate_check else UNCHECKED,
            variables={"PYTHONPATH": str(checkout)},
        )

        async def when_open(call: Any) -> Any:
            await stage.model_open.wait()
            return faithful(call)

        stage.model_open.set()
        stage.model.script("Decision", when_open)
        await stage.finish("ingest", str(HANDBOOK))
        yield stage
