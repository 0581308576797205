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
    ],
)
async def test_a_site_that_is_down_or_blank_keeps_its_documents_and_says_so(site, crawl, change):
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
