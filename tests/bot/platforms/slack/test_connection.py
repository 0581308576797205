import asyncio
import json
import time

import aiohttp
import pytest

from agent.core.errors import UsageError
from agent.core.request import ConversationRef
from agent.core.retry import Backoff
from bot.chat.posts import Post
from bot.platforms.slack import listen, open_platform, sockets
from bot.settings import load_settings
from tests.standins.server import StandIn
from tests.standins.slack_transport import signed


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(sockets, "RECONNECT", Backoff(0, 0))
    monkeypatch.setattr(sockets, "WATCH_SECONDS", 0.01)


async def test_a_dropped_socket_shows_in_health_and_is_rebuilt_after_an_outage(slack, listener, receiver):
    slack.fail(503, operation="connect")
    slack.drop_connection(operation="connect", times=2, stored=False)
    slack.fail(429, operation="connect", retry_after=0.01)
    outage = slack.hold(operation="connect")
    await slack.drop_sockets()
    await outage.reached()
    assert not listener.connected
    missed = await slack.say("Asked in the outage")
    outage.release()
    await slack.acknowledged(missed)
    assert listener.connected and receiver.messages[0].id == missed.id


async def test_a_dead_socket_is_noticed_and_what_it_swallowed_comes_again(slack, platform, receiver, monkeypatch):
    monkeypatch.setattr(sockets, "PING_SECONDS", 0.3)
    async with listen(load_settings(), platform, receiver):
        await slack.connected()
        await slack.deaden_sockets()
        await slack.acknowledged(await slack.say("Anybody there?"))
    assert slack.transport.opened > 1 and receiver.messages


async def test_a_refresh_opens_the_new_socket_before_the_old_one_closes(slack, listener):
    opening = slack.hold(operation="connect")
    await slack.transport.refresh()
    await opening.reached()
    assert listener.connected and len(slack.transport.links) == 1
    opening.release()
    await slack.until(lambda: slack.transport.opened == 2 and len(slack.transport.links) == 1)
    await slack.acknowledged(await slack.say("Still there?"))


async def test_two_gateways_share_the_events(slack, platform, listener, receiver):
    second = type(receiver)(slack)
    async with listen(load_settings(), platform, second):
        await slack.connected(2)
        await slack.acknowledged(await slack.say("Question"))
    assert len(receiver.messages) == len(second.messages) == 1


async def test_an_event_being_stored_at_shutdown_is_still_acknowledged(slack, platform, receiver):
    receiver.gate.clear()
    async with listen(load_settings(), platform, receiver):
        written = await slack.say("Question", copies=["message"])
        await slack.until(lambda: receiver.messages)
        asyncio.get_running_loop().call_soon(receiver.gate.set)
    await slack.acknowledged(written)


async def test_a_token_revoked_while_running_ends_the_listener_with_its_remedy(slack, listener):
    slack.revoked = True
    await slack.drop_sockets()
    with pytest.raises(UsageError, match=r"token_revoked.*SLACK_APP_TOKEN"):
        await listener.wait()
    assert not listener.connected


@pytest.mark.parametrize(
    ("variable", "value", "remedy"),
    [
        ("SLACK_BOT_TOKEN", "xoxb-wrong", r"invalid_auth.*SLACK_BOT_TOKEN"),
        ("SLACK_BOT_TOKEN", "xapp-swapped", "SLACK_BOT_TOKEN is not a bot token"),
        ("SLACK_BOT_TOKEN", "", "SLACK_BOT_TOKEN is not set"),
        ("SLACK_APP_TOKEN", "xapp-wrong", r"invalid_auth.*SLACK_APP_TOKEN.*connections:write"),
        ("SLACK_APP_TOKEN", "xapp-two\nlines", "SLACK_APP_TOKEN"),
        ("SLACK_APP_TOKEN", "", r"SLACK_APP_TOKEN.*SLACK_SIGNING_SECRET"),
    ],
)
async def test_a_bad_token_gets_one_line_with_its_remedy(receiver, monkeypatch, variable, value, remedy):
    monkeypatch.setenv(variable, value)
    with pytest.raises(UsageError, match=remedy) as caught:
        async with open_platform(load_settings()) as platform, listen(load_settings(), platform, receiver):
            pass
    assert "\n" not in str(caught.value) and "-wrong" not in str(caught.value)


@pytest.fixture
async def empty_proxy():
    async with StandIn() as server:
        yield server


async def test_loopback_bypasses_the_proxy_and_oauth_variables_change_nothing(
    slack, receiver, empty_proxy, monkeypatch
):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
        monkeypatch.setenv(name, empty_proxy.origin)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "unused")
    async with open_platform(load_settings()) as platform, listen(load_settings(), platform, receiver) as listener:
        assert listener.connected
        asked = await slack.command("ask", "Question")
        await platform.respond(receiver.commands[0].response, Post("Decision"), private=True)
        await platform.send(ConversationRef("slack", slack.workspace, slack.channel), Post("Decision"), "key")
    assert slack.posted and asked.private


@pytest.mark.parametrize("slack", ["http"], indirect=True)
async def test_only_a_right_and_fresh_signature_is_taken(slack, listener, receiver, caplog):
    caplog.set_level("DEBUG")
    forged = {"type": "message", "channel": slack.channel, "user": slack.asker, "ts": "1.000001", "text": "forged"}
    event = json.dumps({"type": "event_callback", "team_id": slack.workspace, "event": forged})
    challenge = json.dumps({"type": "url_verification", "challenge": "abc"})

    async def post(body, headers):
        headers = headers | {"Content-Type": "application/json"}
        async with aiohttp.request("POST", slack.request_url, data=body, headers=headers) as reply:
            return reply.status, await reply.text()

    for headers in ({}, signed(event, secret="other"), signed(event, at=time.time() - 400), signed(challenge)):
        assert (await post(event, headers))[0] == 401
    assert (await post(b"\xff", signed("")))[0] == 401
    assert (await post("{", signed("{")))[0] == 400
    assert not receiver.messages and "forged" not in caplog.text
    assert await post(challenge, signed(challenge)) == (200, '{"challenge": "abc"}')
    assert (await post(event, signed(event)))[0] == 200 and receiver.messages


async def test_without_a_signing_secret_nothing_is_taken_by_http(slack, listener):
    async with aiohttp.request("POST", slack.request_url, data="{}", headers=signed("{}", secret="")) as reply:
        assert reply.status == 404
