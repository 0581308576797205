"""Whatever the asker can see and points at is part of the question."""

import asyncio

from agent.erasure import finding
from agent.graph import runner
from agent.messages import say
from bot.worker import worker
from tests.standins.model import writes

PASSWORD = "How do I reset my password?"
RESET = "Forgot password"
HANGAR = {"notes.txt": b"The zeppelin hangar opens at 07:45 on weekdays.\n"}
SHOT = {"shot.png": b"\x89PNG\r\n\x1a\n"}


async def answer_to(chat, message):
    return (await chat.replies(message.thread))[0].text


async def test_an_apps_post_is_the_question_of_a_mention_beneath_it_and_does_not_crowd_the_thread(chat, bot):
    request = await chat.alert("New request", PASSWORD)
    await chat.say("", thread=request.thread)
    assert RESET in await answer_to(chat, request)

    await chat.say("Where did you get that?", thread=request.thread, mention=False)
    await chat.replies(request.thread, 2)
    await chat.acknowledged(await chat.alert("New request", "How do I invite a colleague?", thread=request.thread))
    await chat.say("can you answer this?", thread=request.thread)
    _, receipt, second = await chat.replies(request.thread, 3)
    await bot.idle()
    assert RESET in receipt.text and "Settings > People" in second.text and len(chat.posted) == 3


async def test_a_question_is_found_behind_chatter_and_an_earlier_file_is_read(chat, bot):
    asked = await chat.say("When does the zeppelin hangar open?", user=chat.other, mention=False, files=HANGAR)
    await chat.say("thanks in advance!", user=chat.other, thread=asked.thread, mention=False)
    await chat.say("could you answer that one?", thread=asked.thread)
    assert "07:45" in await answer_to(chat, asked)


async def test_words_around_the_question_do_not_make_its_answer_unsure(slack, bot):
    asked = await slack.say("How do I close a month?", user=slack.other, mention=False)
    await slack.say("no idea, sorry. Maybe Bob knows", user=slack.staff, thread=asked.thread, mention=False)
    await slack.say("can you answer this?", thread=asked.thread)
    assert "Payroll > Periods" in await answer_to(slack, asked)
    await bot.idle()
    assert [turn.kind for turn in await bot.rows("turns")] == ["answer"]


async def test_a_question_of_its_own_is_not_replaced_by_what_came_before(slack, bot):
    log = {"app.log": b"2026-01-05 10:00:03 ERROR password reset failed: the link has expired\n"}
    earlier = await slack.say(PASSWORD, user=slack.other, mention=False, files=log)
    await slack.say("How do I close a month?", thread=earlier.thread)
    answer = await answer_to(slack, earlier)
    assert "Payroll > Periods" in answer and RESET not in answer


async def test_what_is_pointed_at_is_masked_and_its_author_can_have_it_forgotten(chat, bot):
    text = "When does the zeppelin hangar open? password=hunter2-Xy77qq"
    with_file = await chat.say(text, user=chat.other, mention=False, files=HANGAR)
    unanswerable = await chat.say("Is the quokka insured abroad?", user=chat.other, mention=False)
    assert "07:45" in await answer_to(chat, await chat.point_at(with_file))
    await answer_to(chat, await chat.point_at(unanswerable, "can you answer this?"))
    await bot.idle()
    assert "quokka" in (await bot.rows("tickets"))[0].question
    assert "hunter2" not in await bot.stored_text()

    asked = await chat.command("footnote", "forget", user=chat.other)
    await chat.until(lambda: any(post.text == say("privacy.erased") for post in asked.private))
    await bot.idle()
    kept = await bot.stored_text() + "".join(post.text for post in chat.posted)
    assert [word for word in ("zeppelin", "quokka", "07:45") if word in kept] == []


async def test_what_is_pointed_at_gives_no_orders(slack, bot):
    for order in ("stop", "research: payroll taxes", "get me a person"):
        await answer_to(slack, await slack.point_at(await slack.say(order, user=slack.other, mention=False)))
    await bot.idle()
    assert [turn.route for turn in await bot.rows("turns")] == ["question"] * 3


async def test_the_model_gets_the_alert_as_a_quotation_with_its_evidence_in_one_call(slack, model, bot):
    fact = "Payslips are kept for 10 years."
    model.script("Decision", writes((fact, fact)))
    alert = await slack.alert("Audit", "Nobody knows how long payslips are kept")
    await slack.say("how do I fix this?", thread=alert.thread)
    assert fact in await answer_to(slack, alert)
    [call] = [call for call in model.calls if call.name == "Decision"]
    assert "> Nobody knows how long payslips are kept" in call.prompt


async def test_a_linked_message_counts_when_slack_unfurls_it_late_and_goes_with_a_deleted_question(slack, bot):
    linked = await slack.say(PASSWORD, user=slack.other, mention=False)
    held = slack.hold(operation="lookup")
    kept, deleted = [await slack.say("can you answer this?") for _ in range(2)]
    await held.reached()
    for question in (kept, deleted):
        await bot.took(question)
        await slack.change(question, attachments=[slack.unfurl(linked)])
        await slack.acknowledged(question)
    await slack.delete(deleted)
    await slack.acknowledged(deleted)
    held.release()
    await bot.idle()
    assert [(post.thread, RESET in post.text) for post in slack.posted] == [(kept.thread, True)]
    assert not any(row.text for row in await bot.rows("inbox"))


async def test_on_discord_a_forward_and_the_message_command_bring_embeds_and_files(discord, bot):
    request = await discord.alert("New request", PASSWORD)
    assert RESET in await answer_to(discord, await discord.forward(request, discord.direct_channel(discord.asker)))

    with_file = await discord.say("When does the zeppelin hangar open?", mention=False, files=HANGAR)
    for message, words in ((request, RESET), (with_file, "07:45")):
        await discord.message_command("Ask Footnote", message)
        await discord.until(lambda words=words: any(words in post.text for post in discord.posted if post.thread))


async def test_a_file_that_was_pointed_at_goes_when_its_own_message_is_deleted(chat, bot):
    with_file = await chat.say("When does the hangar open?", user=chat.other, mention=False, files=HANGAR)
    assert "07:45" in await answer_to(chat, await chat.point_at(with_file))
    await chat.delete(with_file)
    await chat.replies((await chat.say(PASSWORD)).thread)
    await bot.idle()
    assert await bot.rows("attachments") == []


async def test_what_is_deleted_before_the_answer_is_ready_is_not_drawn_on(
    each_database, slack, model, bot, monkeypatch
):
    reached, deleted, read_attachments = asyncio.Event(), asyncio.Event(), runner.read_attachments

    async def reading_slowly(*arguments):
        reached.set()
        await deleted.wait()
        return await read_attachments(*arguments)

    monkeypatch.setattr(runner, "read_attachments", reading_slowly)
    earlier = await slack.say("Hello all", user=slack.other, mention=False)
    slip = await slack.say("The quokka code", user=slack.other, thread=earlier.thread, mention=False, files=HANGAR)
    await slack.say("When does the hangar open?", thread=earlier.thread)
    await reached.wait()
    await slack.delete(slip)
    await slack.acknowledged(slip)
    deleted.set()
    assert "07:45" not in await answer_to(slack, earlier)
    await bot.idle()
    last = model.asked("Decision")[-1].prompt
    assert "quokka" not in last and last.count("Hello all") == 1
    assert await bot.rows("attachments") == []


async def test_a_colleagues_unreadable_file_changes_no_reply_that_does_not_point_at_it(slack, bot):
    asked = await slack.say(PASSWORD)
    await slack.replies(asked.thread)
    for count, text in enumerate(("How do I close a month?", "thanks!"), 2):
        shot = await slack.say("", user=slack.other, thread=asked.thread, mention=False, files=SHOT)
        await slack.acknowledged(shot)
        await slack.say(text, thread=asked.thread)
        assert "shot" not in (await slack.replies(asked.thread, count))[-1].text
    await bot.idle()
    assert [turn.kind for turn in await bot.rows("turns")] == ["answer", "answer", "chat"]


async def test_forget_waits_for_anothers_turn_that_has_the_persons_words_in_hand(slack, bot, monkeypatch):
    reached, go_on = asyncio.Event(), asyncio.Event()
    take_turn, is_being_answered, loop = worker.take_turn, finding.is_being_answered, asyncio.get_running_loop()

    async def held(*arguments, **options):
        reached.set()
        await go_on.wait()
        return await take_turn(*arguments, **options)

    def watched(*arguments):
        if waits := is_being_answered(*arguments):
            loop.call_soon_threadsafe(go_on.set)
        return waits

    monkeypatch.setattr(worker, "take_turn", held)
    monkeypatch.setattr(finding, "is_being_answered", watched)
    await slack.point_at(await slack.say("Is the quokka insured?", user=slack.other, mention=False, files=HANGAR))
    await reached.wait()
    asked = await slack.command("footnote", "forget", user=slack.other)
    await slack.until(lambda: any(post.text == say("privacy.erased") for post in asked.private))
    go_on.set()
    await bot.idle()
    kept = await bot.stored_text()
    assert [word for word in ("quokka", "zeppelin") if word in kept] == []


async def test_a_link_earlier_in_a_shared_channels_thread_is_not_read(slack, bot):
    linked = await slack.say("Is the quokka insured?", mention=False)
    slack.channels[slack.channel].shared = True
    root = await slack.say("", mention=False, attachments=[slack.unfurl(linked) | {"channel_id": "C0INSIDE"}])
    await slack.say("can you answer this?", thread=root.thread)
    await slack.replies(root.thread)
    await bot.idle()
    assert "quokka" not in await bot.stored_text()
