import time

import sqlalchemy as sa

from bot.desk.digest import WEEK
from tests.bot.worker.test_erasure import eraser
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


async def test_a_digest_that_forget_drops_unsent_is_made_again_without_what_was_forgotten(chat, bot, scene):
    await scene.ticket(QUESTION)
    [forgotten] = await bot.rows("threads")
    await scene.ticket()
    await bot.idle()
    chat.archive(chat.staff_channel)
    await bot.desk.poll(bot.services, time.time() + WEEK)
    refused = sa.text("SELECT 1 FROM outbox WHERE key LIKE 'digest:%' AND state = 'refused'")
    await bot.until(lambda connection: connection.scalar(refused))

    await eraser(bot).forget_threads([forgotten.id])
    chat.restore(chat.staff_channel)
    await bot.desk.poll(bot.services, time.time() + WEEK)
    digest = await scene.post(chat.staff_channel, words("insights.gaps"))
    assert scene.unanswerable in digest.text
    assert QUESTION not in digest.text
