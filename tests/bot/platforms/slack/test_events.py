"""What reaches the receiver, by Socket Mode and by signed HTTP alike."""

import pytest

from agent.core.request import ConversationRef
from bot.chat.posts import Button, Form, FormField, Post

pytestmark = [pytest.mark.usefixtures("listener"), pytest.mark.parametrize("slack", ["socket", "http"], indirect=True)]


async def heard(slack, text, **options):
    written = await slack.say(text, **options)
    await slack.acknowledged(written)
    return written


@pytest.mark.parametrize("copies", [["message", "app_mention"], ["app_mention", "message"]])
async def test_both_copies_of_a_mention_are_the_same_addressed_message(slack, receiver, copies):
    written = await heard(slack, "Is 1 < 2 & 3 > 2? 🙂 שלום\x00", copies=copies)
    first, second = receiver.messages
    assert first == second
    assert (first.id, first.text) == (written.id, "Is 1 < 2 & 3 > 2? 🙂 שלום")
    assert first.place == ConversationRef("slack", slack.workspace, slack.channel, written.id)
    assert first.addressed and first.opens_thread and not first.direct


async def test_a_retry_that_is_the_only_copy_is_taken(slack, receiver):
    written = await heard(slack, "Asked during a deploy", copies=["app_mention"], retry=2)
    assert [message.id for message in receiver.messages] == [written.id]


async def test_nothing_is_acknowledged_or_called_until_the_event_is_stored(slack, receiver):
    receiver.gate.clear()
    slack.calls.clear()
    written = await slack.say("Store me first")
    await slack.until(lambda: len(receiver.messages) == 2)
    await slack.acknowledged(await slack.say("Beep", user=slack.add_user("Robot", bot=True)))
    assert [event.acked_at for event in written.events] == [None, None]
    assert slack.calls == []
    receiver.gate.set()
    await slack.acknowledged(written)


async def test_an_event_that_could_not_be_stored_comes_again_and_its_text_is_not_logged(slack, receiver, caplog):
    caplog.set_level("DEBUG")
    slack.retry_seconds = 0.1
    receiver.failures = 1
    written = await heard(slack, "My salary is wrong", copies=["message"])
    assert written.events[0].attempts > 1
    assert receiver.messages[0].id == written.id
    assert "not acknowledged" in caplog.text and "salary" not in caplog.text


async def test_a_link_preview_is_neither_a_message_nor_an_edit(slack, platform, receiver):
    question = await heard(slack, "See https://example.com", copies=["message"])
    await platform.send(receiver.messages[0].place, Post("See https://example.org"), "answer")
    for post in (question, *slack.posts(question.thread)):
        await slack.change(post, attachments=[{"title": "Example", "text": "A preview"}])
    await slack.until(lambda: all(event.acked_at for event in slack.events))
    assert len(receiver.messages) == 1 and not receiver.edits


async def test_broadcasts_and_file_shares_are_human_posts(slack, receiver):
    root = await heard(slack, "Hello", mention=False)
    await heard(slack, "Also sent to the channel", thread=root.thread, mention=False, subtype="thread_broadcast")
    await heard(slack, "", thread=root.thread, mention=False, files={"app.log": b"boom"})
    _, broadcast, share = receiver.messages
    assert broadcast.place.thread == root.id and not broadcast.opens_thread and not broadcast.addressed
    assert [(file.name, file.size) for file in share.files] == [("app.log", 4)]


async def test_bots_joins_and_unknown_events_are_acknowledged_and_dropped(slack, receiver):
    await heard(slack, "Beep", user=slack.add_user("Robot", bot=True))
    await heard(slack, "has joined the channel", mention=False, subtype="channel_join")
    for system in ("USLACK", "USLACKBOT"):
        notice = {"type": "message", "user": system, "ts": "1.1", "text": "You were added to #help."}
        await slack.emit(slack.direct_channel(slack.asker), notice)
    await slack.until(lambda: all(event.acked_at for event in slack.events))
    event = await slack.emit(slack.channel, {"type": "reaction_added", "user": slack.asker})
    await slack.until(lambda: event.acked_at)
    assert not receiver.messages


async def test_a_direct_message_has_no_thread_and_a_shared_channel_keeps_our_workspace(slack, receiver):
    await slack.acknowledged(direct := await slack.direct("Hello"))
    await heard(slack, "Hello", channel=slack.add_channel("partners", shared=True), mention=False)
    alone, shared = receiver.messages
    assert alone.direct and alone.place == ConversationRef("slack", slack.workspace, direct.channel)
    assert shared.shared and shared.place.workspace == slack.workspace


async def test_edits_and_deletions_name_the_message_even_when_a_root_leaves_a_tombstone(slack, receiver):
    root = await heard(slack, "First try")
    reply = await heard(slack, "More", thread=root.thread, mention=False)
    await slack.edit(root, "Second try")
    for message in (reply, root):
        await slack.delete(message)
        await slack.acknowledged(message)
    place = receiver.messages[0].place
    assert receiver.edits == [(place, root.id, "Second try")]
    assert receiver.deletions == [(place, reply.id), (place, root.id)]


async def test_a_command_is_answered_at_once_or_later_and_privately_on_request(slack, platform, receiver):
    receiver.outcome = Post("Try **/ask**.")
    assert (await slack.shown(await slack.command("footnote", "help"))).text == "Try */ask*."
    receiver.outcome = None
    asked = await slack.command("ask", "What is my salary?", private=True)
    command = receiver.commands[-1]
    assert (command.name, command.text, command.private) == ("ask", "What is my salary?", True)
    await platform.respond(command.response, Post("Enough."), private=True)
    assert [post.text for post in asked.private] == ["Enough."] and not slack.posted


async def test_a_button_opens_a_form_whose_answer_and_its_buttons_stay_in_the_thread(slack, platform, receiver):
    await heard(slack, "Question")
    place = receiver.messages[0].place
    message_id = await platform.send(place, Post("Decision", buttons=(Button("rate.down", "Not helpful", "7"),)), "k")
    fields = (FormField("reason", "Why?", "draft"), FormField("more", "More", required=False))
    receiver.outcome = Form("rate.reason", "7", "A title that is too long for Slack", fields)
    opened = await slack.click(slack.posted[0], "Not helpful")
    await slack.until(lambda: opened.form)
    assert opened.form.fields == {"reason": "draft", "more": ""}

    receiver.outcome = Post("Thanks.", buttons=(Button("person", "Get a person"),))
    thanks = await slack.shown(await slack.submit(opened, reason="Out of date"))
    assert (thanks.text, thanks.thread, thanks.only_for) == ("Thanks.", place.thread, slack.asker)
    await slack.click(thanks, "Get a person")

    assert [(click.action, click.value, click.place, click.message_id) for click in receiver.clicks] == [
        ("rate.down", "7", place, message_id),
        ("rate.reason", "7", place, message_id),
        ("person", "", place, ""),
    ]
    assert receiver.clicks[1].fields == {"reason": "Out of date", "more": ""}
    assert len({click.id for click in receiver.clicks}) == 3


async def test_commands_and_clicks_are_answered_where_the_bot_is_no_member(slack, platform, receiver):
    channel = slack.add_channel("elsewhere", joined=False)
    await slack.command("ask", "Question", channel=channel)
    answer = Post("Decision", buttons=(Button("sources", "Sources", "1"),))
    await platform.respond(receiver.commands[0].response, answer, private=False)
    receiver.outcome = Post("The receipt")
    assert (await slack.shown(await slack.click(slack.posts(channel)[0], "Sources"))).text == "The receipt"


async def test_a_command_typed_to_another_person_is_never_answered_in_their_sight(slack, platform, receiver):
    asked = await slack.command("ask", "Question", channel=slack.direct_channel(slack.asker))
    await platform.respond(receiver.commands[0].response, Post("Internal"), private=False)
    assert asked.private and not slack.posted


async def test_a_long_private_answer_takes_one_of_its_commands_five_responses(slack, platform, receiver):
    steps = [f"Step {n} is to do one more thing and check it." for n in range(200)]
    asked = await slack.command("ask", "Question", private=True)
    [part] = platform.split(Post("\n\n".join(steps), "[1] Guide", (Button("sources", "Sources", "1"),)))
    await platform.respond(receiver.commands[0].response, part, private=True)
    [post] = asked.private
    assert list(filter(None, post.text.splitlines())) == [*steps, "[1] Guide"] and "Sources" in post.buttons
    assert not slack.refusals
