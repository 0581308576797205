import asyncio

from agent.core.request import ConversationRef
from bot.chat.events import Person
from bot.inbox import store as inbox
from bot.worker import progress
from tests.standins import slack_api


async def test_eight_workflows_together_keep_within_slacks_edits(slack, start_bot, monkeypatch):
    """Twenty times as fast, over a fifth of a minute: 10 edits, and 8 more since they start together."""
    monkeypatch.setattr(progress, "EDIT_SECONDS", progress.EDIT_SECONDS / 20)
    monkeypatch.setitem(slack_api.PER_MINUTE, "chat.update", 18)
    slack.minute = 0.6
    bot = await start_bot(docs=None)
    place = ConversationRef("slack", slack.workspace, slack.channel)
    envelope = inbox.Envelope(place, Person("slack", slack.workspace, slack.asker))

    def under_way(connection, number):
        inbox.store(connection, incoming := inbox.Incoming(f"k{number}", None, "", envelope, 0, number=number))
        inbox.update(connection, number, lane=incoming.key, long=True)
        return incoming

    async def run(incoming):
        message = progress.ProgressMessage(bot.db, bot.delivery, incoming, "en", 8)
        async with message.shown():
            for step in range(4):
                await message.report(line := f"{incoming.key} step {step}")
                await slack.until(lambda line=line: any(post.text == line for post in slack.posted))

    await asyncio.gather(*map(run, [await bot.db.write(under_way, number) for number in range(1, 9)]))
    assert slack.calls.count("chat.update") == 24 and not slack.refusals
