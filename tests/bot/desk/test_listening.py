import asyncio
import time

import pytest

from agent.messages import say
from bot.desk import Desk
from bot.server import doctor
from tests.messages import words
from tests.standins.model import decides

STOLEN = "I need a human, my laptop was stolen"
HANGAR = "What is the airspeed limit for our zeppelin hangar?"
HOURS = 3 * 3600


def lists(chat):
    return [post for post in chat.posts(chat.staff_channel) if "Nobody has answered" in post.text]


async def poll_later(bot):
    """As two new workers would, at once."""
    desks = [Desk(bot.desk.context) for _ in range(2)]
    await asyncio.gather(*(desk.poll(bot.services, time.time() + HOURS) for desk in desks))
    bot.delivery.wake()
    await bot.idle()


async def read(bot, talk):
    """Waits until a worker has found that it needs no turn."""
    await bot.took(talk, state="heard", job=None)


async def test_what_nobody_answers_reaches_staff_once_as_one_list_which_forget_reaches(chat, scene, start_bot, docs):
    bot = await start_bot(docs, channels={chat.channel: {"listen": True}}, unseen_post_minutes=0)
    await bot.took(await chat.say("Who repairs the old gondola?", mention=False), state="done")
    await bot.restart(unseen_post_minutes=60)
    texts = (HANGAR, "Where is the helium kept?", "Who oils the propellers?", "Thanks everyone, that sorted it")
    bumped, helped, deleted, _ = posts = [await chat.say(text, mention=False) for text in texts]
    posts += [await chat.say(text, mention=False) for text in ("Reminder: the canteen shuts early", scene.answerable)]
    posts.append(others := await chat.say("Is the mooring mast insured?", user=chat.other, mention=False))
    for post in posts:
        await bot.took(post, state="done")
    await chat.edit(others, "Is the *mooring* mast insured, @everyone?")
    await chat.delete(deleted)
    await read(bot, await chat.say("In the shed", user=chat.other, thread=helped.thread, mention=False))
    await read(bot, await chat.say("Anyone?", thread=bumped.thread, mention=False))
    await bot.desk.poll(bot.services)
    assert not any(row.batch for row in await bot.rows("unseen_posts"))

    await poll_later(bot)
    await poll_later(bot)
    [listed] = chat.posts(chat.staff_channel)
    _, first, second = filter(None, listed.text.splitlines())
    assert HANGAR in first and bumped.thread.replace(".", "") in first
    assert "everyone" in second and not listed.pinged

    await chat.command("footnote", "forget")
    await chat.until(lambda: "zeppelin" not in listed.text)
    assert "mooring" in listed.text
    assert "zeppelin" not in await bot.stored_text()
    await chat.delete(others)
    await chat.until(lambda: listed.text == say("listening.emptied"))


async def test_a_request_for_a_person_is_heard_anywhere_in_the_channel_and_talk_of_people_is_not(
    chat, scene, start_bot, docs
):
    bot = await start_bot(docs, channels={chat.channel: {"listen": True}})
    not_joined = await chat.alert("The hangar's door is open")
    first, silent, chatter = [
        await chat.say(text, mention=False) for text in (STOLEN, HANGAR, "humans really do love a spreadsheet")
    ]
    await bot.took(silent, state="done")
    await read(bot, await chat.say("no worries, we're all human", user=chat.other, thread=silent.thread, mention=False))
    assert not chat.posts(silent.thread)
    for text in ("Who left the ladder out?", STOLEN):
        await chat.say(text, thread=not_joined.thread, mention=False)
    await chat.say(STOLEN, thread=silent.thread, mention=False)
    for post in (first, silent, not_joined):
        await scene.post(post.thread, words("handover.opened"))
    await bot.idle()

    assert not chat.posts(chatter.thread)
    assert [(row.reason, STOLEN in row.question) for row in await bot.rows("tickets")] == [("asked", True)] * 3
    assert len(chat.posts(chat.staff_channel)) == 3
    assert all(row.thread_id for row in await bot.rows("inbox"))


async def test_the_chat_model_hears_what_the_classifier_cannot_and_the_other_way_round(
    chat, scene, model, start_bot, docs
):
    german, joke, news = "Bitte einen Menschen, mein Rechner ist weg", "get a human in here please", "Kuchen ist da"
    actions = {german: "person", joke: "chat", news: "chat", STOLEN: "hand_over", HANGAR: "not_found"}
    model.script("Decision", lambda call: decides(actions[call.prompt.rpartition("Message: ")[2].strip()]))
    model.script("Overheard", lambda call: {"wants_person": german in call.prompt})
    bot = await start_bot(docs, channels={chat.channel: {"listen": True}})
    posts = {text: await chat.say(text, mention=False) for text in (german, STOLEN, news, HANGAR)}
    await bot.took(posts[HANGAR], state="done")
    await bot.took(await chat.say(joke, thread=posts[HANGAR].thread, mention=False), state="done")
    await bot.idle()
    await poll_later(bot)
    [listed] = lists(chat)
    assert HANGAR in listed.text and len(list(filter(None, listed.text.splitlines()))) == 2
    assert not chat.posts(posts[HANGAR].thread)

    await read(bot, await chat.say("Lecker", user=chat.other, thread=posts[news].thread, mention=False))
    await chat.say(german, user=chat.other, thread=posts[news].thread, mention=False)
    for text in (german, STOLEN, news):
        await scene.post(posts[text].thread, words("handover.opened"))
    assert len(await bot.rows("tickets")) == 3


async def test_over_the_hourly_limit_a_post_is_still_listed_or_heard(each_database, slack, start_bot):
    bot = await start_bot(None, channels={slack.channel: {"listen": True}}, user_questions_per_hour=1)
    await bot.took(await slack.say("Good morning", mention=False), state="done")
    for text in (HANGAR, "Thanks a lot"):
        await read(bot, await slack.say(text, mention=False))
    [reply] = await slack.replies((await slack.say(STOLEN, mention=False)).thread)
    assert words("handover.opened") in reply.text
    await poll_later(bot)
    assert HANGAR in lists(slack)[0].text
    assert [row.text for row in await bot.rows("unseen_posts")] == [HANGAR]


@pytest.mark.parametrize("accepter", ["asker", "staff"])
async def test_accepting_a_reply_tags_the_post_resolves_its_ticket_and_proposes_it(discord, start_bot, accepter):
    forum = discord.add_forum("help", tags=["Hardware"])
    bot = await start_bot(None, channels={forum: {"listen": True}})
    post = await discord.post_in_forum(forum, "Stolen laptop", STOLEN)
    [bots] = await discord.replies(post.thread)
    thread, tags = discord.threads[post.thread], discord.tags[forum]
    thread.tags = [tags["Hardware"]]
    answer = "Lock it from the device portal."
    reply = await discord.say(answer, user=discord.other, thread=post.thread, mention=False)

    async def accept(message, user=None):
        chosen = await discord.message_command("Accept answer", message, user=user or getattr(discord, accepter))
        return (await discord.shown(chosen)).text

    async def finding():
        [found] = [one for one in await doctor._platform("discord", bot.settings) if forum in one.subject]
        return found

    assert await accept(reply, discord.other) == say("listening.asker_or_staff")
    assert await accept(post) == say("listening.not_a_reply")
    assert await accept(await discord.say("Hello", mention=False)) == say("listening.not_a_forum")
    assert [row.state for row in await bot.rows("tickets")] == ["open"]
    warned = await finding()
    assert warned.state == "warning" and "Manage Posts" in warned.detail and 'no tag named "Solved"' in warned.detail

    assert 'no tag named "Solved"' in await accept(bots if accepter == "staff" else reply)
    assert [row.state for row in await bot.rows("tickets")] == ["resolved"]
    assert len(await bot.rows("answer_drafts")) == (accepter == "asker")
    tags["solved"] = discord.new_id()
    assert "Manage Posts" in await accept(reply)
    await bot.idle()
    discord.manages_threads = thread.archived = True
    assert await accept(reply) == say("listening.accepted")
    assert thread.tags == [tags["Hardware"], tags["solved"]]
    assert (await finding()).state == "ok"
    [offer] = [one for one in discord.posts(discord.staff_channel) if say("learning.save") in one.buttons]
    assert answer in offer.text and "Stolen laptop" in offer.text
    assert not await bot.rows("staff_answers")


async def test_a_forums_post_is_listed_until_it_is_deleted(discord, start_bot):
    forum = discord.add_forum("help")
    bot = await start_bot(None, channels={forum: {"listen": True}})
    await bot.took(post := await discord.post_in_forum(forum, "Hangar rules", HANGAR), state="done")
    await poll_later(bot)
    [listed] = lists(discord)
    assert "Hangar rules" in listed.text
    await discord.delete_thread(post.thread)
    await discord.until(lambda: listed.text == say("listening.emptied"))
