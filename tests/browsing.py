"""Fixtures for the console of a bot that was started with `port=0`.

`await browse(bot)` is a signed-in page in real Chromium, which fails its test on any script or policy error.
`await visit(bot)` is a quicker visitor by plain HTTP. Both are the operator, unless given a sign-in link.
"""

import os
import re
import shutil
from contextlib import AsyncExitStack

import httpx2
import pytest
from bs4 import BeautifulSoup

from bot.desk import sign_in
from bot.desk.viewer import OPERATOR
from tests.standins.server import PATIENCE

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


async def link_for(chat, bot, user):
    """As they get it from `/footnote console`. The bot needs a `console_url`, which may be any."""
    text = (await chat.shown(await chat.command("footnote", "console", user=user))).text
    return bot.origin + re.search("/console/sign-in/[0-9a-f]+", text)[0]


class Visitor:
    def __init__(self, http):
        self.http = http

    async def open(self, path):
        return self._show(await self.http.get(path))

    def fields(self, action, key=None):
        """What the form of that action on the present page would send."""
        chosen = f"form:has([name=do][value={action}])" + (f':has([name=key][value="{key}"])' if key else "")
        form = self.page.select_one(chosen)
        assert form, f"There is no form for {action} in: {self.text}"
        inputs = form.select("input[name]:not([type=checkbox], [type=file]), input[checked]")
        fields = {one["name"]: one.get("value", "on") for one in inputs}
        fields |= {one["name"]: one.text.removeprefix("\n") for one in form.select("textarea")}
        return fields | {
            one["name"]: (one.select_one("[selected]") or one.option)["value"] for one in form.select("select")
        }

    async def send(self, action, key=None, files=None, **typed):
        return await self.post(self.fields(action, key) | typed, files=files)

    async def post(self, fields, path=None, files=None):
        return self._show(await self.http.post(path or self.response.url, data=fields, files=files))

    def _show(self, response):
        self.response, self.status = response, response.status_code
        self.page = BeautifulSoup(response.text, "lxml")
        self.text = " ".join(self.page.get_text(" ").split())
        return self.text


@pytest.fixture
async def visit():
    async with AsyncExitStack() as stack:

        async def start(bot, link=None):
            http = httpx2.AsyncClient(base_url=bot.origin, timeout=PATIENCE, trust_env=False, follow_redirects=True)
            visitor = Visitor(await stack.enter_async_context(http))
            await visitor.open(link or await bot.db.write(sign_in.new_link, OPERATOR, bot.origin))
            return visitor

        yield start


@pytest.fixture
async def browse():
    from playwright.async_api import async_playwright

    if not (program := next(filter(None, map(shutil.which, PROGRAMS)), None)):
        refuse = pytest.fail if os.environ.get("CI") else pytest.skip
        refuse("THE CONSOLE IS NOT TESTED IN A BROWSER: install Chromium (Debian: apt-get install chromium).")
    errors = []
    async with async_playwright() as driver, await driver.chromium.launch(executable_path=program, args=FLAGS) as own:

        async def start(bot, link=None, **options):
            page = await own.new_page(base_url=bot.origin, **options)
            page.set_default_timeout(PATIENCE * 1000)
            page.on("pageerror", errors.append)
            page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
            page.on("dialog", lambda dialog: dialog.accept())
            await page.goto(link or await bot.db.write(sign_in.new_link, OPERATOR, bot.origin))
            return page

        yield start
    assert not errors
