import pytest

from agent.core.identity import Actor
from agent.messages import say
from agent.support.actions import save_answer
from bot.server import doctor

QUESTION = "How long can a closed period be reopened?"


@pytest.fixture
def page(tmp_path):
    def write(title, text="A closed period can be reopened for 30 days."):
        (folder := tmp_path / title).mkdir()
        (folder / "page.md").write_text(f"# {title}\n\n{text}\n")
        return folder

    return write


async def test_each_thread_is_a_private_conversation_whose_status_holds_nothing_up(slack, start_bot, page):
    slack.pane = True
    bot = await start_bot(page("Payroll"))
    stuck = slack.hold(operation="status")
    first = await slack.direct(QUESTION)
    [answer] = await slack.replies(first.thread)
    assert "30 days" in answer.text and answer.thread == first.id
    stuck.release()
    await slack.until(lambda: len(slack.statuses) == 2)
    assert slack.statuses == [(first.id, "processing"), (first.id, "active")]
    assert not slack.worked_on

    slack.agents_enabled = False
    [fresh] = await slack.replies((await slack.direct("Summarise this thread")).thread)
    await slack.say("Summarise this thread", thread=first.thread, mention=False)
    _, summary = await slack.replies(first.thread, 2)
    assert fresh.text == say("talk.nothing_to_summarise") and "30 days" in summary.text
    assert [thread.private for thread in await bot.rows("threads")] == [True, True]
    await slack.until(lambda: slack.worked_on and not slack.reactions)


async def test_prompts_name_only_pages_that_the_person_may_read(each_database, slack, start_bot, page):
    slack.pane = True
    bot = await start_bot(page("Payroll"), collections={"site": {"public": True}})
    await bot.learn(page("Layoffs"), collection="board")
    await bot.learn(page("Prices"), collection="site")
    staff = Actor(f"slack:{slack.workspace}:{slack.staff}", "Staff")
    await bot.db.write(save_answer, bot.settings, "Am I being let go?", "No.", staff, "default")

    member, guest = [await slack.open_pane(user) for user in (slack.asker, slack.add_user("Guest", guest=True))]
    await slack.until(lambda: len(slack.prompts) == 2)
    assert list(slack.prompts[member]) == ["Payroll", say("pane.help")]
    assert list(slack.prompts[guest]) == ["Prices", say("pane.help")]


async def test_an_app_without_the_pane_works_as_before(slack, start_bot, page):
    bot = await start_bot(page("Payroll"))
    await slack.open_pane(slack.asker)
    [answer] = await slack.replies((await slack.direct(QUESTION)).thread)
    assert "30 days" in answer.text and not answer.thread
    assert not [call for call in slack.calls if call.startswith(("agents.", "assistant."))]
    assert {finding.state for finding in await doctor._platform("slack", bot.settings)} == {"ok"}
