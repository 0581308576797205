import pytest
import sqlalchemy as sa

from agent.messages import say
from bot.worker import loop
from tests.messages import words

PAYROLL = "# Payroll\n\n## Reopening a period\n\nA closed period can be reopened for 30 days.\n"


class Scene:
    """What people do at the desk, on whichever platform the test runs."""

    unanswerable = "Do you offer a discount for charities?"
    reworded = "Is it cheaper for non-profits?"
    staff_reply = "Yes, 40%. Email sales with your registration number."
    answerable = "How long can a closed period be reopened?"

    def __init__(self, chat):
        self.chat = chat

    async def post(self, where, text="", *, button=None):
        """Waits for the bot's latest message there with this text, and that button."""

        def latest():
            posts = reversed(self.chat.posts(where))
            return next((post for post in posts if text in post.text and button in (None, *post.buttons)), None)

        return await self.chat.until(latest)

    async def press(self, post, label, user=None):
        """As one of the staff, unless another user is named."""
        await self.chat.until(lambda: label in post.buttons)
        return await self.chat.click(post, label, user=user or self.chat.staff)

    async def told(self, post, label, user=None):
        """What pressing it shows that person alone."""
        return await self.chat.shown(await self.press(post, label, user))

    async def form(self, post, label, user=None):
        """Presses a button that opens a form."""
        opened = await self.press(post, label, user)
        await self.chat.until(lambda: opened.form)
        return opened

    async def ticket(self, question=unanswerable, **where):
        asked = await self.chat.say(question, **where)
        await self.post(asked.thread, words("handover.opened"))
        return asked, self.chat.posts(self.chat.staff_channel)[-1]

    async def answer(self, question=answerable, **where):
        asked = await self.chat.say(question, **where)
        return asked, (await self.chat.replies(asked.thread))[0]

    async def draft(self, bot, **where):
        """A resolved ticket, and the draft of staff's reply to it."""
        asked, card = await self.ticket(**where)
        await self.chat.say(self.staff_reply, user=self.chat.staff, thread=asked.thread, mention=False)
        await self.heard(bot, self.staff_reply)
        await self.press(card, say("ticket.resolve"))
        return await self.post(card.id, button=say("learning.save"))

    async def heard(self, bot, text):
        said = "SELECT 1 FROM ticket_events WHERE text = :text"
        await bot.until(lambda connection: connection.scalar(sa.text(said), {"text": text}))


@pytest.fixture
def scene(chat):
    return Scene(chat)


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "payroll.md").write_text(PAYROLL)
    return tmp_path / "docs"


@pytest.fixture
async def bot(start_bot, docs):
    return await start_bot(docs)


@pytest.fixture(autouse=True)
def fast_polling(monkeypatch):
    monkeypatch.setattr(loop, "DESK_SECONDS", 0.3)
