"""The faults. Each scenario asks questions, breaks something, and waits until nothing more will be posted."""

import asyncio
import time
from typing import Any

import psycopg

from tests.drill.stage import QUESTIONS, Stage, Thread
from tests.drill.tally import Question
from tests.messages import words
from tests.standins.model import Error

TAKEOVER_SECONDS = 15
SIGTERM_SECONDS = 25
OUTAGE_SECONDS = 60

POISON = Question("How do I reset my poisoned password?", words("handover.failure"), escalates=True)
POISONING = """
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'poisoned'; END $$;
CREATE TRIGGER poison BEFORE INSERT ON turns FOR EACH ROW
WHEN (NEW.question LIKE '%poisoned%' AND NEW.route <> 'failure') EXECUTE FUNCTION refuse()
"""


async def kills(stage: Stage, *, threads: int = 50, each: int = 4, times: int = 10) -> None:
    """SIGKILL in mid-work. A quarter of the questions are asked while nothing is running."""
    turns = stage.plan(threads, each)
    share = len(turns) // (times + 1)
    process = await stage.serving(await stage.start("run"))
    for kill in range(times):
        batch, turns = turns[:share], turns[share:]
        before, replies = stage.posted(), stage.chance.randint(1, max(1, share // 2))
        # At every other kill, a post has reached the platform and the sender will never hear of it.
        held = [chat.hold(stored=True) for chat in stage.chats] if kill % 2 == 0 else []
        await stage.ask(batch[share // 4 :])
        await stage.until(lambda: stage.posted() >= before + replies)  # noqa: B023 (it is used at once)
        await asyncio.sleep(stage.chance.uniform(0, 0.1))
        await process.kill()
        for fault in held:
            fault.release()
        await stage.ask(batch[: share // 4])
        process = await stage.serving(await stage.start("run"))
    await stage.ask(turns)
    await stage.drained(process)


async def platform_faults(stage: Stage) -> None:
    """Cut connections, 429s and 5xx replies, then sockets that drop and sockets that go dead."""
    process = await stage.serving(await stage.start("run"))
    turns = stage.plan(20, 3)
    for chat in stage.chats:
        for _ in range(2):
            chat.drop_connection(stored=True)
            chat.fail(429, retry_after=1)
            chat.fail(503, stored=True)
            chat.drop_connection(stored=False)
            chat.fail(500)
            chat.fail(502, stored=True)
    await stage.ask(turns[:30])
    await stage.answered()
    for chat in stage.chats:
        await chat.drop_sockets()
    await stage.ask(turns[30:45])
    await stage.answered()
    for chat in stage.chats:
        await chat.deaden_sockets()
    await stage.ask(turns[45:])
    await stage.drained(process)


async def outages(stage: Stage) -> None:
    """Postgres restarts, then is away for a minute; then the model and Tavily are down."""
    process = await stage.serving(await stage.start("run"))
    turns = stage.plan(20, 3)
    for away, batch in ((0, turns[:20]), (OUTAGE_SECONDS, turns[20:40])):
        before = stage.posted()
        await stage.ask(batch[:12])
        await stage.until(lambda: stage.posted() > before)  # noqa: B023 (it is used at once)
        await asyncio.to_thread(stage.postgres.stop, "immediate" if away else "fast")
        await stage.ask(batch[12:])
        await asyncio.sleep(away)
        await asyncio.to_thread(stage.postgres.start)
        await stage.answered()
    stage.model.script("Decision", Error(500))
    stage.tavily.fault = 500
    unknown = Question(
        "What is the airspeed limit for our company zeppelin hangar?", words("handover.opened"), escalates=True
    )
    await stage.ask([*turns[40:], *_threads_of(stage, unknown)])
    await stage.drained(process)
    stage.require(stage.tavily.searches, "Tavily was never asked")


async def workers(stage: Stage) -> None:
    """Gateways overlap in a deploy, while workers on other hosts are killed, frozen and stopped in mid-turn."""
    old, gateway = await stage.start("gateway", host="old"), await stage.start("gateway", host="new")
    first = await stage.start("worker", host="first")
    for process in (old, gateway, first):
        await process.ready()
    for chat in stage.chats:
        await chat.connected(2)
    turns = stage.plan(16, 4)

    second = await _occupy(stage, turns[:16], "second")
    stage.measure("takeover", await _kill_in_mid_turn(stage, first), TAKEOVER_SECONDS)
    await stage.answered()
    await old.terminate()

    third = await _occupy(stage, turns[16:32], "third")
    second.freeze()
    stage.model_open.set()  # the model's replies wait in its sockets, for it to act on when it wakes
    await stage.answered()
    second.thaw()
    await second.logged("others took over")
    await stage.ask(turns[32:48])
    await stage.answered()
    await second.terminate()

    await _occupy(stage, turns[48:], "fourth")
    began = time.monotonic()
    stage.require(await third.terminate() == 0, "SIGTERM did not end in exit code 0")
    stage.measure("SIGTERM", time.monotonic() - began, SIGTERM_SECONDS)
    stage.model_open.set()
    await stage.drained(gateway)


async def poison(stage: Stage) -> None:
    """A message whose turn fails every time, between two that do not."""
    process = await stage.serving(await stage.start("run"))
    async with await psycopg.AsyncConnection.connect(stage.postgres.url(), autocommit=True) as connection:
        await connection.execute(POISONING)
    await stage.ask(_threads_of(stage, QUESTIONS[2], POISON, QUESTIONS[3]))
    await stage.drained(process)


def _threads_of(stage: Stage, *questions: Question) -> list[Thread]:
    """These questions, in one thread on each platform."""
    threads = [Thread(chat, chat.asker, list(questions)) for chat in stage.chats]
    stage.threads += threads
    return threads * len(questions)


async def _occupy(stage: Stage, turns: list[Thread], host: str) -> Any:
    """Leave the only worker waiting for the model, and start another."""
    stage.model_open.clear()
    calls = len(stage.model.asked("Decision"))
    await stage.ask(turns)
    stage.require(await stage.until(lambda: len(stage.model.asked("Decision")) > calls), "no turn was under way")
    return await (await stage.start("worker", host=host)).ready()


async def _kill_in_mid_turn(stage: Stage, worker: Any) -> float:
    """The seconds until a turn that was waiting for the model asks it again."""
    waiting = {call.prompt for call in stage.model.asked("Decision")}
    calls, began = len(stage.model.asked("Decision")), time.monotonic()
    await worker.kill()
    await stage.until(lambda: any(call.prompt in waiting for call in stage.model.asked("Decision")[calls:]))
    stage.model_open.set()
    return time.monotonic() - began
