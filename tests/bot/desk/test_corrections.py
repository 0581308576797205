from agent.erasure.purge import purge_source
from bot.desk import corrections


async def change_the_limit(bot, docs):
    page = docs / "payroll.md"
    page.write_text(page.read_text().replace("30 days", "45 days"))
    await bot.learn(docs)


async def test_an_old_threads_receipt_says_that_its_document_changed(each_database, chat, bot, docs, scene):
    asked, answer = await scene.answer()
    await change_the_limit(bot, docs)
    await chat.say("Where did you get that?", thread=asked.thread, mention=False)
    for receipt in (await scene.post(asked.thread, "has changed"), await scene.told(answer, "Sources", chat.asker)):
        old, _, new = receipt.text.partition("has changed")
        assert "30 days" in old
        assert "45 days" in new

    listed = await scene.post(chat.staff_channel, scene.answerable)
    assert "Only staff" in (await scene.told(listed, "Correct 1", chat.asker)).text
    await scene.press(listed, "Correct 1")
    assert "45 days" in (await scene.post(asked.thread, "Correction")).text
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
    listed = await scene.post(chat.staff_channel, "A private conversation")
    assert scene.answerable not in listed.text
    await scene.press(listed, "Leave the rest")
    await chat.until(lambda: scene.answerable in listed.text and "Correct 2" in listed.buttons)
    assert chat.posts(chat.staff_channel) == [listed]

    await bot.db.write(lambda connection: connection.exec_driver_sql("DELETE FROM threads"))
    await chat.until(lambda: "have been erased" in listed.text)


async def test_staff_retract_an_answer_from_its_receipt_or_by_saying_so(chat, bot, scene):
    _, first = await scene.answer()
    await scene.press(await scene.told(first, "Sources"), "Retract")
    asked, second = await scene.answer()
    await chat.say("retract that answer", user=chat.staff, thread=asked.thread)
    confirm = await scene.post(asked.thread, button="Retract")
    assert "Only staff" in (await scene.told(confirm, "Retract", chat.asker)).text
    await scene.press(confirm, "Retract")
    await bot.idle()
    for answer in (first, second):
        assert "retracted this answer" in answer.text
        assert "30 days" not in answer.text
        assert not answer.buttons


async def test_a_purge_leaves_no_quote_in_a_table_or_a_post(each_database, chat, bot, docs, scene):
    asked, answer = await scene.answer()
    await chat.say("Where did you get that?", thread=asked.thread)
    await chat.replies(asked.thread, 2)
    await scene.press(answer, "Get a person", chat.asker)
    await scene.post(chat.staff_channel, "30 days")
    await change_the_limit(bot, docs)
    await scene.press(await scene.post(chat.staff_channel, button="Correct 1"), "Correct 1")
    await scene.post(asked.thread, "Correction")

    assert await purge_source(bot.db, "default", "docs") == 2
    await chat.until(lambda: not any("30 days" in post.text for post in chat.posted))
    assert "removed" in answer.text
    assert "30 days" not in await bot.stored_text()
    async with bot.services.checkpoints.saver() as saver:
        assert [saved async for saved in saver.alist(None)] == []
