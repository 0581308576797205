import asyncio
import time

from agent.core.identity import Actor
from agent.support import actions


async def test_the_card_holds_the_case_as_text_and_lists_similar_tickets(chat, bot, scene):
    first, _ = await scene.ticket()
    asked, card = await scene.ticket("Is there a charity discount? @everyone **now** [x](http://example.com)")
    assert "support team has it" in chat.posts(asked.thread)[0].text
    for words in (
        "Ticket 2",
        "Open",
        "Normal priority",
        "Asked by Asker",
        "Summary",
        "Steps tried",
        "Searched the documents",
    ):
        assert words in card.text
    assert "**now**" in card.text
    assert "Ticket 1" in card.text.partition("Similar open tickets")[2]
    assert "Open the thread" in card.text
    assert list(card.buttons) == ["Claim", "Resolve", "Reply"]
    assert not card.pinged

    await chat.say("And can my parrot have an account?", thread=first.thread)
    await scene.post(first.thread, "added it to ticket 1")
    await scene.post(chat.posts(chat.staff_channel)[0].id, "parrot")


async def test_a_long_question_is_given_whole_beneath_its_card(chat, bot, scene):
    _, card = await scene.ticket(
        "Can my parrot have an account? " + "It is a very clever bird. " * 50 + "Signed, Flint"
    )
    assert "Flint" not in card.text
    await scene.post(card.id, "Signed, Flint")


async def test_only_staff_claim_and_only_one_of_them_wins(chat, start_bot, docs, scene):
    colleague = chat.add_user("Colleague")
    chat.channels[chat.staff_channel].members.add(colleague)
    bot = await start_bot(docs)
    _, card = await scene.ticket()
    assert (await scene.told(card, "Claim", chat.other)).text == "Only staff can do that."

    clicks = await asyncio.gather(*(chat.click(card, "Claim", user=user) for user in (chat.staff, colleague)))
    [loser] = await chat.until(lambda: [click for click in clicks if click.private])
    [ticket] = await bot.rows("tickets")
    assert not ticket.owner.endswith(loser.user)
    assert f"{ticket.owner_name} already has ticket 1" in loser.private[0].text


async def test_an_unclaimed_ticket_gets_one_reminder_and_the_asker_can_reopen(chat, bot, scene):
    asked, card = await scene.ticket()
    for minutes in (59, 61, 200):
        await bot.desk.poll(bot.services, time.time() + minutes * 60)
    await bot.idle()
    [_, reminder] = chat.posts(chat.staff_channel)
    assert "after 61 min" in reminder.text

    await scene.press(reminder, "Resolve")
    resolved = await scene.post(asked.thread, "Staff marked ticket 1 as resolved")
    await scene.post(card.id, "nothing to save")
    assert "Only staff" in (await scene.told(resolved, "Reopen", chat.other)).text
    await scene.press(resolved, "Reopen", chat.asker)
    await chat.until(lambda: all("Reopened" in post.text and "Claim" in post.buttons for post in (card, reminder)))
    await scene.post(card.id, "Asker reopened ticket 1")


async def test_an_archived_staff_channel_loses_no_ticket(chat, bot, scene, caplog):
    chat.archive(chat.staff_channel)
    asked, reply = await scene.answer(scene.unanswerable)
    assert "nobody has been notified yet" in reply.text
    assert any(record.levelname == "WARNING" and chat.staff_channel in record.message for record in caplog.records)
    chat.restore(chat.staff_channel)
    await scene.post(chat.staff_channel, "Ticket 1")
    await scene.post(asked.thread, "Ticket 1 has reached the support team")


async def test_a_deleted_staff_channels_tickets_reach_its_successor(chat, start_bot, docs, scene):
    deleted = chat.new_id("channel")
    bot = await start_bot(docs, channels={chat.channel: {"staff_channel": deleted}})
    asked, reply = await scene.answer(scene.unanswerable)
    assert "nobody has been notified yet" in reply.text
    await bot.idle()
    await bot.restart(channels={})
    await scene.post(chat.staff_channel, "Ticket 1")
    await scene.post(asked.thread, "has reached the support team")


async def test_the_terminal_answers_in_the_thread_and_staff_hear_when_it_cannot(chat, bot, scene):
    asked, card = await scene.ticket()
    await bot.db.write(actions.reply, 1, Actor("terminal", "Ana"), "Yes, **40%**.")
    assert "Ana" in (await scene.post(asked.thread, "40%")).text
    await scene.post(chat.staff_channel, "Claimed by Ana")

    chat.archive(chat.channel)
    await bot.db.write(actions.reply, 1, Actor("terminal", "Ana"), "For schools too.")
    assert "For schools too." in (await scene.post(card.id, "hasn't reached the asker")).text


async def test_a_forgotten_ticket_leaves_other_cards_and_its_button_says_so(chat, bot, scene):
    _, card = await scene.ticket()
    _, alike = await scene.ticket("Is there a charity discount?")
    assert scene.unanswerable in alike.text
    forget = "DELETE FROM threads WHERE id = (SELECT thread_id FROM tickets WHERE number = 1)"
    await bot.db.write(lambda connection: connection.exec_driver_sql(forget))
    await chat.until(lambda: scene.unanswerable not in alike.text)
    assert "no longer works" in (await scene.told(card, "Claim")).text
