import pytest

from agent.core.errors import UsageError
from tests.services import reasons
from tests.standins.gdrive import ANYONE_WITH_LINK, DOMAIN, GROUP, XLSX, GoogleDrive


@pytest.fixture(params=["my drive", "shared drive"])
async def drive(request, library, tmp_path):
    drive = await library.follow(GoogleDrive(tmp_path, shared_drive=request.param == "shared drive"))
    drive.add("Open", "Open words.")
    return drive


async def test_each_kind_of_file_goes_to_its_reader(drive, library):
    folder = drive.add_folder("Inner")
    drive.add("Doc", raw="Doc words. ![][image1]\n\n[image1]: <data:image/png;base64,iVBORw0KGgo>", parent=folder)
    drive.add("Sheet", "Plan,Price\nPro,20", kind="spreadsheet")
    drive.add("Slides", "Slide words.", kind="presentation")
    drive.add("Survey", kind="form")
    drive.upload("notes.md", b"Note words.")
    drive.upload("film.mp4", b"\0")
    data = drive.upload("data.json", b"{}")
    await library.sync()
    report = await library.sync()
    assert drive.bodies.count(data.id) == 1
    texts = {passage.title: passage.text for passage in await library.passages()}
    assert "Price: 20" in texts.pop("Sheet")
    assert texts == {"Open": "Open words.", "Doc": "Doc words.", "Slides": "Slide words.", "notes.md": "Note words."}
    assert (reasons(report), report.problems) == (["other file type"] * 3, [])


async def test_only_what_everybody_can_find_is_taken(drive, library, monkeypatch):
    folder = drive.add_folder("Managers")
    drive.add("Inherited", "Inherited words.", parent=folder)
    linked, unreadable = drive.add("Linked", "Linked words."), drive.add("Unreadable", "Unreadable words.")
    await library.sync()
    drive.restrict(folder)
    drive.restrict(linked, to=[ANYONE_WITH_LINK])
    drive.restrict(drive.add("Partner", "Partner words."), to=[DOMAIN | {"domain": "partner.example"}])
    unreadable.unreadable = True
    report = await library.sync()
    assert reasons(report) == [
        "its restrictions cannot be read",
        *["restricted"] * 2,
        "restricted to those with its link",
    ]
    assert await library.texts() == ["Open words."]
    monkeypatch.setenv("FOOTNOTE_EVERYBODY_GROUPS", GROUP["emailAddress"])
    await library.sync()
    assert await library.texts() == ["Inherited words.", "Open words."]


async def test_shortcuts_are_followed_once_and_judged_by_their_targets(drive, library):
    target = drive.add("Target", "Target words.", parent=drive.outside, resource_key="0-key")
    drive.restrict(secret := drive.add("Secret", "Secret words.", parent=drive.outside))
    for file in (target, target, secret, drive.root):
        drive.add_shortcut(file)
    assert (await library.sync()).problems == []
    assert await library.texts() == ["Open words.", "Target words."]


async def test_a_moved_folder_takes_its_files_away_but_not_by_an_incomplete_listing(drive, library):
    drive.add("Inner", "Inner words.", parent=(folder := drive.add_folder("Folder")))
    await library.sync()
    drive.incomplete = True
    assert str(await library.sync()).endswith("the sync is incomplete")
    assert len(await library.texts()) == 2
    drive.recover()
    folder.parent = drive.outside
    await library.sync()
    assert await library.texts() == ["Open words."]


async def test_a_document_too_large_with_its_pictures_is_read_without_them(library, tmp_path):
    drive = await library.follow(GoogleDrive(tmp_path))
    drive.add("Large", "Large words.", too_large=["text/markdown"])
    drive.add("Huge", "A,B", kind="spreadsheet", too_large=[XLSX])
    [problem] = (await library.sync()).problems
    assert problem.startswith("Huge") and "10 MB" in problem
    assert await library.texts() == ["Large words."]


async def test_a_viewer_is_told_why_nothing_is_taken(library, tmp_path):
    drive = await library.follow(GoogleDrive(tmp_path, role="reader"))
    drive.add("One", "One."), drive.add("Two", "Two.")
    assert "as an editor" in (await library.sync()).error
    assert (await library.sync(collection="team", restricted=True)).added == 2


@pytest.mark.parametrize(
    "content", ["", "[]", '{"type": "authorized_user"}', '{"private_key": "x", "client_email": "x", "token_uri": "x"}']
)
async def test_a_wrong_key_file_is_a_wrong_setting(content, library, tmp_path):
    drive = await library.follow(GoogleDrive(tmp_path))
    drive.key_file.write_text(content)
    with pytest.raises(UsageError, match="GOOGLE_APPLICATION_CREDENTIALS"):
        await library.sync()
