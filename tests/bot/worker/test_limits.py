import sqlalchemy as sa

from agent.messages import say
from tests.workflows import TOPIC, play_researcher

PASSWORD = "How do I reset my password?"
INVITE = "How do I invite a colleague?"


async def an_hour_passes(bot):
    await bot.db.write(lambda connection: connection.execute(sa.text("UPDATE allowances SET used_at = used_at - 3600")))


async def test_a_flood_gets_one_notice_holds_up_nobody_and_is_answered_later(each_database, slack, start_bot):
    bot = await start_bot(user_questions_per_hour=3)
    thread = (await slack.say("Hello")).thread
    flood = [await slack.say(text, thread=thread) for text in ("Hello", "Hello", "Hello", "Hello", INVITE)]
    await bot.took(flood[-1], state="held")
    await slack.redeliver(flood[-1])
    await slack.edit(flood[2], PASSWORD)
    await slack.delete(flood[3])
    await bot.took(flood[3], state="done")
    await slack.say("Thanks", user=slack.other, thread=thread)
    await slack.replies(thread, 5)
    await bot.idle()
    assert len(slack.posted) == 5
    assert sum(post.text == say("limits.user", limit=3) for post in slack.posted) == 1

    await an_hour_passes(bot)
    *_, first, second = await slack.replies(thread, 7)
    assert "password" in first.text and "invit" in second.text.lower()


async def test_a_command_over_the_workspaces_limit_is_told_so_and_outlasts_a_restart(discord, start_bot):
    bot = await start_bot(workspace_questions_per_hour=1)
    await discord.replies((await discord.say("Hello")).thread)
    command = await discord.command("ask", PASSWORD, user=discord.other)
    assert (await discord.shown(command)).text == say("limits.workspace", limit=1)
    assert len(discord.posted) == 1
    await bot.restart(workspace_questions_per_hour=0)
    [root] = await discord.replies(discord.channel)
    assert "password" in (await discord.replies(root.id))[0].text


async def test_a_spent_budget_falls_back_to_quoting_and_staff_are_told_once(slack, model, start_bot):
    bot = await start_bot(daily_tokens=10)
    await slack.replies((await slack.say(PASSWORD)).thread)
    assert not slack.posts(slack.staff_channel)
    for question in [await slack.say(INVITE), await slack.say(PASSWORD, user=slack.other)]:
        [quoted] = await slack.replies(question.thread)
        assert ("[1]" in quoted.text, "budget" in quoted.text) == (True, False)
    await bot.idle()
    assert len(model.asked("Decision")) == 1
    [told] = slack.posts(slack.staff_channel)
    assert "FOOTNOTE_DAILY_TOKENS" in told.text


async def test_a_click_counts_as_a_question_and_waits_for_the_limit(slack, model, start_bot):
    play_researcher(model)
    bot = await start_bot(user_questions_per_hour=1)
    await bot.took(await slack.say(f"research: --effort deep {TOPIC}"), state="done")
    click = await slack.click(slack.posted[-1], say("desk.yes_go-ahead"))
    assert (await slack.shown(click)).text == say("limits.user", limit=1)
    assert {row.state for row in await bot.rows("inbox")} == {"done", "held"}

    await an_hour_passes(bot)
    await bot.until(lambda connection: connection.scalar(sa.text("SELECT 1 FROM turns WHERE kind = 'report'")))


async def test_the_platform_says_who_may_start_workflows_that_are_reserved_for_staff(slack, model, start_bot):
    play_researcher(model)
    bot = await start_bot(workflows_for="staff")
    [refusal] = await slack.replies((await slack.say(f"research: {TOPIC}")).thread)
    assert refusal.text == say("limits.staff_only")
    await bot.took(await slack.say(f"research: {TOPIC}", user=slack.staff), state="done")
    assert [turn.kind for turn in await bot.rows("turns")] == ["declined", "report"]


async def test_research_goes_on_with_the_model_when_only_the_budget_for_answers_is_spent(slack, model, start_bot):
    play_researcher(model)
    bot = await start_bot(daily_tokens=10, user_workflows_per_day=1)
    await slack.replies((await slack.say(PASSWORD)).thread)
    thread = (await slack.say(f"research: --effort deep {TOPIC}")).thread
    await bot.until(lambda connection: connection.scalar(sa.text("SELECT 1 FROM turns WHERE route = 'research_plan'")))
    await bot.took(await slack.say("go ahead", thread=thread), state="done")
    assert model.asked("Report")
    answer, *research = await bot.rows("turns")
    used = {row.name.rpartition(":")[0]: row.used for row in await bot.rows("allowances")}
    assert (used["tokens:answers"], used["tokens:workflows"]) == (answer.tokens, sum(turn.tokens for turn in research))
    [refusal] = await slack.replies((await slack.say(f"research: {TOPIC}")).thread)
    assert refusal.text == say("limits.runs", limit=1)
