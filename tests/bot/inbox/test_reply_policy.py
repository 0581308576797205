import pytest

from agent.core.request import ConversationRef
from agent.messages import say
from bot.chat.events import Message, Person
from bot.inbox.reply_policy import Reaction, ThreadStatus, react
from tests.standins.model import hang
from tests.workflows import TOPIC, play_researcher

PASSWORD = "How do I reset my password?"
INVITE = "How do I invite a colleague?"
MILEAGE = "How much is repaid for travel in my own car?"
UNKNOWN = "What is the airspeed limit for our company zeppelin hangar?"


@pytest.mark.parametrize(
    ("traits", "status", "listening", "expected"),
    [
        ({}, None, True, Reaction.IGNORE),
        ({"opens_thread": True}, None, False, Reaction.IGNORE),
        ({"opens_thread": True}, None, True, Reaction.VOLUNTEER),
        ({}, ThreadStatus(), False, Reaction.ANSWER),
        ({"text": " "}, ThreadStatus(), False, Reaction.IGNORE),
        ({}, ThreadStatus(claimed=True), True, Reaction.LISTEN),
        ({"addressed": True}, ThreadStatus(muted=True, claimed=True, crowded=True), False, Reaction.ANSWER),
        ({"direct": True}, ThreadStatus(muted=True), False, Reaction.ANSWER),
        ({"text": "stop"}, ThreadStatus(crowded=True), False, Reaction.LISTEN),
        ({"text": "stop"}, ThreadStatus(crowded=True, working_for_author=True), False, Reaction.STOP),
        ({"text": "stop", "opens_thread": True}, None, True, Reaction.IGNORE),
    ],
)
def test_who_is_answered(traits, status, listening, expected):
    basics = {
        "place": ConversationRef("slack", "T", "C", "1"),
        "id": "2",
        "author": Person("slack", "T", "U"),
        "sent_at": 0,
    }
    message = Message(**basics | {"text": "Why?"} | traits)
    assert react(message, status, listening=listening, says_stop=message.text == "stop") is expected


async def test_with_a_second_person_it_needs_a_mention_and_then_knows_what_was_said(chat, bot):
    question = await chat.say(PASSWORD)
    await chat.replies(question.thread)
    await chat.say("Mine broke on Tuesday too", user=chat.other, thread=question.thread, mention=False)
    await bot.took(await chat.say(INVITE, thread=question.thread, mention=False), state="heard")

    await chat.say("Summarise this thread", thread=question.thread)
    _, summary = await chat.replies(question.thread, 2)
    assert "Other" in summary.text
    assert "Tuesday" in summary.text


async def test_a_mention_in_mid_thread_reads_what_came_before(chat, bot):
    root = await chat.say("Good morning, all", user=chat.other, mention=False)
    await chat.say(MILEAGE, user=chat.other, thread=root.thread, mention=False)
    await chat.say("", thread=root.thread)
    [answer] = await chat.replies(root.thread)
    assert "0.30 euros" in answer.text
    await bot.took(await chat.say(INVITE, thread=root.thread, mention=False), state="heard")


async def test_stop_mutes_it_until_it_is_addressed_again(chat, bot):
    question = await chat.say(PASSWORD)
    await chat.replies(question.thread)
    await bot.idle()
    stop = await chat.say("Stop", thread=question.thread, mention=False)
    await chat.replies(question.thread, 2)
    await bot.took(await chat.say(MILEAGE, thread=question.thread, mention=False), state="heard")

    await chat.say(INVITE, thread=question.thread)
    await chat.redeliver(stop)
    await chat.say(MILEAGE, thread=question.thread, mention=False)
    _, quiet, invite, mileage = await chat.replies(question.thread, 4)
    assert quiet.text == say("chat.muted")
    assert "Inviting a colleague" in invite.text
    assert "Mileage" in mileage.text


async def test_it_is_silent_in_a_claimed_thread_unless_mentioned(slack, bot):
    question = await slack.say("I want to talk to a person")
    [card] = await slack.replies(slack.staff_channel)
    await slack.click(card, say("ticket.claim"), user=slack.staff)
    await bot.took(await slack.say(INVITE, thread=question.thread, mention=False), state="heard")
    await slack.say(MILEAGE, thread=question.thread)
    await slack.until(lambda: any("0.30 euros" in post.text for post in slack.posts(question.thread)))


async def test_in_a_listening_channel_it_speaks_only_when_sure_and_on_trial_only_to_staff(chat, start_bot):
    on_trial = chat.add_channel("new-help")
    bot = await start_bot(channels={chat.channel: {"listen": True}, on_trial: {"trial": True}})
    unknown, known = [await chat.say(text, mention=False) for text in (UNKNOWN, PASSWORD)]
    await chat.replies(known.thread)
    await bot.took(unknown, state="done")
    await bot.took(await chat.say("Anyone?", thread=unknown.thread, mention=False), state="heard")
    await bot.idle()
    await chat.say(INVITE, thread=known.thread, mention=False)
    await chat.replies(known.thread, 2)
    drafted = await chat.say(MILEAGE, channel=on_trial)
    [draft] = await chat.replies(chat.staff_channel)
    await bot.idle()

    assert "0.30 euros" in draft.text
    assert not chat.posts(unknown.thread)
    assert not chat.posts(drafted.thread)
    assert [turn.question for turn in await bot.rows("turns") if turn.gap] == [UNKNOWN]
    assert not await bot.rows("tickets")


async def test_an_edited_question_is_answered_as_edited_and_a_deleted_one_is_dropped(chat, model, gate, bot):
    edited = await chat.say(PASSWORD)
    deleted_in_line = await chat.say(MILEAGE, thread=edited.thread)
    deleted_in_turn = await chat.say(MILEAGE)
    await model.until(lambda: len(model.asked("Decision")) == 2)
    await chat.edit(edited, INVITE)
    await bot.took(edited, revision=1)
    for message in (deleted_in_line, deleted_in_turn):
        await chat.delete(message)
        await bot.took(message, state="done")
    gate.set()
    await bot.idle()

    [answer] = chat.posted
    assert "Inviting a colleague" in answer.text
    assert PASSWORD not in model.asked("Decision")[-1].prompt
    await bot.until(lambda connection: connection.exec_driver_sql("SELECT count(*) FROM turns").scalar() == 1)
    assert [turn.question for turn in await bot.rows("turns")] == [INVITE]


async def test_a_question_deleted_during_its_turn_leaves_no_ticket(slack, start_bot, monkeypatch):
    monkeypatch.delenv("FOOTNOTE_SLACK_STAFF_CHANNEL")
    bot = await start_bot()
    root = await slack.say("Morning, all", mention=False)
    looking_up = slack.hold(operation="history")
    question = await slack.say("I want to talk to a person", thread=root.thread)
    await looking_up.reached()
    await slack.delete(question)
    await bot.took(question, state="done")
    looking_up.release()
    await slack.say("Hello", thread=question.thread)
    await slack.replies(question.thread)

    assert [turn.question for turn in await bot.rows("turns")] == ["Hello"]
    assert not await bot.rows("tickets")


async def test_research_shows_one_progress_message_and_ends_by_the_button_or_the_word(chat, model, bot):
    play_researcher(model)
    model.script("Plan", hang)
    await chat.command("research", f"--effort quick {TOPIC}")
    [root] = await chat.replies(chat.channel)
    by_button, by_word = root.id, (await chat.say(f"research: {TOPIC}")).thread
    for thread in (by_button, by_word):
        await chat.replies(thread)
    await chat.click(chat.posts(by_button)[0], say("chat.stop"))
    await chat.say("stop", thread=by_word, mention=False)
    await bot.idle()

    for thread in (by_button, by_word):
        progress, reply = chat.posts(thread)
        assert (progress.edits, progress.text, progress.buttons) == (
            [say("research.planning")],
            say("chat.finished"),
            {},
        )
        assert reply.text.startswith(say("workflow.stopped"))
    await chat.say("Thanks", thread=by_word, mention=False)
    await chat.replies(by_word, 3)
