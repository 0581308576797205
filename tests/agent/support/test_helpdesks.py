"""The contract that every two-way help desk keeps, and the webhook's."""

import asyncio
import itertools
from contextlib import AsyncExitStack

import pytest

from agent.core.identity import Actor
from agent.storage import open_database
from agent.storage.locks import open_heartbeat
from agent.support import actions
from agent.support.helpdesks import make_helpdesk
from agent.support.helpdesks.courier import Courier
from agent.support.tickets import store as tickets
from agent.support.tickets import timeline
from agent.support.tickets.opening import delete_unseen, open_ticket
from bot.cli import staff
from bot.server import doctor
from bot.settings import load_settings
from tests.agent.support.conftest import new_request
from tests.messages import words
from tests.running import serving
from tests.standins.helpdesks import ACCOUNT, CUSTOMER, Jira, Receiver, ZendeskSupport

ASKER, STAFF = Actor("slack:T1:U1"), Actor("slack:T1:U2", "Sam")
LINK = "https://chat.example/thread/1"


class Office:
    """Workers that share a database. Each round comes after every wait has run out, but the desk's own."""

    def __init__(self, db, stack):
        self.db, self._stack, self._clock, self._threads = db, stack, itertools.count(step=10_000), itertools.count()

    async def worker(self, patient=False, **overrides):
        settings = load_settings(**overrides)
        await self._stack.enter_async_context(desk := make_helpdesk(settings))
        desk.settle_seconds *= patient
        heartbeat = await self._stack.enter_async_context(open_heartbeat(self.db, "worker"))
        self.courier = Courier(desk, settings, self.db, heartbeat, ["slack"], self._introduce)
        return self.courier

    async def _introduce(self, ticket):
        await self.db.write(tickets.update_ticket, ticket.number, link=LINK, asker_name="Ana")

    async def rounds(self, count=1, *couriers):
        for now in itertools.islice(self._clock, count):
            await asyncio.gather(*(courier.round(now) for courier in couriers or [self.courier]))

    async def open(self, question="Why was I debited twice?", for_desk=True):
        request = await new_request(self.db, question, str(next(self._threads)))
        facts = {"summary": "", "steps": ["Searched the documents"], "nearest": [], "language": "en"}
        opened = await self.db.write(
            open_ticket, request, question=question, reason="no_answer", for_desk=for_desk, **facts
        )
        return opened.number

    async def say(self, number, text):
        await self.db.write(timeline.add_event, number, "said", ASKER, text=text)

    async def ticket(self, number):
        return await self.db.read(tickets.get_ticket, number)

    async def relayed(self, number):
        events = await self.db.read(timeline.events_of, number)
        return [(event.name, event.text) for event in events if event.kind == "answered"]


@pytest.fixture(params=[ZendeskSupport, Jira])
async def desk(request, monkeypatch):
    async with request.param() as server:
        yield serving(server, monkeypatch)


@pytest.fixture
async def office(request):
    """On SQLite, unless the test asks for `each_database` first."""
    async with open_database(load_settings()) as db, AsyncExitStack() as stack:
        yield Office(db, stack)


async def filed(desk, office):
    await office.worker()
    number = await office.open()
    await office.rounds()
    return number, desk.tickets[-1]


async def examined():
    probe = next(probe for probe in doctor.PROBES if probe.subject == "Help desk")
    return [(finding.state, finding.detail) for finding in await doctor._outcome(probe, load_settings())]


async def test_two_workers_and_lost_replies_leave_one_ticket_and_each_message_once(each_database, desk, office):
    workers = await office.worker(), await office.worker()
    await office.open("An old ticket", for_desk=False)
    number = await office.open()
    desk.lose_reply("create"), desk.lose_reply("comment")
    await office.rounds(1, workers[0])
    desk.time_passes()
    for text in ("It was on Monday.", "And on Friday.", "And on Friday."):
        await office.say(number, text)
    await office.rounds(3, *workers)
    [there] = desk.tickets
    assert all(part in there.description.text for part in ("debited twice?", "Searched the documents", LINK, "Ana"))
    assert [one.text.split("\n")[-1] for one in there.comments] == ["It was on Monday.", *["And on Friday."] * 2]

    desk.page_size = 2
    desk.reply(there, "<p>Which <b>card</b>?</p>")
    desk.reply(there, "<p>A note</p>", public=False)
    desk.reply(there, "<p>Unclear</p>", public=None)
    desk.reply(there, "<p>For managers</p>", role="Managers")
    desk.reply(there, "<p>Me too</p>", CUSTOMER)
    desk.reply(there, "<p>Refunded.</p>", ACCOUNT)  # an agent who shares Footnote's account
    desk.set_status(there, "solved")
    await office.rounds(2, *workers)
    assert await office.relayed(number) == [("Dana Reyes", "Which **card**?"), (ACCOUNT, "Refunded.")]
    ticket = await office.ticket(number)
    assert (ticket.state, ticket.desk_problem, there.status) == ("resolved", "", "solved")

    assert f"footnote tickets resolve {number} --save" in there.comments[-1].text and not there.comments[-1].public
    settings = load_settings()
    saved = await office.db.write(actions.resolve_and_save, settings, number, STAFF, secluded=False)
    assert "Refunded." in saved.text
    assert desk.link(there) in await office.db.read(staff.list_tickets, settings, ["resolved"], "text")


async def test_a_write_that_is_still_on_its_way_is_not_repeated(desk, office):
    first, second = await office.worker(patient=True), await office.worker(patient=True)
    await office.open()
    hold = desk.hold(lambda request: request.kind == "create")
    killed = asyncio.create_task(office.rounds(1, first))
    await hold
    killed.cancel()
    await asyncio.wait([killed])
    hold.release()
    await office.rounds(2, second)
    assert len([request for request in desk.requests if request.kind == "create"]) == 1


async def test_text_stays_text(desk, office):
    await office.worker()
    text = "**Why** <b>is</b> {{ticket.comments}} [~admin] &amp;\n\n    {% raw %} 두 번?"
    await office.say(await office.open(text), text)
    await office.rounds(2)
    [there] = desk.tickets
    for shown in (there.description.text, there.comments[0].text):
        assert text in shown.replace("\N{WORD JOINER}", "")
    assert "FILLED IN" not in there.subject
    assert await office.relayed(1) == []


async def test_resolving_and_reopening_go_both_ways(desk, office):
    number, there = await filed(desk, office)
    await office.db.write(actions.reply, number, STAFF, "Refunded.")
    await office.db.write(actions.resolve, number, STAFF)
    await office.rounds(2)
    assert (there.status, [one.public for one in there.comments]) == ("solved", [False, False])
    await office.db.write(actions.reopen, number, ASKER)
    await office.rounds(2)
    assert (there.status, (await office.ticket(number)).state) == ("open", "reopened")
    for status, state in (("solved", "resolved"), ("open", "reopened")):
        desk.set_status(there, status)
        await office.rounds(2)
        assert (there.status, (await office.ticket(number)).state) == (status, state)

    desk.solvable = False
    await office.db.write(actions.resolve, number, STAFF)
    await office.rounds(2)
    assert (there.status, (await office.ticket(number)).state) == ("open", "resolved")
    assert "Sam marked ticket" in there.comments[-1].text


@pytest.mark.parametrize("status", ["solved", "closed"])
async def test_a_message_that_crosses_the_solving_still_reaches_an_open_ticket(desk, office, status):
    number, there = await filed(desk, office)
    desk.reply(there, "<p>Refunded.</p>")
    desk.set_status(there, status)
    await office.say(number, "It happened again.")
    await office.rounds(3)
    last = desk.tickets[-1]
    assert [one.status for one in desk.tickets] == (["open"] if status == "solved" else ["closed", "open"])
    assert ["It happened again." in one.text for one in last.written()] == [True]
    assert last is there or desk.link(there) in last.description.text
    assert await office.relayed(number) == [("Dana Reyes", "Refunded.")]
    assert (await office.ticket(number)).state == "claimed"


async def test_a_desk_that_closes_whatever_arrives_gets_no_flood_of_follow_ups(desk, office, monkeypatch):
    def closed_by_a_rule(*fields, add=desk._add_ticket):
        desk.set_status(there := add(*fields), "closed" if len(desk.tickets) < 5 else "open")
        return there

    monkeypatch.setattr(desk, "_add_ticket", closed_by_a_rule)
    await office.worker()
    await office.say(number := await office.open(), "It was on Monday.")
    await office.rounds(3)
    assert (len(desk.tickets), (await office.ticket(number)).state) == (2, "resolved")


async def test_a_message_that_waits_follows_its_edit_or_deletion(desk, office):
    number, there = await filed(desk, office)
    await office.db.write(timeline.add_event, number, "said", ASKER, key="mention", text="It was on Mnday.")
    await office.db.write(timeline.reword, "mention", "It was on Monday.")
    await office.db.write(delete_unseen, "mention")  # its turn is taken back
    request = await new_request(office.db, "Oops", "0")
    await office.db.write(timeline.add_event, number, "said", ASKER, key=request.id, text="Oops")
    facts = {"summary": "", "steps": [], "nearest": [], "language": "en", "reason": "asked", "for_desk": True}
    assert (await office.db.write(open_ticket, request, question="Oops", **facts)).existing
    await office.db.write(timeline.reword, request.id, "")  # deleted after its hand-over
    await office.rounds()
    assert [one.text.split("\n")[-1] for one in there.comments] == ["It was on Monday."]


async def test_an_idle_poll_is_one_request_however_many_tickets_are_closed(desk, office):
    await office.worker()
    numbers = [await office.open() for _ in range(4)]
    await office.rounds()
    for there in desk.tickets[1:]:
        desk.set_status(there, "closed")
    desk.age()
    await office.rounds(2)
    desk.requests.clear()
    await office.rounds()
    [poll] = desk.requests
    assert [str(one.id) in f"{poll.query}{poll.body}" for one in desk.tickets] == [True, *[desk.title == "Jira"] * 3]
    for number in numbers:  # Jira has no last state, so there it takes a week
        await office.db.write(tickets.update_ticket, number, resolved_at=1.0)
    await office.rounds()
    poll = desk.requests[-1]
    assert sum(str(one.id) in f"{poll.query}{poll.body}" for one in desk.tickets) == 1
    for text in ("One", "Two"):  # within a second, so under one date
        desk.reply(desk.tickets[0], text)
        await office.rounds()
    assert [text for number in numbers for _, text in await office.relayed(number)] == ["One", "Two"]


async def test_a_wrong_credential_or_field_is_reported_and_loses_nothing(desk, office, caplog):
    await office.worker()
    await office.say(await office.open(), "It was on Monday.")
    desk.revoke()
    await office.rounds(2)
    remedy = "JIRA_TOKEN" if desk.title == "Jira" else "ZENDESK_CLIENT_SECRET"
    [(state, detail)] = await examined()
    assert state == "failed" and remedy in detail and caplog.text.count(remedy) == 1
    desk.recover()
    desk.required = "product"
    await office.rounds(2)
    state, detail = (await examined())[-1]
    assert state == "failed" and "product" in detail and caplog.text.count("product") == 1
    await office.worker(patient=True, helpdesk_fields={"product": "payroll"})
    desk.throttle()
    await office.rounds(2)
    assert [len(there.comments) for there in desk.tickets] == [1]
    desk.required = None
    assert [state for state, _ in await examined()] == ["ok"]
    assert not any(secret in caplog.text for secret in desk.secrets)


async def test_what_was_resolved_during_an_outage_is_not_sent(desk, office):
    await office.worker()
    desk.down = True
    settled, _ = await office.open("Settled"), await office.open("Waiting")
    await office.rounds()
    await office.db.write(actions.resolve, settled, STAFF)
    desk.recover()
    await office.rounds(2)
    assert [there.subject for there in desk.tickets] == ["Waiting"]


async def test_another_sites_ticket_of_the_same_id_is_not_taken_for_ours(desk, office, monkeypatch):
    number, there = await filed(desk, office)
    async with type(desk)() as other:
        serving(other, monkeypatch)
        other.reply(strangers := other._add_ticket("Private", "Private", {"labels": []}), "For somebody else")
        await office.worker()
        await office.rounds()
        await office.say(number, "Any news?")
        await office.rounds(2)
        assert strangers.id == there.id and await office.relayed(number) == []
        assert [len(one.written()) for one in other.tickets] == [0, 1]


@pytest.mark.parametrize("desk", [Jira], indirect=True)
async def test_nothing_is_relayed_from_a_jira_project_where_every_comment_is_public(desk, office):
    number, there = await filed(desk, office)
    desk.project_type = "software"
    desk.reply(there, "A note", public=False)
    await office.rounds()
    assert await office.relayed(number) == []
    assert "not a Service Management project" in (await examined())[0][1]


@pytest.mark.parametrize("desk", [Receiver], indirect=True)
async def test_the_webhook_repeats_a_signed_event_under_its_id(desk, office, monkeypatch):
    await office.worker(patient=True)
    number, desk.failures = await office.open(), 1
    await office.say(number, "It was on Monday.")
    await office.rounds(2)
    await office.db.write(actions.resolve, number, STAFF)
    await office.rounds(2)
    await office.db.write(actions.reopen, number, STAFF)
    await office.rounds(2)
    kinds = [event["type"].removeprefix("ticket.") for event in desk.events]
    assert kinds == ["opened", "opened", "message", "resolved", "reopened"]
    assert desk.events[0]["id"] == desk.events[1]["id"] and len({event["id"] for event in desk.events}) == 4
    assert (desk.events[0]["ticket"]["link"], desk.events[2]["text"]) == (LINK, "It was on Monday.")
    assert [state for state, _ in await examined()] == ["ok"]
    monkeypatch.setenv("FOOTNOTE_HELPDESK_WEBHOOK_SECRET", "another")
    [(state, detail)] = await examined()
    assert state == "failed" and "WEBHOOK_SECRET" in detail and "private-path" not in detail


async def test_a_message_that_the_desk_refuses_is_named_there_and_holds_up_nothing(desk, office):
    number, there = await filed(desk, office)
    desk.fail(lambda request: "unwelcome" in str(request.body), 422)
    for text in ("Here is an unwelcome log.", "It happened again today."):
        await office.say(number, text)
    await office.rounds(2)
    notice, later = (comment.text for comment in there.comments[-2:])
    assert words("helpdesk.refused") in notice and "again today" in later
    assert not (await office.ticket(number)).desk_problem and not await office.db.read(timeline.due_for_desk, number)


async def test_a_message_waits_whole_while_the_desk_refuses_every_comment(desk, office):
    number, there = await filed(desk, office)
    ref = (await office.ticket(number)).desk_ref
    desk.fail(lambda request: f"{ref}-" in str(request.body), 422)
    await office.say(number, "It happened again today.")
    await office.rounds(2)
    assert (await office.ticket(number)).desk_problem
    desk.recover()
    await office.rounds(2)
    assert ["again today" in comment.text for comment in there.comments if f"{ref}-" in comment.text] == [True]
