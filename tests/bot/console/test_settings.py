import asyncio
from types import SimpleNamespace

from agent.limits.api_keys import find_key
from agent.storage import open_database
from bot.settings import load_settings
from tests.browsing import link_for
from tests.standins.server import PATIENCE
from tests.standins.site import Site


async def test_a_channel_is_set_up_and_a_key_is_made_and_revoked(slack, start_bot, browse):
    help_ = slack.add_channel("help")
    bot = await start_bot(docs=None, port=0, collections={"hr": {}})
    page = await browse(bot)
    await page.goto("/console/settings")
    await page.get_by_text("Set up a channel").click()
    await page.get_by_label("Channel ID").fill(help_)
    await page.keyboard.press("Enter")
    await page.get_by_label("Listening").check()
    await page.get_by_label("hr", exact=True).check()
    await page.get_by_label("Instructions for this channel").fill("Be <brief>.")
    await page.get_by_role("button", name="Save").click()
    await page.get_by_text("Listening · reads hr").wait_for()
    async with open_database(elsewhere := load_settings()):  # as any command begins
        own = elsewhere.channel(help_)
        assert (own.listen, own.trial, own.collections, own.instructions) == (True, False, ("hr",), "Be <brief>.")

    await page.goto("/console/settings/keys")
    await page.get_by_label("What will use it").fill("Website")
    await page.keyboard.press("Enter")
    secret = await page.get_by_label("Your new key").input_value()
    assert (await bot.db.read(find_key, secret)).name == "Website" and secret not in await bot.stored_text()
    await page.reload()
    assert secret not in await page.content() and len(await bot.rows("api_keys")) == 1
    await page.get_by_role("button", name="Revoke").click()
    await page.get_by_text("No keys").wait_for()
    assert not await bot.db.read(find_key, secret)


async def test_a_stale_form_keeps_its_words_and_files_win(each_database, slack, start_bot, visit):
    fixed = {slack.channel: {"listen": False, "collections": ["docs"]}}
    bot = await start_bot(docs=None, role="gateway", port=0, channels=fixed)
    one, other = await visit(bot), await visit(bot)
    for admin in (one, other):
        await admin.open("/console/settings")
    assert "Saved" in await one.send("save_instructions", instructions="Be warm.")
    assert "Somebody else changed" in await other.send("save_instructions", instructions="Be <terse>.")
    assert "Be warm." in other.text and bot.settings.instructions == "Be warm."
    assert "Saved" in await other.send("save_instructions") and bot.settings.instructions == "Be <terse>."
    assert "Shorten" in await other.send("save_instructions", instructions="a" * 8001)
    assert "not a channel's ID" in await other.send("open_channel", id="#help")

    await one.open(f"/console/settings/channels/{slack.channel}")
    assert "is gone" in await one.send("save_channel", collections="person:slack:U")
    await one.send("save_channel", _listen="on", _trial="on", collections="default")
    own = bot.settings.channel(slack.channel)
    assert (own.listen, own.trial, own.collections) == (False, True, ("docs",))
    fields = other.fields("save_instructions")
    await bot.restart(instructions="From the file.")
    admin = await visit(bot)
    assert "From the file." in await admin.open("/console/settings")
    await admin.open("/console/account")
    token = admin.fields("sign_out")["token"]
    assert "cannot be changed here" in await admin.post(fields | {"token": token}, "/console/settings")


async def test_another_process_follows_a_change_and_a_console_alone_syncs(slack, model, start_bot, spawn, visit):
    bot = await start_bot(docs=None, role="gateway", port=0, private_sources=True)
    console = await spawn("console", "--port", 0, FOOTNOTE_PRIVATE_SOURCES="true", FOOTNOTE_HOME=str(bot.db.home))
    link = (await console.logged(r"minutes: (\S+)"))[1]
    admin, asker = await visit(bot), await visit(SimpleNamespace(origin=link.partition("/console")[0]), link)
    await admin.open("/console/settings")
    await admin.send("save_instructions", instructions="Call it Ledgerly Cloud.")
    async with Site({"/": "<h1>Leave</h1><p>Everybody gets thirty days of leave.</p>"}) as site:
        await admin.open("/console/knowledge/add")
        await admin.send("add_address", address=site.origin)
        await console.logged(r"Synced .*1 new")
        site.pages["/"] = site.pages["/"].replace("thirty", "forty")
        await admin.send("sync")
        await console.logged(r"Synced .*1 changed")
    async with asyncio.timeout(PATIENCE):
        while not any("Ledgerly Cloud" in call.prompt for call in model.calls):
            await asker.send("ask", question="How many days of leave do I get?")


async def test_the_checklist_runs_in_the_background_and_is_kept(slack, start_bot, browse, visit):
    bot = await start_bot(docs=None, role="gateway", port=0, console_url="http://support.example")
    page, other = await browse(bot), await visit(bot)
    await other.open("/console/settings/checklist")
    await page.goto("/console/settings/checklist")
    await page.get_by_role("button", name="Run the checks").click()
    await page.get_by_text("Checking…").wait_for()
    assert "running already" in await other.send("check")
    await page.get_by_text("Nothing is indexed").wait_for()
    assert "Database Fine" in await other.open("/console/settings/checklist")
    staff = await visit(bot, await link_for(slack, bot, slack.staff))
    assert "Database" not in await staff.open("/console/settings/checklist")
