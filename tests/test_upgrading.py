"""Today's code takes over from a release that was killed while serving. See `fixtures/make_serving.py`."""

import json
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from agent.storage.tables import schema
from agent.storage.tables.knowledge import sources
from agent.support.tickets import export
from agent.support.tickets.store import get_ticket
from tests.fixtures import make_serving as fixture
from tests.fixtures.make_serving import QUOTE, label_of
from tests.messages import words
from tests.workflows import play_researcher

INSTALLATIONS = sorted(Path(fixture.__file__).parent.glob("serving-*/*/"))


class OldChat:
    """A platform with the release's posts on it."""

    def __init__(self, chat, kept):
        fixture.restore_chat(chat, kept)
        self.chat, self.named = chat, kept["named"]

    def post(self, name):
        return next(post for post in self.chat.posted if post.id == self.named[name])

    async def press(self, post, action, user=None):
        return await self.chat.click(post, label_of(post, action), user=user)

    async def sees(self, where, text):
        return await self.chat.until(lambda: next((one for one in self.chat.posts(where) if text in one.text), None))


@pytest.fixture(params=INSTALLATIONS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def kept(request, home, monkeypatch):
    """Restores the database, and gives what was recorded beside it."""
    if request.param.name == "postgres":
        fixture.restore_postgres(request.param, url := request.getfixturevalue("postgres").new_database())
        monkeypatch.setenv("DATABASE_URL", url)
    else:
        fixture.restore_sqlite(request.param, home)
    return json.loads(fixture.read(request.param / "chats.json.gz"))


@pytest.fixture
def chats(kept, slack, discord, monkeypatch):
    restored = [OldChat(chat, kept[chat.name]) for chat in (slack, discord)]
    for name, value in (slack.environment | discord.environment | fixture.QUIET).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("FOOTNOTE_CHANNELS", kept["channels"])
    return restored


async def test_its_jobs_finish_its_threads_go_on_and_its_buttons_work(kept, chats, slack, discord, model, start_bot):
    """One test, since starting the bot is most of the cost."""
    play_researcher(model)
    bot = await start_bot(docs=None)
    await bot.idle()

    assert await bot.db.read(schema_differences) == []
    for ticket in kept["tickets"]:
        assert export.as_json(await bot.db.read(get_ticket, ticket["number"])).items() >= ticket.items()
    for old in chats:
        assert_unfinished_work_was_done_once(old, kept[old.chat.name])
        await assert_an_answer_gives_its_receipt_and_takes_a_rating(old, bot)
        await assert_a_plan_goes_ahead(old, model)
        await assert_a_ticket_is_claimed_answered_and_resolved(old)
        await assert_drafts_are_sent_and_saved(old)
    await assert_receipts_hold_after_the_next_sync(chats[0], bot)
    assert slack.refusals == discord.refusals == []


def schema_differences(connection):
    ours = {"include_name": lambda name, kind, _: kind != "table" or name in schema().tables}
    return compare_metadata(MigrationContext.configure(connection, opts=ours), schema())


def assert_unfinished_work_was_done_once(old, kept):
    answer, receipt = old.chat.posts(old.named["queued"])
    assert QUOTE in answer.text
    assert QUOTE in receipt.text
    assert words("receipts.synced") in receipt.text
    assert [post.id for post in old.chat.posted] == [*(post["id"] for post in kept["posted"]), answer.id, receipt.id]


async def assert_an_answer_gives_its_receipt_and_takes_a_rating(old, bot):
    chat, answer = old.chat, old.post("answer")
    await chat.say("Where did you get that?", thread=answer.thread, mention=False)
    by_button = await chat.shown(await old.press(answer, "reply.sources"))
    for receipt in (by_button, (await chat.replies(answer.thread, 2))[1]):
        assert QUOTE in receipt.text
        assert "Payroll › Reopening a period" in receipt.text
        assert words("receipts.synced") in receipt.text

    ratings = len(await bot.rows("ratings"))
    assert (await chat.shown(await old.press(answer, "reply.helpful"))).text == words("desk.thanks")
    assert len(await bot.rows("ratings")) == ratings + 1


async def assert_a_plan_goes_ahead(old, model):
    plan = old.post("plan")
    await old.press(plan, "reply.yes")
    await old.sees(plan.thread, QUOTE)
    await old.chat.until(lambda: not plan.buttons)
    assert not model.asked("Plan")


async def assert_a_ticket_is_claimed_answered_and_resolved(old):
    chat, card = old.chat, old.post("card")
    await old.press(card, "ticket.claim", chat.staff)
    await chat.until(lambda: words("ticket.claimed", name="Staff") in card.text)
    opened = await old.press(card, "ticket.reply", chat.staff)
    await chat.until(lambda: opened.form)
    await chat.submit(opened, text="Ask your accountant.")
    await chat.until(lambda: any("accountant" in post.text for post in chat.posted if post.channel == chat.channel))
    await old.press(card, "ticket.resolve", chat.staff)
    await chat.until(lambda: words("ticket.resolved", name="Staff") in card.text)


async def assert_drafts_are_sent_and_saved(old):
    chat, draft = old.chat, old.post("draft")
    await old.press(old.post("trial"), "trial.send", chat.staff)
    await old.sees(old.named["on_trial"], QUOTE)
    await old.press(draft, "draft.save", chat.staff)
    await chat.until(lambda: words("learning.saved") in draft.text)
    await old.sees((await chat.say("Is there a discount for charities?")).thread, "40% off")


async def assert_receipts_hold_after_the_next_sync(old, bot):
    """Today's code reads and splits the document its own way, which must not pass for a change to it."""
    Path("docs").mkdir()
    Path("docs/payroll.md").write_text(fixture.PAYROLL)
    here = sources.update().filter_by(name="docs").values(location=str(Path("docs").resolve()))
    await bot.db.write(lambda connection: connection.execute(here))  # the fixture holds no absolute path
    await bot.learn("docs")
    receipt = await old.chat.shown(await old.press(old.post("answer"), "reply.sources"))
    assert words("receipts.synced") in receipt.text
    assert len(await bot.rows("documents")) == 3  # with the two saved answers
