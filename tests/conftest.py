import asyncio
import gc
import os
import sys
from dataclasses import dataclass
from functools import lru_cache

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from agent.providers.encoder import Encoder
from agent.storage import open_database
from bot.settings import load_settings
from tests.postgres import Postgres, programs

pytest_plugins = ["tests.asking", "tests.browsing", "tests.running", "tests.services"]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")

gc.set_threshold(20_000, 20, 20)  # as the command does
REMEMBERED_RUN = lru_cache(maxsize=3000)(Encoder.run)

OUTSIDE = ("FOOTNOTE_", "SLACK_", "DISCORD_", "OPENAI_", "TAVILY_", "LANGSMITH_", "LANGCHAIN_", "CHROMA_")
OUTSIDE += ("CONFLUENCE_", "NOTION_", "GOOGLE_", "ZENDESK_", "JIRA_", "GITHUB_")


@pytest.fixture(scope="session", autouse=True)
def no_live_services():
    """No token or address of the developer's reaches a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(OUTSIDE) or name in ("DATABASE_URL", "PORT"):
                patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a data folder and a working folder of its own."""
    monkeypatch.setenv("FOOTNOTE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def remembering_models(monkeypatch):
    """The real local models, run only once for a text that many tests send."""
    monkeypatch.setattr(Encoder, "run", REMEMBERED_RUN)


@pytest.fixture(scope="session")
def postgres_programs():
    if not programs():
        refuse = pytest.fail if os.environ.get("CI") else pytest.skip
        refuse("POSTGRES IS NOT TESTED: its programs are not installed (Debian: apt-get install postgresql).")


@pytest.fixture(scope="session")
def postgres(postgres_programs):
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def each_database(request, monkeypatch):
    """Runs the test on both databases, by setting DATABASE_URL or not."""
    if request.param == "postgres":
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("postgres").new_database())
    return request.param


@pytest.fixture
async def db(each_database):
    async with open_database(load_settings()) as database:
        yield database


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def footnote():
    """Runs the real command to its end, in a process of its own."""

    async def run(*arguments, stdin="", **environment):
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", *map(str, arguments)),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=os.environ | environment,
        )
        out, err = await process.communicate(stdin.encode())
        return Result(process.returncode, out.decode(), err.decode())

    return run
