import io
import zipfile

from playwright.async_api import expect

from bot.console.pages import knowledge
from tests.standins.server import PATIENCE
from tests.standins.site import Site

ADD = "/console/knowledge/add"
LEAVE = b"# Leave\n\nEverybody gets thirty days of leave."


def synced(connection):
    return not connection.exec_driver_sql("SELECT 1 FROM sources WHERE due OR tried_at IS NULL").first()


async def test_files_are_uploaded_watched_searched_and_removed(slack, start_bot, browse, monkeypatch):
    monkeypatch.setitem(knowledge._FORM, "upload_mb", 1)
    page = await browse(bot := await start_bot(docs=None, port=0))
    await page.goto(f"{ADD}?kind=files")
    await page.get_by_label("Name").first.fill("<b>Policies</b>")
    picker = page.locator("[type=file]")
    await picker.set_input_files({"name": "big.md", "mimeType": "text/plain", "buffer": b"a" * (2**20 + 1)})
    assert "more than 1 MB" in await picker.evaluate("input => input.validationMessage")
    files = {"leave.md": LEAVE, "broken.pdf": b"no", "photo.exe": b"no"}
    await picker.set_input_files([{"name": name, "mimeType": "text/plain", "buffer": files[name]} for name in files])
    await page.get_by_role("button", name="Add").click()
    await page.get_by_text("1 failed").wait_for()
    text = await page.inner_text("main")
    assert all(part in text for part in ("<b>Policies</b>", "1 document", "broken.pdf: ", "Skipped (1)", "leave.md"))

    await bot.services.retriever.refresh()
    await page.goto("/console/knowledge")
    await page.get_by_role("searchbox").fill("how many days of leave")
    await page.keyboard.press("Enter")
    await expect(page.locator("main")).to_contain_text("thirty days", timeout=PATIENCE * 1000)
    await page.get_by_text("Back to the sources").click()
    await page.get_by_text("<b>Policies</b>").click()
    await page.get_by_role("button", name="Remove").click()
    await page.get_by_text("No documents yet").wait_for()
    assert not await bot.rows("uploads") and not await bot.rows("passages")


async def test_bad_input_is_explained_and_uploads_can_be_replaced(slack, start_bot, visit, monkeypatch, tmp_path):
    monkeypatch.setattr(knowledge, "UPLOAD_MB", 1)
    admin = await visit(bot := await start_bot(docs=None, port=0))
    await admin.open(ADD)
    async with Site() as site:
        refusals = {
            site.origin.replace("127.0.0.1", "localhost"): "is a private address",
            site.origin.replace("//", "//me:secret@"): "password cannot be stored",
            str(tmp_path): "this is a local path",
            "https://[": "cannot be read",
            "github:a/b": "must set GITHUB_TOKEN",
            "uploads:x": "Give one address",
        }
        for address, cause in refusals.items():
            assert cause in await admin.send("add_address", address=address) and admin.status == 422
            assert admin.fields("add_address")["address"] == address
        assert not site.requested
    await admin.open(f"{ADD}?kind=files")
    assert "colon" in await admin.send("add_files", name="A", collection="person:slack:U", files={"files": ("a", b"a")})
    big = {"files": ("big.md", b"a" * (2**20 + 1))}
    assert "more than 1 MB" in await admin.send("add_files", name="HR / rules", collection="hr", files=big)
    assert not await bot.rows("sources")

    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("pay.md", "Pay day is Friday.")
    files, fields = (
        [("files", ("../../<i>.md", LEAVE)), ("files", ("more.zip", packed.getvalue()))],
        admin.fields("add_files"),
    )
    assert "Added HR / rules" in await admin.post(fields, files=files)
    address = str(admin.response.url)
    assert "done once" in await admin.post(fields, f"{ADD}?kind=files", files)
    await admin.open(f"{address}&show=files")
    await admin.send("upload", files={"files": ("<i>.md", LEAVE.replace(b"thirty", b"forty"))})
    await bot.until(synced)
    found = {row.document for row in await bot.rows("passages")}
    assert found == {"<i>.md", "more.zip/pay.md"} and "forty" in await bot.stored_text()
    await admin.send("remove_file", "<i>.md")
    await bot.until(synced)
    assert "forty" not in await bot.stored_text() and not list(tmp_path.parent.rglob("<i>.md"))


async def test_staff_see_only_what_their_channels_read_and_change_nothing(two_teams, visit):
    bot, people, support, hr = two_teams
    admin, source = await visit(bot), "/console/knowledge/source?collection=hr&name=expenses.md"
    for path in ("/console/knowledge", "/console/knowledge?q=submit+an+expense", source):
        assert "expenses.md" in await hr.open(path) and "expenses.md" not in await support.open(path)
    assert "#people" in await hr.open("/console/settings") and "#people" not in await support.open("/console/settings")
    assert "no such channel" in await support.open(f"/console/settings/channels/{people}")

    async def forced(visitor, path, action):
        await visitor.open("/console/account")
        return await visitor.post(visitor.fields("sign_out") | {"do": action}, path)

    assert "set up on the server, so it cannot" in await forced(admin, source, "remove")
    actions = {source: "remove", ADD: "add_address", "/console/settings": "save_instructions"}
    actions |= {f"/console/settings/{path}": do for path, do in (("keys", "create"), ("checklist", "check"))}
    for path, action in (actions | {f"/console/settings/channels/{people}": "save_channel"}).items():
        assert "Only an admin can change this. FOOTNOTE" in await forced(hr, path, action) and hr.status == 403
    assert not await bot.rows("console_changes")
