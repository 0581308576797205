"""Nothing lost, nothing doubled, and nobody kept waiting by somebody else."""

import asyncio

import aiohttp
import psycopg
import pytest
import sqlalchemy as sa

from agent.core.retry import Backoff
from agent.messages import say
from agent.retrieval.retriever import Retriever
from agent.storage import queue
from agent.storage.tables.turns import inbox
from bot.inbox import backlog
from bot.worker import isolation, worker
from tests.postgres import Postgres

PASSWORD = "How do I reset my password?"
INVITE = "How do I invite a colleague?"


async def test_a_message_that_fails_every_time_gets_a_ticket_and_the_thread_goes_on(slack, bot, monkeypatch):
    search = Retriever.search

    async def fails_on_poison(self, text, **options):
        if "poison" in text:
            raise ValueError(text)
        return await search(self, text, **options)

    monkeypatch.setattr(Retriever, "search", fails_on_poison)
    monkeypatch.setattr(worker, "BACKOFF", Backoff(0, 0))
    question = await slack.say("How do I export the poison register?")
    await slack.say(INVITE, thread=question.thread, mention=False)
    sorry, answer = await slack.replies(question.thread, 2)

    assert say("handover.failure") in sorry.text
    assert say("handover.opened", number=1) in sorry.text
    assert "Inviting a colleague" in answer.text
    assert len(await bot.rows("tickets")) == len(slack.posts(slack.staff_channel)) == 1


async def test_a_turn_is_handed_back_at_shutdown_unblamed_but_one_that_keeps_killing_is_given_up(
    slack, each_database, model, gate, bot
):
    innocent, killer = await slack.say(INVITE), await slack.say(PASSWORD)
    await model.until(lambda: len(model.asked("Decision")) == 2)
    database, number = bot.db, (await bot.took(killer)).number
    await database.write(backlog.count_start, number, worker.FATAL_STARTS)
    await bot.stop()
    gate.set()
    await bot.start()
    await bot.idle()

    assert ["Inviting a colleague" in post.text for post in slack.posts(innocent.thread)] == [True]
    assert [say("handover.failure") in post.text for post in slack.posts(killer.thread)] == [True]
    assert (await bot.took(innocent)).starts == 1


async def test_a_process_that_dies_by_itself_does_not_use_up_a_last_try(slack, model, gate, bot, monkeypatch):
    monkeypatch.setattr(worker, "LAST_TRY_SECONDS", 3600)
    suspect = await slack.say(PASSWORD)
    await model.until(lambda: model.asked("Decision"))
    await bot.db.write(backlog.count_start, (await bot.took(suspect)).number, worker.FATAL_STARTS - 1)
    await bot.stop()
    gate.set()
    await bot.start()
    await slack.replies((await slack.say(INVITE, user=slack.other)).thread)
    assert (await bot.took(suspect)).starts == worker.FATAL_STARTS - 1 and not slack.posts(suspect.thread)

    await bot.stop()
    monkeypatch.setattr(worker, "LAST_TRY_SECONDS", 0)
    await bot.start()
    [answer] = await slack.replies(suspect.thread)
    assert "[1]" in answer.text and not await bot.rows("tickets")


async def test_a_suspect_whose_post_hangs_holds_up_nobody(slack, model, gate, bot, monkeypatch):
    monkeypatch.setattr(isolation, "WAIT_SECONDS", 3600)
    suspect = await slack.say(PASSWORD)
    await model.until(lambda: model.asked("Decision"))
    await bot.db.write(backlog.count_start, (await bot.took(suspect)).number, isolation.ALONE_STARTS)
    await bot.stop()
    gate.set()
    hanging = slack.hold(stored=True)
    await bot.start()
    await slack.replies(suspect.thread)
    [answer] = await slack.replies((await slack.say(INVITE, user=slack.other)).thread)
    assert "Inviting a colleague" in answer.text
    hanging.release()


async def test_a_message_whose_job_is_lost_gets_another_and_finished_jobs_are_pruned(slack, model, gate, bot):
    question = await slack.say(PASSWORD)
    await model.until(lambda: model.asked("Decision"))
    await bot.db.write(lambda connection: connection.execute(inbox.update().values(job="not copied")))
    await bot.db.write(lambda connection: connection.execute(sa.text("DELETE FROM workflow_status")))
    await bot.stop()
    gate.set()
    await bot.start()
    await slack.replies(question.thread)

    states = sa.text("SELECT status FROM workflow_status")
    await bot.until(lambda connection: connection.scalars(states).all() == ["SUCCESS"])
    await queue.Jobs(bot.db, None).prune(keep_seconds=-1)
    assert await bot.db.read(lambda connection: connection.scalars(states).all()) == []


@pytest.mark.parametrize("limits", [{"turns_per_user": 2}, {"turns_at_once": 3}])
async def test_a_flood_from_one_person_delays_nobody_else(slack, model, gate, start_bot, limits):
    bot = await start_bot(**limits)
    for _ in range(6):
        await bot.took(await slack.say(PASSWORD))
    await model.until(lambda: len(model.asked("Decision")) == 2)

    needs_no_model = await slack.say("source?", user=slack.other)
    await slack.replies(needs_no_model.thread)
    assert len(model.asked("Decision")) == 2
    gate.set()
    await bot.idle()
    assert len(slack.posted) == 7


async def test_research_waits_in_its_own_lines_and_questions_pass(slack, start_bot, monkeypatch):
    take_turn, researching = worker.take_turn, []

    async def research_never_ends(services, request, **options):
        if request.workflow:
            researching.append(request)
            await asyncio.Event().wait()
        return await take_turn(services, request, **options)

    monkeypatch.setattr(worker, "take_turn", research_never_ends)
    bot = await start_bot(turns_at_once=2, workflows_at_once=1)
    for user in (slack.asker, slack.other, slack.staff):
        await bot.took(await slack.say("research: payroll law", user=user))
    await bot.until(lambda _: researching)
    await slack.replies((await slack.say(PASSWORD)).thread)
    assert len(researching) == 1


@pytest.fixture
def own_postgres(postgres_programs, monkeypatch):
    with Postgres() as server:
        monkeypatch.setenv("DATABASE_URL", server.url())
        yield server


async def health(bot):
    async with aiohttp.ClientSession() as session, session.get(f"{bot.origin}/healthz") as response:
        return response.status, await response.json()


async def test_questions_outlast_a_postgres_restart_within_the_cap_on_connections(
    own_postgres, slack, discord, model, gate, start_bot
):
    bot = await start_bot(port=0, database_connections=4)
    asked = [(chat, await chat.say(PASSWORD)) for chat in (slack, discord) for _ in range(3)]
    await model.until(lambda: len(model.asked("Decision")) == 6)
    async with await psycopg.AsyncConnection.connect(own_postgres.url()) as connection:
        others = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"
        assert (await (await connection.execute(others)).fetchone())[0] <= 4

    await asyncio.to_thread(own_postgres.stop)
    gate.set()
    asked += [(chat, await chat.say(INVITE)) for chat in (slack, discord)]
    status, parts = await health(bot)
    assert (status, parts["database"]) == (503, "down")
    await asyncio.to_thread(own_postgres.start)

    for chat, question in asked:
        await chat.replies(question.thread)
    await bot.idle()
    assert len(slack.posted) == len(discord.posted) == 4
    assert not await bot.rows("tickets")
    assert await health(bot) == (
        200,
        {"status": "ok"} | dict.fromkeys(("slack", "discord", "database", "worker"), "ok"),
    )
