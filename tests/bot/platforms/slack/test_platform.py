import asyncio
import time
from dataclasses import replace

import pytest

from agent.core.request import ConversationRef
from bot.chat.events import File, Person
from bot.chat.platform import Gone, Refused, TryAgain
from bot.chat.posts import Button, Post, Upload
from bot.platforms.lookups import FRESH_SECONDS, LookupCache
from bot.platforms.slack.directory import Directory
from tests.standins.slack import Slack

STEPS = [f"Step {n} is to do one more thing & check it." for n in range(150)]
LONG = Post("\n\n".join(STEPS), "[1] Guide", (Button("sources", "Sources", "1"),))
REPORT = Post("The summary.", upload=Upload("report.md", "# Report\n\nAll of it. é"))


@pytest.fixture
async def place(slack):
    return ConversationRef("slack", slack.workspace, slack.channel, (await slack.say("Question")).thread)


def person(slack, user):
    return Person("slack", slack.workspace, user)


def as_file(slack, name, data):
    file = slack.describe(slack.keep_file(name, data))
    return File(name, file["url_private_download"], file["size"], file["mimetype"])


@pytest.mark.parametrize("in_thread", [True, False])
async def test_a_post_whose_connection_dropped_is_not_resent_and_is_found(slack, platform, place, in_thread):
    place, since = place if in_thread else replace(place, thread=""), time.time()
    slack.page_size = 2
    slack.drop_connection()
    with pytest.raises(TryAgain):
        await platform.send(place, Post("Same words"), "lost")
    for n in range(4):
        await platform.send(place, Post("Same words"), f"other{n}")
    await slack.say(
        "Copied", thread=place.thread, metadata={"event_type": "footnote_post", "event_payload": {"key": "x"}}
    )
    assert len(slack.posted) == 5
    assert await platform.find(place, Post("Same words"), "lost", since) == slack.posted[0].id
    assert await platform.find(place, Post("Same words"), "other3", since) == slack.posted[4].id
    assert await platform.find(place, Post("Same words"), "x", since) is None


@pytest.mark.parametrize(("status", "after"), [(429, 7), (500, None), (503, None)])
async def test_a_rate_limit_or_server_error_says_when_to_try_again(slack, platform, place, status, after):
    slack.fail(status, retry_after=7)
    with pytest.raises(TryAgain) as caught:
        await platform.send(place, Post("Decision"), "key")
    assert caught.value.after == after and not slack.posted


async def test_a_refusal_names_its_remedy(slack, platform, place):
    with pytest.raises(Refused, match="/invite"):
        await platform.send(replace(place, channel=slack.add_channel("elsewhere", joined=False)), Post("Hi"), "key")
    with pytest.raises(Refused, match="no thread"):
        await platform.send(replace(place, thread="a private question"), Post("Hi"), "key")
    await platform.delete(place, message_id := await platform.send(place, Post("Hi"), "key"))
    with pytest.raises(Gone):
        await platform.edit(place, message_id, Post("Hello"))
    slack.archive(slack.channel)
    with pytest.raises(Refused, match="Unarchive"):
        await platform.send(place, Post("Hi"), "key")
    slack.deny("send")
    with pytest.raises(Refused, match="Add the scope chat:write"):
        await platform.send(place, Post("Hi"), "key")
    assert not slack.posted


async def test_refused_blocks_go_as_smaller_plain_pieces_and_each_only_once(slack, platform, place):
    [part], since = platform.split(LONG), time.time()
    slack.refused_blocks = {"markdown"}
    slack.hold().release()
    slack.drop_connection()
    with pytest.raises(TryAgain):
        await platform.send(place, part, "key")
    assert len(slack.posted) == 1 and await platform.find(place, part, "key", since) is None

    message_id = await platform.send(place, part, "key")
    assert await platform.find(place, part, "key", since) == message_id == slack.posted[-1].id
    lines = [line for post in slack.posted for line in post.text.splitlines() if line]
    assert lines == [*STEPS, "[1] Guide"]
    assert [list(post.buttons) for post in slack.posted] == [[], [], ["Sources"]]


async def test_the_words_arrive_even_when_every_block_is_refused(slack, platform, place):
    slack.refused_blocks = {"markdown", "section", "actions"}
    await platform.send(place, replace(LONG, text="Short"), "key")
    assert [post.text for post in slack.posted] == ["Short\n[1] Guide"]


async def test_an_edit_rewrites_every_piece_of_a_part(slack, platform, place):
    slack.refused_blocks = {"markdown"}
    message_id = await platform.send(place, LONG, "key")
    await platform.edit(place, message_id, replace(LONG, text=LONG.text.replace("Step", "Move")))
    assert "".join(post.text for post in slack.posted).count("Move") == len(STEPS)
    await platform.edit(place, message_id, Post("Withdrawn."))
    assert [(post.text, post.buttons) for post in slack.posted] == [("Withdrawn.", {})]


async def test_an_edit_too_long_for_a_plain_message_keeps_its_beginning_and_buttons(slack, platform, place):
    message_id = await platform.send(place, Post("Working"), "key")
    slack.refused_blocks = {"markdown"}
    await platform.edit(place, message_id, LONG)
    [post] = slack.posted
    assert post.text.startswith(STEPS[0]) and post.text.endswith("…") and "Sources" in post.buttons


async def test_a_file_follows_its_message_once_whichever_step_failed(slack, platform, place):
    since = time.time()
    slack.fail(429, operation="upload")
    slack.drop_connection(operation="upload")
    for is_whole in (False, True):
        with pytest.raises(TryAgain):
            await platform.send(place, REPORT, "key")
        assert bool(await platform.find(place, REPORT, "key", since)) == is_whole
    await platform.send(place, REPORT, "key")
    assert [(post.text, post.files) for post in slack.posts(place.thread)] == [
        ("The summary.", {}),
        ("", {"report.md": REPORT.upload.text}),
    ]


async def test_a_file_that_cannot_be_uploaded_is_posted_as_text(slack, platform, place, caplog):
    slack.deny("upload")
    for _ in range(2):
        await platform.send(place, REPORT, "key")
    assert [post.text for post in slack.posted] == ["The summary.", REPORT.upload.text]
    assert "files:write" in caplog.text


@pytest.mark.parametrize("as_text", [False, True])
async def test_a_withdrawn_report_takes_its_own_file_with_it(slack, platform, place, as_text):
    def copies():
        return sum(REPORT.upload.text in (post.text, *post.files.values()) for post in slack.posted)

    if as_text:
        slack.deny("upload")
    first, _ = [await platform.send(place, REPORT, key) for key in ("first", "second")]
    await platform.edit(place, first, replace(REPORT, text="The summary, again."))
    assert copies() == 2
    await platform.edit(place, first, Post("Withdrawn."))
    assert copies() == 1
    assert REPORT.upload.text in (slack.posted[-1].text, *slack.posted[-1].files.values())


@pytest.mark.parametrize("name", ["app.log", "page.html"])
async def test_a_sign_in_page_is_never_taken_for_the_file(slack, platform, name):
    file = as_file(slack, name, b"<p>boom</p>")
    assert await platform.download(file, 1000) == b"<p>boom</p>"
    slack.deny("download")
    with pytest.raises(Refused, match="files:read"):
        await platform.download(file, 1000)


async def test_a_file_past_the_limit_is_refused_whatever_size_it_claims(slack, platform):
    file = as_file(slack, "app.log", b"x" * 2000)
    for claimed in (file, replace(file, size=10)):
        with pytest.raises(Refused, match="larger than 1,000 bytes"):
            await platform.download(claimed, 1000)


async def test_a_file_known_only_by_id_is_looked_up_and_another_host_never_gets_the_token(slack, platform):
    assert await platform.download(File("F1", slack.keep_file("app.log", b"boom")["id"], 0), 100) == b"boom"
    async with Slack() as drive:
        with pytest.raises(Refused, match="outside Slack"):
            await platform.download(as_file(drive, "app.log", b"boom"), 100)


async def test_the_reaction_comes_and_goes_without_delaying_the_work(slack, platform, place):
    slow = slack.hold(operation="react")
    async with platform.working(place, place.thread):
        await slow.reached()
    slow.release()
    await slack.until(lambda: slack.worked_on == [place.thread] and not slack.reactions)


async def test_a_reaction_goes_although_its_removal_is_limited_and_none_is_added_meanwhile(slack, platform, place):
    later = await slack.say("Another")
    slack.hold(operation="react").release()
    slack.fail(429, operation="react", retry_after=0.01)
    retry = slack.hold(operation="react")
    async with platform.working(place, place.thread):
        pass
    await slack.until(retry.struck.is_set, 20)
    async with platform.working(place, later.id):
        retry.release()
        await slack.until(lambda: not slack.reactions)
    assert slack.worked_on == [place.thread]


async def test_an_app_without_the_scopes_for_group_messages_is_told_so_and_still_passes(slack, platform):
    slack.withheld = {"mpim:history", "mpim:read"}
    [fault] = [finding for finding in await platform.check([]) if finding.state != "ok"]
    assert fault.state == "warning" and "mpim:history" in fault.detail and "message.mpim" in fault.detail


async def test_history_is_what_people_wrote_last_before_a_message(slack, platform, place):
    slack.page_size = 2
    said = [await slack.say(f"Line {n}", thread=place.thread, user=slack.other, mention=False) for n in range(3)]
    await platform.send(place, Post("Decision"), "key")
    said += [await slack.say(f"Line {n}", thread=place.thread) for n in (3, 4)]
    for limit, texts in ((2, ["Line 2", "Line 3"]), (9, ["Question", "Line 0", "Line 1", "Line 2", "Line 3"])):
        assert [message.text for message in await platform.history(place, said[4].id, limit)] == texts


async def test_shared_channels_guests_outsiders_and_strangers_are_not_internal(slack, platform, place):
    asker = person(slack, slack.asker)
    slack.fail(500, operation="lookup")
    with pytest.raises(TryAgain):
        await platform.is_internal(place, asker, direct=False)
    assert await platform.is_internal(place, asker, direct=False)
    shared = replace(place, channel=slack.add_channel("partners", shared=True))
    assert not await platform.is_internal(shared, asker, direct=False)
    slack.outsiders.add(slack.other)
    users = (slack.asker, slack.other, slack.add_user("Guest", guest=True), "U0UNKNOWN")
    for direct in (True, False):
        standings = [await platform.is_internal(place, person(slack, user), direct=direct) for user in users]
        assert standings == [True, False, False, False]


async def test_staff_are_the_list_or_else_the_channels_members_looked_up_once_in_a_while(slack, platform):
    now = 0
    directory = Directory(platform.api, platform.me, LookupCache(lambda: now))
    staff, asker = person(slack, slack.staff), person(slack, slack.asker)
    answers = await asyncio.gather(*(directory.is_staff(each, slack.staff_channel, ()) for each in (staff, asker)))
    assert answers == [True, False] and slack.calls.count("conversations.members") == 1
    assert await directory.is_staff(asker, slack.staff_channel, [slack.asker])
    assert not await directory.is_staff(staff, slack.staff_channel, [slack.asker])
    assert not await directory.is_staff(staff, "C0DELETED", ())
    slack.channels[slack.staff_channel].members.clear()
    now += FRESH_SECONDS + 1
    assert not await directory.is_staff(staff, slack.staff_channel, ())


async def test_names_links_and_direct_messages(slack, platform, place):
    assert await platform.display_name(person(slack, slack.staff)) == "Staff"
    assert await platform.display_name(person(slack, "U0UNKNOWN")) == "U0UNKNOWN"
    permalink = await platform.link(place)
    slack.fail(429, operation="link")
    assert await platform.link(place) == permalink
    assert (await platform.direct(person(slack, slack.asker))).channel == (await slack.direct("Hello")).channel


async def test_the_check_names_each_fault_and_its_remedy(slack, platform):
    assert {finding.state for finding in await platform.check([slack.staff_channel])} == {"ok"}
    slack.deny("download")
    slack.archive(slack.staff_channel)
    channels = [slack.staff_channel, slack.channel, slack.add_channel("elsewhere", joined=False), "C0DELETED"]
    faults = [finding for finding in await platform.check(channels) if finding.state != "ok"]
    assert [fault.state for fault in faults] == ["failed", "failed", "warning", "failed", "failed"]
    for fault, remedy in zip(faults, ["files:read", "Unarchive", "private", "/invite", "channel's id"], strict=True):
        assert remedy in fault.detail
