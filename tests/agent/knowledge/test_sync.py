import asyncio
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa

from agent.knowledge import schedule, sources, store, sync, vectors
from agent.knowledge.document_writer import put_document, remove_document
from agent.knowledge.links import absolute_links, published
from agent.knowledge.sync import ingest
from agent.knowledge.vectors import embed_missing
from agent.settings.ingest import Source
from agent.storage.locks import open_heartbeat
from agent.storage.tables import knowledge
from agent.storage.tables.conversations import locks
from bot.settings import load_settings


class Counting:
    """Stands in for an embedding server: a text's vector is its length."""

    def __init__(self, name="one", fail_after=None):
        self.name, self.texts, self.fail_after = name, [], fail_after
        self.called = asyncio.Event()

    async def embed_passages(self, texts):
        if self.fail_after is not None and len(self.texts) >= self.fail_after:
            raise ConnectionError
        self.texts += texts
        self.called.set()
        return np.array([[len(text), len(self.name)] for text in texts], np.float32)


def write(**files):
    for name, text in files.items():
        path = Path("docs", name.replace("__", "/") + ("" if "." in name else ".md"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def jsonl(*rows):
    return {"rows.jsonl": "\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows)}


async def take(db, location="docs", **options):
    return await ingest(db, load_settings(), Source(location=location, **options))


async def stored(db):
    return [change.passage for change in (await db.read(store.changes, 0, None)).items if change.passage]


async def texts(db):
    return sorted(passage.text for passage in await stored(db))


async def count_vectors(db):
    return await db.read(
        lambda connection: connection.scalar(sa.select(sa.func.count()).select_from(knowledge.vectors))
    )


async def test_only_what_changed_is_embedded_and_what_is_gone_is_removed(db):
    write(a="# A\n\n## One\n\nFirst.\n\n## Two\n\nSecond.", b="# B\n\nThird.", c="# C\n\nFourth.")
    await take(db)
    await embed_missing(db, Counting())
    write(a="# A\n\n## New\n\nJoined.\n\n## One\n\nFirst.")
    shutil.move("docs/b.md", "docs/moved.md")
    report, embedder = await take(db), Counting()
    await embed_missing(db, embedder)
    assert str(report) == "docs: 3 documents (1 new, 1 changed, 1 unchanged, 1 removed)"
    assert embedder.texts == ["A: New\nJoined."]
    assert await count_vectors(db) == 4
    in_order = await db.read(store.document_passages, "default", "docs", "a.md")
    assert [passage.text for passage in in_order] == ["Joined.", "First."]


async def test_an_unchanged_source_leaves_the_version_alone(db):
    write(a="Text.")
    await take(db)
    version = await db.read(store.version)
    assert (await take(db)).unchanged == 1
    assert await db.read(store.version) == version


async def test_an_index_that_follows_the_feed_ends_level_with_the_database(db):
    index, cursor = {}, 0

    async def follow():
        nonlocal cursor
        more = True
        while more:
            page = await db.read(store.changes, cursor, "one", 2)
            index.update({change.id: change for change in page.items})
            cursor, more = page.cursor, page.more
        return sorted((one.passage.text, one.vector is not None) for one in index.values() if one.passage)

    write(a="One.", b="Two.", c="Three.")
    await take(db)
    assert await follow() == [("One.", False), ("Three.", False), ("Two.", False)]
    await embed_missing(db, Counting())
    write(a="Uno.")
    await take(db, exclude=["b.md"])
    assert await follow() == [("Three.", True), ("Uno.", False)]
    assert cursor == await db.read(store.version)


async def test_writers_at_once_leave_no_gap_in_the_feed(db):
    for n in range(4):
        write(**{f"{n}__{m}": f"Text {n} {m}." for m in range(5)})
    await asyncio.gather(*(take(db, f"docs/{n}") for n in (0, 1, 2, 3, 0)))
    assert [change.sequence for change in (await db.read(store.changes, 0, None)).items] == list(range(1, 21))


async def test_an_interrupted_ingest_keeps_everything_and_resumes(db, monkeypatch):
    monkeypatch.setattr(sync, "BATCH_PASSAGES", 2)
    monkeypatch.setattr(vectors, "BATCH", 2)
    write(old="Old.")
    await take(db)
    synced = await db.read(store.last_sync, "default", "docs")
    write(**{f"{n}": f"Text {n}." for n in range(5)})

    def interrupt(_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        await ingest(db, load_settings(), "docs", progress=interrupt)
    assert await texts(db) == ["Old.", "Text 0.", "Text 1."]
    assert await db.read(store.last_sync, "default", "docs") == synced
    assert (await take(db)).added == 3
    with pytest.raises(ConnectionError):
        await embed_missing(db, Counting(fail_after=4))
    assert await embed_missing(db, Counting()) == 2


async def test_another_model_embeds_everything_again_and_is_never_mixed(db):
    write(a="Text.")
    await take(db)
    await embed_missing(db, Counting("one"))
    assert (await db.read(store.changes, 0, "other")).items[0].vector is None
    assert await embed_missing(db, Counting("other")) == 1
    for name in ("one", "other"):
        assert (await db.read(store.changes, 0, name)).items[0].vector.tolist() == [len("A\nText."), len(name)]


@pytest.mark.parametrize(("make_again", "cause"), [(False, "does not exist"), (True, "is empty")])
async def test_a_source_that_is_missing_or_suddenly_empty_keeps_its_documents(db, make_again, cause):
    write(a="Text.")
    await take(db)
    shutil.rmtree("docs")
    if make_again:
        await asyncio.to_thread(Path("docs").mkdir)
    report = await take(db)
    [summary] = await db.read(sources.summaries)
    assert cause in report.error
    assert (summary.documents, summary.error) == (1, report.error)


async def test_a_mistyped_path_adds_no_source(db):
    assert "does not exist" in (await take(db, "dosc")).error
    assert await db.read(sources.summaries) == []


async def test_a_file_that_turns_bad_is_named_and_keeps_its_earlier_text(db):
    write(a="One.", b="Two.", c="Three.")
    await take(db)
    write(a=bytes(range(256)), b="<!-- nothing -->", c="Tres.")
    report = await take(db)
    assert [problem.split(",")[0] for problem in report.problems] == [
        "a.md: it is binary",
        "b.md: it is suddenly empty",
    ]
    assert await texts(db) == ["One.", "Tres.", "Two."]


async def test_bad_json_lines_are_named_by_line_and_remove_nothing(db):
    write(**jsonl({"id": 1, "title": None, "text": "One.", "url": "https://a.test/1"}, {"id": "b", "text": "Two."}))
    await take(db)
    assert {(one.document, one.url) for one in await stored(db)} == {("1", "https://a.test/1"), ("b", None)}
    write(**jsonl({"id": 1, "text": "Uno.\0"}, '{"id": "b", "te', {"id": 1, "text": "Again."}, {"id": 3, "text": " "}))
    report = await take(db)
    assert [failure.line for failure in report.failures] == [2, 3]
    assert [skipped.file for skipped in report.skipped] == ["3"]
    assert await texts(db) == ["Two.", "Uno."]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_json_lines_saved_on_windows_are_read(db, encoding):
    write(**{"rows.JSONL": '{"id": "a", "text": "The café is open – see “Hours” for more."}\r\n\r\n'.encode(encoding)})
    await take(db)
    assert await texts(db) == ["The café is open – see “Hours” for more."]


async def test_hidden_files_links_out_of_the_folder_and_excluded_paths_are_skipped(db, tmp_path):
    write(guide__a="Kept.", guide__drafts__b="Draft.", other="Other.", **{"guide__.env.md": "No.", ".git__c.md": "No."})
    (tmp_path / "secret.md").write_text("Secret.")
    (tmp_path / "docs/guide/link.md").symlink_to(tmp_path / "secret.md")
    (tmp_path / "docs/guide/up").symlink_to(tmp_path)
    (tmp_path / "docs/guide/loop").symlink_to(tmp_path / "docs")
    report = await take(db, include=["guide/**"], exclude=["drafts"])
    assert (report.problems, await texts(db)) == ([], ["Kept."])


async def test_a_moved_folder_is_the_same_source_and_a_namesake_is_not(db):
    write(a="Text.")
    await take(db)
    shutil.move("docs", "new/docs")
    assert str(await take(db, "new/docs")) == "docs: 1 document (1 unchanged)"
    shutil.copytree("new", "copy")
    assert (await take(db, "copy/docs")).name == "copy/docs"


async def test_options_are_remembered_and_changing_them_embeds_nothing(db):
    write(guide__pay="# Pay\n\n## Closing\n\nSee [fees](../fees.md#may).")
    await take(db)
    await embed_missing(db, Counting())
    await take(db, base_url="https://docs.test/v2/", edition="v2")
    await take(db)
    [passage] = await stored(db)
    assert (passage.url, passage.edition) == ("https://docs.test/v2/guide/pay#closing", "v2")
    assert passage.text == "See [fees](https://docs.test/v2/fees#may)."
    assert await embed_missing(db, Counting()) == 0


@pytest.mark.parametrize(
    ("base", "path", "slug", "address"),
    [
        ("https://d.test", "a/index.mdx", None, "https://d.test/a/"),
        ("https://d.test", "a/how to.rst", None, "https://d.test/a/how%20to.html"),
        ("https://d.test", "a/b.pdf", None, "https://d.test/a/b.pdf"),
        ("https://d.test", "a/b.md", "/start", "https://d.test/start"),
        ("https://d.test/{stem}.html", "a/b.md", None, "https://d.test/a/b.html"),
        ("https://github.com/o/r/blob/main", "a/b.md", None, "https://github.com/o/r/blob/main/a/b.md"),
    ],
)
def test_a_file_maps_to_its_published_address(base, path, slug, address):
    assert published(base, path, slug) == address


def test_links_in_code_are_left_as_written():
    text = "`[a](b)`\n```\nf[0](x)\n```\n[c](/d)"
    assert absolute_links(text, "https://d.test/p", "p.md", None) == text.replace("(/d)", "(https://d.test/d)")


async def test_the_highest_of_like_editions_is_current_unless_another_is_marked(db):
    async def current():
        return {edition.label for edition in await db.read(store.editions) if edition.current}

    write(a="Text.")
    for label in ("v9", "v10", "2025 policy"):
        await take(db, name=label, edition=label)
    assert await current() == {"v10", "2025 policy"}
    version = await db.read(store.version)
    await take(db, name="v9", current=True)
    assert await current() == {"v9", "2025 policy"}
    assert await db.read(store.version) > version


async def test_removing_a_source_or_a_staff_answer_takes_its_vectors_too(db):
    key = {"collection": "default", "source": "staff", "document": "7"}
    write(a="Text.")
    await take(db)
    await db.write(put_document, **key, title="Refund?", text="Five days.", origin="staff")
    await embed_missing(db, Counting())
    await db.write(sources.remove_source, "default", "docs")
    assert ([one.origin for one in await stored(db)], await count_vectors(db)) == (["staff"], 1)
    await db.write(remove_document, **key)
    assert (await stored(db), await count_vectors(db)) == ([], 0)


async def test_a_branch_and_folder_of_a_repository_are_read(db, tmp_path):
    write(guide__a="In the guide.", README="Outside.")
    script = "git init -qb next && git add . && git -c user.name=T -c user.email=t@t.test commit -qm Add"
    await asyncio.to_thread(subprocess.run, script, shell=True, check=True, cwd="docs")
    location = f"git+file://{tmp_path}/docs#next:guide"
    assert (await take(db, location)).name == "docs"
    shutil.rmtree("docs")
    assert "cannot be cloned" in (await take(db, location)).error
    assert [(one.document, one.text) for one in await stored(db)] == [("a.md", "In the guide.")]


@pytest.fixture
async def heartbeat(db):
    async with open_heartbeat(db, "worker") as beating:
        yield beating


async def test_a_listed_source_is_synced_when_due_and_by_one_process(db, heartbeat, caplog):
    caplog.set_level("INFO", schedule.log.name)
    listed, settings = Source(location="docs"), load_settings()
    write(a="One.")
    async with open_heartbeat(db, "worker") as peer:
        await asyncio.gather(*(schedule.sync_if_due(db, one, settings, listed) for one in (heartbeat, peer, peer)))
    write(a="Two.")
    await schedule.sync_if_due(db, heartbeat, settings, listed)
    assert (await texts(db), caplog.text.count("Synced")) == (["One."], 1)
    await schedule.sync_if_due(db, heartbeat, settings, Source(location="docs", refresh_minutes=1e-9))
    assert await texts(db) == ["Two."]


async def test_a_scheduled_sync_logs_what_was_unclear(db, heartbeat, caplog):
    write(**{"fees.csv": "Kettle,24,15\nToaster,36,18"})
    await schedule.sync_if_due(db, heartbeat, load_settings(), Source(location="docs"))
    assert "docs: fees.csv: row 1 is read as values" in caplog.text


async def test_a_sync_whose_process_died_is_taken_over(db, heartbeat):
    listed, settings = Source(location="docs"), load_settings()
    write(a="One.")
    await take(db)
    write(a="Two.")
    await db.write(sources.begin_sync, listed, "docs")
    left_behind = locks.insert().values(name="source:default:docs", process="dead", token="its own")
    await db.write(lambda connection: connection.execute(left_behind))
    await schedule.sync_if_due(db, heartbeat, settings, listed)
    assert await texts(db) == ["Two."]


async def test_a_running_bot_syncs_and_embeds_despite_a_broken_source(db, heartbeat, monkeypatch):
    monkeypatch.setattr(schedule, "POLL_SECONDS", 0.02)
    write(a="One.")
    embedder = Counting()
    settings = load_settings(sources=[{"location": "missing"}, {"location": "docs"}])
    running = asyncio.create_task(schedule.keep_fresh(db, heartbeat, settings, embedder))
    await embedder.called.wait()
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    assert embedder.texts == ["A\nOne."]
