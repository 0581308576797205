"""Who counts as one of the team on Slack."""

PASSWORD = "How do I reset my password?"
ANSWER = "Forgot password"


async def test_a_guest_reads_only_what_a_channel_was_given_even_in_a_members_thread(slack, start_bot):
    guest, given = slack.add_user("Guest", guest=True), slack.add_channel("contractors")
    await start_bot(channels={given: {"collections": ["default"]}})
    members = await slack.say(PASSWORD)
    [answer] = await slack.replies(members.thread)
    await slack.say("Where did you get that?", user=guest, thread=members.thread)
    _, receipt = await slack.replies(members.thread, 2)
    clicked = await slack.shown(await slack.click(answer, "Sources", user=guest))
    [refused] = await slack.replies((await slack.say(PASSWORD, user=guest)).thread)
    [granted] = await slack.replies((await slack.say(PASSWORD, user=guest, channel=given)).thread)

    shown = [ANSWER in post.text for post in (answer, receipt, clicked, refused, granted)]
    assert shown == [True, False, False, False, True]


async def test_members_are_answered_after_a_failed_look_up_and_in_a_group_message(slack, bot):
    slack.fail(429, operation="lookup", retry_after=0.01, times=2)
    for channel in (slack.channel, slack.add_group(slack.asker, slack.other)):
        question = await slack.say(PASSWORD, channel=channel)
        assert question.events[0] in slack.events
        [answer] = await slack.replies(question.thread)
        assert ANSWER in answer.text
    assert not await bot.rows("tickets")
