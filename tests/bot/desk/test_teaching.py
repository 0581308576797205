import pytest

from agent.erasure.finding import User
from agent.messages import say
from bot.desk import context
from tests.bot.cli.test_staff_commands import footnote
from tests.bot.worker.test_erasure import eraser, holding, showing
from tests.intents import held_out, measure_staff
from tests.messages import words
from tests.running import HANDBOOK
from tests.standins.model import writes

RIGHT = "You have 45 days to reopen it."
REWORDED = "For how many days can I reopen a closed period?"
SAVE = "Save as answer"


async def test_staff_correct_an_answer_and_the_next_asker_gets_the_correction(chat, bot, scene):
    asked, answer = await scene.answer()
    await chat.say(told := "That's wrong, it is 45 days now.", user=chat.staff, thread=asked.thread)
    offer = await scene.post(asked.thread, button=say("correction.write"))
    assert words("desk.staff_only") in (await scene.told(offer, say("correction.write"), chat.asker)).text
    form = await scene.form(offer, say("correction.write"))
    assert form.form.fields == {"question": scene.answerable, "text": told}
    assert words("learning.saved", number=1) in (await chat.shown(await chat.submit(form, text=RIGHT))).text
    assert words("correction.by_staff", name="Staff") in (await scene.post(asked.thread, RIGHT)).text
    await chat.until(lambda: "30 days" not in answer.text and not offer.buttons)
    assert words("desk.done_already") in (await chat.shown(await chat.submit(form, text="Ten."))).text
    for question in (scene.answerable, REWORDED):
        _, again = await scene.answer(question, user=chat.other)
        assert RIGHT in again.text and "30 days" not in again.text
    assert "30 days" in (await scene.answer(channel=chat.add_channel("sales")))[1].text

    await eraser(bot).forget_user(User(chat.staff))
    await chat.until(lambda: not showing(chat, RIGHT))
    assert not await bot.rows("tickets")


@pytest.mark.parametrize("chat", ["discord"], indirect=True)
async def test_an_error_codes_answer_is_corrected_for_its_channel_and_corrected_again(chat, bot, scene):
    await footnote("codes", "import", str(HANDBOOK.parent / "error-codes.csv"))
    asked, _ = await scene.answer("I get ERR-AUTH-001 when signing in")
    for right in ("The lock lasts an hour.", "The lock lasts a day."):
        await chat.say("that's not right, the lock lasts an hour now", user=chat.staff, thread=asked.thread)
        offer = await scene.post(asked.thread, button=say("correction.write"))
        await chat.submit(await scene.form(offer, say("correction.write")), text=right)
        await scene.post(asked.thread, right)
        asked, answer = await scene.answer("ERR-AUTH-001 and ERR-PAY-017" if "day" in right else "ERR-AUTH-001")
        assert right in answer.text and "15 minutes" not in answer.text
    assert "draft payslip" in answer.text
    assert "15 minutes" in (await scene.answer("ERR-AUTH-001", channel=chat.add_channel("sales")))[1].text


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
async def test_a_clicks_lookups_share_one_deadline(chat, bot, scene, monkeypatch):
    monkeypatch.setattr(context, "LOOKUP_SECONDS", 600)
    asked = await chat.say(scene.unanswerable, mention=False)
    reply = await chat.say(scene.staff_reply, user=chat.other, thread=asked.thread, mention=False)
    stuck = chat.hold(operation="history")
    form = await chat.message_command(SAVE, reply, user=chat.staff)
    await chat.until(lambda: form.form)
    stuck.release()
    assert form.form.fields["text"] == scene.staff_reply


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
async def test_a_model_reads_staff_and_is_not_shown_what_a_correction_overrules(model, chat, bot, scene):
    asked, answer = await scene.answer()
    assert not model.asked("StaffWish")
    form = await scene.form(await scene.told(answer, say("desk.sources")), say("correction.write"))
    await chat.submit(form, text=RIGHT)
    await scene.post(asked.thread, RIGHT)
    model.script("Decision", writes((RIGHT, "45 days")))
    assert "45 days" in (await scene.answer(REWORDED, user=chat.other))[1].text
    assert "30 days" not in model.asked("Decision")[-1].prompt

    wish = {"wish": "save", "question": "When does the gym close?"}
    model.script("StaffWish", wish | {"answer": "The gym closes at 9."}, wish | {"answer": "It closes at 11."})
    for drafted in ("The gym closes at 9.", "Remember that the gym closes at 9"):  # the second draft is not faithful
        told = await chat.say("Remember that the gym closes at 9", user=chat.staff)
        draft = await scene.post(told.thread, button=say("learning.save"))
        assert wish["question"] in draft.text and drafted in draft.text
    model.script("StaffWish", {"wish": "other"})
    assert "45 days" in (await scene.answer("Can you correct a closed period?", user=chat.staff))[1].text


async def test_staff_save_any_message_from_its_menu_or_by_telling_the_bot(chat, start_bot, scene):
    bot = await start_bot(docs=None)
    asked = await chat.say(scene.unanswerable, mention=False)
    reply = await chat.say("Yes, 40% for zanzibar ones.", user=chat.other, thread=asked.thread, mention=False)
    assert words("desk.staff_only") in (await chat.shown(await chat.message_command(SAVE, reply))).text
    form = await chat.message_command(SAVE, reply, user=chat.staff)
    await chat.until(lambda: form.form)
    assert form.form.fields == {"question": scene.unanswerable, "text": reply.text}
    saved = await chat.shown(await chat.submit(form, text="Yes, 45% for zanzibar ones."))
    assert words("learning.for_channel") in saved.text
    await chat.say("And for schools?", thread=asked.thread, mention=False)
    assert "45%" in (await scene.answer(scene.reworded))[1].text
    assert not chat.posts(asked.thread)  # saving did not bring the bot into that talk
    await eraser(bot).forget_user(User(chat.other))
    assert not await holding(bot, "zanzibar")

    asked = await chat.say("Where do I park?", mention=False)
    for text in ("One sec, let me check. Use level 2.", "It is free.", "Sorry for the wait!", "No problem!"):
        await chat.say(text, user=chat.staff, thread=asked.thread, mention=False)
    await chat.say("keep that answer for next time", user=chat.staff, thread=asked.thread)
    draft = await scene.post(asked.thread, "Where do I park?")
    assert "It is free." in draft.text and "No problem" not in draft.text
    assert "Use level 2." in draft.text and "One sec" not in draft.text and not await bot.rows("staff_answers")
    await scene.press(draft, say("learning.save"))
    await chat.until(lambda: words("learning.saved", number=2) in draft.text)


async def test_staff_are_told_what_is_open_where_only_they_read_and_a_draft_has_no_holding_line(chat, start_bot, scene):
    people, hr = chat.add_channel("people"), chat.add_channel("hr", private=True, members=[chat.other])
    bot = await start_bot(docs=None, channels={people: {"staff_channel": hr}})
    asked, card = await scene.ticket()
    await scene.ticket("Can I bring my quokka?", channel=people)
    among_staff = await chat.say("what's still open?", user=chat.staff, channel=chat.staff_channel)
    in_public = await chat.say("which tickets are open?", user=chat.staff)
    for where in (among_staff.thread, chat.direct_channel(chat.staff)):
        listed = await scene.post(where, scene.unanswerable)
        assert "quokka" not in listed.text
    assert [post.text for post in await chat.replies(in_public.thread)] == [say("open_tickets.list_sent")]
    assert len(await bot.rows("tickets")) == 2
    assert scene.unanswerable not in (await scene.answer("which tickets are open?"))[1].text

    for text in ("one sec, let me check", scene.staff_reply):
        await chat.say(text, user=chat.staff, thread=asked.thread, mention=False)
    await scene.heard(bot, scene.staff_reply)
    await scene.press(card, say("ticket.resolve"))
    draft = await scene.post(card.id, scene.staff_reply)
    assert "one sec" not in draft.text
    await eraser(bot).forget_user(User(chat.asker))
    await chat.until(lambda: not showing(chat, scene.unanswerable))


async def test_no_question_or_real_answer_from_staff_is_taken_for_an_instruction(start_agent):
    triage = (await start_agent(docs=None)).services.triage
    questions = [row["text"] for row in held_out() if row["intent"] in ("question", "incident")]
    assert not [text for text in questions if (await triage.read_staff(text))[1]]
    assert not [text for text, label, got, sure in await measure_staff(triage) if sure and got != label]
