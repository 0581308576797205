import json
from urllib.parse import quote

import pytest

from tests.services import reasons
from tests.standins.notion import Notion, rich_text


@pytest.fixture
async def notion(library):
    return await library.follow(Notion())


async def test_it_takes_the_tree_under_the_root_and_says_what_that_shares(notion, library):
    page = notion.add("Page", "Page words.")
    notion.add("Inner", "Inner words.", parent=notion.add_toggle(page, "More"))
    notion.outside("Outside", "Outside words.")
    report = await library.sync()
    assert sorted({passage.title for passage in await library.passages()}) == ["Inner", "Page"]
    assert report.warnings == (await library.status()).warnings
    assert '"Handbook" is shared with the collection default' in report.warnings[0]


async def test_a_lagging_search_hides_no_change(notion, library):
    edited, deleted, moved = (notion.add(name, f"{name} words.") for name in ("Edited", "Deleted", "Moved"))
    await library.sync()
    notion.lag_search()
    notion.add("New", "New words.")
    notion.edit(edited, "Fresh words.")
    notion.delete(deleted)
    notion.root.children.remove(moved)
    moved.parent = notion.add_toggle(notion.outside("Outside"), "More")
    await library.sync()
    assert await library.texts() == ["Fresh words.", "New words."]

    notion.root.edited = notion.root.created
    await library.sync()
    await library.sync()  # the root's body is no longer read, and search still lacks the new page
    assert await library.texts() == ["Fresh words.", "New words."]


async def test_a_second_edit_within_the_minute_is_seen(notion, library):
    notion.edit(page := notion.add("Page", "First."), "Second.")
    await library.sync()
    page.text = "Third."
    await library.sync()
    assert await library.texts() == ["Third."]


async def test_a_truncated_block_is_fetched_into_its_place(notion, library):
    page = notion.add("Page", raw="# Fees")
    notion.add_toggle(page, "Late fees", "Five euros.", truncated=True)
    await library.sync()
    [passage] = await library.passages()
    assert (passage.section, "Five euros." in passage.text) == ("Fees", True)


async def test_a_rows_properties_are_its_text(notion, library):
    note = {"type": "rich_text", "rich_text": rich_text("*New*")}
    values = {
        "Price": {"type": "number", "number": 0},
        "SSO": {"type": "checkbox", "checkbox": False},
        "Regions": {"type": "multi_select", "multi_select": [{"name": "EU"}, {"name": "US"}]},
        "Owner": {"type": "people", "people": [{"object": "user", "id": "1", "name": "Billing"}, {"id": "2"}]},
        "Offer": {"type": "date", "date": {"start": "2026-01-01", "end": "2026-02-01", "time_zone": None}},
        "Seats": {"type": "formula", "formula": {"type": "number", "number": 5}},
        "Notes": {"type": "rollup", "rollup": {"type": "array", "array": [note]}},
        "Key": {"type": "unique_id", "unique_id": {"prefix": "PL", "number": 3}},
        "Stage": {"type": "status", "status": None},
    }  # fmt: skip
    row = notion.add("Free", parent=notion.add_database("Plans"), properties=values)
    await library.sync()
    assert await library.texts() == [
        "**Plans: Free**\n\n- Price: 0\n- SSO: no\n- Regions: EU, US\n- Owner: Billing\n"
        "- Offer: 2026-01-01 to 2026-02-01\n- Seats: 5\n- Notes: \\*New\\*\n- Key: PL-3"
    ]
    row.properties["Seats"]["formula"]["number"] = 6  # a formula changes with no edit
    assert (await library.sync()).changed == 1


async def test_a_database_is_read_past_the_cap_of_one_query_or_reported_as_incomplete(notion, library):
    database = notion.add_database("Plans")
    rows = [notion.add(f"Row {n}", f"Row {n}.", parent=database) for n in range(7)]
    notion.row_cap = 3
    assert (await library.sync(f"notion:{database.url}")).added == 7
    for row in rows:
        row.created = database.created
    report = await library.sync(f"notion:{database.url}")
    assert report.incomplete
    assert len(await library.texts()) == 7


async def test_a_page_that_fails_does_not_hide_its_children(notion, library):
    notion.add("Child", "Child words.", parent=(page := notion.add("Page", "Page words.")))
    notion.fail(lambda request: request.kind == "body" and page.id[-6:] in request.path, 500)
    assert len((await library.sync()).problems) == 1
    assert await library.texts() == ["Child words."]


async def test_a_root_in_the_trash_takes_everything_with_it(notion, library):
    notion.add("Page", "Page words.")
    await library.sync()
    notion.delete(notion.root)
    assert "in the trash" in (await library.sync()).error
    assert await library.texts() == []


async def test_a_file_that_notion_does_not_host_is_not_fetched(notion, library):
    elsewhere = notion.files.origin.replace("127.0.0.1", "localhost")
    notion.add("Page", raw=f'Words.\n<pdf src="{elsewhere}/files/1/a.pdf"></pdf>')
    assert reasons(await library.sync()) == ["kept outside Notion"]
    assert not notion.files.headers


async def test_a_file_that_is_named_only_by_its_block_is_fetched_through_that(notion, library):
    file = notion.attach(notion.outside("Holder"), "notes.txt", b"Attached words.")
    named = {"source": "attachment:1:notes.txt", "permissionRecord": {"table": "block", "id": file.id}}
    notion.add("Page", raw=f'<file src="file://{quote(json.dumps(named), safe="")}"></file>')
    await library.sync()
    assert "Attached words." in await library.texts()


async def test_a_token_of_another_workspace_removes_nothing(notion, library, monkeypatch):
    notion.add("Page", "Page words.")
    await library.sync()
    monkeypatch.setenv("NOTION_TOKEN", "ntn_another")
    monkeypatch.setattr(notion, "authorise", lambda request: None)
    notion.restrict(notion.root)
    assert "is kept" in (await library.sync()).error
    assert await library.texts() == ["Page words."]


async def test_an_unshared_page_goes_even_while_another_fails(notion, library):
    failing, unshared = notion.add("Failing", "Failing words."), notion.add("Unshared", "Unshared words.")
    await library.sync()
    notion.restrict(unshared)
    notion.fail(lambda request: failing.id[-6:] in request.path, 500)
    assert (await library.sync()).incomplete
    assert await library.texts() == ["Failing words."]


async def test_a_child_that_a_long_page_leaves_out_is_still_a_page_of_its_own(notion, library):
    page = notion.add("Page", "Page words.")
    notion.lag_search()
    notion.add("Child", "Child words.", parent=page, truncated=True)
    await library.sync()
    assert {one.title: one.text for one in await library.passages()} == {"Page": "Page words.", "Child": "Child words."}


async def test_a_missing_token_does_not_hold_up_the_other_sources(notion, footnote, tmp_path):
    (tmp_path / "guide.md").write_text("Guide words.")
    result = await footnote("ingest", notion.location, "guide.md", "--no-embed", NOTION_TOKEN="")
    assert (result.code, result.out) == (2, "guide.md: 1 document (1 new)\n")
    assert "NOTION_TOKEN" in result.err
