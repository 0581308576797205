import base64
import json

import pytest
from typer.testing import CliRunner

from agent.core.errors import UsageError
from bot.cli import app
from bot.platforms.slack.events import COMMANDS
from bot.platforms.slack.manifest import PANE_SCOPE, SCOPES
from tests.standins.slack_api import METHODS


def run(*arguments):
    return CliRunner().invoke(app, ["manifest", *arguments], catch_exceptions=False)


def test_standard_output_is_the_socket_mode_manifest_alone():
    result = run()
    manifest = json.loads(result.stdout)
    assert manifest["settings"]["socket_mode_enabled"] and "url" not in result.stdout
    assert [command["command"] for command in manifest["features"]["slash_commands"]] == list(COMMANDS)
    assert "discord.com/oauth2/authorize" in result.stderr


def test_every_scope_is_needed_by_a_method_or_an_event():
    for_events = {"app_mentions:read", "commands", "groups:history", "im:history", "mpim:history", "mpim:read"}
    assert {*SCOPES, PANE_SCOPE} == {scope for _, scope in METHODS.values() if scope} | for_events


@pytest.mark.parametrize("url", ["https://bot.example.com", "https://bot.example.com/slack/events/"])
def test_http_mode_points_events_clicks_and_commands_at_one_route(url):
    manifest = json.loads(run("--url", url).stdout)
    settings, commands = manifest["settings"], manifest["features"]["slash_commands"]
    urls = {settings[name]["request_url"] for name in ("event_subscriptions", "interactivity")}
    assert urls | {command["url"] for command in commands} == {"https://bot.example.com/slack/events"}
    assert not settings["socket_mode_enabled"]


def test_the_invite_link_alone_comes_from_the_token_or_an_id(monkeypatch):
    assert "client_id=123&" in run("--discord", "--application-id", "123").stdout
    monkeypatch.setenv("DISCORD_BOT_TOKEN", base64.b64encode(b"123456789012345678").decode() + ".a.b")
    assert run("--discord").stdout.startswith("https://discord.com/oauth2/authorize?client_id=123456789012345678&")


@pytest.mark.parametrize(
    "arguments", [["--url", "bot.example.com"], ["--name", "x" * 36], ["--discord"], ["--application-id", "abc"]]
)
def test_a_wrong_option_is_a_usage_error(arguments):
    with pytest.raises(UsageError):
        run(*arguments)


def test_the_pane_can_be_left_out():
    with_it, without = run().stdout, run("--no-pane").stdout
    assert all(word in with_it and word not in without for word in ("agent_view", PANE_SCOPE, "app_home_opened"))
