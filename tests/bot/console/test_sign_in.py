import re
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from agent.core.identity import Actor
from agent.core.request import ConversationRef
from agent.messages import say
from agent.storage.tables.console import console_sessions
from bot.cli.forget import erase
from bot.console.collections import read_by
from bot.desk import sign_in
from bot.desk.viewer import Viewer
from bot.platforms import lookups
from bot.settings import load_settings
from tests.browsing import link_for

PUBLIC = "http://support.example"


async def test_staff_get_a_private_link_that_works_once_and_while_they_are_staff(chat, start_bot, visit, monkeypatch):
    monkeypatch.setattr(lookups, "FRESH_SECONDS", 0)
    bot = await start_bot(docs=None, port=0, console_url=PUBLIC)
    refused = await chat.shown(await chat.command("footnote", "console"))
    assert "for support staff" in refused.text and not await bot.rows("console_sessions")

    link = await link_for(chat, bot, chat.staff)
    assert not chat.posted and link[-64:] not in await bot.stored_text()
    stranger = await visit(bot, "/console/account")
    assert stranger.status == 401 and (await stranger.http.head(link)).is_success
    assert (await stranger.http.get("/console/account", headers={"Cookie": f"footnote_session={link[-64:]}"})).is_error
    staff = await visit(bot, link)
    assert staff.status == 200 and "You are still signed in" in await staff.open(link)
    assert "used already" in await stranger.open(link) and stranger.status == 401

    late = await link_for(chat, bot, chat.staff)
    unused = console_sessions.update().where(~console_sessions.c.signed_in).values(expires_at=1)
    await bot.db.write(lambda connection: connection.execute(unused))
    assert "has expired" in await stranger.open(late)

    chat.channels[chat.staff_channel].members.remove(chat.staff)
    assert "no longer staff" in await staff.open("/console/account") and staff.status == 403
    await erase(bot.db, bot.settings, thread=None, user=chat.staff)
    assert not await bot.rows("console_sessions")


async def test_without_an_address_staff_hear_what_to_set(slack, start_bot):
    await start_bot(docs=None)
    shown = await slack.shown(await slack.command("footnote", "console", user=slack.staff))
    assert say("console.no_address") == shown.text


async def test_a_forged_form_changes_nothing_and_keeps_what_was_typed(slack, start_bot, visit):
    bot = await start_bot(docs=None, port=0)
    one, other = await visit(bot), await visit(bot)
    for visitor in (one, other):
        await visitor.open("/console/account")
    for token in ("", "é", other.fields("sign_out")["token"]):
        assert "nothing was changed" in await one.send("sign_out", token=token, text="<b>My words</b>")
        assert one.status == 403 and "<b>My words</b>" in one.text
    fields = one.fields("sign_out")
    assert "not signed in" in await one.post(fields)
    assert "<b>My words</b>" in await one.post(fields | {"text": "<b>My words</b>"}) and one.status == 401
    assert "larger than the limit" in await other.send("sign_out", text="a" * 2**20)
    assert "no page at this address" in await other.open("/console/nowhere")


async def test_the_command_prints_a_link_that_signs_a_browser_in(spawn, browse):
    console = await spawn("console", "--port", 0, FOOTNOTE_LOG_LEVEL="debug")
    link = (await console.logged(r"minutes: (\S+)"))[1]
    page = await browse(SimpleNamespace(origin=await console.origin()), link)
    await page.get_by_role("link", name="The operator").click()
    await page.get_by_role("button", name="Sign out").click()
    await page.get_by_text("You are not signed in").wait_for()
    assert len(re.findall(link[-64:], console.log)) == 1


@pytest.mark.parametrize(
    ("channels", "admin", "seen"),
    [({"CS"}, False, ["C1", "C_2"]), ({"CHR"}, False, ["CP"]), (set(), True, ["key"]), ({""}, False, [])],
)
async def test_a_person_serves_only_the_places_of_their_own_staff_channels(db, channels, admin, seen):
    own = {"CP": {"staff_channel": "CHR", "collections": ["hr"]}, "C_2": {}, "2": {"collections": ["discord"]}}
    settings = load_settings(slack_staff_channel="CS", channels=own)
    viewer = Viewer(Actor("slack:T:U"), admin, frozenset(channels), settings)
    keys = ("slack:T:C1:1", "slack:T:C_2:", "slack:T:CP:1", "discord:1:2:3", "api::key:t", "terminal:::t")
    places = [ConversationRef.from_key(key) for key in keys]
    assert [place.channel for place in places if viewer.serves(place)] == seen
    found = await db.read(lambda c: c.execute(sa.select(*(viewer.places(sa.literal(key)) for key in keys))).one())
    assert [place.channel for place, is_seen in zip(places, found, strict=True) if is_seen] == seen
    assert read_by(viewer) == {"C1": {"default"}, "CP": {"hr"}}.get(next(iter(seen), ""), set())


async def test_a_link_names_the_console_once_however_its_address_was_typed(db):
    for origin in (PUBLIC, f"{PUBLIC}/", f"{PUBLIC}/console/"):
        assert (await db.write(sign_in.new_link, Actor("terminal"), origin))[:-64] == f"{PUBLIC}/console/sign-in/"
