import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from agent.core.errors import FootnoteError, UsageError
from agent.core.request import ConversationRef
from agent.messages import say
from agent.storage.database import DatabaseUnavailable
from bot.chat.events import Person
from bot.chat.platform import Gone, Refused, TryAgain
from bot.chat.posts import Button, Form, FormField, Post, Upload
from bot.platforms.discord import client, interactions, listen, listener, open_platform
from bot.platforms.discord.checks import SERVES_NOBODY, WITHOUT_CONTENT
from bot.server.startup import check_platforms
from bot.settings import load_settings
from tests.standins.discord import Discord


class Recorder:
    def __init__(self, chat):
        self.chat = chat
        self.events, self.bookmarks = [], []
        self.outcome, self.outages = None, 0
        self.may_answer = asyncio.Event()
        self.may_answer.set()

    async def message(self, event):
        if self.outages:
            self.outages -= 1
            raise DatabaseUnavailable("away")
        self.events.append(event)
        self.chat.changed()
        await self.may_answer.wait()
        return self.outcome

    command = click = message

    async def edited(self, *event):
        await self.message(event)

    deleted = edited

    async def last_seen(self, platform):
        return self.bookmarks

    async def heard(self, count):
        await self.chat.until(lambda: len(self.events) >= count, 20)
        return self.events


@pytest.fixture
async def chat(monkeypatch):
    async with Discord() as chat:
        for name, value in chat.environment.items():
            monkeypatch.setenv(name, value)
        yield chat


@pytest.fixture
async def platform(chat):
    async with open_platform(load_settings()) as platform:
        yield platform


@asynccontextmanager
async def listening(chat, bookmarks=()):
    recorder, settings = Recorder(chat), load_settings()
    recorder.bookmarks = list(bookmarks)
    async with open_platform(settings) as platform, listen(settings, platform, recorder):
        recorder.platform = platform
        await chat.connected()
        yield recorder


@pytest.fixture
async def bot(chat):
    async with listening(chat) as recorder:
        # Once this is heard, the catch-up is over and cannot repeat a test's own messages.
        await chat.direct("ready")
        await recorder.heard(1)
        recorder.events.clear()
        yield recorder


def beneath(chat, message):
    return ConversationRef("discord", chat.workspace, message.channel, message.thread)


async def test_the_bot_and_its_own_role_are_mentions_but_other_roles_and_everyone_are_not(chat, bot):
    await chat.say("beep", user=chat.add_user("Robot", bot=True))
    for start in (f"<@{chat.bot}>", f"<@&{chat.bot_role}>,", f"<@&{chat.staff_role}>", "@everyone"):
        await chat.say(f"{start} ask <@{chat.other}> `<@1>`", mention=False)
    assert [(message.addressed, message.text) for message in await bot.heard(4)] == [
        (True, "ask @Other `<@1>`"),
        (True, "ask @Other `<@1>`"),
        (False, "@Support ask @Other `<@1>`"),
        (False, "@everyone ask @Other `<@1>`"),
    ]


async def test_a_reply_opens_a_named_thread_where_replies_edits_and_deletions_are_heard(chat, bot, platform):
    question = await chat.say("How do I **close** a month?", files={"a.log": b"boom"})
    [asked] = await bot.heard(1)
    assert asked.opens_thread and await platform.download(asked.files[0], 10) == b"boom"
    with pytest.raises(Refused, match="larger than 3 bytes"):
        await platform.download(asked.files[0], 3)
    await platform.send(asked.place, Post("Press Close."), "k")
    assert chat.threads[question.id].name == "How do I close a month?"
    later = await chat.say("Why?", thread=question.thread, mention=False, reply_to=chat.posted[0])
    assert [m.text for m in await platform.history(asked.place, chat.new_id(), 5)] == [asked.text, "Why?"]
    await chat.edit(later, "When?")
    await chat.delete(later)
    _, follow_up, edit, deletion = await bot.heard(4)
    assert (follow_up.place, follow_up.addressed, follow_up.opens_thread) == (asked.place, True, False)
    assert (edit, deletion) == ((asked.place, later.id, "When?"), (asked.place, later.id))


async def test_a_reply_quotes_what_an_app_shows_even_when_discord_does_not_send_it_along(chat, bot):
    text = {"type": 10, "content": "Since noon"}
    section = {"type": 9, "components": [text], "accessory": {"type": 2, "style": 2, "custom_id": "m", "label": "Mute"}}
    embed = {"type": "rich", "title": "Disk full", "fields": [{"name": "Host", "value": "db"}]}
    preview = {"type": "article", "title": "A preview"}
    alert = await chat.post_as_app(embeds=[embed, preview], components=[{"type": 17, "components": [section]}])
    await chat.point_at(alert, "Why?")
    reference = {"message_id": alert.id, "channel_id": chat.channel}
    await chat._written(chat.store(chat.channel, chat.asker, "Why?", type=19, message_reference=reference), "Why?")
    for message in await bot.heard(2):
        assert (message.text, [quote.text for quote in message.quotes]) == (
            "Why?",
            ["Disk full\nHost: db\n\nSince noon"],
        )


async def test_a_forum_post_has_its_title_and_is_answered_once_it_can_be(chat, bot, platform):
    post = await chat.post_in_forum(chat.add_forum("help"), "Import fails", "What now?", unready=1)
    [asked] = await bot.heard(1)
    assert (asked.text, asked.place, asked.opens_thread) == ("Import fails\n\nWhat now?", beneath(chat, post), True)
    await platform.send(asked.place, Post("Retry."), "k")
    assert [reply.text for reply in chat.posts(post.thread)] == ["Retry."]


async def test_what_was_written_while_away_comes_first_and_in_order(chat):
    old, private = await chat.say("old"), await chat.direct("old")
    await chat.say("one", thread=old.thread, mention=False)
    await chat.say("two", channel=chat.add_channel("elsewhere"))
    await chat.direct("three")
    chat.fail(503, operation="history")
    marks = [(beneath(chat, old), old.id), (ConversationRef("discord", "", private.channel), private.id)]
    async with listening(chat, marks) as bot:
        await chat.say("four", thread=old.thread)
        assert [message.text for message in await bot.heard(4)][:4] == ["one", "two", "three", "four"]


async def test_events_wait_for_the_database_in_order_and_survive_a_dropped_socket(chat, bot):
    bot.outages = 2
    await chat.say("one")
    await chat.drop_sockets()
    await chat.say("two")
    assert [message.text for message in await bot.heard(2)] == ["one", "two"]
    assert chat.gateway.identified == 1


async def test_a_dead_socket_is_replaced(chat, monkeypatch):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 1)
    async with listening(chat) as bot:
        await chat.deaden_sockets()
        await chat.say("still there?")
        await chat.until(lambda: chat.events[-1].sent_at)
        assert (await bot.heard(1))[0].text == "still there?"


async def test_direct_messages_are_heard_only_from_members(chat, bot):
    await chat.direct("stranger", user=chat.add_user("Stranger", guest=True))
    await chat.direct("member")
    assert [(message.text, message.direct) for message in await bot.heard(1)] == [("member", True)]


async def test_a_public_app_without_a_list_serves_nobody_and_says_why(chat, monkeypatch):
    chat.public = True
    monkeypatch.delenv("DISCORD_GUILD_IDS")
    async with listening(chat) as bot:
        await chat.say("hello")
        assert (await chat.shown(await chat.command("ask", "hello"))).text == say("discord.not_served")
    assert not bot.events
    async with open_platform(load_settings()) as platform:
        assert (await platform.check([]))[-1].detail == SERVES_NOBODY


async def test_without_the_content_intent_mentions_and_the_message_command_work(chat, caplog):
    chat.content_intent = False
    async with listening(chat) as bot:
        await chat.message_command("Ask Footnote", await chat.say("hidden", mention=False))
        await chat.say("mentioned")
        assert [event.text for event in await bot.heard(2)][:2] == ["hidden", "mentioned"]
        await check_platforms(load_settings(), {"discord": bot.platform})
    assert caplog.text.count(WITHOUT_CONTENT) == 1


async def test_no_command_is_left_thinking(chat, bot, platform, monkeypatch):
    await chat.command("footnote", "persona a nurse")
    assert bot.events[0].text == "persona a nurse" and not chat.thinking
    answered = await chat.command("ask", "salary?", private=True)
    await platform.respond(bot.events[1].response, Post("Friday."), private=True)
    await platform.respond(bot.events[1].response, Post("At noon."), private=True)
    assert [post.text for post in answered.private] == ["Friday.", "At noon."] and bot.events[1].private
    assert not chat.thinking
    monkeypatch.setattr(interactions, "THINKING_SECONDS", 0)
    assert (await chat.shown(await chat.command("ask", "lost", private=True))).text == say("discord.overdue")
    assert not chat.posted


@pytest.mark.parametrize("late", [False, True])
async def test_what_takes_a_deferred_replys_place_is_whole_and_quiet(chat, bot, platform, monkeypatch, late):
    loud = Post("@everyone https://x.example", buttons=(Button("more", "More"),), upload=Upload("r.md", "é"))
    if late:  # the gateway's own answer, after it had to defer
        monkeypatch.setattr(interactions, "DEFER_AFTER", 0)
        bot.outcome = loud
        bot.may_answer.clear()
    asked = await chat.command("ask", "salary?", private=True)
    bot.may_answer.set()
    if not late:
        await platform.respond(bot.events[0].response, loud, private=True)
    post = await chat.shown(asked)
    assert (post.pinged, post.previews, post.files, list(post.buttons)) == (set(), False, {"r.md": "é"}, ["More"])
    assert not chat.thinking


async def test_buttons_and_forms_work_in_a_process_that_never_sent_them(chat, platform, monkeypatch):
    await platform.send(
        await platform.locate(chat.channel), Post("Card", buttons=(Button("t.reply", "Reply", "4:2"),)), "k"
    )
    async with listening(chat) as bot:
        bot.outcome = Form("t.send", "42", "T" * 60, (FormField("text", "Decision", "draft"),))
        opened = await chat.click(chat.posted[0], "Reply")
        bot.outcome = Post("Sent.")
        monkeypatch.setattr(interactions, "DEFER_AFTER", 0)
        bot.may_answer.clear()
        sent = await chat.submit(opened, text="final")
        bot.may_answer.set()
        assert (await chat.shown(sent)).text == "Sent."
    assert [(c.action, c.value, c.fields) for c in bot.events] == [
        ("t.reply", "4:2", {}),
        ("t.send", "42", {"text": "final"}),
    ]


async def test_a_form_that_comes_too_late_to_be_shown_asks_for_another_press(chat, bot, platform, monkeypatch):
    await platform.send(await platform.locate(chat.channel), Post("Card", buttons=(Button("reply", "Reply"),)), "k")
    monkeypatch.setattr(interactions, "DEFER_AFTER", 0)
    bot.outcome = Form("send", "", "Reply", (FormField("text", "Text"),))
    bot.may_answer.clear()
    pressed = await chat.click(chat.posted[0], "Reply")
    bot.may_answer.set()
    assert (await chat.shown(pressed)).text == say("discord.press_again")


async def test_answers_to_a_command_carry_files_and_buttons_and_neither_ping_nor_preview(chat, bot, platform):
    loud = Post("`@everyone` https://x.example", buttons=(Button("more", "More"),), upload=Upload("r.md", "é"))
    bot.outcome = loud
    asked = await chat.command("footnote", "help")
    await chat.shown(asked)
    await platform.respond(bot.events[0].response, loud, private=True)
    shown = [(post.pinged, post.previews, post.files, list(post.buttons)) for post in asked.private]
    assert shown == [(set(), False, {"r.md": "é"}, ["More"])] * 2


async def test_no_send_or_edit_pings_or_previews(chat, platform):
    place = beneath(chat, await chat.say("hi"))
    loud = Post(f"@everyone <@{chat.other}> `<@&{chat.staff_role}>` https://x.example", upload=Upload("r.md", "é"))
    sent = await platform.send(place, loud, "k")
    chat.threads[place.thread].archived = True
    await platform.edit(place, sent, loud)
    [post] = chat.posted
    assert (post.pinged, post.previews, post.files, len(post.edits)) == (set(), False, {"r.md": "é"}, 1)
    await platform.delete(place, sent)
    with pytest.raises(Gone):
        await platform.edit(place, sent, loud)


async def test_a_long_code_block_is_split_with_its_fences_and_language(chat, platform):
    code = [f"print({n}, '😀')" for n in range(400)]
    post = Post("```python\n" + "\n".join(code) + "\n```", "[1] Guide\n" * 300, (Button("sources", "Sources"),))
    place = await platform.locate(chat.channel)
    for index, part in enumerate(platform.split(post)):
        await platform.send(place, part, f"k{index}")
    lines = [line for sent in chat.posted for line in sent.text.split("\n")]
    assert [line for line in lines if line.startswith("print")] == code and lines.count("[1] Guide") == 300
    assert lines.count("```python") == lines.count("```") > 1
    assert [sent for sent in chat.posted if sent.buttons] == chat.posted[-1:]


async def test_a_send_that_lost_its_reply_is_not_doubled_and_can_be_found(chat, platform):
    place, since = beneath(chat, await chat.say("hi")), time.time()
    assert await platform.find(place, Post("Yes."), "k", since) is None
    chat.drop_connection()
    with pytest.raises(TryAgain):
        await platform.send(place, Post("Yes."), "k")
    chat.fail(429)
    assert await platform.send(place, Post("Yes."), "k") == await platform.find(place, Post("Yes."), "k", since)
    assert len(chat.posted) == 1


@pytest.mark.parametrize(
    ("step", "code"),
    [*(("open", code) for code in (50001, 50013, 160006, 160007, 200001)), ("post", 50001), ("post", 50013)],
)
async def test_where_a_thread_is_refused_it_replies_in_the_channel(chat, platform, caplog, step, code):
    chat.thread_refusals[step] = code
    place, since = beneath(chat, await chat.say("hi")), time.time()
    async with platform.working(place, place.thread):
        await chat.until(lambda: chat.worked_on)
    sent = await platform.send(place, Post("Yes."), "k")
    assert await platform.find(place, Post("Yes."), "k", since) == sent == chat.posts(chat.channel)[0].id
    await platform.edit(place, sent, Post("No."))
    assert [post.text for post in chat.posted] == ["No."]
    await platform.delete(place, sent)
    assert not chat.posted
    assert {160006: "Archive", 160007: "Archive", 200001: "AutoMod"}.get(code, "Messages in Threads") in caplog.text


async def test_an_answer_for_a_private_thread_or_a_forum_never_goes_to_the_channel(chat, platform):
    chat.thread_refusals["post"] = 50001
    for parent, private in ((chat.channel, True), (chat.add_forum("help"), False)):
        place = ConversationRef("discord", chat.workspace, parent, chat.add_thread(parent, "Pay", private=private))
        with pytest.raises(Refused, match="Send Messages in Threads"):
            await platform.send(place, Post("Yes."), "k")
    assert not chat.posted


async def test_a_thread_whose_name_is_blocked_gets_another(chat, platform):
    chat.blocked_word = "damn"
    place = beneath(chat, await chat.say("Why does the damn import fail?"))
    await platform.send(place, Post("Yes."), "k")
    assert chat.threads[place.thread].name == "Footnote" and chat.posts(place.thread)


async def test_staff_are_those_who_see_the_channel_unless_a_list_is_set(chat, platform):
    staff, asker = (Person("discord", chat.workspace, user) for user in (chat.staff, chat.asker))
    for named, expected in [((), [True, False]), ((chat.staff_role,), [True, False]), ((chat.asker,), [False, True])]:
        assert [await platform.is_staff(person, chat.staff_channel, named) for person in (staff, asker)] == expected
    assert await platform.display_name(staff) == "Staff"
    assert (await platform.direct(asker)).channel == chat.direct_channel(chat.asker)
    secret = chat.add_thread(chat.channel, "secret", private=True)
    assert await platform.is_secluded(ConversationRef("discord", chat.workspace, chat.channel, secret))


async def test_check_tells_a_private_staff_channel_from_a_public_or_missing_one(chat, platform):
    findings = await platform.check([chat.staff_channel, chat.channel, chat.new_id(), "#support"])
    assert [finding.state for finding in findings] == ["ok", "ok", "ok", "ok", "warning", "failed", "failed"]


async def test_check_names_a_missing_permission(chat, platform):
    chat.deny("upload")
    assert "lacks Attach Files" in (await platform.check([]))[-1].detail


async def test_a_refused_token_names_its_remedy(chat):
    chat.token = "another"
    with pytest.raises(UsageError, match="Reset the token"):
        async with open_platform(load_settings()):
            pass


async def test_a_gateway_that_stays_away_ends_the_listener_with_a_remedy(chat, platform, monkeypatch):
    monkeypatch.setenv("DISCORD_GATEWAY_URL", chat.environment["DISCORD_GATEWAY_URL"] + "/missing")
    monkeypatch.setattr(listener, "LONGEST_OUTAGE", 0.2)
    async with listen(load_settings(), platform, Recorder(chat)) as socket:
        with pytest.raises(FootnoteError, match="DISCORD_GATEWAY_URL"):
            await socket.wait()
        assert not socket.connected


async def test_a_socket_that_is_lost_for_too_long_ends_the_listener(chat, platform, monkeypatch):
    async with listen(load_settings(), platform, recorder := Recorder(chat)) as socket:
        await chat.connected()
        await chat.direct("ready")
        await recorder.heard(1)
        monkeypatch.setattr(listener, "LONGEST_OUTAGE", 0)
        await chat.drop_sockets()
        with pytest.raises(FootnoteError, match="DISCORD_GATEWAY_URL"):
            await socket.wait()
        assert not socket.connected
