"""Limits and budgets bind whoever calls `take_turn`, with no chat platform or inbox in between."""

import asyncio
import uuid
from dataclasses import replace

import pytest

from agent.conversations.threads import thread_for
from agent.core.request import ConversationRef, Request
from agent.graph.turn import give_up, take_turn
from agent.limits.questions import LimitReached
from agent.messages import say
from agent.storage.tables.operations import allowances
from tests.workflows import QUERIES, TOPIC, play_researcher

REOPEN = "Can I reopen a closed period?"
RESEARCH = f"research: {TOPIC}"


async def request_of(agent, text, key="ann", *, thread="t", **fields):
    """As a new front end would make it, knowing nothing of limits."""
    place, user = ConversationRef("api", "", "", thread or ""), f"api::{key}"
    thread_id = thread and await agent.services.db.write(thread_for, place, user, private=True)
    return Request(uuid.uuid4().hex, text, thread_id, place, user, collections=frozenset({"default"}), **fields)


async def ask(agent, *arguments, **fields):
    return await take_turn(agent.services, await request_of(agent, *arguments, **fields))


@pytest.mark.parametrize("thread", ["t", None], ids=["in a thread", "alone"])
async def test_the_hourly_limits_bind_a_request_that_says_nothing_of_them(each_database, start_agent, thread):
    agent = await start_agent(docs=None, user_questions_per_hour=1, workspace_questions_per_hour=2)
    for key, next_key, limit in (("ann", "ann", "user"), ("bob", "cy", "workspace")):
        await ask(agent, "Hello", key, thread=thread)
        with pytest.raises(LimitReached) as raised:
            await ask(agent, "Hello", next_key, thread=thread)
        assert raised.value.limit == limit


async def test_a_stored_reply_is_free_and_a_refused_request_can_be_made_again_later(start_agent):
    agent = await start_agent(docs=None, user_questions_per_hour=1)
    first, second = await request_of(agent, "Hello"), await request_of(agent, "Thanks")
    assert await take_turn(agent.services, first) == await take_turn(agent.services, first)
    with pytest.raises(LimitReached):
        await take_turn(agent.services, second)
    an_hour_ago = allowances.update().values(used_at=allowances.c.used_at - 3600)
    await agent.services.db.write(lambda connection: connection.execute(an_hour_ago))
    assert (await take_turn(agent.services, second)).kind == "chat"


@pytest.mark.parametrize("thread", ["t", None], ids=["in a thread", "alone"])
async def test_answers_are_quoted_once_their_budget_is_spent(start_agent, model, thread):
    agent = await start_agent(daily_tokens=10)
    assert [(await ask(agent, REOPEN, key, thread=thread and key)).mode for key in "ab"] == ["written", "quoted"]
    assert (await ask(agent, REOPEN, counted=True, thread=thread)).mode == "quoted"
    assert len(model.calls) == 1


async def test_an_unlimited_request_meets_no_limit_and_uses_none_up(start_agent, model):
    play_researcher(model)
    agent = await start_agent(user_questions_per_hour=1, daily_tokens=10, workflows_for="staff")
    replies = [await ask(agent, text, thread=None, unlimited=True) for text in (REOPEN, REOPEN, RESEARCH)]
    assert [reply.mode for reply in replies] == ["written"] * 3
    assert await agent.services.db.read(lambda connection: connection.execute(allowances.select()).all()) == []


async def test_a_run_under_way_counts_against_its_asker_alone(start_agent, model):
    may_end = asyncio.Event()

    async def held_up(call):
        await may_end.wait()
        return {"queries": QUERIES}

    play_researcher(model)
    model.script("Queries", held_up)
    agent = await start_agent(user_workflows_per_day=1)
    first = asyncio.create_task(ask(agent, RESEARCH))
    await model.until(lambda: model.asked("Queries"))
    assert (await ask(agent, RESEARCH, thread=None)).text == say("limits.runs", limit=1)
    may_end.set()
    assert (await first).kind == "report"
    assert (await ask(agent, "persona: a nurse")).text == say("limits.runs", limit=1)
    assert (await ask(agent, RESEARCH, "bob", thread=None)).kind == "report"


async def test_a_plan_counts_at_its_go_ahead_which_a_spent_budget_refuses(start_agent, model):
    play_researcher(model)
    agent = await start_agent(user_workflows_per_day=1, daily_workflow_tokens=10)
    assert (await ask(agent, f"research: --effort deep {TOPIC}")).awaits == "go-ahead"
    assert (await ask(agent, "yes")).text == say("limits.workflows_spent")
    assert (await ask(agent, REOPEN, thread=None)).mode == "written"
    richer = await start_agent(docs=None, user_workflows_per_day=1)
    assert (await ask(richer, "yes")).kind == "report"


async def broken_off(agent, text, **fields):
    """A request whose run was counted, and that raised at its first report."""

    async def fail(line):
        raise RuntimeError(line)

    request = await request_of(agent, text, **fields)
    with pytest.raises(RuntimeError):
        await take_turn(agent.services, request, progress=fail)
    return request


async def test_a_run_that_is_given_up_is_given_back(start_agent):
    agent = await start_agent(user_workflows_per_day=1)
    await give_up(agent.services, await broken_off(agent, RESEARCH))
    assert (await ask(agent, RESEARCH)).kind == "report"


async def test_a_go_ahead_that_is_refused_at_its_second_try_is_given_back(start_agent):
    agent = await start_agent(user_workflows_per_day=1, workflows_for="staff")
    await ask(agent, f"research: --effort deep {TOPIC}", staff=True)
    go_ahead = await broken_off(agent, "yes", staff=True)
    assert (await take_turn(agent.services, replace(go_ahead, staff=False))).text == say("limits.staff_only")
    assert (await ask(agent, "yes", staff=True)).kind == "report"


async def test_workflows_that_are_reserved_for_staff_need_a_request_that_says_so(start_agent, model):
    play_researcher(model)
    agent = await start_agent(workflows_for="staff")
    assert (await ask(agent, RESEARCH)).text == say("limits.staff_only")
    assert (await ask(agent, RESEARCH, staff=True)).kind == "report"
