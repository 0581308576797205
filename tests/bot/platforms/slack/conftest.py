import asyncio

import pytest

from bot.platforms.slack import listen, open_platform
from bot.server.web import open_routes
from bot.settings import load_settings
from tests.standins.slack import Slack


class Recorder:
    """A receiver that keeps what it is given, and can be made to wait, to fail or to answer."""

    def __init__(self, slack):
        self.slack = slack
        self.messages, self.edits, self.deletions, self.commands, self.clicks = [], [], [], [], []
        self.outcome = None
        self.failures = 0
        self.gate = asyncio.Event()
        self.gate.set()

    async def message(self, message):
        await self._keep(self.messages, message)

    async def edited(self, place, message_id, text):
        await self._keep(self.edits, (place, message_id, text))

    async def deleted(self, place, message_id):
        await self._keep(self.deletions, (place, message_id))

    async def command(self, command):
        return await self._keep(self.commands, command)

    async def click(self, click):
        return await self._keep(self.clicks, click)

    async def _keep(self, kept, item):
        if self.failures:
            self.failures -= 1
            raise ConnectionError(f"The database could not store {item}.")
        kept.append(item)
        self.slack.changed()
        await self.gate.wait()
        return self.outcome


@pytest.fixture
async def slack(request, monkeypatch):
    async with Slack(http=getattr(request, "param", "socket") == "http") as slack:
        for name, value in slack.environment.items():
            monkeypatch.setenv(name, value)
        yield slack


@pytest.fixture
async def platform(slack):
    async with open_platform(load_settings()) as platform:
        yield platform


@pytest.fixture
def receiver(slack):
    return Recorder(slack)


@pytest.fixture
async def listener(slack, platform, receiver):
    async with listen(load_settings(), platform, receiver) as listener, open_routes("127.0.0.1", 0) as routes:
        routes.handlers.update(listener.routes)
        routes.loaded.set()
        slack.request_url = f"http://127.0.0.1:{routes.port}/slack/events"
        await slack.connected()
        yield listener
