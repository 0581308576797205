"""Zip exports, laid out as Confluence and Notion write them, through a whole sync."""

import io
import zipfile
from pathlib import Path

import pytest

from agent.knowledge import store
from agent.knowledge.sync import ingest
from agent.settings.ingest import Source
from bot.settings import load_settings

SITE = "https://acme.example/wiki"
HOME, PLANS, ROW = "1a" * 16, "2b" * 16, "3c" * 16


@pytest.fixture
def each_database():
    """SQLite alone: nothing here depends on the database."""


def packed(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


async def take(db, data, location="docs/wiki.zip", **options):
    Path("docs").mkdir(exist_ok=True)
    Path("docs/wiki.zip").write_bytes(data if isinstance(data, bytes) else packed(data))
    return await ingest(db, load_settings(), Source(location=location, **options))


async def stored(db):
    passages = [change.passage for change in (await db.read(store.changes, 0, None)).items if change.passage]
    return sorted(passages, key=lambda one: (one.title, one.position))


async def texts(db):
    return [(one.title, one.text) for one in await stored(db)]


def entity(kind, id_, **facts):
    def value(one):
        return f'<id name="id">{one}</id>\n' if isinstance(one, int) else f"<![CDATA[{one}]]>"

    inside = "".join(f'<property name="{name}">{value(one)}</property>\n' for name, one in facts.items())
    return f'<object class="{kind}">\n<id name="id">{id_}</id>\n{inside}</object>\n'


def page(id_, title, body="<p>Words.</p>", kind="Page", **facts):
    facts = {"title": title, "contentStatus": "current", "lastModificationDate": "2026-03-04 08:06:14.040"} | facts
    return entity("BodyContent", id_ + 500, body=body, content=id_) + entity(kind, id_, **facts)


def closed(id_, kind="View"):
    return entity("ContentPermissionSet", id_ + 900, type=kind, owningContent=id_)


def xml(*objects):
    return {"entities.xml": f'<?xml version="1.0"?>\n<hibernate-generic>{"".join(objects)}</hibernate-generic>'}


CODE = '<ac:structured-macro ac:name="code"><ac:plain-text-body><![CDATA[a[b[0]] ]] ></ac:plain-text-body>'
SPACE = xml(
    page(1, "Home", f"<p>Run\x02:</p>{CODE}</ac:structured-macro>", originalVersionId=""),
    closed(1, "Edit"),
    page(2, "Home", "<p>Old.</p>", originalVersion=1),
    page(3, "Binned", contentStatus="deleted"),
    page(4, "Idea", contentStatus="draft"),
    page(5, "", "<p>A remark.</p>", "Comment", containerContent=1),
    page(6, "Board", parent=1),
    closed(6),
    page(7, "Salaries", parent=6),
    page(8, "Orphan", parent=99),
    entity("Attachment", 20, title="ports.txt", containerContent=1, version="2"),
    entity("Attachment", 21, title="ports.txt", containerContent=1, version="1", originalVersion=20),
    entity("Attachment", 22, title="pay.txt", containerContent=7, version="1"),
) | {"attachments/1/20/1": "Port 80.", "attachments/1/20/2": "Port 443.", "attachments/7/22/1": "Pay."}


async def test_xml_gives_only_what_is_current_and_open(db):
    report = await take(db, SPACE, base_url=SITE)
    assert await texts(db) == [("Home", "Run:\n\n```\na[b[0]]\n```"), ("ports.txt", "Port 443.")]
    home = (await stored(db))[0]
    assert (home.url, home.edited) == (f"{SITE}/pages/viewpage.action?pageId=1", "2026-03-04")
    reasons = {one.file: one.reason for one in report.skipped}
    assert (reasons["wiki.zip/Idea (4)"], reasons["wiki.zip/Salaries (7)"]) == ("draft", "restricted")
    assert not report.problems + report.warnings


async def test_the_operator_may_take_restricted_pages_but_never_trash(db):
    await take(db, SPACE, collection="staff", restricted=True)
    assert [title for title, _ in await texts(db)] == [
        "Board",
        "Home",
        "Idea",
        "Orphan",
        "Salaries",
        "pay.txt",
        "ports.txt",
    ]


async def test_a_newer_export_removes_what_is_gone_emptied_or_restricted(db):
    await take(db, xml(page(1, "Kept"), page(2, "Gone"), page(3, "Emptied"), page(4, "Old name")))
    report = await take(db, xml(page(1, "Kept"), page(3, "Emptied", ""), page(4, "New name")))
    assert ([title for title, _ in await texts(db)], report.unchanged) == (["Kept", "New name"], 1)
    await take(db, xml(page(1, "Kept"), closed(1), page(4, "New name", parent=1)))
    assert await texts(db) == []


@pytest.mark.parametrize("location", ["docs", "docs/wiki.zip"])
@pytest.mark.parametrize(
    "damaged", [packed(SPACE)[:-40], {"entities.xml": SPACE["entities.xml"][:900]}], ids=["zip", "xml"]
)
async def test_a_damaged_export_loses_nothing(db, location, damaged):
    Path("docs").mkdir()
    Path("docs/other.md").write_text("Other.")
    await take(db, SPACE, location)
    before = await texts(db)
    report = await take(db, damaged, location)
    assert "wiki.zip: it is damaged" in report.problems[0]
    assert await texts(db) == before
    assert ("ports.txt", "Port 443.") in before


def rendered(title, body, attached=""):
    return f"""<html><head><title>Ops : {title}</title></head><body>
    <div id="breadcrumb-section"><a href="index.html">Ops</a></div><h1><span id="title-text"> Ops : {title} </span></h1>
    <div class="page-metadata">Created by <span>Admin</span>, last modified on Mar 04, 2026</div>
    <div id="main-content" class="wiki-content group">{body}</div><div class="greybox">{attached}</div>
    <div class="pageSection"><h2 id="comments">Comments:</h2><p>A remark.</p></div>
    <div id="footer">Document generated by Confluence on Dec 01, 2026 10:19</div></body></html>"""


RENDERED = {
    "OPS/index.html": rendered("Ops", "Available pages"),
    "OPS/Deploys_12.html": rendered(
        "Deploys : how",
        '<div class="confluence-information-macro confluence-information-macro-warning"><span class="aui-icon '
        'aui-iconfont-error"></span><div class="confluence-information-macro-body"><p>Not on <a href="13.html">'
        'Fridays</a>.</p></div></div><pre data-syntaxhighlighter-params="brush: bash; gutter: false">make</pre>',
        '<a href="attachments/12/100.txt">ports.txt</a><a href="attachments/12/99">ports.txt</a>',
    ),
    "OPS/13.html": rendered("Fridays", "<p>Rest.</p>"),
    "OPS/attachments/12/100.txt": "Port 80.",
    "OPS/attachments/12/99": "Port 443.",
    "OPS/styles/site.css": "body {}",
}


async def test_html_gives_pages_without_their_frame(db):
    report = await take(db, RENDERED, base_url=SITE)
    assert await texts(db) == [
        (
            "Deploys : how",
            f"> **Warning:** Not on [Fridays]({SITE}/pages/viewpage.action?pageId=13).\n\n```bash\nmake\n```",
        ),
        ("Fridays", "Rest."),
        ("ports.txt", "Port 443."),
    ]
    assert (await stored(db))[0].edited == "2026-03-04"
    assert ["all of it was taken" in warning for warning in report.warnings] == [True]


async def test_a_bad_member_keeps_its_text_and_attachments_and_stops_nothing(db):
    await take(db, RENDERED)
    newer = packed(RENDERED | {"OPS/13.html": rendered("Fridays", "<p>Work.</p>")}, zipfile.ZIP_STORED)
    report = await take(db, newer.replace(b"Not on", b"Now on"))
    assert [failure.file for failure in report.failures] == ["wiki.zip/12"]
    assert [text[:19] for _, text in await texts(db)] == ["> **Warning:** Not ", "Work.", "Port 443."]
    await take(db, RENDERED | {"OPS/13.html": ""})
    assert ("Fridays", "Work.") in await texts(db)


def notion(root):
    inner = {
        f"{root}/Home {HOME}.md": f"# Home: café\n\n<aside> \n⚠️\n\nNo undo.\n\n</aside>\n\n"
        f"See [Plans](Home/Plans%20{PLANS}.csv) and [terms](Home/terms.txt).",
        f"{root}/Home/Plans {PLANS}.csv": "\ufeffName,Price\nPro,5\n",
        f"{root}/Home/Plans {PLANS}_all.csv": "\ufeffName,Price\nPro,5\nMax,9\n",
        f"{root}/Home/terms.txt": "Net 30.",
        f"{root}/Home/logo.png": b"\x89PNG",
        f"{root}/index.html": "<p>Workspace details</p>",
    }
    return {f"{root}-Part-1.zip": packed(inner)}


async def test_notion_markdown_in_its_wrapper(db):
    report = await take(db, notion("Export-77"), "docs")
    assert await texts(db) == [
        ("Home: café", f"> ⚠️ No undo.\n\nSee [Plans](https://www.notion.so/{PLANS}) and terms."),
        ("Plans", "- Name: Pro\n- Price: 5"),
        ("Plans", "- Name: Max\n- Price: 9"),
        ("terms.txt", "Net 30."),
    ]
    assert (await stored(db))[0].url == f"https://www.notion.so/{HOME}"
    assert (len(report.warnings), report.problems) == (1, [])
    assert (await take(db, notion("Export-88"), "docs")).unchanged == 3
    await take(db, notion("Export-88"), "docs", exclude=("Plans*",))
    assert [title for title, _ in await texts(db)] == ["Home: café", "terms.txt"]


async def test_notion_markdown_keeps_broken_cells_and_names_relations_without_their_files(db):
    relation = f"Plan (EU) (../Plans/Plan%20(EU)%20{ROW}.md)"
    page = f"# Home\n\nPlan: {relation}\n\n| Plan | Room |\n| --- | --- |\n| Free | 2 GB\n\nshared |\n| Pro | 9 GB |"
    code = "```\n| sort\nuniq |\n```"
    files = {f"Home {HOME}.md": f"{page}\n\n{code}", f"Rows {PLANS}.csv": f"Name,Plan\nAcme,{relation}"}
    await take(db, files | {"Home/terms.txt": "Net 30."})
    table = "| Plan | Room |\n| --- | --- |\n| Free | 2 GB shared |\n| Pro | 9 GB |"
    assert (await texts(db))[:2] == [
        ("Home", f"Plan: Plan (EU)\n\n{table}\n\n{code}"),
        ("Rows", "- Name: Acme\n- Plan: Plan (EU)"),
    ]
    assert (await stored(db))[2].url == f"https://www.notion.so/{HOME}"


async def test_notion_html_keeps_properties_and_callouts(db):
    row = """<article class="page sans"><header><h1 class="page-title">Pro</h1><table class="properties">
    <tr><th>Tags</th><td>
    <span class="selected-value">EU</span><span class="selected-value">US</span></td></tr></table></header>
    <div class="page-body"><h2 id="ab-cd">Limits</h2><figure class="callout"><div><span class="icon">⚠️</span></div>
    <div>No undo.</div></figure></div></article>"""
    table = '<div class="page-body"><table class="collection-content"><tr><td>Pro</td></tr></table></div>'
    await take(db, {f"Pro {ROW}.html": row, f"Plans {PLANS}.html": table, f"Plans {PLANS}.csv": "Name,Price\nPro,5"})
    assert await texts(db) == [("Plans", "- Name: Pro\n- Price: 5"), ("Pro", "- Tags: EU, US"), ("Pro", "> ⚠️ No undo.")]
    assert (await stored(db))[-1].url == f"https://www.notion.so/{ROW}#abcd"


async def test_another_zip_is_read_only_if_it_is_named(db):
    files = {"a/guide.md": "# Guide\n\nPay.", "../out.md": "Out.", "__MACOSX/a/._guide.md": b"\0\5", ".git/x.md": "X."}
    Path("docs").mkdir()
    Path("docs/other.md").write_text("Other.")
    for data, reason in [(files, "no Confluence or Notion export"), (b"PK", "damaged")]:
        report = await take(db, data, "docs")
        assert (report.documents, report.problems) == (1, [])
        assert reason in report.skipped[0].reason
    await take(db, files, base_url="https://docs.example")
    assert [(one.title, one.url) for one in await stored(db)] == [
        ("Guide", "https://docs.example/a/guide"),
        ("Other", None),
    ]
    assert not Path("out.md").exists()


async def test_the_whole_is_held_to_the_unpacked_size(db, monkeypatch):
    monkeypatch.setenv("FOOTNOTE_MAX_UNPACKED_MB", "1")
    monkeypatch.setenv("FOOTNOTE_MAX_FILE_MB", "0.01")
    part = packed({f"Home {HOME}.md": "Home.", "large.txt": "x" * 700_000}, zipfile.ZIP_STORED)
    report = await take(db, packed({"Part-1.zip": part}, zipfile.ZIP_STORED))
    assert (report.documents, ["FOOTNOTE_MAX_FILE_MB" in one for one in report.problems]) == (1, [True])
    small = packed({f"Home {HOME}.md": "x" * 700_000})
    report = await take(db, {"Part-1.zip": small, "Part-2.zip": packed({"inner-Part-3.zip": small})})
    assert "FOOTNOTE_MAX_UNPACKED_MB" in report.error
    assert await texts(db) == [("Home", "Home.")]
