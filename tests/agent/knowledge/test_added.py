"""What a source from the console may reach. Each is stored without the form's check, as if its name had moved since."""

import subprocess

import pytest
from aiohttp import web

from agent.core.errors import FootnoteError, UsageError
from agent.knowledge import added, connectors, sources
from agent.knowledge.checks import check_services
from agent.knowledge.connectors import private_addresses
from agent.knowledge.connectors.files import AddedSource
from agent.knowledge.sync import ingest
from agent.storage import open_database
from bot.settings import load_settings
from tests.running import serving
from tests.standins.confluence import Confluence
from tests.standins.server import StandIn
from tests.standins.site import Site
from tests.standins.zendesk import Zendesk

PRIVATE = "is a private address"
PAGE = "<h1>Leave</h1><p>Everybody gets thirty days of leave.</p>"


@pytest.fixture
async def sync(monkeypatch):
    """As `footnote ingest` would, which is told nothing of where the source came from."""
    monkeypatch.setenv("no_proxy", "*")
    async with open_database(load_settings()) as db:

        async def run(location, **settings):
            await db.write(sources.remove_source, "default", "one")
            await db.write(added.add, AddedSource(location=location), "one")
            return await ingest(db, load_settings(**settings), location)

        run.db = db
        yield run


def test_what_counts_as_public():
    private = "10.0.0.1 100.64.0.1 169.254.0.1 0.0.0.0 224.0.0.1 ::1 :: fd00::1 fe80::1 fec0::1 ::ffff:10.0.0.1"
    assert not any(map(private_addresses.is_public, [*private.split(), "64:ff9b::a00:1", "2002:a00:1::", "::10.0.0.1"]))
    assert all(map(private_addresses.is_public, ["1.2.3.4", "2a00::1", "64:ff9b::102:304"]))


def test_ssh_is_never_used_and_a_path_only_if_allowed():
    strict, lenient = load_settings(), load_settings(private_sources=True)
    for location in ("git@forge.test:a/b.git", "git+ssh://forge.test/a", "git://forge.test/a"):
        with pytest.raises(UsageError, match="https://"):
            connectors.permitted(AddedSource(location=location), lenient)
    for location in ("docs", "~", "file:///docs", "git+file:///docs", "file:///docs.git"):
        assert connectors.permitted(AddedSource(location=location), lenient)
        with pytest.raises(UsageError, match="FOOTNOTE_PRIVATE_SOURCES"):
            connectors.permitted(AddedSource(location=location), strict)


async def test_no_fetch_reaches_a_private_address_even_if_the_name_moves_after_its_check(sync, monkeypatch):
    async with Site({"/": PAGE}) as site:
        named = site.origin.replace("127.0.0.1", "localhost")
        for location in (site.origin, f"{named}/sitemap.xml", f"{named}/docs.git", f"zendesk:{named}/hc/en-us"):
            assert PRIVATE in (await sync(location)).error

        async def seems_public(_):
            return ["127.0.0.1"]

        monkeypatch.setattr(private_addresses, "public_addresses", seems_public)
        assert PRIVATE in (await sync(named)).error and not site.requested
        assert (await sync(named, private_sources=True)).added == 1

        # Git goes to the address that was checked, whatever the name says by then, and follows no redirect.
        site.pages["/docs.git/info/refs"] = ("redirect", f"{site.origin}/elsewhere")
        site.requested.clear()
        assert "cannot be cloned" in (await sync(site.origin.replace("127.0.0.1", "git.localhost") + "/docs.git")).error
        assert site.requested == ["/docs.git/info/refs?service=git-upload-pack"]


async def test_the_operators_own_endpoint_may_be_private_but_not_where_it_redirects(sync):
    async with Site() as named, Site() as other:
        named.pages["/api/v2/help_center/en-us/articles"] = ("redirect", other.origin)
        assert PRIVATE in (await sync(f"zendesk:{named.origin}/hc/en-us", zendesk_url=named.origin)).error
        assert named.requested and not other.requested


async def test_credentials_go_only_to_a_host_that_the_operator_named(sync, monkeypatch):
    async with Zendesk() as centre, Confluence() as wiki:
        serving(centre, monkeypatch).add("Open", "Open words.")
        serving(wiki, monkeypatch).add("Open", "Open words.")
        assert (await sync(f"zendesk:{centre.origin}/hc/en-us", private_sources=True)).added == 1
        assert not [one for one in centre.requests if one.kind == "token" or "Authorization" in one.headers]

        assert (await sync(wiki.location)).added == 1
        wiki.requests.clear()
        monkeypatch.delenv("CONFLUENCE_API_URL")
        [finding] = await check_services(load_settings(private_sources=True), await sync.db.read(sources.stored))
        assert "CONFLUENCE_API_URL" in finding.detail and not wiki.requests


async def test_a_repository_is_read_without_the_operators_git_settings(sync, tmp_path, monkeypatch):
    script = "git init -q docs && cd docs && echo Words. > a.md && git add . && git commit -qm One"
    (tmp_path / "config").write_text("[user]\nname=T\nemail=t@t.test\n[http]\nextraHeader=Authorization: Bearer own\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    subprocess.run(["sh", "-ec", script], check=True)  # noqa: ASYNC221
    credentials = []

    async def serve(request):
        credentials.append(request.headers.get("Authorization"))
        lists = request.method == "GET"
        command = ["git", "upload-pack", "--stateless-rpc", *["--advertise-refs"] * lists, "docs"]
        out = subprocess.check_output(command, input=await request.read())  # noqa: ASYNC221
        kind = f"application/x-git-upload-pack-{'advertisement' if lists else 'result'}"
        return web.Response(body=b"001e# service=git-upload-pack\n0000" * lists + out, content_type=kind)

    forge = StandIn()
    forge.app.router.add_route("*", "/{path:.*}", serve)
    async with forge:
        assert (await sync(f"{forge.origin}/docs.git", private_sources=True)).added == 1
    assert set(credentials) == {None}


async def test_uploads_go_with_their_source_and_a_sync_under_way_does_not_bring_it_back(db):
    source = AddedSource(location="uploads:one", name="one")
    await db.write(added.add, source, "one")
    await db.write(added.put_files, "default", "one", {"a.md": b"Some words."})
    assert (await ingest(db, load_settings(), source)).added == 1
    assert (await ingest(db, load_settings(), source)).unchanged == 1
    await db.write(sources.remove_source, "default", "one")
    with pytest.raises(FootnoteError, match="removed"):
        await db.write(sources.register, source, "one")
    assert not await db.read(lambda connection: connection.exec_driver_sql("SELECT * FROM uploads").all())
