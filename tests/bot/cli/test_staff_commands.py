import asyncio
import csv
import io
import json

import pytest
from typer.testing import CliRunner

from agent.core.errors import FootnoteError
from agent.core.request import ConversationRef
from bot.cli import app

QUESTION = '=HYPERLINK("http://example.com") Can I bring my \x1b[2Jparrot aboard the ferry?'


async def footnote(*arguments):
    result = await asyncio.to_thread(CliRunner().invoke, app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
async def agent(start_agent):
    agent = await start_agent(docs=None)
    assert (await agent.ask(QUESTION, "mine")).ticket == 1
    return agent


async def test_tickets_are_listed_as_text_json_and_inert_csv(each_database, agent):
    [row] = json.loads(await footnote("tickets", "--json"))
    assert (row["number"], row["state"], row["question"], row["thread"]) == (1, "open", QUESTION, "mine")
    assert row["steps"]
    [cells] = csv.DictReader(io.StringIO(await footnote("tickets", "--csv")))
    assert cells["question"] == "'" + QUESTION
    for shown in (await footnote("tickets"), await footnote("tickets", "show", "1")):
        assert "parrot" in shown
        assert "\x1b" not in shown
    assert await footnote("tickets", "--state", "resolved") == "No tickets.\n"


async def test_a_ticket_is_answered_resolved_and_saved_from_the_terminal(agent):
    for _ in range(2):  # with no reply, and with one that says nothing
        with pytest.raises(FootnoteError, match="no answer to save"):
            await footnote("tickets", "resolve", "1", "--save")
        await footnote("tickets", "answer", "1", "one sec, let me check", "--as", "Ana")
    assert "nobody is notified" in await footnote("tickets", "answer", "1", "Yes, in a cage.", "--as", "Ana")
    assert "saved answer 1" in await footnote("tickets", "resolve", "1", "--save", "--as", "Ana")
    assert "Ana answered: Yes, in a cage." in await footnote("tickets", "show", "1")
    assert "in a cage" in (await agent.ask("Can I bring my parrot aboard the ferry?", "other")).text

    await footnote("answers", "widen", "1")
    [saved] = json.loads(await footnote("answers", "--json"))
    assert (saved["author"], saved["collections"][-1]) == ("Ana", "default")
    assert "one sec" not in str(saved)
    await footnote("answers", "remove", "1")
    assert await footnote("answers") == "No saved answers.\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("tickets", "show", "9" * 30), "There is no ticket"),
        (("tickets", "resolve", "7"), "There is no ticket 7"),
        (("tickets", "answer", "1", " "), "The answer is empty"),
        (("tickets", "--json", "--csv"), "Choose one"),
        (("answers", "remove", "7"), "There is no saved answer 7"),
    ],
)
async def test_a_mistake_is_named(arguments, cause):
    with pytest.raises(FootnoteError, match=cause):
        await footnote(*arguments)


async def test_the_threshold_is_seen_frozen_and_reset():
    assert "between 0.25 and 0.75" in await footnote("threshold")
    assert "It is frozen" in await footnote("threshold", "freeze")
    await footnote("threshold", "reset")
    await footnote("threshold", "unfreeze")
    now = json.loads(await footnote("threshold", "--json"))
    assert (now["value"], now["frozen"]) == (0.5, False)
    assert [change["cause"] for change in now["history"]] == ["frozen", "reset", "unfrozen"]


@pytest.mark.parametrize(("platform", "audience"), [("slack", "channel:"), ("discord", "thread:")])
async def test_an_answer_saved_from_the_terminal_stays_in_a_thread_that_may_be_private(start_agent, platform, audience):
    agent = await start_agent(docs=None)
    await agent.ask(QUESTION, place=ConversationRef(platform, "1", "2", "3"))
    await footnote("tickets", "answer", "1", "Yes, in a cage.", "--as", "Ana")
    await footnote("tickets", "resolve", "1", "--save", "--as", "Ana")
    [saved] = json.loads(await footnote("answers", "--json"))
    assert saved["collections"][0].startswith(audience)


async def test_an_answer_is_added_with_no_ticket_and_replaced_by_the_same_question(agent):
    question = "Do charities get a discount?"
    await footnote("answers", "add", "Is there parking?", "Behind the office.")
    await footnote("answers", "add", question, "Yes, 10% off.")
    assert "Saved answer 2" in await footnote("answers", "add", question, "Yes, 20% off.", "--as", "Ana")
    saved = json.loads(await footnote("answers", "--json"))
    assert [(one["text"], one["ticket"]) for one in saved] == [("Behind the office.", None), ("Yes, 20% off.", None)]
    assert "20% off" in (await agent.ask(question, "other", collections=frozenset({"default"}))).text
    for wrong in ((question, " "), ("why " * 100, "Because.")):
        with pytest.raises(FootnoteError, match="The question"):
            await footnote("answers", "add", *wrong)
