from tests.running import HANDBOOK

HOW = "How do I submit an expense?"


async def test_a_question_shows_its_receipts_and_trace_and_stores_nothing(slack, start_bot, browse):
    bot = await start_bot(HANDBOOK / "expenses.md", port=0)
    page = await browse(bot)
    await page.keyboard.type(f"{HOW} <img src=x onerror=fail()>")
    await page.keyboard.press("Control+Enter")
    await page.get_by_text("The trace").click()
    text = await page.inner_text("main")
    assert all(part in text for part in ("<img src=x", "[1] Expenses › Submitting an expense", "expenses.md › "))
    await page.get_by_label("Follow up").fill("how big can the photo be?")
    await page.get_by_role("button", name="Ask").click()
    await page.get_by_text("Earlier in this conversation").wait_for()
    assert "10 MB" in await page.inner_text(".reply") and not await bot.rows("turns")


async def test_staff_ask_only_as_the_channels_that_they_serve(two_teams):
    _, people, support, hr = two_teams
    assert "#people" in hr.text and "#people" not in support.text
    assert "New expense" in await hr.send("ask", question=HOW, _channel=people)
    assert "New expense" not in await support.send("ask", question=HOW)
    assert "not among yours" in await support.send("ask", question=HOW, _channel=people)
    assert support.fields("ask")["question"] == HOW and "New expense" not in support.text
