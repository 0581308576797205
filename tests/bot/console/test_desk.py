import asyncio

import pytest
import sqlalchemy as sa

from agent.messages import say
from agent.storage.tables.conversations import threads, turns
from agent.support.tickets.store import update_ticket
from bot.console.pages import insights
from tests.bot.desk.conftest import Scene, docs, fast_polling  # noqa: F401
from tests.browsing import link_for
from tests.history import fill
from tests.messages import words

MARKUP = "<img src=x onerror=fail()>"
CONSOLE = {"port": 0, "console_url": "http://support.example"}


@pytest.fixture
def patient(monkeypatch):
    for name in ("COUNTING_SECONDS", "GROUPING_SECONDS"):
        monkeypatch.setattr(insights, name, 60)


async def test_a_ticket_is_worked_from_claim_to_saved_answer_while_chat_follows(chat, start_bot, visit):
    chat.channels[chat.staff_channel].members.add(colleague := chat.add_user("Bo"))
    bot, scene = await start_bot(docs=None, **CONSOLE), Scene(chat)
    asked, card = await scene.ticket()
    me, bo = [await visit(bot, await link_for(chat, bot, user)) for user in (chat.staff, colleague)]
    for staff in (me, bo):
        await staff.open("/console/tickets/1")
    assert "Claimed ticket 1" in await me.send("claim")
    await chat.until(lambda: "Claimed by Staff" in card.text)
    assert "Staff took this ticket meanwhile" in await bo.send("reply", text="Mine")
    assert bo.status == 422 and bo.fields("reply")["text"] == "Mine"
    filters = {"mine=on": True, "state=unclaimed": False, "priority=high": False, "text=CHARIT": True, "text=%": False}
    assert {one: scene.unanswerable in await me.open(f"/console/tickets?{one}") for one in filters} == filters

    await me.open("/console/tickets/1?assign=1")
    offered = {option.text: option["value"] for option in me.page.select("option")}
    assert list(offered) == ["Bo", "Staff"]
    assert "not staff for this ticket" in await me.send("assign", _to=offered["Bo"].replace(colleague, chat.other))
    await me.send("assign", _to=offered["Bo"])
    await chat.until(lambda: "Claimed by Bo" in card.text)
    assert scene.unanswerable not in await me.open("/console/tickets?mine=on")

    await bo.open("/console/tickets/1")
    assert "reply is empty" in await bo.send("reply", text=" ")
    fields = bo.fields("reply") | {"text": scene.staff_reply}
    await bo.post(fields)
    assert "sent twice, and done once" in await bo.post(fields)
    await bo.send("resolve")
    await scene.post(asked.thread, words("relay.resolved"))
    assert [scene.staff_reply in post.text for post in chat.posts(asked.thread)].count(True) == 1

    draft = await scene.post(card.id, button=say("learning.save"))
    for staff in (me, bo):
        await staff.open("/console/tickets/1")
    assert bo.fields("save")["text"] == scene.staff_reply
    await bo.send("save", text="Charities get 45% off.")
    await chat.until(lambda: "45% off" in draft.text and words("learning.saved") in draft.text)
    assert (
        "saved or discarded this answer meanwhile" in await me.send("save", text="Too late") and "Too late" in me.text
    )
    await me.send("reopen")
    await chat.until(lambda: say("ticket.claim") in card.buttons)
    await me.open("/console/answers/saved/1")
    await me.send("remove")
    await chat.until(lambda: words("learning.removed") in draft.text)


async def test_each_pages_main_action_works_in_a_browser(slack, start_bot, docs, browse, monkeypatch):  # noqa: F811
    monkeypatch.setattr(insights, "GROUPING_SECONDS", 0)  # so that the page has to fill itself in
    bot, scene = await start_bot(docs, **CONSOLE), Scene(slack)
    asked, _ = await scene.ticket(f"{scene.unanswerable} {MARKUP}")
    wrong, answer = await scene.answer()
    await slack.submit(await scene.form(answer, say("desk.not_helpful"), slack.asker), reason=f"Outdated {MARKUP}")
    page = await browse(bot, await link_for(slack, bot, slack.staff))

    async def follow(*names):
        for name in names:
            await page.get_by_role("link", name=name).first.click()

    await follow("Tickets", "discount for charities")
    await page.get_by_label("Your reply").fill(f"Let me ask. {MARKUP}")
    await page.evaluate("() => { confirm = (text) => !(document.title = text) }")  # somebody who thinks again
    await page.get_by_role("button", name="Claim").click()
    assert "has not been sent" in await page.title()
    await page.get_by_role("button", name="Send and resolve").click()
    await page.get_by_text("Save this answer for next time?").wait_for()
    await scene.post(asked.thread, "Let me ask.")

    await follow("Answers", "Not helpful", scene.answerable)
    await page.get_by_text(f"Outdated {MARKUP}").wait_for()
    assert "Payroll › Reopening a period" in await page.inner_text("main")
    await page.get_by_label("The right answer").fill("For 45 days.")
    await page.get_by_role("button", name="Send the correction").click()
    await scene.post(wrong.thread, "For 45 days.")

    await follow("Insights", "Write the answer")
    assert scene.unanswerable in await page.get_by_label("Question").input_value()
    await page.get_by_label("Question").fill(scene.unanswerable)
    await page.get_by_role("textbox", name="Answer").fill(scene.staff_reply)
    await page.get_by_role("button", name="Save").click()
    await follow("All saved answers", "Insights")
    await page.get_by_text("Answered since: 1").wait_for()
    assert "Write the answer" not in await page.inner_text("main")
    await bot.services.retriever.refresh()
    assert "40%" in (await scene.answer(scene.unanswerable))[1].text


async def test_a_team_sees_and_changes_only_its_own_work(each_database, slack, start_bot, docs, visit, patient):  # noqa: F811
    people, theirs = slack.add_channel("people"), slack.add_channel("hr", private=True, members=[slack.other])
    channels = {people: {"collections": ["hr"], "staff_channel": theirs}}
    bot, scene = await start_bot(docs, channels=channels, **CONSOLE), Scene(slack)
    await scene.answer("Is parental leave paid?", channel=people)
    _, answer = await scene.answer()
    support, hr = [await visit(bot, await link_for(slack, bot, user)) for user in (slack.staff, slack.other)]

    await hr.open(f"/console/answers/saved/new?question=Who+approves+parental+leave&channel={people}")
    assert [one.text for one in hr.page.select("option")] == ["Channels that read hr", "Only #people"]
    for bad, why in (({"_collection": "default"}, "do not read"), ({"question": "?"}, "empty")):
        assert why in await hr.send("add", text=MARKUP, **{"question": "Why?", "_collection": "hr"} | bad)
        assert hr.fields("add")["text"] == MARKUP
    await hr.send("add", question="Who approves parental leave?")
    stale = hr.fields("edit")
    await hr.send("edit", text="Your manager.")
    assert "changed this answer meanwhile" in await hr.post(stale | {"text": "Nobody.", "once": "other"})
    assert hr.fields("edit")["text"] == "Nobody." and "Your manager." in hr.text
    assert "Ask an admin" in await hr.send("edit", do="share")

    lists = ("tickets", "answers?show=unanswered", "answers/saved?text=MANAGER", "insights")
    for path in (*lists, "tickets/1", "answers/1", "answers/saved/1"):
        assert ["parental" in (await one.http.get(f"/console/{path}")).text for one in (hr, support)] == [True, False]
    assert "Answered 100% 0 known to be resolved" in await support.open("/console/insights")
    await scene.told(answer, say("desk.helpful"), slack.asker)
    assert "Answered 100% 1 known to be resolved" in await support.open("/console/insights?days=x")

    await support.open("/console/answers/2")
    fields = support.fields("retract")
    for path, action in (("tickets/1", "resolve"), ("answers/1", "retract"), ("answers/saved/1", "remove")):
        for number in ("", "9" * 20):
            assert "no such" in await support.post(fields | {"do": action}, f"/console/{path}{number}")
    assert "Staff retracted this answer" in await support.post(fields, "/console/answers/2")
    await slack.until(lambda: words("correction.retracted") in answer.text)
    assert "already dealt with" in await support.post(fields | {"once": "other"})
    for show, listed in (("withdrawn", True), ("helpful", True), ("not-helpful", False)):
        seen = [scene.answerable in await one.open(f"/console/answers?show={show}") for one in (support, hr)]
        assert seen == [listed, False]


async def test_what_was_private_shows_only_on_its_ticket(discord, start_bot, docs, visit, patient):  # noqa: F811
    bot, scene = await start_bot(docs, **CONSOLE), Scene(discord)
    thread = discord.add_thread(discord.channel, "Just us", private=True)
    await scene.ticket("Can I pay in zlotys?", thread=thread)
    await discord.say("My secret aside", user=discord.other, thread=thread, mention=False)
    await scene.heard(bot, "My secret aside")
    await discord.direct("Can I pay in secret florins?")
    await scene.answer(f"{scene.answerable} It is secret.")
    await scene.ticket()
    await bot.idle()
    [told] = [row for row in await bot.rows("turns") if "It is secret" in row.question]
    from_tool = turns.update().filter_by(id=told.id).values(reply=told.reply | {"confidential": True}, gap=True)
    await bot.db.write(lambda connection: connection.execute(from_tool))

    staff = await visit(bot, await link_for(discord, bot, discord.staff))
    assert "zlotys" in await staff.open("/console/tickets/1") and "secret" not in staff.text
    await staff.send("reply", text="One sec, let me check. Yes, in zlotys.", _resolve="1")
    assert staff.fields("save")["text"] == "Yes, in zlotys."
    await staff.send("save")
    assert "Only its private thread" in await staff.open("/console/answers/saved/1")
    paths = ["answers", "insights", "answers/saved", *(f"answers/{number}" for number in range(1, 5))]
    seen = " ".join(await asyncio.gather(*(staff.open(f"/console/{path}") for path in paths)))
    assert seen.count(scene.unanswerable) >= 3 and "zlotys" not in seen and "secret" not in seen


async def test_a_confidential_ticket_is_its_own_staffs_alone(slack, start_bot, visit, patient):
    people = slack.add_channel("hr", private=True, members=[slack.other])
    about = {"name": "Harassment", "description": "Harassment or bullying at work", "contact": "the People team"}
    topics = [about | {"staff_channel": people, "confidential": True}]
    bot, scene = await start_bot(docs=None, topics=topics, **CONSOLE), Scene(slack)
    await slack.say("I'm being bullied by my team lead, Quentin")
    await scene.post(people, "Quentin")
    support, hr = [await visit(bot, await link_for(slack, bot, user)) for user in (slack.staff, slack.other)]
    for path in ("tickets", "tickets/1", "answers", "answers/1", "insights"):
        seen = ["Quentin" in await one.open(f"/console/{path}") for one in (hr, support)]
        assert seen == [path.startswith("tickets"), False]
    assert "Harassment Confidential" in await hr.open("/console/tickets/1?assign=1")
    assert [option.text for option in hr.page.select("option")] == ["Other"]
    assert "Save this answer" not in await hr.send("resolve")
    await hr.send("reopen", do="save", question="Why?", text="Because.")
    assert hr.status == 422 and not await bot.rows("staff_answers")


async def test_a_reply_starts_from_the_suggestion_and_a_long_list_is_paged(slack, start_bot, docs, visit):  # noqa: F811
    bot, scene = await start_bot(docs, **CONSOLE), Scene(slack)
    await scene.press((await scene.answer())[1], say("desk.person"), slack.asker)
    await scene.post(slack.staff_channel, scene.answerable)
    passage = (await bot.rows("receipts"))[0].passage
    await bot.db.write(update_ticket, 1, evidence=[passage])
    await bot.db.write(fill, range(1, 9))
    staff = await visit(bot)
    assert "Footnote suggests" in await staff.open("/console/tickets/1") and "30 days" in staff.fields("reply")["text"]
    assert "None can be shown" in await staff.open("/console/answers")  # Slack does not know their channel
    await bot.db.write(
        sa.Connection.execute, threads.update().values(place=f"slack:{slack.workspace}:{slack.channel}:1.1")
    )
    for page, rows in (("x", 30), ("2", 3), ("3", 0)):
        await staff.open(f"/console/answers?page={page}")
        assert (staff.status, len(staff.page.select(".whole"))) == (200, rows)
