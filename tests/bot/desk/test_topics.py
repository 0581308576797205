"""Topics: who gets a ticket, who is pinged, and where a confidential report never goes."""

import time

import pytest
import sqlalchemy as sa

from agent.core.identity import Actor
from agent.evaluation.asked import asked_openly
from agent.messages import say
from agent.storage.tables.conversations import threads, turns
from agent.support.tickets.store import find_tickets
from bot.desk.digest import WEEK
from bot.desk.viewer import find_viewer
from bot.server.doctor import _platform
from tests.bot.desk.test_helpdesk import helpdesk  # noqa: F401
from tests.messages import words
from tests.standins.helpdesks import ZendeskSupport
from tests.standins.model import Error, decides, faithful

REPORT = "I'm being bullied by my team lead, Quentin"
CONTACT = "Robin in the People team"
POLICY = "# Conduct\n\n## Harassment policy\n\nOur harassment policy forbids bullying of any kind.\n"


class Teams:
    def __init__(self, chat):
        self.chat, self.robin = chat, chat.add_user("Robin")
        self.people, self.billing = (chat.add_channel(n, private=True, members=[self.robin]) for n in ("hr", "billing"))
        self.group = getattr(chat, "staff_role", "S0BILLING")
        self.topics = [
            {
                "name": "Harassment",
                "description": "Harassment, bullying or discrimination by somebody at work",
                "staff_channel": self.people,
                "ping": self.robin,
                "confidential": True,
                "contact": CONTACT,
            },
            {
                "name": "Billing",
                "description": "Invoices, charges, refunds and payments",
                "staff_channel": self.billing,
                "ping": f"role:{self.group}" if self.group.isdigit() else self.group,
                "priority": "high",
            },
        ]

    @property
    def pings(self):
        return [post.pinged for post in self.chat.posted if post.pinged]

    def told_of(self, word):
        """The channels in which the bot repeated it."""
        return {post.channel for post in self.chat.posted if word in post.text}


@pytest.fixture
def teams(chat):
    return Teams(chat)


async def test_a_topics_ticket_goes_to_its_people_who_are_pinged_once_an_opening(chat, start_bot, docs, scene, teams):
    bot = await start_bot(docs, topics=teams.topics, staff=[chat.staff])
    asked = await chat.say(f"My invoice has the wrong VAT number <@{chat.other}> @everyone <!channel>")
    card = await scene.post(teams.billing, words("ticket.high"))
    await scene.post(card.id, say("ticket.ping", number=1))
    assert "Billing" in card.text and not chat.posts(chat.staff_channel)
    assert (await scene.told(card, say("ticket.claim"))).text == say("desk.staff_only")

    await scene.press(card, say("ticket.claim"), teams.robin)
    await scene.press(card, say("ticket.resolve"), teams.robin)
    draft = await scene.post(card.id, words("learning.nothing", number=1))
    await chat.submit(await scene.form(draft, say("learning.write"), teams.robin), question="VAT?", text="Email us.")
    await scene.press(draft, say("learning.widen"), teams.robin)
    await chat.until(lambda: say("learning.widen") not in draft.buttons)
    assert teams.pings == [{teams.group}]
    await scene.press(await scene.post(asked.thread, button=say("ticket.reopen")), say("ticket.reopen"), chat.asker)
    await chat.until(lambda: len(teams.pings) == 2)
    await bot.idle()
    assert teams.pings == [{teams.group}] * 2


@pytest.mark.parametrize(("chat", "each_database"), [("slack", "postgres"), ("discord", "sqlite")], indirect=True)
async def test_a_report_beside_an_open_ticket_reaches_only_its_own_people(
    chat, start_bot, docs, scene, teams, tavily, each_database
):
    (docs / "conduct.md").write_text(POLICY)
    bot = await start_bot(docs, topics=teams.topics)
    policy = "What is our harassment policy?"
    assert "forbids bullying" in (await scene.answer(policy))[1].text
    asked, _ = await scene.ticket()
    searches = len(tavily.searches)

    await chat.say(REPORT, thread=asked.thread, mention=False)
    reply = await scene.post(asked.thread, CONTACT)
    assert say("confidential.go_private") in reply.text and say("confidential.told") in reply.text
    card = await scene.post(teams.people, "Quentin")
    await chat.say("Quentin also hid my zither, where is it?", thread=asked.thread)
    await scene.post(card.id, "zither")
    await chat.say("research: Quentin and zithers", thread=asked.thread)
    await bot.idle()
    for later in (3700, WEEK):
        await bot.desk.poll(bot.services, time.time() + later)
    await scene.answer(user=teams.robin, channel=teams.people)
    for where in (chat.staff_channel, teams.people):
        listing = await chat.say("what is open?", user=teams.robin, channel=where)
        assert ("bullied" in (await chat.replies(listing.thread))[0].text) == (where == teams.people)
    await scene.press(card, say("ticket.resolve"), teams.robin)
    await scene.post(asked.thread, button=say("ticket.reopen"))
    await bot.desk.poll(bot.services)
    await bot.idle()

    assert len(tavily.searches) == searches and teams.pings == [{teams.robin}]
    assert teams.told_of("bullied") == {teams.people} and chat.staff_channel not in teams.told_of("Quentin")
    assert {event.ticket for event in await bot.rows("ticket_events") if "Quentin" in event.text} == {2}
    assert not await bot.rows("answer_drafts")

    async def note(turn, _):
        assert "Quentin" not in turn.question

    await asked_openly(bot.db, 10, note)
    prefix = (await bot.rows("tickets"))[0].asker.removesuffix(chat.asker)
    for user, numbers, readable in ((chat.staff, [1], [policy]), (teams.robin, [2], [])):
        viewer = await find_viewer(bot.desk.context, Actor(prefix + user))
        assert [ticket.number for ticket in await bot.db.read(find_tickets, viewer.tickets)] == numbers
        query = sa.select(turns.c.question).join(threads).where(viewer.threads)
        assert await bot.db.read(lambda connection, query=query: connection.scalars(query).all()) == readable


async def test_the_model_names_the_topic_in_its_one_call_even_unasked_and_under_review(
    chat, start_bot, docs, scene, teams, model, tavily
):
    channels = {chat.channel: {"listen": True, "trial": True}}
    bot = await start_bot(docs, topics=teams.topics, channels=channels)
    model.script("Decision", decides("web_search", "Quentin", topic="Harassment", actual_case=True, language="fr"))
    asked = await chat.say("Quentin me harcèle depuis des mois", mention=False)
    await scene.post(asked.thread, say("confidential.lead", "fr"))
    [call] = model.asked("Decision")
    assert teams.topics[0]["description"] in call.prompt and not model.asked("Choice")

    model.script("Decision", lambda call: faithful(call) | {"topic": "Harassment", "actual_case": False})
    await chat.say(scene.answerable, thread=asked.thread)
    await scene.post(teams.people, "30 days", button=say("desk.send"))
    assert "web_search" not in model.asked("Decision")[1].prompt

    model.script("Decision", decides("not_found"))
    quiet = await chat.say("Who has the stapler?", user=chat.other, mention=False)
    await bot.took(quiet, state="done")
    model.script("Decision", Error(400))
    model.script("Choice", Error(400))
    await chat.say(REPORT, thread=quiet.thread, mention=False)
    await scene.post(quiet.thread, CONTACT)
    await bot.desk.poll(bot.services, time.time() + WEEK)
    await bot.idle()
    assert not (tavily.searches or chat.posts(chat.staff_channel)) and teams.told_of("Quentin") == {teams.people}


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
async def test_with_no_chat_model_a_follow_up_stays_with_the_people_who_have_the_report(chat, start_bot, scene, teams):
    health = {"name": "Health", "description": "Somebody's physical or mental health, illness or medical condition"}
    await start_bot(None, topics=[teams.topics[0], teams.topics[0] | health | {"staff_channel": teams.billing}])
    await scene.post((asked := await chat.say(REPORT)).thread, CONTACT)
    await chat.say("It happened again today in standup", thread=asked.thread)
    await scene.post(asked.thread, say("confidential.added", number=1))
    assert not chat.posts(teams.billing)


async def test_in_private_it_asks_first_and_never_falls_back_to_other_staff(chat, start_bot, scene, teams):
    bot = await start_bot(None, topics=teams.topics)
    chat.archive(teams.people)
    asked = await chat.direct(REPORT)
    offer = await scene.post(asked.thread, say("confidential.offer"))
    assert CONTACT in offer.text and say("confidential.go_private") not in offer.text
    assert not await bot.rows("tickets")
    await scene.press(offer, say("desk.yes_ticket"), chat.asker)
    await scene.post(asked.thread, say("confidential.not_told", number=1))
    assert [ticket.question for ticket in await bot.rows("tickets")] == [REPORT]

    await bot.restart(topics=[teams.topics[0] | {"staff_channel": []}])
    await scene.post((await chat.say(REPORT)).thread, say("confidential.nobody"))
    await bot.desk.poll(bot.services)
    await bot.idle()
    assert not teams.told_of("Quentin") and not chat.posts(chat.staff_channel)
    platform = next(iter(bot.desk.context.platforms))
    assert "no channel" in next(f.detail for f in await _platform(platform, bot.settings) if "Topic" in f.subject)


@pytest.mark.parametrize("helpdesk", [ZendeskSupport], indirect=True)
async def test_a_report_written_to_a_claimed_ticket_is_withheld(chat, helpdesk, start_bot, docs, scene, teams):  # noqa: F811
    bot = await start_bot(docs, topics=teams.topics)
    asked = await chat.direct(scene.unanswerable)
    await scene.press(await scene.post(asked.thread, button=say("desk.yes_ticket")), say("desk.yes_ticket"), chat.asker)
    card = await scene.post(chat.staff_channel, "charities")
    await scene.press(card, say("ticket.claim"))
    await scene.post(asked.thread, "Staff")
    await chat.direct(REPORT)
    await scene.post(asked.thread, CONTACT)
    await chat.direct("We are a food bank.")
    await scene.post(card.id, "food bank")
    await scene.post((await chat.say(REPORT)).thread, say("confidential.told"))
    await bot.until(
        lambda connection: not connection.exec_driver_sql("SELECT 1 FROM ticket_events WHERE desk_due").all()
    )
    [there] = helpdesk.tickets
    assert ["food bank" in one.text for one in there.written()] == [True]
    assert teams.told_of("Quentin") == {teams.people}
