"""The API by real HTTP and the real MCP client."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from agent.core.errors import FootnoteError
from agent.limits.api_keys import create_key, find_key, list_keys, revoke_key
from agent.runtime.services import Services
from bot.api import service
from bot.api.http import MAX_BODY_BYTES
from bot.cli.forget import erase
from bot.server.web import open_routes
from bot.settings import load_settings
from tests.processes import ROOT
from tests.running import HANDBOOK, index
from tests.standins.model import decides

EXPENSES = HANDBOOK / "expenses.md"
HOW = "How do I submit an expense?"
DRAFT = "Submit an expense within 90 days of the purchase. Travel in your own car is repaid at 0.90 euros a kilometre."
CALLS = {"ask": {"question": HOW}, "search": {"query": HOW}, "verify": {"text": DRAFT}}
TOKEN = "xoxb-1234567890-abcdefghijklmnop"


def client(origin, key=None, **headers):
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    return httpx2.AsyncClient(base_url=origin, headers=headers, timeout=120, trust_env=False)


async def post(bot, key, name, **body):
    async with client(bot.origin, key) as http:
        return await http.post(f"/v1/{name}", json=body or CALLS[name])


@asynccontextmanager
async def tools(origin, key, **options):
    async with (
        client(origin, key, Host="support.example.com") as http,
        mcp.Client(streamable_http_client(f"{origin}/mcp", http_client=http), **options) as connected,
    ):
        yield connected


def key_for(bot, name="site", collections=("default",)):
    return bot.db.write(create_key, name, collections)


async def test_a_key_is_stored_as_a_hash_and_its_name_passes_nothing_on(db):
    secret = await db.write(create_key, "site", ["hr", "default"])
    first = await db.read(find_key, secret)
    assert (first.name, first.collections) == ("site", ["default", "hr"])
    assert secret[4:] not in repr(await db.read(lambda c: c.exec_driver_sql("SELECT * FROM api_keys").all()))
    for name, cause in (("site", "exists already"), (" ", "a name"), ("a\0", "a name"), ("a" * 65, "a name")):
        with pytest.raises(FootnoteError, match=cause):
            await db.write(create_key, name, ["default"])
    await db.write(revoke_key, "site")
    with pytest.raises(FootnoteError, match="no key named"):
        await db.write(revoke_key, "site")
    second = await db.read(find_key, await db.write(create_key, "site", ["default"]))
    assert await db.read(find_key, secret) is None
    assert await db.read(list_keys) == [second] and second.place("t") != first.place("t")


async def test_a_key_reads_its_own_collections_and_threads_by_http_and_mcp(slack, start_bot):
    bot = await start_bot(EXPENSES, port=0)
    Path("pay.md").write_text("# Bonuses\n\nThe yearly bonus is paid on 15 March.\n")
    await bot.learn(Path("pay.md").absolute(), collection="hr")
    site, hr = await key_for(bot), await key_for(bot, "hr", ["hr"])

    reply = (await post(bot, site, "ask", question=HOW, thread=7)).json()
    assert (reply["kind"], reply["citations"][0]["document"]) == ("answer", "expenses.md")
    found = (await post(bot, site, "search")).json()
    assert found["passages"][0].keys() == {"document", "title", "section", "url", "text"}
    assert "New expense" in found["passages"][0]["text"]
    checked = (await post(bot, site, "verify")).json()
    assert [claim["supported"] for claim in checked["claims"]] == [True, False]
    assert "90 days" in checked["claims"][0]["citations"][0]["quote"]

    for mode in ("auto", "legacy"):
        async with tools(bot.origin, site, mode=mode) as connected:
            assert {tool.name for tool in (await connected.list_tools()).tools} == CALLS.keys()
            results = {name: (await connected.call_tool(name, CALLS[name])).structured_content for name in CALLS}
            assert (results["ask"]["text"], results["search"], results["verify"]) == (reply["text"], found, checked)
            wrong = await connected.call_tool("ask", {"question": " "})
            assert wrong.is_error and "question" in wrong.content[0].text

    bonus = {"question": "When is the yearly bonus paid?", "query": "bonus", "text": "The bonus is paid on 15 March."}
    for name in CALLS:
        assert "pay.md" in (await post(bot, hr, name, **bonus)).text
        assert "pay.md" not in (await post(bot, site, name, **bonus)).text

    source = {"question": "Where did you get that?", "thread": "7"}
    assert "New expense" in (await post(bot, site, "ask", **source)).text
    revoked = await bot.db.write(revoke_key, "site")
    assert (await post(bot, site, "ask")).status_code == 401
    for other in (hr, await key_for(bot)):
        assert "New expense" not in (await post(bot, other, "ask", **source)).text

    assert HOW in await bot.stored_text()
    await erase(bot.db, bot.settings, thread=f"api::{revoked.id}:7", user=None)
    assert HOW not in await bot.stored_text()
    await erase(bot.db, bot.settings, thread=None, user=(await bot.db.read(find_key, hr)).id)
    assert len(await bot.rows("threads")) == 1
    await erase(bot.db, bot.settings.model_copy(update={"retention_days": 1e-9}), thread=None, user=None)
    assert not await bot.rows("threads")


async def test_bad_calls_get_their_cause(slack, start_bot, caplog, monkeypatch):
    bot = await start_bot(EXPENSES, port=0, user_questions_per_hour=4)
    key = await key_for(bot)

    async def unmeasured():
        for _ in range(MAX_BODY_BYTES // 1000 + 1):
            yield b" " * 1000

    for path in ("/v1/ask", "/v1/search", "/v1/verify", "/mcp"):
        for wrong in (None, "fnk_wrong"):
            async with client(bot.origin, wrong) as http:
                response = await http.post(path, content=b"{")
                assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        async with client(bot.origin, key) as http:
            for content in (b" " * (MAX_BODY_BYTES + 1), unmeasured()):
                response = await http.post(path, content=content)
                assert response.status_code == 413 and "262,144 bytes" in response.text

    malformed = {
        b"": [],
        b"{": [],
        b"[" * 5000: [],
        b'{"question": "caf\xe9"}': [],
        b'{"question": "\\ud800"}': [],
        b"{}": ["question"],
        b'{"question": " "}': ["question"],
        b'{"question": "%s"}' % (b"sesame " * 3000): ["question"],
        b'{"question": "a", "thread": "a\\u0000"}': ["thread"],
        b'{"question": "a", "history": [{"role": "system", "text": "sesame"}]}': ["history", 0, "role"],
    }
    async with client(bot.origin, key) as http:
        for body, field in malformed.items():
            response = await http.post("/v1/ask", content=body)
            assert (response.status_code, response.json()["detail"][0]["loc"]) == (422, ["body", *field])
            assert "sesame" not in response.text
        for body in (
            {"sesame": 1},
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": ["sesame"]}},
        ):
            assert "error" in (await http.post("/mcp", json=body)).json()
        assert (await http.post("/v1/search", content=json.dumps(CALLS["search"]).encode("utf-8-sig"))).is_success
    response = await post(bot, key, "verify", text="It is free. " * 200)
    assert (response.status_code, response.json()["detail"][0]["loc"]) == (422, ["body", "text"])

    with monkeypatch.context() as patch:
        patch.setattr(bot.services.retriever, "search", None)
        response = await post(bot, key, "search")
        assert response.status_code == 500 and "Its log has the cause" in response.text

    assert (await post(bot, key, "ask")).is_success
    async with tools(bot.origin, key) as connected:
        for name, given in CALLS.items():
            response, result = await post(bot, key, name), await connected.call_tool(name, given)
            assert (response.status_code, response.headers["Retry-After"]) == (429, "900")
            assert result.is_error and response.json()["detail"] in result.content[0].text
    assert (await post(bot, await key_for(bot, "other"), "search")).is_success
    assert "sesame" not in caplog.text and key not in caplog.text


async def test_secrets_budgets_and_tickets_are_as_in_chat(slack, model, start_bot):
    bot = await start_bot(EXPENSES, port=0)
    key = await key_for(bot)
    text = f"{HOW} I use {TOKEN} and {key} for it."
    for name in CALLS:
        said = [{"role": "user", "text": text}]
        response = await post(bot, key, name, question=text, query=text, text=text, thread="t", history=said)
        assert response.is_success
        seen = response.text + await bot.stored_text() + repr([call.prompt for call in model.calls])
        assert model.calls and TOKEN not in seen and key not in seen

    model.script("Decision", decides("hand_over"))
    alone = (await post(bot, key, "ask", question="Why was I debited twice?")).json()
    assert (alone["kind"], alone["ticket"]) == ("escalation", None) and "ticket" not in alone["text"]
    kept = (await post(bot, key, "ask", question="Why was I debited twice?", thread="u")).json()
    assert kept["ticket"] == 1 and kept["text"].endswith("nobody was notified, and no reply will come here.")

    await bot.restart(daily_tokens=1)
    calls = len(model.asked("Decision")), len(model.asked("DraftReading"))
    assert (await post(bot, key, "ask")).json()["mode"] == "quoted"
    assert (await post(bot, key, "verify")).json()["claims"][0]["supported"]
    assert (len(model.asked("Decision")), len(model.asked("DraftReading"))) == calls


async def test_a_gateway_loads_at_the_first_call_bounds_its_work_and_finishes_it(
    slack, model, gate, postgres, start_bot, monkeypatch
):
    monkeypatch.setattr(service, "CALLS_PER_KEY", 3)
    bot = await start_bot(EXPENSES, "gateway", port=0, database_url=postgres.new_database(), turns_per_user=2)
    key = await key_for(bot)
    assert (await post(bot, "fnk_wrong", "ask")).status_code == 401
    assert [row.role for row in await bot.rows("processes")] == ["gateway"]
    with monkeypatch.context() as patch:
        patch.setattr(Services, "warm_up", None)
        assert (await post(bot, key, "ask")).status_code == 503

    calls = [asyncio.create_task(post(bot, key, "ask")) for _ in range(4)]
    refused = await next(asyncio.as_completed(calls))
    assert refused.status_code == 429 and "under way" in refused.text
    await bot.until(lambda _: len(model.asked("Decision")) >= 2)
    await slack.acknowledged(await slack.say(HOW))
    assert (await post(bot, await key_for(bot, "other"), "search")).is_success
    assert len(model.asked("Decision")) == 2

    stopping = asyncio.create_task(bot.stop())
    while (late := await post(bot, key, "search")).status_code == 429:
        pass
    assert late.status_code == 503 and "stopping" in late.text
    gate.set()
    assert sorted(response.status_code for response in await asyncio.gather(*calls)) == [200, 200, 200, 429]
    await stopping


async def test_the_description_needs_no_key_and_a_worker_serves_no_api():
    async with open_routes("127.0.0.1", 0) as routes, client(f"http://127.0.0.1:{routes.port}", "fnk_any") as http:
        described = (await http.get("/openapi.json", headers={"Authorization": ""})).json()
        assert described["paths"].keys() == {f"/v1/{name}" for name in CALLS}
        assert described["paths"]["/v1/ask"]["post"]["security"]
        routes.loaded.set()
        assert "Call the gateway" in (await http.post("/v1/ask")).text


def test_a_gateway_imports_neither_the_graph_nor_mcp():
    code = "import sys, bot.server.roles; sys.exit(' '.join({'mcp', 'agent.graph', 'chromadb'} & {*sys.modules}) or 0)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.mark.parametrize("each_database", ["sqlite"], indirect=True)
async def test_the_console_serves_a_key_made_in_the_terminal(db, footnote, spawn):
    await index(db, load_settings(), EXPENSES)
    console = await spawn("console", "--port", 0, FOOTNOTE_LOG_LEVEL="debug")
    made = json.loads((await footnote("keys", "create", "site", "--json")).out)
    origin = (await console.logged(r"MCP is at (\S+)/mcp"))[1]
    async with tools(origin, made["key"]) as connected:
        assert "New expense" in (await connected.call_tool("ask", CALLS["ask"])).structured_content["text"]
    listed = (await footnote("keys")).out
    assert listed.startswith(made["name"]) and made["key"] not in listed
    assert (await footnote("keys", "revoke", "site")).code == 0
    async with client(origin, made["key"]) as http:
        assert (await http.post("/v1/ask", json=CALLS["ask"])).status_code == 401
        assert (await http.get("/healthz")).text == '{"status": "ok", "database": "ok"}'
    assert await console.terminate() == 0
    assert "expense" not in console.log and made["key"] not in console.log and "Traceback" not in console.log
