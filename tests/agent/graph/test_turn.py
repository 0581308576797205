import ast
import asyncio
import re
from pathlib import Path
from string import Formatter

import pytest
import sqlalchemy as sa
from langchain_core.messages import AIMessage, ToolMessage

import agent as agent_package
from agent.conversations.threads import thread_for
from agent.core.request import ALL_COLLECTIONS, Attachment, ChatMessage, ConversationRef, Request
from agent.graph.turn import give_up, take_turn
from agent.messages import catalogue, languages, say
from agent.storage.checkpoints import SERIALISER
from agent.storage.tables.conversations import turns
from tests.standins.model import faithful, hang, writes

REOPEN = "Can I reopen a closed period?"


async def test_a_question_gets_a_cited_quote_and_is_told_that_it_is_one(each_database, start_agent):
    reply = await (await start_agent()).ask(REOPEN)
    assert (reply.kind, reply.level, reply.model_calls) == ("answer", 1, 0)
    assert "reopened for 30 days" in reply.text
    assert "[1]" in reply.text
    assert ("payroll.md", "Reopening a period") in {(c.document, c.section) for c in reply.citations}
    assert say("answer.model_none") in reply.note


async def test_a_follow_up_finds_its_subject_after_a_restart_and_in_its_own_thread_only(
    each_database, start_agent, model
):
    await (await start_agent()).ask("How do I install the desktop agent on macOS?", "one")
    restarted = await start_agent(docs=None)
    reply = await restarted.ask("and on Windows?", "one")
    assert reply.citations[0].section.endswith("On Windows")
    assert "macOS?" in model.calls[-1].prompt
    await restarted.ask(REOPEN, "two")
    assert "macOS?" not in model.calls[-1].prompt


async def test_a_repeated_turn_gives_the_stored_reply(each_database, start_agent, model):
    agent = await start_agent()
    request = await agent.request(REOPEN)
    first, second = await asyncio.gather(*(take_turn(agent.services, request) for _ in range(2)))
    assert first == second
    assert len(model.calls) == 1


async def test_a_turn_that_died_after_its_checkpoint_is_not_answered_again(each_database, start_agent, model):
    agent = await start_agent()
    request = await agent.request(REOPEN)
    first = await take_turn(agent.services, request)
    await agent.services.db.write(lambda connection: connection.execute(turns.delete()))
    assert (await take_turn(agent.services, request)).text == first.text
    assert len(model.calls) == 1


@pytest.mark.parametrize("retried", [True, False])
async def test_an_interrupted_turn_is_resumed_or_cleared_away(each_database, start_agent, model, retried):
    agent = await start_agent()
    model.script("Decision", hang, faithful)
    request = await agent.request(REOPEN)
    interrupted = asyncio.create_task(take_turn(agent.services, request))
    await model.until(lambda: model.calls)
    interrupted.cancel()
    await asyncio.gather(interrupted, return_exceptions=True)

    reply = await (take_turn(agent.services, request) if retried else agent.ask("How long are payslips kept?"))
    assert reply.mode == "written"
    messages = (await agent.saved())[0].checkpoint["channel_values"]["messages"]
    calls = [call["id"] for message in messages if isinstance(message, AIMessage) for call in message.tool_calls]
    assert calls == [message.tool_call_id for message in messages if isinstance(message, ToolMessage)]
    assert len(calls) == 1
    assert [message.text for message in messages].count(REOPEN) == 1


async def test_a_long_thread_keeps_one_small_checkpoint_and_its_first_receipt(each_database, start_agent):
    agent = await start_agent(history_messages=4)
    await agent.ask(REOPEN)
    sizes = []
    for _ in range(8):
        await agent.ask("How long are payslips kept?")
        (saved,) = await agent.saved()
        sizes.append(len(SERIALISER.dumps_typed(saved.checkpoint)[1]))
    assert sizes[-1] < sizes[2] * 1.1
    assert all(not message.text for message in saved.checkpoint["channel_values"]["messages"] if message.type == "tool")
    assert "30 days" in (await agent.ask("where does the 30-day limit come from?")).citations[0].quote


async def test_pruning_on_postgres_leaves_only_the_values_that_the_latest_checkpoint_names(postgres, start_agent):
    agent = await start_agent(docs=None, database_url=postgres.new_database())
    for thread in ("other", "t", "t", "t"):
        await agent.ask("Hello", thread)
    query = sa.text("SELECT channel, version FROM checkpoint_blobs WHERE thread_id = 'terminal:::t'")
    kept = await agent.services.db.read(lambda connection: connection.execute(query).all())
    (saved,), (other,) = await agent.saved(), await agent.saved("other")
    assert set(map(tuple, kept)) <= saved.checkpoint["channel_versions"].items()
    assert [len(one.checkpoint["channel_values"]["messages"]) for one in (saved, other)] == [6, 2]


async def test_nul_is_removed_secrets_are_masked_and_other_text_is_unharmed(each_database, start_agent):
    agent = await start_agent()
    await agent.ask("Why\0 مرحبا 🎉 \ud800does password=Tr0ub4dor&3x fail?")
    question = await agent.services.db.read(lambda connection: connection.execute(turns.select()).one().question)
    assert question.startswith("Why مرحبا 🎉 does password=")
    assert "Tr0ub4dor" not in question + str(await agent.saved())


@pytest.mark.parametrize(
    ("text", "said"),
    [(" \0", say("talk.empty")), ("why? " * 4001, say("talk.too_long", limit="20,000"))],
    ids=["empty", "long"],
)
async def test_an_empty_or_endless_question_is_refused_politely(start_agent, text, said):
    reply = await (await start_agent(docs=None)).ask(text)
    assert (reply.kind, reply.ticket) == ("declined", None)
    assert said in reply.text


async def test_a_bare_mention_answers_what_was_asked_before_it(start_agent):
    reply = await (await start_agent()).ask("", history=(ChatMessage("user", REOPEN, "Ada"),))
    assert "30 days" in reply.text


async def test_a_question_that_stands_alone_stores_nothing(start_agent):
    agent = await start_agent()
    reply = await take_turn(
        agent.services, Request("row", "Can Ledgerly file my VAT return in Portugal?", collections=ALL_COLLECTIONS)
    )
    assert (reply.kind, reply.level, reply.ticket) == ("escalation", 3, None)
    assert await agent.services.db.read(lambda connection: connection.execute(turns.select()).all()) == []


async def test_giving_up_opens_one_ticket_however_often_it_is_tried(start_agent):
    agent = await start_agent(docs=None)
    request = await agent.request(REOPEN)
    replies = [await give_up(agent.services, request) for _ in range(2)]
    assert [(reply.kind, reply.ticket) for reply in replies] == [("escalation", 1)] * 2


async def test_a_direct_conversation_ends_when_it_has_been_idle(db):
    place = ConversationRef("slack", "T1", "D1")
    ids = [
        await db.write(thread_for, place, "u", private=True, idle_seconds=100, now=now)
        for now in (0, 90, 180, 300, 310)
    ]
    assert ids[0] == ids[1] == ids[2] != ids[3] == ids[4]


async def test_an_attachment_is_evidence_in_its_own_thread_alone(each_database, start_agent):
    agent = await start_agent()
    contract = Attachment("contract.txt", "The notice period for Orion staff is eleven weeks.")
    question = "What is the notice period for Orion staff?"
    first = await agent.ask(
        "Can I reopen a closed period?", attachments=(contract, Attachment("a.bin", problem="It is binary."))
    )
    assert "a.bin" in first.note
    reply = await agent.ask(question)
    assert (reply.citations[0].origin, reply.citations[0].document) == ("attachment", "contract.txt")
    assert "eleven" not in (await agent.ask(question, "other")).text


async def test_a_screenshot_is_read_by_a_model_that_sees_and_named_otherwise(start_agent, model):
    model.script("Screenshot", {"text": "ERR-SYNC-008 The desktop agent cannot reach Ledgerly"})
    files = (Attachment("shot.png", image="data:image/png;base64,AAAA"),)
    model.script("Decision", writes(("Allow outgoing connections on port 443.", "port 443")))
    reply = await (await start_agent(model_vision=True)).ask("How do I fix this?", attachments=files)
    assert (reply.mode, "port 443" in reply.text) == ("written", True)
    assert "ERR-SYNC-008" in model.asked("Decision")[0].prompt.partition("Message:")[2]
    blind = await start_agent(docs=None, model_vision=False)
    assert "shot.png" in (await blind.ask("How do I fix this?", "other", attachments=files)).note


def test_every_language_has_every_message_with_the_same_placeholders():
    def shapes(language):
        return {
            key: {part[1] for part in Formatter().parse(text)} - {None} for key, text in catalogue(language).items()
        }

    assert languages() >= {"en", "fr", "ko"}
    for language in languages():
        assert shapes(language) == shapes("en")


def test_the_agent_knows_no_chat_platform():
    for path in Path(agent_package.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported = getattr(node, "module", None) or node.names[0].name
                assert not re.match(r"(bot|slack_bolt|slack_sdk|discord)\b", imported), path
