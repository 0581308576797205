import gzip

import pytest

from agent.knowledge import sources, store
from agent.knowledge.sync import ingest
from agent.settings.ingest import Source
from agent.storage import open_database
from bot.settings import load_settings
from tests.standins.site import Site


def page(text, *links):
    return f"<nav>{''.join(f'<a href={link}>Go</a>' for link in links)}</nav><p>{text}</p>"


def sitemap(kind, *addresses):
    entries = "".join(f"<{kind}><loc>{address}</loc></{kind}>" for address in addresses)
    root = "urlset" if kind == "url" else "sitemapindex"
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'.encode()


@pytest.fixture
async def db():
    async with open_database(load_settings()) as database:
        yield database


@pytest.fixture
async def site():
    pages = {"/docs/": page("Home.", "a.html", "b.html"), "/docs/a.html": page("A.", "c.html")}
    async with Site(pages | {"/docs/b.html": page("B."), "/docs/c.html": page("C.")}) as server:
        yield server


@pytest.fixture
def crawl(db, site):
    async def run(path="/docs/", limits=None, **options):
        location = site.origin + path if path.startswith("/") else path
        report = await ingest(db, load_settings(**limits or {}), Source(location=location, **options))
        changes = await db.read(store.changes, 0, None)
        return report, " ".join(sorted(change.passage.text for change in changes.items if change.passage))

    return run


async def test_a_crawl_stays_on_its_host_and_path_and_takes_each_page_once(site, crawl):
    async with Site({"/docs/x": page("Foreign.")}) as other:
        links = ["/blog/", "/docs-old/", f"{other.origin}/docs/x", "away", "out", "index.html", "a.html#top", "dead"]
        site.pages |= {
            "/docs": ("redirect", "/docs/"),
            "/docs/b.html": page("B.", *links, "a.html?utm_source=x", "logo.png", "mailto:a@b.test", "http://[bad"),
            "/docs/away": ("redirect", f"{other.origin}/docs/x"),
            "/docs/out": ("redirect", "/blog/"),
            "/blog/": page("Blog."),
        }
        report, texts = await crawl("/docs")
    assert (texts, report.problems, other.requested) == ("A. B. C. Home.", [], [])
    assert len(site.requested) == len(set(site.requested))
    assert not {"/blog/", "/docs-old/", "/docs/logo.png"} & set(site.requested)


async def test_a_start_that_redirects_to_another_host_is_refused(site, crawl):
    async with Site() as other:
        site.pages["/docs/"] = ("redirect", other.origin)
        report, _ = await crawl()
    assert "redirects to another host" in report.error
    assert other.requested == []


async def test_robots_noindex_and_sitemaps_are_honoured(site, crawl):
    site.pages |= {
        "/robots.txt": ("text/plain", f"User-agent: *\nDisallow: /docs/b*\nSitemap: {site.origin}/maps.xml".encode()),
        "/maps.xml": ("text/xml", sitemap("sitemap", f"{site.origin}/one.xml.gz")),
        "/one.xml.gz": ("application/gzip", gzip.compress(sitemap("url", f"{site.origin}/docs/lone", "/blog/"))),
        "/docs/lone": ("text/html; charset=iso-8859-2", "<p>Żółć.</p>".encode("iso-8859-2")),
        "/docs/a.html": '<meta name="robots" content="noindex">' + page("A.", "c.html"),
    }
    assert (await crawl())[1] == "C. Home. Żółć."
    assert "/docs/b.html" not in site.requested


async def test_a_sitemap_gives_exactly_its_pages(site, crawl):
    site.pages["/sitemap.xml"] = ("application/xml", sitemap("url", f"{site.origin}/docs/a.html"))
    assert (await crawl("/sitemap.xml"))[1] == "A."


@pytest.mark.parametrize(
    ("options", "texts"),
    [({"crawl": False}, "Home."), ({"include": ["c.html"]}, "C."), ({"exclude": ["/docs/a.html"]}, "B. Home.")],
)
async def test_options_narrow_a_crawl(crawl, options, texts):
    assert (await crawl(**options))[1] == texts


async def test_a_linked_file_is_read_and_cited_by_its_address(db, site, crawl):
    site.pages |= {"/docs/b.html": page("B.", "fees"), "/docs/fees": ("text/csv", b"Plan,Fee\nTeam,40\n")}
    report, _ = await crawl()
    address = f"{site.origin}/docs/fees"
    [passage] = await db.read(store.document_passages, "default", report.name, address)
    assert (passage.url, passage.text) == (address, "- Plan: Team\n- Fee: 40")


async def test_a_page_that_is_gone_is_removed_and_one_that_fails_is_kept_with_those_beyond_it(site, crawl):
    await crawl()
    site.pages |= {"/docs/a.html": 500, "/docs/b.html": 404, "/docs/c.html": [429, page("New C.")]}
    report, texts = await crawl()
    assert texts == "A. Home. New C."
    assert [failure.file for failure in report.failures] == [f"{site.origin}/docs/a.html"]


@pytest.mark.parametrize(
    "change",
    [
        {"/docs/": 503},
        {"/docs/": 404},
        {"/robots.txt": 500},
        {"/docs/": ("redirect", "/login"), "/login": page("Sign in.")},
        dict.fromkeys(["/docs/", "/docs/a.html", "/docs/b.html", "/docs/c.html"], "<div id=app></div>"),
        {"/docs/": ("redirect", "/maintenance"), "/maintenance": page("Back soon.")},
        dict.fromkeys(["/docs/", "/docs/a.html", "/docs/b.html", "/docs/c.html"], page("Back soon.")),
    ],
)
async def test_a_site_that_is_down_blank_or_a_notice_keeps_its_documents_and_says_so(site, crawl, change):
    await crawl()
    site.pages |= change
    report, texts = await crawl()
    assert "is kept" in report.error
    assert texts == "A. B. C. Home."


async def test_a_crawl_stops_at_its_limits_and_removes_nothing_that_it_did_not_reach(site, crawl):
    await crawl()
    site.pages["/docs/a.html"] = page("Long. " * 1000)
    report, texts = await crawl(limits={"max_crawl_pages": 2, "max_file_mb": 0.001})
    assert "over the limit of 0.001 MB" in report.problems[0]
    assert "limit of 2 pages" in report.problems[1]
    assert texts == "A. B. C. Home."


async def test_a_password_in_the_address_is_sent_but_never_stored(db, site, crawl):
    await crawl(site.origin.replace("//", "//ana:hunter2@") + "/docs/")
    assert site.headers["Authorization"] == "Basic YW5hOmh1bnRlcjI="
    assert "hunter2" not in str([await db.read(sources.summaries), await db.read(store.changes, 0, None)])


SHELLS = [
    '<div id="root"></div><script src="/app.js"></script>',
    '<noscript>You need to enable JavaScript.</noscript><h1>Acme</h1><div id="x"></div><script src="a.js"></script>',
    '<nav><a href="/">Acme</a></nav><main>Chargement…</main><footer>© Acme</footer><script src="a.js"></script>',
    "<div>Please enable JavaScript to view this site.</div><script>go()</script>",
]
FORM = '<h1>Acme</h1><p>Welcome back.</p><form><label>Name</label><input name="u"><input type="password"></form>'


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        *(({"/": shell}, "JavaScript fills in") for shell in SHELLS),
        ({"/": FORM}, "shows a sign-in form"),
        ({"/": ("redirect", "/gate"), "/gate": FORM}, "redirects to a sign-in page, /gate"),
        ({"/": ("redirect", "/users/sign_in"), "/users/sign_in": "<form>Email<input></form>"}, "sign-in page"),
        ({"/": '<meta http-equiv="refresh" content="0; url=/gate">Moved.', "/gate": FORM}, "sign-in page"),
        ({"/": 401}, "needs a sign-in"),
        ({"/": '<meta name="robots" content="noindex"><p>Draft.</p>'}, "marked noindex"),
        ({"/": ("image/png", b"PNG")}, "other file type"),
    ],
)
async def test_a_start_that_is_not_the_content_is_refused_with_its_cause(site, crawl, pages, cause):
    site.pages = pages
    report, texts = await crawl("/")
    assert cause in report.error
    assert texts == ""


async def test_a_sign_in_on_another_host_is_named_as_one(site, crawl):
    async with Site() as other:
        site.pages["/docs/"] = ("redirect", f"{other.origin}/oauth2/authorize")
        report, _ = await crawl()
    assert "sign-in page" in report.error
    assert other.requested == []


@pytest.mark.parametrize(
    "html",
    [
        '<p>Kept 63 days.</p><div id="app"></div><noscript>Enable JavaScript.</noscript><script></script>',
        f"<header>{FORM}</header><main>Kept 63 days.</main>",
        '<meta http-equiv="refresh" content="1800; url=/logout"><p>Kept 63 days.</p>',
        '<main><!--$?--><template id="B:0"></template>Loading...<!--/$--></main>'
        '<div hidden id="S:0">Kept 63 days.</div><script>$RC("B:0","S:0")</script>',
    ],
)
async def test_a_short_page_with_scripts_or_a_sign_in_box_is_content(site, crawl, html):
    site.pages["/docs/"] = html
    report, texts = await crawl()
    assert (texts, report.problems) == ("Kept 63 days.", [])


@pytest.mark.parametrize("wall", [SHELLS[2], FORM, ("redirect", "/login"), 400, ("redirect", "/docs/b.html"), ""])
async def test_pages_that_are_no_longer_given_keep_their_text(site, crawl, wall):
    await crawl()
    site.pages |= {"/docs/b.html": wall, "/docs/c.html": wall}
    report, texts = await crawl()
    assert texts == "A. B. C. Home."
    assert [failure.file for failure in report.failures] == [f"{site.origin}/docs/{name}.html" for name in "bc"]


async def test_a_public_front_page_before_closed_pages_is_no_success(site, crawl):
    site.pages |= dict.fromkeys(["/docs/a.html", "/docs/b.html"], ("redirect", "/login"))
    report, texts = await crawl()
    assert texts == "Home."
    assert "2 of the pages that it leads to cannot be read (it redirects to a sign-in page" in report.problems[0]


async def test_an_llms_txt_gives_the_pages_that_it_lists(site, crawl):
    async with Site() as other:
        listing = (
            f"# Acme\n\n## Docs\n\n- [A](a.html): first\n- [Pay](/pay.md)\n- [More](more/llms.txt)\n- {other.origin}/x"
        )
        site.pages |= {
            "/docs/llms.txt": ("text/plain", listing.encode()),
            "/docs/more/llms.txt": ("text/plain", f"Base URL: {site.origin}/docs\n\n* [B](b.html)".encode()),
            "/pay.md": ("text/plain", b"# Pay\n\nMonthly."),
        }
        report, texts = await crawl("/docs/llms.txt")
    assert (texts, report.problems, other.requested) == ("A. B. Monthly.", [], [])
    assert [(one.file, one.reason) for one in report.skipped] == [(f"{other.origin}/x", "on another host")]
    for path in ("/docs/more/llms.txt", "/docs/llms.txt"):
        site.pages[path] = page("Not found.")
        report, texts = await crawl("/docs/llms.txt")
        assert texts == "A. B. Monthly."
        assert "list of pages" in report.problems[0]


async def test_a_sitemap_of_pages_that_are_out_of_reach_says_so(site, crawl):
    site.pages["/maps/sitemap.xml"] = ("application/xml", sitemap("url", f"{site.origin}/docs/a.html"))
    report, _ = await crawl("/maps/sitemap.xml")
    assert "outside the source's path" in report.error


async def test_linked_notebooks_and_asciidoc_are_taken_and_so_is_an_api_that_is_named(site, crawl):
    cells = '{"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "markdown", "metadata": {}, "source": "N."}]}'
    api = ("application/json", b'{"openapi": "3.0.0", "paths": {"/pets": {"get": {}}}}')
    site.pages |= {
        "/docs/b.html": page("B.", "n.ipynb", "p.adoc", "chart.yaml", "deck.pptx", "terms.odt"),
        "/docs/n.ipynb": ("application/json", cells.encode()),
        "/docs/p.adoc": ("text/plain", b"// draft\nP."),
        "/docs/chart.yaml": ("text/yaml", b"a: ["),
        "/openapi.json": api,
        "/v3/api-docs": api,
    }
    report, texts = await crawl()
    assert (texts, report.problems) == ("A. B. C. Home. N. P.", [])
    assert {"/docs/deck.pptx", "/docs/terms.odt"} <= set(site.requested)
    for count, path in enumerate(["/openapi.json", "/v3/api-docs"], 1):
        assert (await crawl(path))[1].count("`GET /pets`") == count


async def test_linked_files_that_are_not_taken_are_named(site, crawl):
    site.pages["/docs/b.html"] = page("B.", "deck.odp", "/files/old.doc", "/files/terms.pdf", "/blog/")
    report, _ = await crawl()
    assert {one.file.removeprefix(site.origin): one.reason for one in report.skipped} == {
        "/docs/deck.odp": "other file type",
        "/files/old.doc": "other file type",
        "/files/terms.pdf": "outside the source's path",
    }


async def test_plain_pages_behind_a_shell_are_taken_and_the_shell_is_named(site, crawl):
    site.pages["/docs/"] = page("", "b.html") + SHELLS[0]
    report, texts = await crawl()
    assert texts == "B."
    assert "JavaScript" in report.problems[0]


async def test_a_framed_page_is_read(site, crawl):
    site.pages["/docs/"] = '<p>Home.</p><iframe src="b.html"></iframe>'
    assert (await crawl())[1] == "B. Home."
