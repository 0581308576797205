"""`run`, `gateway` and `worker` as an operator meets them."""

import json
import os
import sys
from pathlib import Path

import aiohttp
import pytest

from agent.core.errors import UsageError
from agent.storage import open_database
from bot.server.process import check_settings
from bot.server.web import open_routes
from bot.settings import load_settings
from tests.postgres import free_port
from tests.processes import ROOT, Process
from tests.running import HANDBOOK, index
from tests.standins.slack import Slack

POSTGRES = {"database_url": "postgres://127.0.0.1/footnote"}


@pytest.mark.parametrize(
    ("role", "given", "remedy"),
    [
        ("run", {"slack_app_token": "xapp-1"}, "SLACK_BOT_TOKEN"),
        ("run", {"slack_bot_token": "xoxb-1", "slack_signing_secret": "s"}, "Set PORT"),
        ("worker", {"slack_bot_token": "xoxb-1"}, "Set DATABASE_URL"),
        ("gateway", POSTGRES, "DISCORD_BOT_TOKEN"),
    ],
)
def test_a_missing_setting_is_named_before_anything_loads(role, given, remedy):
    with pytest.raises(UsageError, match=remedy):
        check_settings(load_settings(**given), role)


async def test_a_refused_token_is_a_usage_error(chat, start_bot):
    with pytest.raises(UsageError, match=f"{chat.name.upper()}_BOT_TOKEN"):
        await start_bot(docs=None, **{f"{chat.name}_bot_token": "xoxb-wrong"})


async def test_the_port_answers_while_the_rest_loads_and_a_taken_one_is_named():
    async with open_routes("127.0.0.1", 0) as routes, aiohttp.ClientSession() as session:
        response = await session.get(f"http://127.0.0.1:{routes.port}/healthz")
        assert (response.status, await response.json()) == (503, {"status": "starting"})
        with pytest.raises(UsageError, match="Set another PORT"):
            async with open_routes("127.0.0.1", routes.port):
                pass


async def test_run_with_no_token_ingests_and_chats_in_the_terminal(footnote):
    result = await footnote("run", "--docs", HANDBOOK / "expenses.md", stdin="How do I submit an expense?\n")
    assert result.code == 0
    assert "New expense" in result.out


async def test_the_procfile_serves_signed_http_from_an_empty_disk(postgres, tmp_path):
    port, url = free_port(), postgres.new_database()
    async with Slack(http=True) as slack, aiohttp.ClientSession() as session:
        environment = os.environ | slack.environment | {"DATABASE_URL": url, "FOOTNOTE_LOG_FORMAT": "json"}
        environment |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PORT": str(port)}
        honcho = (sys.executable, "-m", "honcho", "--procfile", str(ROOT / "Procfile"), "--app-root", str(tmp_path))
        async with Process("start", "release", environment=environment, command=honcho) as release:
            assert await release.ended() == 0
        async with open_database(settings := load_settings(database_url=url, home=tmp_path / "elsewhere")) as db:
            await index(db, settings)

        async with Process("start", "web", "worker", environment=environment, command=honcho) as dynos:
            try:
                await dynos.logged("Listening to Slack")
                slack.request_url = f"http://127.0.0.1:{port}/slack/events"
                question = await slack.say("How do I reset my password?")
                [answer] = await slack.replies(question.thread)
                finished = json.loads((await dynos.logged(r"\{.*Finished a turn.*\}"))[0])
                health = await (await session.get(f"http://127.0.0.1:{port}/healthz")).json()
                metrics = await (await session.get(f"http://127.0.0.1:{port}/metrics")).text()
            finally:
                await dynos.terminate()  # honcho gives each process a group of its own

    assert "Forgot password" in answer.text
    assert question.thread in finished["thread"]
    assert health == {"status": "ok", "slack": "ok", "database": "ok", "worker": "ok"}
    assert 'footnote_events_total{kind="message",platform="slack"}' in metrics
    assert "password" not in dynos.log
    assert slack.environment["SLACK_BOT_TOKEN"] not in dynos.log
