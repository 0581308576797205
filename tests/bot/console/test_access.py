"""Who sees what, where one feature meets another."""

import time

from agent.core.identity import Actor
from agent.core.request import ConversationRef
from agent.erasure.finding import User
from agent.erasure.purge import purge_source
from agent.support.saved_answers.proposals import Proposal, propose
from bot.desk.digest import WEEK
from bot.desk.past_threads import Progress, propose_from
from tests.bot.console.test_desk import CONSOLE
from tests.bot.desk.conftest import Scene, docs, fast_polling  # noqa: F401
from tests.bot.desk.test_corrections import change_the_limit
from tests.bot.worker.test_erasure import eraser, holding
from tests.browsing import link_for
from tests.messages import words


async def test_no_list_for_staff_quotes_a_private_thread_or_another_staff_channel(discord, start_bot, docs):  # noqa: F811
    people, theirs = discord.add_channel("people"), discord.add_channel("hr", private=True, members=[discord.other])
    channels = {people: {"staff_channel": theirs}, discord.channel: {"listen": True}}
    bot, scene = await start_bot(docs, channels=channels, escalation="offer"), Scene(discord)
    for question in ("Can I pay in secret florins?", f"{scene.answerable} It is secret."):
        await scene.answer(question, thread=discord.add_thread(discord.channel, "Just us", private=True))
    deleted = discord.add_thread(discord.channel, "Gone", private=True)
    await scene.answer("Who has the secret stapler?", thread=deleted)
    await bot.idle()
    await discord.delete_thread(deleted)
    await scene.answer("Is a secret sabbatical paid?", channel=theirs, user=discord.other)
    await bot.took(await discord.say(scene.unanswerable, mention=False), state="done")  # its thread is never made
    await change_the_limit(bot, docs)
    await bot.desk.poll(bot.services, time.time() + WEEK)
    await scene.post(discord.staff_channel, words("correction.private"))
    assert scene.unanswerable in (await scene.post(discord.staff_channel, words("insights.gaps"))).text
    assert not [post.text for post in discord.posts(discord.staff_channel) if "secret" in post.text]


async def test_staff_read_nothing_of_a_group_message(slack, start_bot, docs, visit):  # noqa: F811
    group, scene = slack.add_group(slack.asker, slack.other), Scene(slack)
    bot = await start_bot(docs, escalation="offer", **CONSOLE)
    for question in (f"{scene.answerable} It is for Quentin.", "Can Quentin pay in florins?"):
        await scene.answer(question, channel=group)
    await scene.answer(scene.unanswerable)
    await bot.idle()
    staff = await visit(bot, await link_for(slack, bot, slack.staff))
    assert scene.unanswerable in await staff.open("/console/answers")
    for path in ("answers", "answers/1", "answers/2", "insights"):
        assert "Quentin" not in await staff.open(f"/console/{path}"), path
    await bot.desk.poll(bot.services, time.time() + WEEK)
    digest = (await scene.post(slack.staff_channel, words("insights.gaps"))).text
    assert scene.unanswerable in digest and "Quentin" not in digest


async def test_a_teams_talk_and_answers_stay_its_own(slack, start_bot, docs, visit):  # noqa: F811
    guest, admin = slack.add_user("Gil", guest=True), slack.add_user("Ada")
    people, theirs = slack.add_channel("people"), slack.add_channel("hr", private=True, members=[slack.other, guest])
    channels = {people: {"collections": ["hr"], "staff_channel": theirs}}
    bot, scene = await start_bot(docs, channels=channels, admins=[admin], **CONSOLE), Scene(slack)
    await scene.answer(f"{scene.answerable} It is for Quentin.", channel=theirs, user=slack.other)
    await scene.answer(channel=people)
    for channel, question in ((people, "Is parental leave paid?"), (theirs, "Is Quentin on leave?")):
        place = ConversationRef("slack", slack.workspace, channel, "1.1")
        await bot.db.write(propose, Proposal(place, question, "Yes, 12 weeks.", "slack:T:U1", Actor("slack:T:U2")))
    users = (slack.staff, slack.other, guest, admin)
    support, hr, outsider, owner = [await visit(bot, await link_for(slack, bot, user)) for user in users]

    for path in ("", "answers", "answers/1", "answers/proposals", "answers/saved/new", "settings"):
        assert "Quentin" not in await support.open(f"/console/{path}") and "#hr" not in support.text
    assert "Share with everyone" not in await hr.open("/console/answers/proposals")
    await hr.send("decide", _pick="1", _choice="accept", _everyone="on")
    assert [answer.widened_to for answer in await bot.rows("staff_answers")] == [None]
    await bot.services.retriever.refresh()
    await hr.open("/console/")
    asks = {"question": "Is parental leave paid?", "_channel": people}
    assert ["12 weeks" in await one.send("ask", **asks) for one in (hr, owner)] == [True, False]
    asks = {"question": scene.answerable, "_channel": "", "_history": ""}
    assert ["30 days" in await one.send("ask", **asks) for one in (hr, outsider)] == [True, False]

    file = b"The printer is on level 2, see [this](ms-word:open) and [that](https://example.com/map)."
    await scene.answer("What does the file say about the printer?", files={"<img src=x>.md": file})
    await support.open("/console/answers/3")
    assert {link.get("href") for link in support.page.select("main a, main img")} == {"https://example.com/map"}


async def test_history_leaves_out_direct_messages_and_confidential_reports(slack, start_bot):
    about = {"name": "Harassment", "description": "Harassment or bullying at work", "contact": "the People team"}
    direct = slack.direct_channel(slack.asker)
    bot = await start_bot(docs=None, topics=[about | {"confidential": True}])
    for question in ("I'm being bullied by my team lead, Quentin", "Where do I park?"):
        asked = await slack.say(question, mention=False)
        await slack.say("Go to level 2.", user=slack.staff, thread=asked.thread, mention=False)
    asked = await slack.direct("Where is my desk?")
    await slack.say("Go to level 3.", user=slack.staff, thread=asked.id, channel=direct, mention=False)
    for channel in (slack.channel, direct):
        await propose_from(bot.services, bot.platforms, channel, progress := Progress())
        assert progress.read
    assert [draft.question for draft in await bot.rows("answer_drafts")] == ["Where do I park?"]


async def test_erasing_reaches_the_record_of_changes_and_what_was_overruled(slack, start_bot, docs, visit):  # noqa: F811
    slack.channels[slack.staff_channel].members.add(leaver := slack.add_user("Zebedee"))
    bot, scene = await start_bot(docs, **CONSOLE), Scene(slack)
    me, they = [await visit(bot, await link_for(slack, bot, user)) for user in (slack.staff, leaver)]
    await they.open("/console/answers/saved/new")
    await they.send("add", question="Where do I park?", text="On level 2.")
    await bot.services.retriever.refresh()
    for number, question in enumerate(("Where do I park?", scene.answerable), 1):
        await scene.answer(question)
        await me.open(f"/console/answers/{number}")
        assert "Corrected" in await me.send("correct", text="Ask at the desk.")
    await scene.ticket()
    await me.open("/console/tickets/1?assign=1")
    assert "to Zebedee" in await me.send("assign", _to=me.page.find("option", string="Zebedee")["value"])
    await bot.idle()

    await eraser(bot).forget_user(User(leaver))
    await purge_source(eraser(bot), "default", "docs", lambda *_: None)
    await bot.idle()
    assert [answer.overrules for answer in await bot.rows("staff_answers")] == [[], []]
    assert not await holding(bot, "Zebedee")
