import json
import shutil
import textwrap
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from agent.core.errors import FootnoteError, UsageError
from agent.core.request import ConversationRef
from agent.evaluation.impact import Difference, Impact
from agent.storage.tables import schema
from bot.cli.impact import comment, open_questions, show_impact
from bot.settings import load_settings
from tests.asking import HANDBOOK
from tests.standins.model import decides, writes

REOPEN = "How long can a closed period be reopened?"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def everything(connection):
    tables = (table for name, table in schema().tables.items() if name != "processes")
    return [connection.execute(table.select()).all() for table in tables]


@pytest.fixture
def folder():
    return Path(shutil.copytree(HANDBOOK, "changed")).absolute()


@pytest.fixture
def impact(capsys, folder):
    async def run(name="handbook"):
        await show_impact(folder, name, None, 500, as_json=True)
        return json.loads(capsys.readouterr().out)

    return run


async def test_it_lists_what_changes_is_lost_and_is_gained_and_changes_nothing(
    each_database, start_agent, folder, impact
):
    agent = await start_agent()
    await agent.write("hr", "hr", pay="# Bonus\n\nThe directors' bonus is 9,000 euros.")
    for thread, question in [
        ("a", REOPEN),
        ("b", REOPEN.lower()),
        ("c", "What is the mileage rate?"),
        ("d", "Is there a mobile app?"),
        ("e", "How do I install the desktop agent on macOS?"),
        ("e", "and on Windows?"),
        ("f", "What is the API rate limit?"),
        ("g", "What is the directors' bonus?"),
        ("g", "and how long can a closed period be reopened?"),  # it would show the question that it follows
    ]:
        await agent.ask(question, thread)
    await agent.ask("What is the mileage rate for my secret trip?", "h", private=True)
    await agent.ask("What is the mileage rate by API?", place=ConversationRef("api", "key", "", "1"))
    edit(folder / "payroll.md", "for 30 days", "for 45 days")
    edit(folder / "getting-started.md", "Windows 10", "Windows 11")
    (folder / "expenses.md").unlink()
    (folder / "mobile.md").write_text("# Mobile app\n\nThe Ledgerly mobile app is available for iOS and Android.")
    (folder / "bonus.md").write_text("# Directors' bonus\n\nThe directors' bonus is decided by the board.")
    moved = (folder / "imports-and-api.md").rename(folder / "api.md")
    moved.write_text("\n".join(textwrap.fill(line, 50) for line in moved.read_text().splitlines()))
    stored = await agent.services.db.read(everything)

    found = await impact()

    assert (found["changed"][0]["question"].lower(), found["changed"][0]["count"]) == (REOPEN.lower(), 2)
    assert "30 days" in found["changed"][0]["before"] and "45 days" in found["changed"][0]["after"]
    assert {one["question"] for one in found["changed"][1:]} - {"How do I install the desktop agent on macOS?"} == {
        "and on Windows?"
    }
    assert [one["question"] for one in found["lost"]] == ["What is the mileage rate?"]
    assert [one["question"] for one in found["gained"]] == ["Is there a mobile app?"]
    assert await agent.services.db.read(everything) == stored


async def test_a_written_answer_counts_only_when_its_own_words_go(model, start_agent, folder, impact):
    agent = await start_agent(docs=folder)
    line = "Ledgerly does not send codes by SMS."
    model.script("Decision", decides("search", "two-factor SMS"), writes((line, line)))
    assert (await agent.ask("Will my old Nokia do?")).kind == "answer"
    calls = len(model.calls)
    assert await impact("changed") == {"changed": [], "lost": [], "gained": [], "questions": 1}

    edit(folder / "getting-started.md", line, "")
    assert [(one["question"], one["before"]) for one in (await impact("changed"))["lost"]] == [
        ("Will my old Nokia do?", line)
    ]
    assert len(model.calls) == calls

    with pytest.raises(UsageError, match="no source"):
        await impact("nothing")
    shutil.rmtree(folder), folder.mkdir()
    with pytest.raises(FootnoteError, match="empty"):
        await impact("changed")


async def test_only_public_places_are_replayed_each_with_its_own_access(chat, start_agent, capsys, monkeypatch):
    agent = await start_agent(docs=None)
    platform = type(chat).__name__.lower()
    places = {"open": (chat.channel, ""), "closed": (chat.staff_channel, "")}
    if platform == "discord":
        places["secluded"] = (chat.channel, chat.add_thread(chat.channel, "secret", private=True))
    for name, (channel, thread) in places.items():
        place, user = ConversationRef(platform, chat.workspace, channel, thread), f"{platform}:{chat.workspace}"
        await agent.ask(f"What is the {name} mileage rate?", place=place, user=f"{user}:{chat.asker}")

    await agent.ask("What is the mileage rate?", "calls", place=ConversationRef("api", "", "key", "1"))

    [asked] = await open_questions(agent.services.db, load_settings(), len(places))  # the API's takes no place
    assert asked.request.text == "What is the open mileage rate?"
    assert {name for name in asked.request.collections if ":" not in name} == {"default"}

    for name in chat.environment:
        monkeypatch.delenv(name)
    assert await open_questions(agent.services.db, load_settings(), 500) == []
    assert f"{platform.upper()}_BOT_TOKEN" in capsys.readouterr().err


async def test_a_channel_is_looked_up_once_and_a_refusal_is_told(slack, start_agent, capsys):
    agent = await start_agent(docs=None)
    for channel in (slack.staff_channel, "C0GONE"):
        for thread in ("1.1", "1.2", "1.3"):
            place, user = ConversationRef("slack", slack.workspace, channel, thread), f"slack:T:{slack.asker}"
            await agent.ask("What is the mileage rate?", channel + thread, place=place, user=user)

    assert await open_questions(agent.services.db, load_settings(), 500) == []
    assert repr(slack.calls).count("conversations.info") == 2
    assert "Left out 3 questions from Slack." in capsys.readouterr().err


def test_the_comment_fits_and_keeps_peoples_words_as_text():
    words = "` @everyone <img src=x> [a](http://x.example) | #12\n\n# 한국어 ``` " * 30
    one = Difference(question=words, count=2, follows=words, before=words, after="", documents=[words])
    text = comment(Impact(changed=[one] * 300, lost=[one] * 300, gained=[one] * 300, questions=900))
    assert len(text.encode()) < 65_536 and text.count(" more, which") == 3
    inline = [child for token in MarkdownIt().parse(text) for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline"}
    assert not any("@" in child.content for child in inline if child.type == "text")
