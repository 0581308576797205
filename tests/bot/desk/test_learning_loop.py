import time
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from agent.messages import say
from agent.support.saved_answers.store import DAY
from tests.messages import words
from tests.standins.model import writes


async def test_a_question_that_needed_a_person_once_needs_none_again(each_database, chat, bot, scene):
    asked, card = await scene.ticket()
    await scene.press(card, say("ticket.claim"))
    await scene.post(chat.staff_channel, words("ticket.claimed", name="Staff"))
    await chat.say("I bet it's 90%.", user=chat.other, thread=asked.thread, mention=False)
    await chat.say(scene.staff_reply, user=chat.staff, thread=asked.thread, mention=False)
    await chat.say("Great, is that for good?", thread=asked.thread, mention=False)
    await scene.heard(bot, "Great, is that for good?")
    await bot.restart()
    await scene.press(card, say("ticket.resolve"))
    draft = await scene.post(card.id, button=say("learning.save"))
    assert scene.staff_reply in draft.text
    assert "90%" not in draft.text
    assert "Great" not in draft.text
    assert await bot.rows("staff_answers") == []

    await scene.press(draft, say("learning.save"))
    await scene.post(card.id, words("learning.saved", number=1))
    _, answer = await scene.answer(scene.reworded, user=chat.other)
    byline = words("learning.byline", author="Staff", date=datetime.now(UTC).date())
    assert "40%" in answer.text
    assert byline in answer.text
    receipt = await scene.told(answer, say("desk.sources"), chat.other)
    assert scene.staff_reply in receipt.text
    assert byline in receipt.text
    assert chat.posts(chat.staff_channel) == [card]
    assert words("ticket.resolved", name="Staff") in card.text
    assert len(chat.posts(asked.thread)) == 2  # the ticket and its resolution: the bot kept out of the talk


async def test_a_saved_answer_stays_in_its_channel_until_staff_share_it(chat, start_bot, docs, scene):
    elsewhere = chat.add_channel("sales")
    draft = await scene.draft(await start_bot(docs))
    assert words("desk.staff_only") in (await scene.told(draft, say("learning.save"), chat.asker)).text
    form = await scene.form(draft, say("desk.edit"))
    assert form.form.fields == {"question": scene.unanswerable, "text": scene.staff_reply}
    await chat.submit(form, text="Yes, 45%.")
    await chat.until(lambda: words("learning.saved", number=1) in draft.text)
    assert "45%" not in (await scene.answer(scene.reworded, channel=elsewhere))[1].text

    await scene.press(draft, say("learning.widen"))
    _, answer = await scene.answer(scene.reworded, channel=elsewhere)
    assert "45%" in answer.text
    retracted = await scene.told(await scene.told(answer, say("desk.sources")), say("correction.retract"))
    assert words("learning.removed", number=1) in (await scene.told(retracted, say("learning.remove"))).text
    assert "45%" not in (await scene.answer(scene.reworded))[1].text


async def test_an_old_answer_comes_back_for_review_once(chat, bot, scene):
    await scene.press(await scene.draft(bot), say("learning.save"))
    for _ in range(2):
        await bot.desk.poll(bot.services, time.time() + 181 * DAY)
    review = await scene.post(chat.staff_channel, words("learning.review", number=1))
    await scene.press(review, say("learning.keep"))
    await bot.idle()
    assert say("learning.keep") not in review.buttons
    assert len(chat.posts(chat.staff_channel)) == 2


async def test_the_draft_follows_staffs_edits_and_saves_nothing_once_discarded(chat, bot, scene):
    asked, card = await scene.ticket()
    aside, reply = [
        await chat.say(text, user=chat.staff, thread=asked.thread, mention=False)
        for text in ("Wrong thread", "Yes, 4%.")
    ]
    await scene.heard(bot, "Yes, 4%.")
    await chat.delete(aside)
    await chat.edit(reply, "Yes, 40%.")
    await scene.heard(bot, "Yes, 40%.")
    await scene.press(card, say("ticket.resolve"))
    draft = await scene.post(card.id, "Yes, 40%.")
    assert "Wrong thread" not in draft.text
    await scene.press(draft, say("desk.discard"))
    await chat.until(lambda: not draft.buttons)
    assert await bot.rows("staff_answers") == []


async def test_with_a_chat_model_the_draft_is_tidied_and_then_served(model, chat, bot, scene):
    model.script("LearnedAnswer", {"question": "Is there a charity discount?", "answer": "Yes, 40%."})
    draft = await scene.draft(bot)
    assert "Is there a charity discount?" in draft.text
    await scene.press(draft, say("learning.save"))
    model.script("Decision", writes(("Yes, 40%.", "40%")))
    assert "40%" in (await scene.answer(scene.reworded, user=chat.other))[1].text


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
async def test_drafting_spends_the_days_tokens_and_stops_when_they_are_gone(model, chat, start_bot, docs, scene):
    bot = await start_bot(docs, daily_tokens=10)
    model.script("LearnedAnswer", {"question": "Is there a charity discount?", "answer": "Yes, 40%."})
    cards = []
    for user in (chat.asker, chat.other):
        asked, card = await scene.ticket(user=user)
        await bot.db.write(lambda connection: connection.execute(sa.text("DELETE FROM allowances")))
        await chat.say(
            reply := f"{scene.staff_reply} Ask for plan {len(cards)}.",
            user=chat.staff,
            thread=asked.thread,
            mention=False,
        )
        await scene.heard(bot, reply)
        cards.append(card)
    drafts = []
    for card in cards:
        await scene.press(card, say("ticket.resolve"))
        drafts.append(await scene.post(card.id, button=say("learning.save")))
    assert "Is there a charity discount?" in drafts[0].text
    assert scene.staff_reply in drafts[1].text
    assert len(model.asked("LearnedAnswer")) == 1
