"""One post on the platform, whatever happens to the request or the sender."""

import asyncio
import importlib
import threading
from contextlib import AsyncExitStack

import pytest

from agent.storage import open_database
from agent.storage.locks import open_heartbeat
from agent.storage.tables.conversations import processes
from bot.chat.ephemeral import ephemeral_place
from bot.chat.events import Person
from bot.chat.posts import Post
from bot.outbox import delivery as module
from bot.outbox import store as outbox
from bot.outbox.delivery import Delivery
from bot.outbox.store import PostState
from bot.settings import load_settings

LONG = Post("\n\n".join(f"Paragraph {number}. " + "word " * 300 for number in range(12)))


class DeskContext:
    """Two processes that share a database."""

    async def open(self, stack, chat):
        settings, adapter = load_settings(), importlib.import_module(f"bot.platforms.{chat.name}")
        self.db = await stack.enter_async_context(open_database(settings))
        self.heartbeats, deliveries = [], []
        for _ in range(2):
            self.platform = await stack.enter_async_context(adapter.open_platform(settings))
            self.heartbeats.append(await stack.enter_async_context(open_heartbeat(self.db, "worker")))
            deliveries.append(Delivery(self.db, self.heartbeats[-1], {chat.name: self.platform}))
        self.first, self.second = deliveries
        self.place = await self.platform.locate(chat.channel)
        return self

    async def bury_first(self):
        dead = processes.delete().where(processes.c.id == self.heartbeats[0].id)
        await self.db.write(lambda connection: connection.execute(dead))


@pytest.fixture
async def context(_surroundings, chat, monkeypatch):
    monkeypatch.setattr(module, "SETTLE_SECONDS", 0.01)
    async with AsyncExitStack() as stack:
        yield await DeskContext().open(stack, chat)


async def test_a_post_is_sent_once_through_cut_connections_and_errors(chat, context):
    chat.nonce_seconds = 0  # Discord's own duplicate check lasts some minutes only
    faults = [
        lambda: chat.drop_connection(stored=True),
        lambda: chat.drop_connection(stored=False),
        lambda: chat.fail(503, stored=True),
        lambda: chat.fail(429, retry_after=0.05),
    ]
    for number, fault in enumerate(faults):
        fault()
        assert (
            await context.first.send(f"post {number}", context.place, Post(f"Post {number}"), patience=60)
            is PostState.SENT
        )
    assert [post.text for post in chat.posted] == [f"Post {number}" for number in range(4)]


async def test_processes_that_race_send_it_once_and_a_new_version_edits_it_in_place(chat, each_database, context):
    racing = [one.send("key", context.place, LONG, patience=60) for one in (context.first, context.second) * 2]
    assert await asyncio.gather(*racing) == [PostState.SENT] * 4
    assert len(chat.posted) == len(context.platform.split(LONG)) > 1

    first_part = chat.posted[0]
    await context.second.send("key", context.place, Post("Retracted."))
    assert chat.posted == [first_part]
    assert first_part.text == "Retracted."


@pytest.mark.parametrize("stored", [True, False], ids=["after the platform had it", "before the platform had it"])
async def test_a_sender_that_froze_and_wakes_leaves_one_post(chat, context, stored):
    chat.nonce_seconds = 0
    held = chat.hold(stored=stored)
    frozen = asyncio.create_task(context.first.send("key", context.place, Post("Once")))
    await held.reached()
    assert await context.second.deliver("key", patience=0) is PostState.PENDING

    await context.bury_first()
    assert await context.second.deliver("key", patience=60) is PostState.SENT
    held.release()
    assert await frozen is PostState.SENT
    assert tuple(post.id for post in chat.posted) == (await context.db.read(outbox.get, "key")).message_ids
    assert len(chat.posted) == 1


@pytest.mark.parametrize("puts", [True, False], ids=["a post", "no post"])
async def test_the_work_around_a_delivery_runs_once_and_the_last_only_when_the_post_is_out(chat, context, puts):
    posts_seen = []

    def first(connection):
        posts_seen.append(len(chat.posted))
        if puts:
            outbox.put(connection, "key", context.place, Post("Once"))

    def last(_):
        posts_seen.append(len(chat.posted))
        return "done"

    chat.fail(503, stored=False)
    assert await context.first.deliver_between("key", first, last, patience=60) == "done"
    assert posts_seen == [0, puts]


async def test_a_refused_post_is_kept_with_its_remedy_and_can_move(chat, context):
    chat.archive(chat.channel)
    assert await context.first.send("key", context.place, Post("Card")) is PostState.REFUSED
    assert (await context.db.read(outbox.get, "key")).problem
    assert await context.db.read(outbox.waiting) == 1

    elsewhere = await context.platform.locate(chat.staff_channel)
    assert await context.first.send("key", elsewhere, Post("Card")) is PostState.SENT
    assert [post.channel for post in chat.posted] == [chat.staff_channel]


async def test_what_is_posted_aside_reaches_that_person_alone(chat, context):
    person = Person(chat.name, chat.workspace, chat.asker)
    await context.first.send("key", ephemeral_place(context.place, person), Post("For you"))
    assert [post.channel for post in chat.posted] == [chat.direct_channel(chat.asker)]


async def test_a_long_post_is_split_off_the_event_loop(chat, context, monkeypatch):
    threads, split = set(), context.platform.split
    monkeypatch.setattr(context.platform, "split", lambda post: threads.add(threading.current_thread()) or split(post))
    await context.second.send("key", context.place, LONG, patience=60)
    assert len(chat.posted) > 1
    assert threading.current_thread() not in threads
