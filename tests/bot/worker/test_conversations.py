"""A message's whole way, through the real SDKs."""

import asyncio
import time

import sqlalchemy as sa

from agent.messages import say
from agent.storage.tables.conversations import threads

PASSWORD = "How do I reset my password?"
INVITE = "How do I invite a colleague?"
MILEAGE = "How much is repaid for travel in my own car?"


async def test_an_answer_keeps_its_receipt_across_a_restart_and_to_its_own_thread(chat, each_database, bot):
    question = await chat.say(PASSWORD)
    [answer] = await chat.replies(question.thread)
    assert "Forgot password" in answer.text
    assert "[1]" in answer.text

    await bot.restart()
    await chat.redeliver(question)
    await chat.say("Where did you get that?", thread=question.thread, mention=False)
    elsewhere = await chat.say("Where did you get that?")
    _, receipt = await chat.replies(question.thread, 2)
    [nothing] = await chat.replies(elsewhere.thread)
    await bot.idle()

    assert "Forgot password" in receipt.text
    assert "Forgot password" not in nothing.text
    assert len(chat.posted) == 3


async def test_whichever_copies_of_a_mention_arrive_it_is_answered_once(slack, each_database, bot):
    ways = [["message", "app_mention"], ["app_mention", "message"], ["message"], ["app_mention"]]
    questions = [await slack.say(PASSWORD, copies=copies) for copies in ways]
    questions.append(await slack.say(PASSWORD, copies=["app_mention"], retry=2))
    await asyncio.gather(*(slack.redeliver(questions[0]) for _ in range(4)))
    for question in questions:
        await slack.acknowledged(question)
    await bot.idle()

    assert [len(slack.posts(question.thread)) for question in questions] == [1] * 5
    assert len(await bot.rows("turns")) == 5


async def test_a_message_is_stored_by_its_acknowledgement_though_every_lookup_hangs(slack, bot):
    held = [slack.hold(operation="lookup") for _ in range(3)]
    question = await slack.say(PASSWORD)
    await slack.acknowledged(question)
    assert [row.text for row in await bot.rows("inbox")] == [PASSWORD]

    await bot.stop()
    for lookup in held:
        lookup.release()
    await bot.start()
    await bot.idle()
    assert ["Forgot password" in post.text for post in slack.posted] == [True]


async def test_what_was_written_while_the_bot_was_down_is_answered_once_in_order(discord, bot):
    first = await discord.say(PASSWORD)
    await discord.replies(first.thread)
    await bot.stop()
    await discord.say(INVITE, thread=first.thread, mention=False)
    await discord.say(MILEAGE, thread=first.thread, mention=False)
    missed = await discord.say(INVITE)

    await bot.start()
    _, invite, mileage = await discord.replies(first.thread, 3)
    await discord.replies(missed.thread)
    await bot.idle()

    assert "Inviting a colleague" in invite.text
    assert "Mileage" in mileage.text
    assert len(discord.posted) == 4


async def test_nul_and_secrets_never_reach_a_table_and_other_scripts_pass_unharmed(slack, each_database, bot):
    secret = "hunter2-Xy77qq"
    question = await slack.say(f"How do I re\0set my password? 🙂 שלום password={secret}")
    await slack.replies(question.thread)
    aside = await slack.say(f"try\0 password={secret}", user=slack.other, thread=question.thread, mention=False)
    await bot.took(aside)
    await bot.idle()

    stored = await bot.stored_text()
    assert "How do I reset my password? 🙂 שלום password=[redacted]" in stored
    assert "try password=[redacted]" in stored
    assert secret not in stored


async def test_direct_messages_are_one_conversation_until_it_has_been_idle(chat, bot):
    question = await chat.direct(PASSWORD)
    await chat.direct("Where did you get that?")
    _, receipt = await chat.replies(question.thread, 2)
    assert "Forgot password" in receipt.text

    long_ago = sa.update(threads).values(active_at=time.time() - 7 * 3600)
    await bot.db.write(lambda connection: connection.execute(long_ago))
    await chat.direct("Where did you get that?")
    *_, nothing = await chat.replies(question.thread, 3)
    assert "Forgot password" not in nothing.text
    assert [thread.private for thread in await bot.rows("threads")] == [True, True]


async def test_outsiders_read_no_private_collection(slack, bot):
    shared = await slack.say(PASSWORD, channel=slack.add_channel("partners", shared=True))
    guest = await slack.direct(PASSWORD, user=slack.add_user("Guest", guest=True))
    for question in (shared, guest):
        [reply] = await slack.replies(question.thread)
        assert "Forgot password" not in reply.text


async def test_ask_posts_its_question_and_answers_beneath_it_or_to_the_asker_alone(chat, bot):
    await chat.command("ask", PASSWORD)
    [root] = await chat.replies(chat.channel)
    await chat.replies(root.id)
    await chat.say("Where did you get that?", thread=root.id, mention=False)
    answer, receipt = await chat.replies(root.id, 2)
    assert PASSWORD in root.text
    assert "Asker" in root.text
    assert "Forgot password" in answer.text
    assert "Forgot password" in receipt.text

    private = await chat.command("ask", INVITE, private=True)
    outside = await chat.command("ask", INVITE, channel=chat.add_channel("elsewhere", joined=False))
    for asked in (private, outside):
        await chat.until(lambda asked=asked: any("Settings > People" in post.text for post in asked.private))
    await bot.idle()
    assert len(chat.posted) == 3


async def test_a_command_that_asks_nothing_gets_help_at_once(slack, bot):
    for name, text, expected in [
        ("ask", "", "/ask How"),
        ("research", "--effort huge payroll", "--effort quick"),
        ("footnote", "", "where did you get that"),
        ("ask", "why? " * 5000, "20,000"),
    ]:
        assert expected in (await slack.shown(await slack.command(name, text))).text
    assert not await bot.rows("inbox")


async def test_files_are_read_and_masked_and_what_cannot_be_read_is_named(chat, start_bot):
    bot = await start_bot(attachment_megabytes=0.01)
    files = {
        "notes.txt": b"The zeppelin hangar opens at 07:45 on weekdays.\n\npassword=hunter2-Xy77qq\n",
        "huge.log": b"x" * 20_000,
        "broken.pdf": b"%PDF-1.7 and no more",
        "screen.png": b"\x89PNG\r\n\x1a\n",
    }
    question = await chat.say("When does the zeppelin hangar open on weekdays?", files=files)
    [answer] = await chat.replies(question.thread)

    assert "07:45" in answer.text
    assert f"huge.log: {say('chat.file_too_large', megabytes=0.01)}" in answer.text
    assert "broken.pdf" in answer.text
    assert f"screen.png: {say('answer.no_vision')}" in answer.text
    assert "hunter2" not in await bot.stored_text()
