"""A message's whole way, through the real SDKs."""

pytest_plugins = ["tests.running"]

PASSWORD = "How do I reset my password?"


async def test_an_answer_keeps_its_receipt_across_a_restart(chat, each_database, bot):
    question = await chat.say(PASSWORD)
    [answer] = await chat.replies(question.thread)
    assert "Forgot password" in answer.text
    assert "[1]" in answer.text

    await bot.restart()
    await chat.say("Where did you get that?", thread=question.thread, mention=False)
    _, receipt = await chat.replies(question.thread, 2)
    assert "Forgot password" in receipt.text
    await bot.idle()
    assert [turn.kind for turn in await bot.rows("turns")] == ["answer", "sources"]
    assert len(chat.posted) == 2
