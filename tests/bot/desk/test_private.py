import pytest

from agent.messages import say
from tests.messages import words


async def test_a_direct_question_is_relayed_by_consent_and_learned_for_its_asker_alone(chat, bot, scene):
    await chat.direct(scene.answerable)
    asked = await chat.direct(scene.unanswerable)
    offer = await scene.post(asked.thread, words("handover.offer_private"), button=say("desk.yes_ticket"))
    assert await bot.rows("tickets") == []
    await scene.press(offer, say("desk.yes_ticket"), chat.asker)
    card = await scene.post(chat.staff_channel, words("ticket.asked_in_private", name="Asker"))
    assert words("desk.open_thread") not in card.text

    await chat.say("This one again...", user=chat.staff, thread=card.id, mention=False)
    await chat.submit(await scene.form(card, say("ticket.reply")), text=scene.staff_reply)
    assert "Staff" in (await scene.post(asked.thread, scene.staff_reply)).text
    before = len(chat.posts(asked.thread))
    await chat.direct("Is that *every* year?")
    await scene.post(card.id, words("relay.responded", name="Asker"))
    await bot.idle()
    assert len(chat.posts(asked.thread)) == before
    assert not any("This one again" in post.text for post in chat.posted)

    await scene.press(card, say("ticket.resolve"))
    await scene.press(await scene.post(card.id, words("learning.for_person")), say("learning.save"))
    assert "40%" not in (await scene.answer(scene.reworded))[1].text
    other = await chat.direct(scene.reworded, user=chat.other)
    assert "40%" not in (await chat.replies(other.thread))[0].text
    await chat.direct(scene.reworded)
    await scene.post(asked.thread, words("learning.byline", author="Staff"))


async def test_a_private_ask_is_answered_by_direct_message_and_never_in_the_channel(chat, bot, scene):
    offer = await chat.shown(await chat.command("ask", scene.unanswerable, private=True))
    agreed = await scene.press(offer, say("desk.yes_ticket"), chat.asker)
    assert words("ticket.told_private") in (await chat.shown(agreed)).text
    card = await scene.post(chat.staff_channel, words("ticket.asked_in_private", name="Asker"))
    await chat.submit(await scene.form(card, say("ticket.reply")), text=scene.staff_reply)
    await chat.until(lambda: any("40%" in post.text and chat.channels[post.channel].direct for post in chat.posted))
    await chat.direct("Thanks, will do")
    await scene.post(card.id, "Thanks, will do")

    await scene.press(card, say("ticket.resolve"))
    await scene.press(await scene.post(card.id, button=say("learning.save")), say("learning.save"))
    assert not [post for post in chat.posted if post.channel == chat.channel]
    assert "40%" not in (await scene.answer(scene.reworded, user=chat.other))[1].text


async def test_an_offer_is_the_askers_to_decline(chat, start_bot, docs, scene):
    bot = await start_bot(docs, escalation="offer")
    asked, offer = await scene.answer(scene.unanswerable)
    assert words("desk.asker_only") in (await scene.told(offer, say("desk.yes_ticket"), chat.other)).text
    await scene.press(offer, say("desk.no_ticket"), chat.asker)
    await chat.replies(asked.thread, 2)
    await bot.idle()
    assert not offer.buttons
    assert await bot.rows("tickets") == []


@pytest.mark.parametrize("chat", ["discord"], indirect=True)
async def test_what_is_learned_in_a_private_thread_stays_out_of_its_channel(chat, bot, scene):
    thread = chat.add_thread(chat.channel, "Just us", private=True)
    draft = await scene.draft(bot, thread=thread)
    assert words("learning.for_thread") in draft.text
    await scene.press(draft, say("learning.save"))
    assert "40%" not in (await scene.answer(scene.reworded, user=chat.other))[1].text
    await chat.say(scene.reworded, thread=thread)
    await scene.post(thread, words("learning.byline", author="Staff"))
