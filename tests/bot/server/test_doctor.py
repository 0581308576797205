import json
from pathlib import Path

from aiohttp import web

from bot.server.doctor import examine
from tests.postgres import free_port
from tests.standins.model import Error
from tests.standins.server import StandIn


async def findings():
    return [finding async for finding in examine()]


async def test_a_sound_installation_passes_every_check(slack, discord, model, tavily, start_agent):
    await start_agent()
    found = await findings()
    assert [finding for finding in found if finding.state != "ok"] == []
    subjects = " ".join(finding.subject for finding in found)
    for subject in (
        "Settings",
        "Database",
        "Indexes",
        "Slack scopes",
        "Slack staff",
        "Discord intents",
        "Discord staff",
    ):
        assert subject in subjects
    assert model.asked("Decision") and tavily.queries


async def test_every_check_is_reported_after_early_failures(slack, discord, model, tavily, footnote):
    model.script("Decision", Error(404, "model_not_found"))
    result = await footnote(
        "doctor",
        "--json",
        FOOTNOTE_MODEL_TIMEOUT="soon",
        FOOTNOTE_RETENSION_DAYS="3",
        DATABASE_URL=f"postgres://me:hunter2-hunter2@127.0.0.1:{free_port()}/db",
        SLACK_BOT_TOKEN="xoxb-revoked",
    )
    found = json.loads(result.out)
    states = {(finding["subject"], finding["state"]) for finding in found}
    assert states >= {(subject, "failed") for subject in ("Settings", "Database", "Slack", "Chat model")}
    assert states >= {("Indexes", "warning"), ("Discord token", "ok"), ("Web search", "ok")}
    assert "Did you mean FOOTNOTE_RETENTION_DAYS?" in result.out
    assert (result.code, result.err.splitlines()[-1].partition(":")[0]) == (1, "Failed")
    assert "hunter2" not in result.out + result.err and "xoxb-revoked" not in result.out + result.err


async def test_a_wrong_address_is_not_replaced_by_its_default(monkeypatch, home):
    monkeypatch.setenv("DATABASE_URL", "mysql://127.0.0.1/db")
    found = {finding.subject: finding for finding in await findings()}
    assert (found["Settings"].state, found["Web search"].state) == ("failed", "ok")
    assert "Not checked" in found["Database"].detail
    assert not home.exists()


async def test_an_unreadable_settings_file_leaves_no_check_unmentioned():
    Path("footnote.toml").write_text("[channels")
    first, *rest = await findings()
    assert "not valid TOML" in first.detail
    assert len(rest) == 10 and all("Not checked" in finding.detail for finding in rest)


async def test_a_confidential_topic_without_a_chat_model_draws_a_warning():
    Path("footnote.toml").write_text('topics = [{name = "A", description = "B", confidential = true, contact = "C"}]')
    [found] = [finding for finding in await findings() if finding.subject == "Chat model"]
    assert found.state == "warning" and "confidential" in found.detail


class LangSmith(StandIn):
    def __init__(self):
        super().__init__()
        self.requests = []
        self.app.router.add_route("*", "/{path:.*}", self._take)

    async def _take(self, request):
        self.requests.append((request.headers.get("x-api-key"), await request.read()))
        return web.json_response({})


async def test_langsmith_is_off_until_its_own_variable_in_the_env_file_turns_it_on(footnote):
    async with LangSmith() as langsmith:
        # The address is in the environment, so that a fault in reading .env cannot send anything elsewhere.
        here = {"LANGSMITH_ENDPOINT": langsmith.origin, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        Path(".env").write_text("LANGSMITH_API_KEY=stand-in\n")
        assert (await footnote("ask", "Hello there", **here)).code == 0
        assert langsmith.requests == []

        Path(".env").write_text("LANGSMITH_API_KEY=stand-in\nLANGSMITH_TRACING=true\n")
        assert (await footnote("ask", "Hello there", **here)).code == 0
        assert any(key == "stand-in" and b"Hello there" in body for key, body in langsmith.requests)
