from types import SimpleNamespace

from agent.conversations.stored_turns import last_answer, summary_up_to
from agent.messages import say
from agent.storage import open_database
from bot.cli.sources import remove_named
from bot.desk import corrections
from tests.bot.desk.conftest import Scene
from tests.bot.worker.test_erasure import eraser, holding, showing
from tests.messages import words
from tests.standins.model import decides, writes


async def change_the_limit(bot, docs):
    page = docs / "payroll.md"
    page.write_text(page.read_text().replace("30 days", "45 days"))
    await bot.learn(docs)


async def test_an_old_threads_receipt_says_that_its_document_changed(each_database, chat, bot, docs, scene):
    asked, answer = await scene.answer()
    await change_the_limit(bot, docs)
    await chat.say("Where did you get that?", thread=asked.thread, mention=False)
    for receipt in (
        await scene.post(asked.thread, words("receipts.changed")),
        await scene.told(answer, say("desk.sources"), chat.asker),
    ):
        old, _, new = receipt.text.partition(words("receipts.changed"))
        assert "30 days" in old
        assert "45 days" in new

    listed = await scene.post(chat.staff_channel, scene.answerable)
    assert (
        words("desk.staff_only") in (await scene.told(listed, say("correction.correct", position=1), chat.asker)).text
    )
    await scene.press(listed, say("correction.correct", position=1))
    assert "45 days" in (await scene.post(asked.thread, words("correction.post"))).text
    await bot.restart()
    await bot.desk.poll(bot.services)
    await bot.idle()
    assert chat.posts(chat.staff_channel) == [listed]
    assert not listed.buttons


async def test_one_list_pages_through_the_changes_and_hides_private_questions(chat, bot, docs, scene, monkeypatch):
    monkeypatch.setattr(corrections, "PAGE", 1)
    await scene.answer()
    await chat.replies((await chat.direct(scene.answerable)).thread)
    await change_the_limit(bot, docs)
    listed = await scene.post(chat.staff_channel, words("correction.private"))
    assert scene.answerable not in listed.text
    await scene.press(listed, say("correction.dismiss"))
    await chat.until(
        lambda: scene.answerable in listed.text and say("correction.correct", position=2) in listed.buttons
    )
    assert chat.posts(chat.staff_channel) == [listed]

    await eraser(bot).forget_threads([thread.id for thread in await bot.rows("threads")])
    await chat.until(lambda: words("correction.emptied") in listed.text)


async def test_staff_retract_an_answer_from_its_receipt_or_by_saying_so(chat, bot, scene):
    _, first = await scene.answer()
    await scene.press(await scene.told(first, say("desk.sources")), say("correction.retract"))
    asked, second = await scene.answer()
    await chat.say("retract that answer", user=chat.staff, thread=asked.thread)
    confirm = await scene.post(asked.thread, button=say("correction.retract"))
    assert words("desk.staff_only") in (await scene.told(confirm, say("correction.retract"), chat.asker)).text
    await scene.press(confirm, say("correction.retract"))
    await bot.idle()
    for answer in (first, second):
        assert words("correction.retracted", name="Staff") in answer.text
        assert "30 days" not in answer.text
        assert not answer.buttons


async def test_a_purge_leaves_no_quote_in_a_table_or_a_post(each_database, chat, bot, docs, scene, capsys):
    asked, answer = await scene.answer()
    await chat.say("Where did you get that?", thread=asked.thread)
    await chat.replies(asked.thread, 2)
    await scene.press(answer, say("desk.person"), chat.asker)
    await scene.post(chat.staff_channel, "30 days")
    await change_the_limit(bot, docs)
    await scene.press(
        await scene.post(chat.staff_channel, button=say("correction.correct", position=1)),
        say("correction.correct", position=1),
    )
    await scene.post(asked.thread, words("correction.post"))

    await bot.idle()
    await remove_named(bot.db, bot.settings, "docs", None, purge=True)
    assert "from 2 answers" in capsys.readouterr().out
    await chat.until(lambda: not any("30 days" in post.text for post in chat.posted))
    assert words("desk.purged") in answer.text
    assert await holding(bot, "30 days") == await holding(bot, "Payroll") == set()
    assert showing(chat, "Payroll") == []
    async with bot.services.checkpoints.saver() as saver:
        assert [saved async for saved in saver.alist(None)] == []


async def test_a_purge_takes_the_name_of_a_page_that_was_never_quoted(each_database, slack, model, bot, tmp_path):
    scene, secret = Scene(slack), tmp_path / "secret"
    secret.mkdir()
    (secret / "zanzibar.md").write_text("# zanzibar\n\n## zanzibar periods\n\nA closed period of zanzibar is locked.")
    await bot.learn(secret)
    model.script(
        "Decision",
        decides("not_found", summary="Only zanzibar is covered."),
        decides("ask", message="Do you mean zanzibar?"),
        writes(("A closed period can be reopened for 30 days.", "30 days")),
    )
    asked, card = await scene.ticket("Can a closed period be reopened or is it locked?")
    _, question = await scene.answer("Is a closed period locked?")
    _, answer = await scene.answer()
    await bot.idle()
    [handover] = slack.posts(asked.thread)
    assert all("zanzibar" in post.text for post in (handover, card, question))
    await bot.stop()  # what is stored must go without a worker's help

    async with open_database(bot.settings) as db:
        await remove_named(db, bot.settings, "secret", None, purge=True)
        assert await holding(SimpleNamespace(db=db, settings=bot.settings), "zanzibar") == set()

    await bot.start()
    await bot.idle()
    assert showing(slack, "zanzibar") == []
    assert "Payroll" in handover.text and "Payroll" in card.text and "30 days" in answer.text


async def test_nothing_repeats_a_retracted_answer(each_database, slack, model, bot):
    scene = Scene(slack)
    model.script("Decision", writes(("A closed period can be reopened for 30 days.", "30 days")), decides("summarise"))
    model.script("Summary", {"points": []})
    asked, answer = await scene.answer()
    for count, text in enumerate(("Summarise this thread", "Where did you get that?"), 2):
        await slack.say(text, thread=asked.thread)
        await slack.replies(asked.thread, count)
    await scene.press(answer, say("desk.person"), slack.asker)
    card = await scene.post(slack.staff_channel, "30 days")
    assert len(showing(slack, "30 days")) == 4

    await scene.press(await scene.told(answer, say("desk.sources")), say("correction.retract"))
    await slack.until(lambda: "30 days" not in card.text)
    await slack.say("Summarise this thread", thread=asked.thread)
    summary = await scene.post(asked.thread, say("desk.withdrawn"))
    await bot.idle()

    assert scene.answerable in summary.text
    assert not [post.text for post in slack.posts(asked.thread) if "30 days" in post.text]
    assert "30 days" not in model.asked("Summary")[-1].prompt
    retracted = await bot.db.read(last_answer, (await bot.rows("threads"))[0].id)
    assert "30 days" not in await bot.db.read(summary_up_to, retracted, "en")  # for a ticket opened from now on
