import asyncio
import copy
import time

import pytest

from agent.core.identity import Actor
from agent.messages import say
from agent.support import actions
from agent.support.saved_answers.store import DAY
from tests.bot.desk.conftest import Scene
from tests.bot.worker.test_erasure import eraser
from tests.messages import words
from tests.standins.model import decides, writes


async def test_the_card_holds_the_case_as_text_and_lists_similar_tickets(chat, bot, scene):
    first, _ = await scene.ticket()
    asked, card = await scene.ticket("Is there a charity discount? @everyone **now** [x](http://example.com)")
    assert words("ticket.told") in chat.posts(asked.thread)[0].text
    for part in (
        words("ticket.heading", number=2),
        words("ticket.open"),
        words("ticket.normal"),
        words("ticket.asked_by", name="Asker"),
        words("ticket.summary"),
        words("ticket.steps"),
        "Searched the documents",
    ):
        assert part in card.text
    assert "**now**" in card.text
    assert words("ticket.similar_one", number=1) in card.text.partition(words("ticket.similar"))[2]
    assert words("desk.open_thread") in card.text
    assert list(card.buttons) == [say("ticket.claim"), say("ticket.resolve"), say("ticket.reply")]
    assert not card.pinged

    await chat.say("And can my parrot have an account?", thread=first.thread)
    await scene.post(first.thread, words("handover.added", number=1))
    await scene.post(chat.posts(chat.staff_channel)[0].id, "parrot")


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
async def test_an_answer_that_is_cut_short_on_a_card_leaves_no_markup(chat, start_bot, scene):
    await start_bot()
    question = "can an approver invite contractors?"
    await scene.press((await scene.answer(question))[1], say("desk.person"), chat.asker)
    await chat.say("I need a human", thread=(await scene.answer(question))[0].thread)
    for card in await chat.replies(chat.staff_channel, 2):
        [line] = [line for line in card.text.splitlines() if "Only an Owner" in line]
        assert "*" not in line and line.endswith(("…", "..."))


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
    assert (await scene.told(card, say("ticket.claim"), chat.other)).text == say("desk.staff_only")

    clicks = await asyncio.gather(
        *(chat.click(card, say("ticket.claim"), user=user) for user in (chat.staff, colleague))
    )
    [loser] = await chat.until(lambda: [click for click in clicks if click.private])
    [ticket] = await bot.rows("tickets")
    assert not ticket.owner.endswith(loser.user)
    assert words("ticket.taken", name=ticket.owner_name, number=1) in loser.private[0].text


async def test_a_blank_reply_is_refused_and_claims_nothing(chat, bot, scene):
    _, card = await scene.ticket()
    sent = await chat.submit(await scene.form(card, say("ticket.reply")), text=" ")
    assert (await chat.shown(sent)).text == say("desk.empty")
    assert [event.kind for event in await bot.rows("ticket_events")] == ["opened"]


async def test_an_unclaimed_ticket_gets_one_reminder_and_the_asker_can_reopen(chat, bot, scene):
    asked, card = await scene.ticket()
    for minutes in (59, 61, 200):
        await bot.desk.poll(bot.services, time.time() + minutes * 60)
    await bot.idle()
    [_, reminder] = chat.posts(chat.staff_channel)
    assert words("ticket.reminder", number=1, minutes=61) in reminder.text

    await scene.press(reminder, say("ticket.resolve"))
    resolved = await scene.post(asked.thread, words("relay.resolved", name="Staff", number=1))
    await scene.post(card.id, words("learning.nothing", number=1))
    assert words("desk.staff_only") in (await scene.told(resolved, say("ticket.reopen"), chat.other)).text
    await scene.press(resolved, say("ticket.reopen"), chat.asker)
    await chat.until(
        lambda: all(
            words("ticket.reopened") in post.text and say("ticket.claim") in post.buttons for post in (card, reminder)
        )
    )
    await scene.post(card.id, words("relay.reopened", name="Asker", number=1))


async def test_an_archived_staff_channel_loses_no_ticket(chat, bot, scene, caplog):
    chat.archive(chat.staff_channel)
    asked, reply = await scene.answer(scene.unanswerable)
    assert words("ticket.not_told", number=1) in reply.text
    assert any(record.levelname == "WARNING" and chat.staff_channel in record.message for record in caplog.records)
    chat.restore(chat.staff_channel)
    await scene.post(chat.staff_channel, words("ticket.heading", number=1))
    await scene.post(asked.thread, words("ticket.arrived", number=1))


async def test_a_deleted_staff_channels_tickets_reach_its_successor(chat, start_bot, docs, scene):
    deleted = chat.new_id("channel")
    bot = await start_bot(docs, channels={chat.channel: {"staff_channel": deleted}})
    asked, reply = await scene.answer(scene.unanswerable)
    assert words("ticket.not_told", number=1) in reply.text
    await bot.idle()
    await bot.restart(channels={})
    await scene.post(chat.staff_channel, words("ticket.heading", number=1))
    await scene.post(asked.thread, words("ticket.arrived", number=1))


async def test_the_terminal_answers_in_the_thread_and_staff_hear_when_it_cannot(chat, bot, scene):
    asked, card = await scene.ticket()
    await bot.db.write(actions.reply, 1, Actor("terminal", "Ana"), "Yes, **40%**.")
    assert "Ana" in (await scene.post(asked.thread, "40%")).text
    await scene.post(chat.staff_channel, words("ticket.claimed", name="Ana"))

    chat.archive(chat.channel)
    await bot.db.write(actions.reply, 1, Actor("terminal", "Ana"), "For schools too.")
    assert "For schools too." in (await scene.post(card.id, words("relay.undelivered"))).text


async def test_an_expired_ticket_leaves_other_cards_in_the_same_commit(slack, start_bot, docs):
    bot, scene = await start_bot(docs, retention_days=1), Scene(slack)
    await scene.ticket()
    cutoff = time.time()
    _, alike = await scene.ticket("Is there a charity discount?")
    assert scene.unanswerable in alike.text
    assert await eraser(bot).expire(cutoff + DAY) == 1
    assert scene.unanswerable not in await bot.stored_text()


async def test_a_forgotten_ticket_leaves_other_cards_and_its_button_says_so(chat, bot, scene):
    _, card = await scene.ticket()
    _, alike = await scene.ticket("Is there a charity discount?")
    assert scene.unanswerable in alike.text
    card = copy.deepcopy(card)  # as a screen still shows it, once the real one has lost its buttons
    await eraser(bot).forget_threads([ticket.thread_id for ticket in await bot.rows("tickets") if ticket.number == 1])
    await chat.until(lambda: scene.unanswerable not in alike.text)
    assert words("desk.stale") in (await scene.told(card, say("ticket.claim"))).text


async def test_a_card_repeats_nothing_and_its_suggestion_waits_for_staff(chat, start_bot, docs, scene, model, tmp_path):
    bot = await start_bot(docs)
    (tmp_path / "pay.md").write_text("# Auditors\n\nAn auditor can reopen a closed period for 900 days.\n")
    await bot.learn(tmp_path / "pay.md", collection="finance")
    question, closest = "Can an auditor reopen a closed period?", "A closed period can be reopened for 30 days."
    partly = writes((closest, closest), action="not_found", summary=question)
    model.script("Decision", partly, decides("hand_over"), decides("person"))
    (first, written), (_, unfit), (second, quoted), (_, stale) = [await scene.ticket(question) for _ in range(4)]
    assert closest not in unfit.text  # the model read it, and took nothing from it
    for card in (written, quoted):
        assert card.text.count(question) == card.text.count(closest) == card.text.count("Payroll") == 1
        assert "900" not in card.text

    label = say("ticket.send_suggested")
    assert (await scene.told(written, label, chat.other)).text == say("desk.staff_only")
    await asyncio.gather(*(scene.press(written, label) for _ in range(2)))
    sent = await scene.post(first.thread, words("ticket.source"))
    assert closest in sent.text and "Staff" in sent.text
    form = await scene.form(quoted, say("ticket.edit_suggested"))
    assert closest in form.form.fields["text"] and len(chat.posts(second.thread)) == 1
    await chat.submit(form, text="Auditors too.")
    await scene.post(second.thread, "Auditors too.")

    await bot.restart(channels={chat.channel: {"collections": []}})
    await chat.until(lambda: closest not in stale.text and label not in stale.buttons)
    assert [event.kind for event in await bot.rows("ticket_events")].count("answered") == 2
