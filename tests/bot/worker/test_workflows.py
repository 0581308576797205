"""Research and persona as people reach them: in Slack, in Discord and in the terminal."""

import asyncio
import json
import os

import pytest

from agent.messages import say
from tests.messages import words
from tests.processes import Process
from tests.standins.model import decides, hang
from tests.workflows import GAP, LAW, NURSE, QUERIES, TOPIC, play_novelist, play_researcher, profile, publish, reports


@pytest.fixture(autouse=True)
def scene(model, tavily):
    play_researcher(model)
    play_novelist(model)
    publish(tavily)


async def posted(chat, thread, words):
    return await chat.until(lambda: next((post for post in chat.posts(thread) if words in post.text), None))


async def test_deep_research_waits_for_its_button_and_a_long_report_comes_as_a_file(
    chat, model, tavily, bot, monkeypatch
):
    monkeypatch.setattr("agent.workflows.running.LONG_CHARS", 200)
    await chat.command("research", f"--effort deep {TOPIC}")
    [root] = await chat.replies(chat.channel)
    plan = await posted(chat, root.id, words("research.plan"))
    assert list(plan.buttons) == [say("desk.yes_go-ahead"), say("desk.no_go-ahead")]
    assert not tavily.searches

    await bot.restart()
    await chat.click(plan, say("desk.yes_go-ahead"))
    summary = await posted(chat, root.id, say("research.attached"))
    await bot.idle()

    [(name, file)] = [item for post in chat.posts(root.id) for item in post.files.items()]
    assert name == "report.md"
    assert file.startswith(f"# {TOPIC}\n\n")
    assert file.index("within 45 days") < file.index("## Sources") < file.index(LAW)
    assert "can be reopened" in summary.text
    assert "45 days" not in summary.text
    assert "within 45 days" in (await chat.shown(await chat.click(summary, say("desk.sources")))).text
    assert not any(say("chat.stop") in post.buttons for post in chat.posts(root.id))


async def test_a_persona_is_revised_in_its_thread_and_its_gaps_open_no_ticket(chat, model, tavily, bot):
    await chat.command("footnote", f"persona {NURSE}")
    [root] = await chat.replies(chat.channel)
    assert GAP in (await posted(chat, root.id, say("persona.one"))).text

    model.script("Decision", decides("revise_persona"))
    model.script("Profile", profile("age", age=60, location="Seoul"))
    await chat.say("make her 60", thread=root.id, mention=False)
    assert "Busan" in (await posted(chat, root.id, " 60\n")).text
    await bot.idle()
    assert not await bot.rows("tickets")
    assert not chat.posts(chat.staff_channel)


async def test_a_go_ahead_and_a_request_in_plain_words_wait_in_line_too(slack, each_database, model, tavily, start_bot):
    bot = await start_bot(turns_at_once=2, workflows_at_once=1)
    deep = await slack.say(f"research: --effort deep {TOPIC}")
    plan = await posted(slack, deep.thread, words("research.plan"))
    may_end = asyncio.Event()

    async def when_allowed(call):
        await may_end.wait()
        return reports(call)

    model.script("Report", when_allowed)
    first = await slack.say(f"research: {TOPIC}", user=slack.other)
    await model.until(lambda: model.asked("Report"))
    paid, lane = len(model.calls), (await bot.took(first)).lane

    model.script("Decision", decides("research", TOPIC), decides("chat"))
    go_ahead = await slack.say("yes", thread=plan.thread, mention=False)
    plain = await slack.say(f"Please do some deep research on {TOPIC}", user=slack.staff)
    for message in (go_ahead, plain):
        await bot.took(message, lane=lane, starts=0)
    await slack.replies((await slack.say("hello")).thread)
    assert [call.name for call in model.calls[paid:]] == ["Decision"] * 2

    may_end.set()
    await bot.idle()
    for message in (first, go_ahead, plain):
        assert sum("within 45 days" in post.text for post in slack.posts(message.thread)) == 1
    assert len(model.asked("Decision")) == 2


async def test_workflows_reserved_for_staff_start_for_nobody_else(chat, model, tavily, start_bot):
    await start_bot(workflows_for="staff")
    refused = await chat.say(f"research: {TOPIC}")
    [refusal] = await chat.replies(refused.thread)
    assert refusal.text == say("limits.staff_only")
    assert not model.asked("Plan")

    allowed = await chat.say(f"research: {TOPIC}", user=chat.staff)
    await posted(chat, allowed.thread, "within 45 days")


async def test_a_killed_command_resumes_when_given_again(model, tavily, footnote, start_agent):
    await start_agent()
    model.script("Report", hang, reports)
    command = ("research", TOPIC, "--effort", "deep", "--thread", "long", "--json")
    async with Process(*command, environment=dict(os.environ)):
        await model.until(lambda: model.asked("Report"))
    paid = list(tavily.queries)
    result = await footnote(*command)

    reply = json.loads(result.out)
    assert (result.code, reply["kind"], reply["research"]["queries"][:3]) == (0, "report", QUERIES)
    assert reply["model_calls"] == len(model.calls) - 1
    assert tavily.queries == paid


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (("research", " "), "Usage: footnote research"),
        (("persona",), "Usage: footnote persona"),
        (("persona", NURSE, "--language", "Korean"), "--language ko"),
        (("persona", NURSE), "OPENAI_API_KEY"),
    ],
)
async def test_a_command_that_cannot_run_says_why_in_one_line(footnote, arguments, remedy):
    result = await footnote(*arguments, OPENAI_API_KEY="", OPENAI_BASE_URL="")

    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert remedy in result.err
