"""Each test plants rare words, sees that they are stored, and then searches everything for them."""

import asyncio
import subprocess
import time
from pathlib import Path

import pytest
import sqlalchemy as sa

from agent.conversations.threads import thread_for
from agent.core.errors import UsageError
from agent.core.request import ConversationRef
from agent.erasure.finding import User, threads_named
from agent.graph import runner
from agent.messages import say
from bot.worker import progress, worker
from bot.worker.erasure import apply_retention, make_eraser
from tests.bot.desk.conftest import Scene
from tests.messages import words
from tests.standins.model import decides, writes

RESET = "How do I reset my password"
DAY = 86_400


def tables_holding(connection, words):
    """Every table of every schema, whoever made it."""
    inspector, found = sa.inspect(connection), set()
    for schema in set(inspector.get_schema_names()) - {"information_schema"}:
        for table in inspector.get_table_names(schema):
            rows = connection.exec_driver_sql(f'SELECT * FROM {schema}."{table}"')
            if words in repr([tuple(row) for row in rows]):
                found.add(table)
    return found


async def holding(bot, words):
    """The tables, and the files of the data folder, in which the words stand."""

    def files():
        # In another process: closing a file here would drop this process's SQLite locks on it.
        found = subprocess.run(["grep", "-rlF", words, bot.settings.home], capture_output=True, text=True)
        return {Path(line).name for line in found.stdout.splitlines()}

    return await bot.db.read(tables_holding, words) | await asyncio.to_thread(files)


def showing(chat, words):
    return [post.text for post in chat.posted if words in post.text]


def eraser(bot):
    return make_eraser(bot.settings, bot.db, bot.services.heartbeat, bot.services.checkpoints)


async def forget_in_chat(chat, bot, user=None):
    command = await chat.command("footnote", "forget", user=user)
    said = (await chat.shown(command, 2)).text
    await bot.idle()
    return said


async def test_a_forgotten_user_is_nowhere_in_the_database(each_database, slack, bot):
    scene = Scene(slack)
    _, answer = await scene.answer(f"{RESET}?", files={"zanzibar.txt": b"My zanzibar log is long."})
    await scene.press(answer, say("desk.helpful"), slack.asker)
    await slack.replies((await slack.direct(f"{RESET} in zanzibar?")).thread)
    await slack.command("ask", f"{RESET} for zanzibar?")
    root = await scene.post(slack.channel, "zanzibar")
    _, card = await scene.ticket("Do you offer a discount for zanzibar charities?")
    _, other_card = await scene.ticket("Do you offer a discount for quokka charities?", user=slack.other)
    await bot.idle()
    assert "zanzibar" in other_card.text  # as a similar ticket
    assert await holding(bot, "zanzibar") >= {"turns", "tickets", "attachments", "outbox", "inbox"}
    assert any("checkpoint" in name for name in await holding(bot, "zanzibar"))
    jobs = [row.job for row in await bot.rows("inbox") if row.asker.endswith(slack.asker)]
    assert "workflow_status" in await holding(bot, jobs[0])

    assert say("privacy.erased") in await forget_in_chat(slack, bot)

    await apply_retention(eraser(bot))
    assert await holding(bot, "zanzibar") == set()
    assert await bot.db.read(tables_holding, slack.asker) == set()
    assert await bot.db.read(tables_holding, jobs[0]) == set()
    assert await bot.rows("ratings") == []
    assert say("privacy.blank") in card.text and say("privacy.blank") in root.text and not card.buttons
    assert "quokka" in other_card.text and "zanzibar" not in other_card.text
    assert say("privacy.blank") not in answer.text
    assert say("privacy.nothing") in await forget_in_chat(slack, bot)
    await scene.answer()


async def test_a_users_words_leave_a_thread_that_another_began_and_it_goes_on(each_database, slack, bot):
    scene = Scene(slack)
    asked, _ = await scene.answer(f"{RESET}, quokka?", user=slack.other)
    here = {"thread": asked.thread}
    await bot.took(await slack.say("I keep a zanzibar at home.", mention=False, **here))
    await slack.say("And how do I invite a zanzibar colleague?", **here)
    await slack.replies(asked.thread, 2)
    await slack.say("Summarise this thread", user=slack.other, **here)
    await slack.say("I want to talk to a person", user=slack.other, **here)
    await scene.post(asked.thread, words("handover.opened"))
    await bot.took(await slack.say("My zanzibar agrees.", mention=False, **here))
    await bot.idle()
    assert await holding(bot, "zanzibar") >= {"turns", "tickets", "ticket_events", "inbox", "outbox"}

    await forget_in_chat(slack, bot)

    assert await holding(bot, "zanzibar") == set()
    assert not [post.text for post in slack.posted if "zanzibar" in post.text]
    [card] = slack.posts(slack.staff_channel)
    assert say("ticket.claim") in card.buttons
    await slack.say("Where did you get that?", user=slack.other, **here)
    assert "password" in (await slack.replies(asked.thread, 5))[-1].text.lower()


async def test_what_the_model_repeated_goes_too_whoever_it_was_said_to(slack, model, bot):
    scene, other = Scene(slack), {"user": slack.other}
    model.script(
        "Decision",
        decides("chat", message="Hello to you."),
        writes(("A closed period can be reopened for 30 days.", "30 days"), coverage="partial", message="No zanzibar."),
        decides("not_found", message="The docs have no zanzibar discount.", summary="A zanzibar discount"),
    )
    asked, hello = await scene.answer("Hello there", **other)
    await slack.say("Can I reopen a closed period in zanzibar?", thread=asked.thread)
    await scene.post(asked.thread, "No zanzibar.")
    await slack.say("Is there a discount in that place?", thread=asked.thread, **other)
    await scene.post(asked.thread, "no zanzibar discount")
    card = await scene.post(slack.staff_channel, "A zanzibar discount")
    await bot.idle()

    await forget_in_chat(slack, bot)

    assert await holding(bot, "zanzibar") == set()
    assert not [post.text for post in slack.posted if "zanzibar" in post.text]
    assert (hello.text, "a discount in that place" in card.text) == ("Hello to you.", True)


async def test_a_topic_or_a_files_name_leaves_the_posts_that_repeated_it(slack, start_bot):
    bot = await start_bot(docs=None)
    shared = await slack.say("Hello", user=slack.other)
    await slack.replies(shared.thread)
    await slack.say("research: zanzibar tariffs", thread=shared.thread)
    await slack.say("research: zanzibar tariffs")
    await slack.say("Hello", files={"zanzibar.png": b"\x89PNG\r\n"})
    await slack.until(lambda: len(showing(slack, "zanzibar")) == 3)
    await bot.idle()

    await forget_in_chat(slack, bot)

    assert showing(slack, "zanzibar") == []
    assert await holding(bot, "zanzibar") == set()


async def test_a_forgotten_thread_takes_its_saved_answer_and_the_quotes_of_it(each_database, slack, bot, footnote):
    scene = Scene(slack)
    question = "Do you offer a discount for charities in zanzibar?"
    await scene.press(await scene.draft(bot, question=question), say("learning.save"))
    await bot.until(lambda connection: tables_holding(connection, "zanzibar") >= {"staff_answers"})
    _, quoted = await scene.answer("Do you offer a discount for charities?", user=slack.other)
    await bot.idle()
    assert await holding(bot, "zanzibar") >= {"passages", "receipts", "answer_drafts"}
    [ticket] = await bot.rows("tickets")

    result = await footnote("forget", "--thread", ticket.place.rpartition(":")[2])

    assert (result.code, result.out) == (0, "Erased conversations: 1, saved answers: 1.\n"), result.err
    assert await holding(bot, "zanzibar") == await holding(bot, "registration number") == set()
    await bot.idle()
    assert say("privacy.blank") in quoted.text


async def test_a_turn_under_way_cannot_bring_the_words_back(discord, model, gate, bot):
    asked = await discord.direct(f"{RESET}, zanzibar?")
    await model.until(lambda: model.asked("Decision"))
    await bot.took(await discord.direct("And the second zanzibar?"))
    command = await discord.command("footnote", "forget")  # in the guild, where their key is another
    await bot.until(lambda connection: connection.scalar(sa.text("SELECT count(*) = 1 FROM inbox")))
    gate.set()
    await discord.shown(command, 2)
    await bot.idle()
    assert await holding(bot, "zanzibar") == set()
    assert len(discord.posts(asked.thread)) == 1


@pytest.mark.parametrize("ending", ["finishes", "fails", "is cut off"])
async def test_a_question_deleted_in_mid_turn_leaves_nothing(each_database, slack, start_bot, ending, monkeypatch):
    bot, reached, deleted = await start_bot(docs=None), asyncio.Event(), asyncio.Event()
    take_turn, read_attachments = worker.take_turn, runner.read_attachments

    async def reading_slowly(*arguments):
        reached.set()
        await deleted.wait()
        return await read_attachments(*arguments)

    async def ending_so(*arguments, **options):
        reply = await take_turn(*arguments, **options)
        if ending != "finishes":
            raise RuntimeError if ending == "fails" else progress.WorkflowQueued  # which ends the job there and then
        return reply

    monkeypatch.setattr(runner, "read_attachments", reading_slowly)
    monkeypatch.setattr(worker, "take_turn", ending_so)
    asked = await slack.say("What is the zanzibar code?", files={"zanzibar.txt": b"The zanzibar code is 12."})
    await reached.wait()
    await slack.delete(asked)
    row = await bot.took(asked, state="done")
    deleted.set()
    await bot.until(lambda connection: "workflow_status" in tables_holding(connection, "SUCCESS"))
    if ending == "is cut off":
        await worker.Worker(bot.services, bot.platforms, bot.delivery, bot.desk).handle(row.number)

    assert await holding(bot, "zanzibar") == set()
    assert slack.posted == []


async def test_the_file_of_a_question_deleted_after_its_answer_is_quoted_no_more(slack, start_bot):
    bot = await start_bot(docs=None)
    files = {"office.txt": b"The door code is 1234.\n\n# Parking\n\nThe car park is behind the zanzibar building."}
    asked, _ = await Scene(slack).answer("What is the door code?", files=files)
    await slack.delete(asked)
    await bot.until(lambda connection: "attachments" not in tables_holding(connection, "zanzibar"))
    await slack.say("Where is the car park?", thread=asked.thread, user=slack.other)
    assert "zanzibar" not in (await slack.replies(asked.thread, 2))[-1].text


async def test_retention_expires_idle_conversations_whole_and_keeps_saved_answers(each_database, slack, start_bot):
    bot, scene = await start_bot(retention_days=30), Scene(slack)
    await scene.answer(f"{RESET}, zanzibar?")
    await scene.press(await scene.draft(bot), say("learning.save"))
    await bot.until(lambda connection: connection.scalar(sa.text("SELECT count(*) FROM staff_answers")))
    await scene.answer(f"{RESET}, quokka?")
    await bot.idle()
    age = (
        "UPDATE threads SET active_at = 0 WHERE id NOT IN (SELECT thread_id FROM turns WHERE question LIKE '%quokka%')"
    )
    await bot.db.write(lambda connection: connection.execute(sa.text(age)))

    await apply_retention(eraser(bot))

    assert await holding(bot, "zanzibar") == set()
    assert len(await bot.rows("threads")) == 2  # staff worked on the other's ticket just now
    assert await eraser(bot).expire(time.time() + 29 * DAY) == 0
    assert await eraser(bot).expire(time.time() + 31 * DAY) == 2
    assert await holding(bot, "quokka") == set()
    assert len(await bot.rows("staff_answers")) == 1


async def test_a_name_means_every_conversation_of_one_place_and_never_several_places(db):
    direct = ConversationRef("slack", "T", "D1")
    both = [await db.write(thread_for, direct, "a", private=True, idle_seconds=1, now=now) for now in (0, 9)]
    for channel in ("C1", "C2"):
        await db.write(thread_for, ConversationRef("slack", "T", channel, "1.5"), "a", private=False)
    assert sorted(await db.read(threads_named, "D1")) == both
    assert await db.read(threads_named, both[1]) == [both[1]]
    for unknown in ("", "%", "d1", "5", "C1"):
        assert await db.read(threads_named, unknown) == []
    with pytest.raises(UsageError, match="several"):
        await db.read(threads_named, "1.5")


def test_a_user_is_named_by_id_mention_or_key():
    assert {User.named(name) for name in ("U1", "<@U1>", "<@U1|ann>", "<@!U1>", " @U1 ")} == {User("U1")}
    assert User.named("discord::7") == User("7", "discord")
    with pytest.raises(UsageError):
        User.named("slack:T:")
