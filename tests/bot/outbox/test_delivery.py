"""One post on the platform, whatever happens to the request or the sender."""

import asyncio
import importlib
from contextlib import AsyncExitStack

import pytest

from agent.settings import load_settings
from agent.storage import open_database
from agent.storage.locks import open_presence
from agent.storage.tables.conversations import processes
from bot.chat.ephemeral import aside
from bot.chat.events import Person
from bot.chat.posts import Post
from bot.outbox import delivery as module
from bot.outbox import store as outbox
from bot.outbox.delivery import Delivery
from bot.outbox.store import State

LONG = Post("\n\n".join(f"Paragraph {number}. " + "word " * 300 for number in range(12)))


class Office:
    """Two processes that share a database."""

    async def open(self, stack, chat):
        settings, adapter = load_settings(), importlib.import_module(f"bot.platforms.{chat.name}")
        self.db = await stack.enter_async_context(open_database(settings))
        self.presences, deliveries = [], []
        for _ in range(2):
            self.platform = await stack.enter_async_context(adapter.open_platform(settings))
            self.presences.append(await stack.enter_async_context(open_presence(self.db, "worker")))
            deliveries.append(Delivery(self.db, self.presences[-1], {chat.name: self.platform}))
        self.first, self.second = deliveries
        self.place = await self.platform.locate(chat.channel)
        return self

    async def bury_first(self):
        dead = processes.delete().where(processes.c.id == self.presences[0].id)
        await self.db.write(lambda connection: connection.execute(dead))


@pytest.fixture
async def office(_surroundings, chat, monkeypatch):
    monkeypatch.setattr(module, "SETTLE_SECONDS", 0.01)
    async with AsyncExitStack() as stack:
        yield await Office().open(stack, chat)


async def test_a_post_is_sent_once_through_cut_connections_and_errors(chat, office):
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
            await office.first.send(f"post {number}", office.place, Post(f"Post {number}"), patience=60) is State.SENT
        )
    assert [post.text for post in chat.posted] == [f"Post {number}" for number in range(4)]


async def test_processes_that_race_send_it_once_and_a_new_version_edits_it_in_place(chat, each_database, office):
    racing = [one.send("key", office.place, LONG, patience=60) for one in (office.first, office.second) * 2]
    assert await asyncio.gather(*racing) == [State.SENT] * 4
    assert len(chat.posted) == len(office.platform.split(LONG)) > 1

    first_part = chat.posted[0]
    await office.second.send("key", office.place, Post("Retracted."))
    assert chat.posted == [first_part]
    assert first_part.text == "Retracted."


@pytest.mark.parametrize("stored", [True, False], ids=["after the platform had it", "before the platform had it"])
async def test_a_sender_that_froze_and_wakes_leaves_one_post(chat, office, stored):
    chat.nonce_seconds = 0
    held = chat.hold(stored=stored)
    frozen = asyncio.create_task(office.first.send("key", office.place, Post("Once")))
    await held.reached()
    assert await office.second.deliver("key", patience=0) is State.PENDING

    await office.bury_first()
    assert await office.second.deliver("key", patience=60) is State.SENT
    held.release()
    assert await frozen is State.SENT
    assert tuple(post.id for post in chat.posted) == (await office.db.read(outbox.get, "key")).message_ids
    assert len(chat.posted) == 1


async def test_a_refused_post_is_kept_with_its_remedy_and_can_move(chat, office):
    chat.archive(chat.channel)
    assert await office.first.send("key", office.place, Post("Card")) is State.REFUSED
    assert (await office.db.read(outbox.get, "key")).problem
    assert await office.db.read(outbox.waiting) == 1

    elsewhere = await office.platform.locate(chat.staff_channel)
    assert await office.first.send("key", elsewhere, Post("Card")) is State.SENT
    assert [post.channel for post in chat.posted] == [chat.staff_channel]


async def test_what_is_posted_aside_reaches_that_person_alone(chat, office):
    person = Person(chat.name, chat.workspace, chat.asker)
    await office.first.send("key", aside(office.place, person), Post("For you"))
    assert [post.channel for post in chat.posted] == [chat.direct_channel(chat.asker)]
