import pytest

from tests.browsing import link_for
from tests.running import HANDBOOK


@pytest.fixture
async def two_teams(slack, start_bot, visit):
    """Only #people reads the expenses, and it has staff of its own. Both teams are signed in."""
    people, their_staff = slack.add_channel("people"), slack.add_channel("hr", private=True, members=[slack.other])
    channels = {people: {"collections": ["hr"], "staff_channel": their_staff}}
    bot = await start_bot(docs=None, port=0, console_url="http://support.example", channels=channels)
    await bot.learn(HANDBOOK / "expenses.md", collection="hr")
    support, hr = [await visit(bot, await link_for(slack, bot, user)) for user in (slack.staff, slack.other)]
    return bot, people, support, hr
