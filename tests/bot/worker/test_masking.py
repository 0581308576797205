"""Slack's markup is rewritten before masking, and must not part a secret from its name."""

SECRET = "Hunter22xq"
TYPED = [
    f"*Password:* {SECRET}",
    f"my password is ```{SECRET}```",
    f"DB_PASSWORD=```{SECRET}```",
    f"&gt; *Password for staging:*\n&gt; a&amp;{SECRET}",
    f"password: <mailto:P@{SECRET}.com|P@{SECRET}.com>",
    f"<https://example.com/x?a=1&amp;token={SECRET}|this link>",
]


async def test_no_markup_of_slack_brings_a_secret_to_a_table(slack, bot):
    question = await slack.say("\n".join(["How do I reset my password?", *TYPED]), raw=True)
    await slack.replies(question.thread)
    await bot.idle()

    stored = await bot.stored_text()
    assert "this link" in stored
    assert SECRET not in stored
