import time

from bot.desk.digest import WEEK
from tests.messages import words

QUESTION = "Can Ledgerly file my VAT return in Portugal?"


async def test_staff_get_one_digest_a_week_which_is_not_kept(chat, bot):
    question = await chat.say(QUESTION)
    await chat.replies(question.thread)

    def digests():
        return [post for post in chat.posts(chat.staff_channel) if words("insights.gaps") in post.text]

    await bot.desk.poll(bot.services, time.time() + WEEK)
    await chat.until(digests)
    await bot.idle()
    await bot.restart()
    await bot.desk.poll(bot.services, time.time() + WEEK)
    await bot.idle()
    (digest,) = digests()
    assert QUESTION in digest.text
    assert not [row for row in await bot.rows("outbox") if row.key.startswith("digest:")]
