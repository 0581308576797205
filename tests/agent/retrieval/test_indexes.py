"""The indexes are derived from the database: they follow it, and can be lost at any time."""

import asyncio
import shutil
import socket
import sys
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from agent.core.request import ALL_COLLECTIONS
from agent.knowledge import document_writer, store
from agent.knowledge.document_writer import put_document, remove_document
from agent.knowledge.vectors import embed_missing
from agent.providers.embeddings import Embedder
from agent.retrieval import retriever
from agent.retrieval.index import indexes
from agent.retrieval.index.folder import IndexFolder
from agent.retrieval.retriever import open_retriever
from agent.storage import open_database
from bot.settings import load_settings
from tests.postgres import free_port
from tests.standins.embeddings import EmbeddingServer
from tests.standins.server import StandIn

BY_MEANING = "automobile"
"""Shares no word with the documents, so only the vector index can find it."""


@pytest.fixture
async def server():
    async with EmbeddingServer() as running:
        yield running


class Process:
    """What one searching process holds."""

    def __init__(self, db, embedder, retriever):
        self.db, self.embedder, self.retriever = db, embedder, retriever

    async def put(self, document, text, *, collection="default", embed=True):
        where = {"collection": collection, "source": "notes", "document": document}
        await self.db.write(put_document, **where, title="", text=text, origin="docs")
        if embed:
            await embed_missing(self.db, self.embedder)

    async def finds(self, text, **options):
        return [
            passage.document
            for passage in (await self.retriever.search(text, **{"collections": ALL_COLLECTIONS} | options)).passages
        ]


@asynccontextmanager
async def process(**overrides):
    settings = load_settings(**overrides)
    embedder = Embedder.from_settings(settings)
    async with open_database(settings) as db, open_retriever(settings, db, embedder) as retriever:
        yield Process(db, embedder, retriever)


async def test_a_running_search_sees_what_another_process_ingests_b19(server, footnote, tmp_path):
    (tmp_path / "travel.md").write_text("Your car is insured.")
    async with process(**server.settings()) as bot:
        await bot.put("first", "Lunch is free.")
        assert await bot.finds(BY_MEANING) == ["first"]
        environment = {f"FOOTNOTE_{name.upper()}": value for name, value in server.settings().items()}
        assert (await footnote("ingest", "travel.md", **environment)).code == 0
        assert (await bot.finds(BY_MEANING))[0] == "travel.md"


async def test_each_process_has_a_folder_of_its_own_and_follows_changes(server, each_database, home):
    async with process(**server.settings()) as one, process(**server.settings()) as two:
        await one.put("travel", "Your car is insured.")
        await one.put("food", "Lunch is free.")
        assert await one.finds(BY_MEANING) == await two.finds(BY_MEANING) == ["travel", "food"]
        await two.put("food", "Dinner is free.")
        await two.db.write(remove_document, collection="default", source="notes", document="travel")
        assert [
            passage.text for passage in (await one.retriever.search("car lunch", collections=ALL_COLLECTIONS)).passages
        ] == ["Dinner is free."]
    async with process(**server.settings()) as later:
        assert await later.finds(BY_MEANING) == ["food"]
    assert sorted(folder.name for folder in (home / "indexes").iterdir()) == ["1", "2"]


def delete(folder):
    shutil.rmtree(folder)


def corrupt(folder):
    for name in ("1/keywords/meta.json", "1/vectors/chroma.sqlite3"):
        (folder / name).write_bytes(b"not an index" * 100)


def delete_keywords(folder):
    shutil.rmtree(folder / "1/keywords")


def delete_vectors(folder):
    shutil.rmtree(folder / "1/vectors")


@pytest.mark.parametrize("damage", [delete, corrupt, delete_keywords, delete_vectors])
async def test_damaged_indexes_are_rebuilt_without_embedding(server, home, damage):
    async with process(**server.settings()) as bot:
        await bot.put("travel", "Your car is insured.")
        await bot.retriever.ready()
    damage(home / "indexes")
    async with process(**server.settings()) as bot:
        assert await bot.finds(BY_MEANING) == ["travel"]
        assert server.texts.count("Your car is insured.") == 1
        server.refuse = 400
        assert await bot.finds("insured") == ["travel"]


def overwrite_the_middle(home, kind):
    for file in (home / "indexes/1/keywords").glob(f"*.{kind}"):
        data = file.stat().st_size - 110  # without the footer
        with file.open("r+b") as opened:
            opened.seek(data // 4)
            opened.write(b"\xff" * (data // 2))


@pytest.mark.parametrize(("kind", "running"), [("idx", False), ("term", False), ("store", False), ("store", True)])
async def test_a_keyword_index_damaged_within_a_file_is_rebuilt(server, home, kind, running):
    async with AsyncExitStack() as stack:
        bot = await stack.enter_async_context(process(**server.settings()))
        for number in range(30):
            await bot.put(f"locker{number}", f"Locker w{number} is on floor {number}.", embed=False)
        await bot.retriever.ready()
        overwrite_the_middle(home, kind)
        if not running:
            await stack.aclose()
            bot = await stack.enter_async_context(process(**server.settings()))
        found = await asyncio.gather(*(bot.finds(f"w{number}") for number in range(30)))
        assert found == [[f"locker{number}"] for number in range(30)]


async def test_an_index_that_cannot_be_written_is_named_with_its_cause(server, home):
    (home / "indexes/1/progress.new").mkdir(parents=True)
    async with process(**server.settings()) as bot:
        finding = await bot.retriever.check()
    assert (finding.state, "Is a directory" in finding.detail, "Check the disk" in finding.detail) == (
        "failed",
        True,
        True,
    )


async def test_the_feed_drops_old_removals_and_indexes_that_missed_them_find_out(server, each_database, monkeypatch):
    monkeypatch.setattr(document_writer, "RECENT_CHANGES", 2)
    monkeypatch.setattr(retriever, "CANDIDATES", 1)  # so a passage that stayed in an index hides the right one
    async with process(**server.settings()) as bot:
        await bot.put("travel", "Car.")
        await bot.retriever.ready()
    async with process(**server.settings()) as writer:
        for number in range(10):
            await writer.put("travel", f"Your car is insured for {number} days after lunch.")
        await writer.db.write(document_writer.prune)
        assert len((await writer.db.read(store.changes, 0, None)).items) == 1
    async with process(**server.settings()) as bot:
        monkeypatch.setattr(IndexFolder, "clear", None)  # without building them again
        assert await bot.finds(BY_MEANING) == ["travel"]
        server.refuse = 400
        assert await bot.finds("car") == ["travel"]


@pytest.mark.parametrize(
    ("written", "typed", "found"),
    [
        ("Die Kündigungsfrist beträgt drei Monate.", "Wie lang ist Kuendigungsfrist?", True),
        ("Die Steuererklärung ist im Mai fällig.", "STEUERERKLAERUNG", True),
        ("Die Gebuehr ist hoch.", "Gebühr", True),
        ("Kontoret i København er åbent.", "Koebenhavn", True),
        ("A gust of wind shuts the door.", "guest", False),
    ],
)
async def test_an_umlaut_and_its_two_letters_are_the_same(server, written, typed, found):
    async with process(**server.settings()) as bot:
        await bot.put("page", written, embed=False)
        assert await bot.finds(typed) == ["page"] * found


async def test_the_folder_can_be_deleted_under_a_running_process(server, home):
    async with process(**server.settings()) as bot:
        await bot.put("travel", "Your car is insured.")
        await bot.retriever.ready()
        shutil.rmtree(home / "indexes")
        await bot.put("food", "Lunch is free.")
        assert await bot.finds(BY_MEANING) == ["travel", "food"]


async def test_indexes_of_a_replaced_database_are_not_trusted(server, home):
    async with process(**server.settings()) as bot:
        await bot.put("food", "Lunch is free.")
        await bot.retriever.ready()
    for file in home.glob("footnote.db*"):
        file.unlink()
    async with process(**server.settings()) as bot:
        await bot.put("travel", "Your car is insured.")
        assert await bot.finds(BY_MEANING) == ["travel"]


async def test_a_new_model_never_meets_the_old_vectors(server):
    async with process(**server.settings()) as bot:
        await bot.put("travel", "Your car is insured.")
        await bot.retriever.ready()
    async with process(**server.settings("other-embed")) as bot:
        assert await bot.finds(BY_MEANING) == []
        assert await bot.finds("insured") == ["travel"]
        assert (await bot.retriever.check()).state == "warning"
        await embed_missing(bot.db, bot.embedder)
        assert await bot.finds(BY_MEANING) == ["travel"]
        assert (await bot.retriever.check()).state == "ok"


@pytest.mark.parametrize("small_shelf", [retriever.SMALL_COLLECTION, 0], ids=["measured whole", "filtered by Chroma"])
async def test_a_collection_is_found_behind_a_larger_forbidden_one(server, monkeypatch, small_shelf):
    monkeypatch.setattr(retriever, "SMALL_COLLECTION", small_shelf)
    async with process(**server.settings()) as bot:
        for number in range(45):
            await bot.put(f"secret-{number}", f"Car model{number}.", collection="secret", embed=False)
        await bot.put("open", "Your car is insured against theft, fire and hail.", collection="open")
        for text in (BY_MEANING, "car"):
            assert await bot.finds(text, collections=frozenset({"open"})) == ["open"]
            assert await bot.finds(text, collections=frozenset({"other"})) == []
            assert await bot.finds(text, collections=frozenset()) == []


@asynccontextmanager
async def chroma_run(folder, port):
    command = (Path(sys.executable).with_name("chroma"), "run", "--path", folder, "--host", "127.0.0.1", "--port", port)
    chroma = await asyncio.create_subprocess_exec(*map(str, command), stdout=asyncio.subprocess.DEVNULL)
    try:
        async with asyncio.timeout(120), aiohttp.ClientSession() as session:
            while not await _answers(session, port):
                with suppress(TimeoutError):
                    pytest.fail(f"chroma ended with {await asyncio.wait_for(chroma.wait(), 0.1)}")
        yield
    finally:
        with suppress(ProcessLookupError):
            chroma.kill()
        await chroma.wait()


async def _answers(session, port):
    with suppress(aiohttp.ClientError):
        async with session.get(f"http://127.0.0.1:{port}/api/v2/heartbeat") as response:
            return response.ok


async def test_processes_share_a_chroma_server_and_outlive_it(server, tmp_path, home, monkeypatch):
    monkeypatch.setattr(indexes, "RETRY_SECONDS", 0)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = server.settings() | {"chroma_url": f"http://127.0.0.1:{port}"}
    async with AsyncExitStack() as stack:
        one, two = [await stack.enter_async_context(process(**shared)) for _ in range(2)]
        async with chroma_run(tmp_path / "first", port):
            await one.put("travel", "Your car is insured.")
            assert await one.finds(BY_MEANING) == await two.finds(BY_MEANING) == ["travel"]
            assert not list(home.glob("indexes/*/vectors"))
        assert await one.finds("insured") == ["travel"]
        finding = await one.retriever.check()
        assert finding.state == "failed"
        assert "CHROMA_URL" in finding.detail
        async with chroma_run(tmp_path / "empty", port):
            assert await one.finds(BY_MEANING) == ["travel"]
    assert server.texts.count("Your car is insured.") == 1


class TokenGate(StandIn):
    """What stands before a hosted Chroma server."""

    def __init__(self, session):
        super().__init__()
        self.session = session
        self.app.router.add_route("*", "/{path:.*}", self._pass_on)

    async def _pass_on(self, request):
        if request.headers.get("X-Chroma-Token") != "ck-stand-in":
            return web.json_response({"error": "AuthError", "message": "Missing or invalid token"}, status=401)
        body = await request.json() if request.can_read_body else None
        async with self.session.request(request.method, request.path_qs, json=body) as reply:
            return web.Response(status=reply.status, body=await reply.read(), content_type=reply.content_type)


async def test_a_chroma_server_is_given_its_token_tenant_and_database(server, tmp_path, monkeypatch):
    async with (
        chroma_run(tmp_path / "chroma", port := free_port()),
        aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session,
        TokenGate(session) as gate,
    ):
        await session.post("/api/v2/tenants", json={"name": "acme"})
        await session.post("/api/v2/tenants/acme/databases", json={"name": "support"})
        for name, value in {"URL": gate.origin, "TENANT": "acme", "DATABASE": "support"}.items():
            monkeypatch.setenv(f"CHROMA_{name}", value)
        async with process(**server.settings()) as refused:
            await refused.put("travel", "Your car is insured.")
            assert "CHROMA_API_KEY" in (await refused.retriever.check()).detail
        monkeypatch.setenv("CHROMA_API_KEY", "ck-stand-in")
        async with process(**server.settings()) as admitted:
            assert await admitted.finds(BY_MEANING) == ["travel"]
        assert len(await (await session.get("/api/v2/tenants/acme/databases/support/collections")).json()) == 1
