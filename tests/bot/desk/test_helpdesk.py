"""What the asker sees when tickets go to a help desk."""

import pytest

from agent.messages import say
from agent.support.helpdesks import records
from tests.running import serving
from tests.standins.helpdesks import Jira, Receiver, ZendeskSupport


@pytest.fixture
async def helpdesk(request, monkeypatch):
    monkeypatch.setenv("FOOTNOTE_HELPDESK_POLL_SECONDS", "0.2")
    async with request.param() as server:
        yield serving(server, monkeypatch)


@pytest.mark.parametrize(("chat", "helpdesk"), [("slack", ZendeskSupport)], indirect=True)
async def test_a_ticket_waits_out_an_outage_with_no_staff_channel(chat, helpdesk, scene, start_bot, docs):
    helpdesk.down = True
    bot = await start_bot(docs, slack_staff_channel=None)
    asked = await chat.say(scene.unanswerable)
    await scene.post(asked.thread, say("helpdesk.waiting", number=1))
    helpdesk.recover()
    await scene.post(asked.thread, say("ticket.arrived", number=1))
    [there] = helpdesk.tickets

    await chat.say("We are a food bank.", user=chat.staff, thread=asked.thread, mention=False)
    await chat.say("And is there one for schools?", thread=asked.thread)
    await scene.post(asked.thread, say("handover.added", number=1))
    await bot.idle()
    chat.fail(503)
    helpdesk.reply(there, "<p>First, <!channel> register.</p>")
    helpdesk.reply(there, "<p>Then write to sales.</p>")
    helpdesk.set_status(there, "solved")
    await scene.post(asked.thread, "Zendesk marked ticket 1 as resolved")
    texts = [post.text for post in chat.posts(asked.thread)]
    assert len(texts) == 6 and "First" in texts[3] and "Dana Reyes" in texts[3] and "Then write" in texts[4]
    assert "nobody was notified" not in "".join(texts) and say("ticket.told") in texts[2]
    assert [one.text.split("\n")[-1] for one in there.written() if one.public] == ["And is there one for schools?"]


@pytest.mark.parametrize(("chat", "helpdesk"), [("discord", Jira)], indirect=True)
async def test_a_private_ticket_is_answered_there_and_offered_beneath_its_card(chat, helpdesk, scene, bot, monkeypatch):
    asked = await chat.direct(scene.unanswerable)
    offer = await scene.post(asked.thread, "be kept in their help desk")
    assert not helpdesk.tickets
    await scene.press(offer, say("desk.yes_ticket"), chat.asker)
    await scene.post(asked.thread, say("helpdesk.told_private"))
    [there], [card] = helpdesk.tickets, chat.posts(chat.staff_channel)
    helpdesk.reply(there, scene.staff_reply)
    await scene.post(asked.thread, scene.staff_reply)
    monkeypatch.setattr(records, "PATIENCE_SECONDS", 0)
    helpdesk.down = True
    await chat.direct("Ours is 4411.")
    await scene.post(asked.thread, say("helpdesk.message_waiting", number=1))
    helpdesk.recover()
    await scene.post(asked.thread, say("ticket.arrived", number=1))
    assert ["Ours is 4411." in one.text for one in there.written()] == [True]
    assert sum("help desk yet" in post.text for post in chat.posts(asked.thread)) == 1
    helpdesk.set_status(there, "solved")
    assert "Dana Reyes" in (await scene.post(card.id, scene.staff_reply, button=say("learning.save"))).text


@pytest.mark.parametrize(("chat", "helpdesk"), [("slack", Receiver)], indirect=True)
async def test_a_webhook_promises_no_reply(chat, helpdesk, scene, start_bot, docs):
    await start_bot(docs, slack_staff_channel=None)
    asked, answer = await scene.answer()
    assert say("ticket.now_open", number=1) in (await scene.told(answer, say("desk.person"), chat.asker)).text
    await scene.post(asked.thread, say("helpdesk.one_way", number=1))
    assert [event["type"] for event in helpdesk.events] == ["ticket.opened"]
