import asyncio
import sys

import pytest

from agent.core.errors import UsageError
from tests.services import reasons
from tests.standins.confluence import ACCOUNT, Confluence


@pytest.fixture
async def wiki(library):
    wiki = await library.follow(Confluence())
    wiki.add("Open", "Open words.")
    return wiki


async def test_restrictions_are_inherited_through_pages_and_folders(wiki, library):
    top = wiki.add("Top", "Top words.")
    folder = wiki.add_folder("Folder", parent=top)
    wiki.add("Deep", "Deep words.", parent=wiki.add("Inner", "Inner words.", parent=folder))
    wiki.add("Archived", "Archived words.", status="archived")
    assert (await library.sync()).added == 4
    wiki.restrict(folder, by="user")
    assert reasons(await library.sync()) == ["restricted"] * 2
    folder.restricted, top.restricted = False, True
    assert reasons(await library.sync()) == ["restricted"] * 3
    assert await library.texts() == ["Open words."]


async def test_a_page_whose_restrictions_cannot_be_read_is_skipped_with_its_children(wiki, library):
    wiki.add("Child", "Child words.", parent=(page := wiki.add("Page", "Page words.")))
    await library.sync()
    page.unreadable = True
    assert reasons(await library.sync()) == ["its restrictions cannot be read"] * 2
    assert await library.texts() == ["Open words."]


async def test_a_token_that_reads_no_restriction_at_all_loses_nothing(wiki, library):
    wiki.add("Page", "Page words.")
    await library.sync()
    wiki.fail(lambda request: "restriction" in request.path, 403)
    [problem] = (await library.sync()).problems
    assert "scopes" in problem
    assert len(await library.texts()) == 2


async def test_an_outage_among_many_pages_is_one_line(wiki, library):
    for n in range(30):
        wiki.add(f"Page {n}", "Words.")
    wiki.fail(lambda request: "restriction" in request.path, 502)
    [problem] = (await library.sync()).problems
    assert "HTTP 502" in problem
    assert len([request for request in wiki.requests if request.status == 502]) < 40


async def test_a_token_revoked_in_mid_sync_deletes_nothing_though_it_looks_like_404(wiki, library):
    for n in range(9):
        wiki.add(f"Page {n}", "Words.")
    await library.sync()
    wiki.hides_refusal = True
    report = await library.sync(progress=lambda _: wiki.revoke())
    assert report.error
    assert len(await library.texts()) == 10


async def test_a_space_for_one_group_is_withdrawn_unless_that_is_everybody(wiki, library, monkeypatch):
    await library.sync()
    wiki.restrict_space()
    assert "restricted to managers" in (await library.sync()).error
    assert await library.texts() == []
    monkeypatch.setenv("FOOTNOTE_EVERYBODY_GROUPS", "Managers")
    assert (await library.sync()).added == 1
    wiki.readers = [("user", ACCOUNT), ("role", "ALL_PRODUCT_ADMINS")]
    assert "named people" in (await library.sync()).error
    assert await library.texts() == []


async def test_groups_that_only_sound_like_everybody_or_are_deleted_do_not_open_a_space(wiki, library, monkeypatch):
    await library.sync()
    wiki.readers, wiki.groups = [("group", "1"), ("group", "2")], {"1": "confluence-users-hr"}
    assert "restricted to confluence-users-hr." in (await library.sync()).error
    wiki.groups = {}
    assert "restricted to the group 1, the group 2." in (await library.sync()).error
    assert await library.texts() == []
    monkeypatch.setenv("FOOTNOTE_EVERYBODY_GROUPS", "2")
    assert (await library.sync()).added == 1


async def test_an_api_address_of_another_site_is_refused(wiki, library):
    wiki.origin, location = "https://one.atlassian.net", "confluence:https://two.atlassian.net/wiki/spaces/HELP"
    with pytest.raises(UsageError, match="another site"):
        await library.sync(location)  # every request goes to CONFLUENCE_API_URL, which is the stand-in


async def test_a_pages_address_takes_only_what_is_under_it(wiki, library):
    page = wiki.add("Payroll", "Payroll words.")
    wiki.add("Closing", "Closing words.", parent=page)
    wiki.add("Old", "Old words.", parent=wiki.add("Attic", "Attic words.", parent=page))
    await library.sync(f"confluence:{page.url}", exclude=["Attic"])
    assert await library.texts() == ["Closing words.", "Payroll words."]


async def test_a_scoped_token_reads_at_the_gateway_and_cites_the_site(library):
    wiki = await library.follow(Confluence(scoped=True))
    wiki.page_size = 1
    pages = [wiki.add("One", "One."), wiki.add("Two", "Two.")]
    await library.sync()
    assert {passage.url for passage in await library.passages()} == {page.url for page in pages}


async def test_an_unknown_space_is_named(wiki, library):
    assert 'no space "NOPE"' in (await library.sync(f"{wiki.location[:-4]}NOPE")).error


async def test_the_token_is_not_sent_to_a_site_that_is_not_atlassians(wiki, library, monkeypatch):
    monkeypatch.delenv("CONFLUENCE_API_URL")
    monkeypatch.setattr("agent.knowledge.connectors.services.confluence.is_loopback", lambda url: False)
    with pytest.raises(UsageError, match="CONFLUENCE_API_URL"):
        await library.sync()
    assert not wiki.requests


async def test_the_commands_resume_a_killed_sync_and_cite_the_page_with_its_date(wiki, footnote):
    page = wiki.add("Closing a month", "To close a month, open Payroll and press Close.")
    wiki.restrict(secret := wiki.add("Secret", "Secret words."))
    wiki.add("Filler", "Filler words.")
    last = wiki.add("Last", "Last words.")
    hold = wiki.hold(lambda request: last.id in request.path)
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", "bot", "ingest", wiki.location, "--no-embed")
    await hold
    process.kill()
    await process.wait()
    wiki.recover()

    synced = await footnote("ingest", "HELP")
    assert (synced.code, synced.out.splitlines()[0]) == (0, "HELP: 4 documents (1 new, 3 unchanged, 1 skipped)")
    listed, asked = await asyncio.gather(footnote("sources"), footnote("ask", "How do I close a month?"))
    assert f"Skipped (restricted): {wiki.origin}/wiki/spaces/HELP/pages/{secret.id}\n" in listed.out
    assert page.url in asked.out
    assert "edited 2025-03-04" in asked.out
