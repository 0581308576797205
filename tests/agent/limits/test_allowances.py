import asyncio

from agent.core.reply import Reply
from agent.core.request import ALL_COLLECTIONS, ConversationRef, Request
from agent.core.route import Route
from agent.limits import allowances, budgets
from agent.limits.allowances import DAY
from agent.limits.questions import count_question
from bot.settings import load_settings

HERE = ConversationRef("slack", "T", "C")


def by(person, key="request"):
    return Request(key, "", user=f"slack:T:{person}", collections=ALL_COLLECTIONS)


def ask(connection, settings, people, now=0, place=HERE):
    return [count_question(connection, settings, f"slack:T:{person}", place, now) for person in people]


async def test_the_defaults_let_a_person_ask_dozens_and_a_workspace_hundreds_at_once(db):
    assert set(await db.write(ask, load_settings(), ["ann"] * 60 + list(range(500)))) == {None}


async def test_an_allowance_comes_back_evenly_and_a_flood_uses_up_only_its_own(db):
    settings = load_settings(user_questions_per_hour=2, workspace_questions_per_hour=3)
    assert await db.write(ask, settings, "aaaabc") == [None, None, "user", "user", None, "workspace"]
    assert await db.write(ask, settings, "c", place=ConversationRef("slack", "T2", "C")) == [None]
    assert await db.write(ask, settings, "a", now=1799) == ["user"]
    assert await db.write(ask, settings, "aa", now=1800) == [None, "user"]


async def test_questions_that_arrive_together_are_counted_exactly(db):
    settings = load_settings(user_questions_per_hour=5)
    outcomes = await asyncio.gather(*(db.write(ask, settings, "a") for _ in range(12)))
    assert outcomes.count([None]) == 5


async def test_workflows_have_a_budget_apart_and_each_day_starts_afresh(db):
    settings, request = load_settings(daily_tokens=100, daily_workflow_tokens=100), by("a")
    await db.write(budgets.charge, request, Reply(kind="answer", text="", tokens=99), Route.QUESTION, 0)
    await db.write(budgets.charge, request, Reply(kind="report", text="", tokens=100), Route.RESEARCH, 0)
    assert await db.read(budgets.spent, settings, DAY - 1) == ["workflows"]
    assert await db.read(budgets.spent, settings, DAY) == []


async def test_runs_count_from_their_start_exactly_and_once_however_often_one_is_retried(db):
    settings, requests = load_settings(user_workflows_per_day=2), [by("a", str(number)) for number in range(6)]
    outcomes = await asyncio.gather(*(db.write(budgets.count_run, settings, one, 0) for one in requests))
    assert outcomes.count(None) == 2
    assert [await db.write(budgets.count_run, settings, one, 0) for one in requests] == outcomes
    assert await db.write(budgets.count_run, settings, by("b"), 0) is None
    assert await db.write(budgets.count_run, settings, by("a"), DAY) is None


async def test_a_run_that_spent_nothing_is_given_back_but_not_those_that_an_earlier_release_counted(db):
    settings = load_settings(user_workflows_per_day=2)
    await db.write(allowances.add, f"runs:{allowances.pseudonym('slack:T:a')}", 1, 0)
    assert await db.write(budgets.count_run, settings, by("a", "stopped"), 0) is None
    assert await db.write(budgets.count_run, settings, by("a"), 0) == "runs"
    await db.write(budgets.charge, by("a", "stopped"), Reply(kind="chat", text=""), Route.RESEARCH, 0)
    assert await db.write(budgets.count_run, settings, by("a"), 0) is None
