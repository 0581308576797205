"""What the five services have in common: citations, credentials, limits and listings that break off."""

import logging
import re

import pytest

from agent.core.errors import UsageError
from agent.knowledge import connectors
from agent.knowledge.checks import check_services
from agent.settings.ingest import Source
from bot.settings import load_settings
from tests.services import SERVICES

ID = "393abc1eedcd81d5bf32d1339d9031c2"


@pytest.fixture(params=SERVICES)
async def service(request, library, tmp_path):
    """With five pages, which take three requests to list."""
    service = await library.follow(SERVICES[request.param](tmp_path))
    service.page_size = 2
    service.five = [service.add(f"Desk {n}", f"Desk {n} opens at {n} o'clock.") for n in range(5)]
    return service


async def test_a_passage_has_its_pages_title_link_and_date(service, library):
    await library.sync()
    found = {(one.title, one.url, one.edited) for one in await library.passages()}
    assert found == {(page.title, page.url, "2025-03-04") for page in service.five}


async def test_each_fault_gets_one_line_and_loses_nothing(service, library, home, caplog):
    caplog.set_level(logging.DEBUG)
    await library.sync()
    service.delete(service.five[0])
    faults = {
        "wrong credential": (service.revoke, "Set [A-Z]+_"),
        "missing scope": (service.drop_scope, "scope|capability|Enable|GITHUB_TOKEN"),
        "repeated cursor": (lambda: setattr(service, "repeat_cursor", True), "repeated a cursor.*Try again"),
        "broken listing": (lambda: service.fail_listing_after(1), "HTTP 500.*Try again"),
        "endless rate limit": (lambda: service.throttle(times=100), "rate limit is spent"),
    }
    service.page_size, said = 1, []
    for name, (cause, remedy) in faults.items():
        cause()
        report = await library.sync()
        [problem] = report.problems
        assert re.search(remedy, problem) and "\n" not in problem, (name, problem)
        assert report.incomplete and len(await library.texts()) == 5, name
        said.append(problem)
        service.recover()

    assert (await library.sync()).removed == 1
    everything = " ".join([*said, caplog.text]).encode() + b"".join(file.read_bytes() for file in home.glob("*.*"))
    assert not [secret for secret in service.secrets if secret.encode() in everything]


async def test_a_source_that_is_not_found_is_emptied_only_if_no_setting_can_be_the_cause(service, library):
    await library.sync(name="team")
    service.fail(lambda request: request.kind != "token", 404)
    mistyped = service.location[:-1] + ("b" if service.location.endswith("a") else "a")
    assert "sources remove team" in (await library.sync(mistyped, name="team")).error
    assert len(await library.texts()) == 5
    await library.sync(name="team")
    may_be_a_refusal = service.location.startswith(("confluence", "zendesk"))
    assert len(await library.texts()) == (5 if may_be_a_refusal else 0)


async def test_rate_limits_are_waited_out(service, library, caplog):
    service.throttle(times=3, seconds=20)
    report = await library.sync()
    assert (report.added, report.problems) == (5, [])
    is_told = not service.location.startswith("gdrive")
    assert len([wait for wait in library.waits if wait >= (20 if is_told else 0.8)]) >= 3
    assert ("Waiting 2" in caplog.text) == is_told


async def test_deleting_every_page_empties_the_source(service, library):
    await library.sync()
    for page in service.five:
        service.delete(page)
    report = await library.sync()
    assert (report.removed, await library.texts()) == (5, [])
    assert "kept" not in report.error


async def test_an_emptied_page_loses_its_text_and_is_not_fetched_again(service, library):
    await library.sync()
    service.edit(page := service.five[0], "", edited=page.edited.replace(month=9))
    assert (await library.sync()).removed == 1
    service.requests.clear()
    report = await library.sync()
    assert (report.documents, report.problems) == (4, [])
    assert not [request for request in service.requests if request.kind == "body"]
    assert any(one["file"].startswith("Desk 0") for one in (await library.status()).skipped)


async def test_patterns_choose_by_title(service, library):
    await library.sync(include=["Desk *"], exclude=["Desk 1", "Desk 2"])
    assert sorted(one.title for one in await library.passages()) == ["Desk 0", "Desk 3", "Desk 4"]


async def test_a_redirect_takes_no_credential_to_another_host(service, library):
    service.fail(
        lambda request: request.origin == service.origin and request.kind != "token",
        307,
        headers={"Location": service.files.origin + "/files/a/b"},
    )
    assert (await library.sync()).error
    assert service.files.headers
    assert not [headers for headers in service.files.headers if "Authorization" in headers]


async def test_doctor_checks_listed_and_stored_sources_once(service):
    source = Source(location=service.location)
    [found] = await check_services(load_settings(sources=[source]), [source, Source(location="docs")])
    assert (found.subject, found.state) == (service.location, "ok")
    for fault in (service.drop_scope, service.revoke):
        service.recover()
        fault()
        [found] = await check_services(load_settings(sources=[source]), [source])
        assert found.state == "failed", fault.__name__


@pytest.mark.parametrize("kind", ["confluence", "notion", "gdrive", "github"])
async def test_a_missing_credential_says_what_to_set(kind, library, tmp_path, monkeypatch):
    service = await library.follow(SERVICES[kind](tmp_path))
    [name] = [name for name in service.environment if name.endswith(("TOKEN", "CREDENTIALS"))]
    monkeypatch.delenv(name)
    with pytest.raises(UsageError, match=name):
        await library.sync()
    assert not service.requests


@pytest.mark.parametrize("kind", ["confluence", "notion", "gdrive"])
async def test_one_bad_page_stops_neither_the_rest_nor_deletions(kind, library, tmp_path):
    service = await library.follow(SERVICES[kind](tmp_path))
    bad, deleted = service.add("Bad", "Old words."), service.add("Deleted", "Gone.")
    await library.sync()
    service.edit(bad, "New words.")
    service.delete(deleted)
    service.add("Good", "Good words.")
    service.fail(lambda request: request.kind == "body" and bad.id[-6:] in request.path, 500)
    [problem] = (await library.sync()).problems
    assert "HTTP 500" in problem
    assert await library.texts() == ["Good words.", "Old words."]


@pytest.mark.parametrize("kind", ["confluence", "notion", "zendesk"])
async def test_attachments_are_read_once_and_go_with_their_page(kind, library, tmp_path):
    service = await library.follow(SERVICES[kind](tmp_path))
    page, _ = service.add("Prices", "See the sheet."), service.add("Other", "Other words.")
    sheet = service.attach(page, "price list.csv", b"Plan,Price\nPro,20\nTeam,50\n")
    service.attach(page, "logo.gif", b"GIF89a")
    await library.sync()
    assert any("Pro" in text and "20" in text for text in await library.texts())
    assert "signature" not in str(await library.passages())
    assert not [headers for headers in service.files.headers if "Authorization" in headers]

    report = await library.sync()
    assert (report.unchanged, service.bodies.count(sheet.id)) == (3, 1)
    assert [one.file.split()[0] for one in report.skipped if one.reason == "other file type"] == ["logo.gif"]

    if kind != "notion":
        service.fail(lambda request: request.path.endswith("/attachments"), 404, times=2)
        [problem] = (await library.sync()).problems
        assert "attachments cannot be listed" in problem
        assert len(await library.texts()) == 4

    service.restrict(page)
    await library.sync()
    assert await library.texts() == ["Other words."]


@pytest.mark.parametrize("kind", ["confluence", "gdrive", "zendesk"])
async def test_restricted_pages_go_only_into_a_named_collection(kind, library, tmp_path, monkeypatch):
    service = await library.follow(SERVICES[kind](tmp_path))
    service.add("Open", "Open words.")
    service.restrict(service.add("Layoffs", "Secret words."))
    report = await library.sync(collection="hr")
    assert (await library.texts(), [one.reason for one in report.skipped]) == (["Open words."], ["restricted"])
    assert "Layoffs" not in str(await library.status())

    await library.sync(collection="hr", restricted=True)
    assert await library.texts() == ["Open words.", "Secret words."]
    await library.sync(collection="hr", restricted=False)
    assert await library.texts() == ["Open words."]

    with pytest.raises(ValueError, match="name another collection"):
        await library.sync(restricted=True)
    monkeypatch.setenv("FOOTNOTE_COLLECTIONS", '{"hr": {"public": true}}')
    with pytest.raises(UsageError, match="Guests read"):
        await library.sync(collection="hr", restricted=True)


@pytest.mark.parametrize("kind", ["gdrive", "zendesk"])
async def test_a_token_that_expires_in_mid_sync_is_renewed(kind, library, tmp_path):
    service = await library.follow(SERVICES[kind](tmp_path))
    for n in range(6):
        service.add(f"Desk {n}", f"Desk {n}.")
    report = await library.sync(progress=lambda _: service.expire_tokens())
    assert (report.added, report.problems) == (6, [])


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("https://acme.atlassian.net/wiki/spaces/HR/overview?homepageId=1", "confluence:https://acme.atlassian.net/wiki/spaces/HR"),
        ("https://acme.atlassian.net/wiki/spaces/~71/pages/12/A+page#Top", "confluence:https://acme.atlassian.net/wiki/spaces/~71/pages/12"),
        (" Confluence: https://me:token@acme.atlassian.net/wiki/spaces/HR/ ", "confluence:https://acme.atlassian.net/wiki/spaces/HR"),
        (f"https://www.notion.so/acme/Caf%C3%A9-abc-{ID}?pvs=4", f"notion:{ID}"),
        (f"https://app.notion.com/p/{ID}?v={ID[::-1]}", f"notion:{ID}"),
        (f"https://acme.notion.site/Help-{ID}", f"notion:{ID}"),
        ("notion:393ABC1E-EDCD-81D5-BF32-D1339D9031C2", f"notion:{ID}"),
        ("https://drive.google.com/drive/u/1/folders/1Ab_c-d?usp=sharing", "gdrive:1Ab_c-d"),
        ("https://docs.google.com/document/d/1Ab/edit?tab=t.0", "gdrive:1Ab"),
        ("https://acme.zendesk.com/hc/en-US/", "zendesk:https://acme.zendesk.com/hc/en-us"),
        ("https://acme.zendesk.com/hc/fr/sections/12-Paie", "zendesk:https://acme.zendesk.com/hc/fr/sections/12"),
        ("github:https://github.com/acme/app.js.git", "github:acme/app.js"),
        ("https://github.com/acme/app/issues?q=is:closed", "github:acme/app/issues"),
        # These were read before there were connectors, and still are.
        ("https://github.com/acme/app", None),
        ("https://github.com/acme/app/issues/12", None),
        ("https://docs.google.com/spreadsheets/d/1Ab/export?format=csv", None),
        ("https://help.example.com/hc/en-us", None),
    ],
)  # fmt: skip
def test_pasted_addresses(typed, stored):
    assert connectors.canonical(typed) == (stored or typed)
    assert connectors.canonical(stored or typed) == (stored or typed)


@pytest.mark.parametrize("typed", ["confluence:HR", "notion:Handbook", "gdrive:", "zendesk:acme", "github:acme"])
async def test_a_wrong_address_is_shown_the_right_form(typed, library):
    with pytest.raises(UsageError, match=f"Write it as {typed.partition(':')[0]}:"):
        await library.sync(typed)
