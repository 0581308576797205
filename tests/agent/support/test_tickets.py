import asyncio
import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.identity import Actor
from agent.providers.embeddings import Embedder
from agent.storage.tables.conversations import threads
from agent.support import actions
from agent.support.tickets import export, similar
from agent.support.tickets import store as tickets
from agent.support.tickets.opening import Opened, priority_of
from agent.support.tickets.timeline import events_of
from bot.settings import load_settings

ANA, BO = Actor("slack:T1:S1", "Ana"), Actor("slack:T1:S2", "Bo")


async def refusal(action):
    with pytest.raises(actions.Refusal) as raised:
        await action
    return raised.value


async def test_a_retried_request_gets_the_same_ticket_and_the_same_words(asked, escalate):
    first, second = await asked(), await asked("And the fee?")
    results = [await escalate(request) for request in (first, second, first, second)]
    assert results == [Opened(1, existing=False), Opened(1, existing=True)] * 2


async def test_a_thread_has_one_open_ticket_however_many_ask_at_once(db, asked, escalate):
    requests = [await asked(f"Question {n}") for n in range(6)]
    opened = await asyncio.gather(*map(escalate, requests))
    assert sorted(one.existing for one in opened) == [False] + [True] * 5
    assert len(await db.read(tickets.find_tickets)) == 1


async def test_claims_at_once_have_one_winner(db, asked, escalate):
    await escalate(await asked())
    staff = [Actor(f"slack:T1:S{n}", f"S{n}") for n in range(6)]
    outcomes = await asyncio.gather(*(db.write(actions.claim, 1, one) for one in staff), return_exceptions=True)
    assert outcomes.count(None) == 1
    assert [outcome.key for outcome in outcomes if outcome] == ["ticket.taken"] * 5
    assert (await db.read(tickets.get_ticket, 1)).owner == staff[outcomes.index(None)].key


async def test_a_ticket_lives_through_claim_resolve_and_reopen(db, asked, escalate):
    request = await asked()
    await escalate(request)
    await db.write(actions.claim, 1, ANA)
    assert await db.read(tickets.holds, request.thread_id)
    await db.write(actions.resolve, 1, BO)
    for action in (actions.resolve, actions.claim):
        assert (await refusal(db.write(action, 1, ANA))).key == "ticket.is_resolved"
    assert not await db.read(tickets.holds, request.thread_id)

    assert await escalate(await asked("It is still wrong"), "not_helped") == Opened(1, existing=False)
    ticket = await db.read(tickets.get_ticket, 1)
    assert (ticket.state, ticket.owner, ticket.resolved_at) == ("reopened", None, None)
    assert [event.kind for event in await db.read(events_of, 1)] == ["opened", "claimed", "resolved", "reopened"]


async def test_a_new_matter_gets_a_new_ticket_and_the_old_one_stays_shut(db, asked, escalate):
    await escalate(await asked())
    await db.write(actions.resolve, 1, ANA)
    assert (await escalate(await asked("Do you support SAML?"))).number == 2
    refused = await refusal(db.write(actions.reopen, 1, ANA))
    assert (refused.key, refused.values) == ("ticket.is_open", {"number": 2})


async def test_a_reply_is_masked_claims_its_ticket_and_is_refused_once_that_is_resolved(db, asked, escalate):
    await escalate(await asked())
    secret = "ghp_" + "a1B2c3" * 6
    for _ in range(2):
        await db.write(actions.reply, 1, ANA, f"Use {secret}", key="click:1")
    assert (await db.read(tickets.get_ticket, 1)).owner == ANA.key
    [answered] = [event for event in await db.read(events_of, 1) if event.kind == "answered"]
    assert secret not in answered.text

    await db.write(actions.resolve, 1, ANA)
    assert (await refusal(db.write(actions.reply, 1, BO, "One more thing."))).key == "ticket.is_resolved"
    await db.write(actions.reply, 1, BO, "One more thing.", allow_resolved=True)
    assert (await db.read(events_of, 1))[-1].text == "One more thing."
    assert (await db.read(tickets.get_ticket, 1)).state == "resolved"


async def test_a_forgotten_tickets_number_is_never_used_again(db, asked, escalate):
    await escalate(await asked())
    await db.write(lambda connection: connection.execute(threads.delete()))
    assert (await escalate(await asked())).number == 2


async def test_similar_tickets_are_open_ones_of_the_same_team(db, asked, escalate):
    settings = load_settings(slack_staff_channel="S", channels={"HR": {"staff_channel": "S2"}})
    embedder = Embedder.from_settings(settings)
    asked_in = [
        ("Why was my card charged twice this month?", "C1"),
        ("My card was charged twice this month, why?", "HR"),
        ("Does the mobile app have a dark theme?", "C1"),
        ("I was charged two times on my card", "C1"),
    ]
    for thread, (question, channel) in enumerate(asked_in):
        opened = await escalate(await asked(question, str(thread), channel=channel))
        await similar.compare(db, settings, embedder, await db.read(tickets.get_ticket, opened.number))
    assert (await db.read(tickets.get_ticket, 4)).similar == [1]


@pytest.mark.parametrize(
    ("question", "priority"),
    [("Production is down!", "high"), ("URGENT: payroll", "high"), ("Not urgent: fonts?", "normal"), ("Hi", "normal")],
)
def test_priority_follows_the_askers_words(question, priority):
    assert priority_of(question, "no_answer") == priority


@given(st.text('=+-@＝ \t\r\n;,"\u200bA1', max_size=8), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_assumes(text, separator):
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerow(["1", export.inert(text), "x"])
    cells = [cell for row in csv.reader(io.StringIO(out.getvalue(), newline=""), delimiter=separator) for cell in row]
    assert not any(re.match(r"[\s\u200b]*[=+\-@＝]", cell) for cell in cells)
    assert export.inert(text).replace("'", "") == text
