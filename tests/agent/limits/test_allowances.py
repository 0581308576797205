import asyncio

from agent.core.reply import Reply
from agent.core.request import ALL_COLLECTIONS, ConversationRef, Request
from agent.limits import budgets
from agent.limits.allowances import DAY
from agent.limits.questions import count_question
from bot.settings import load_settings

HERE = ConversationRef("slack", "T", "C")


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
    settings, request = (
        load_settings(daily_tokens=100, daily_workflow_tokens=100),
        Request("1", "", user="slack:T:a", collections=ALL_COLLECTIONS),
    )
    await db.write(budgets.charge, request, Reply(kind="answer", text="", tokens=99), 0)
    await db.write(budgets.charge, request, Reply(kind="report", text="", tokens=100), 0)
    assert await db.read(budgets.standing, settings, "slack:T:a", DAY - 1) == budgets.Standing({"workflows"}, runs=1)
    assert (await db.read(budgets.standing, settings, "slack:T:b", 0)).runs == 0
    assert await db.read(budgets.standing, settings, "slack:T:a", DAY) == budgets.Standing(set(), runs=0)
