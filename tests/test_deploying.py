import ast
import asyncio
import importlib.metadata
import sys
import tomllib
import zipfile
from pathlib import Path

import psycopg
import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from typer.testing import CliRunner

from bot.cli import app
from bot.cli.commands import run_async

ROOT = Path(__file__).parent.parent
PACKAGES = ("agent", "bot", "migrations")
DECLARED = [
    Requirement(line) for line in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
]


def test_every_import_is_of_a_declared_dependency():
    imported = set()
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [node.module] if isinstance(node, ast.ImportFrom) else [name.name for name in node.names]
                imported |= {module.partition(".")[0] for module in modules}
    providers = importlib.metadata.packages_distributions() | {"psycopg_pool": ["psycopg"]}  # by its extra
    declared = {canonicalize_name(requirement.name) for requirement in DECLARED}
    outside = imported - sys.stdlib_module_names - set(PACKAGES)
    assert {name for name in outside if declared.isdisjoint(map(canonicalize_name, providers.get(name, ())))} == set()


@pytest.mark.parametrize("file", ["requirements.txt", "requirements-dev.txt"])
@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
def test_the_pins_hold_every_dependency_on_each_python_and_system(file, platform, python):
    host = {"sys_platform": platform, "python_version": python, "python_full_version": f"{python}.9"}

    def applying(requirements):
        return [one for one in requirements if not one.marker or one.marker.evaluate(host)]

    pins = applying(map(Requirement, (ROOT / file).read_text().splitlines()))
    versions = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in pins}
    assert [one for one in applying(DECLARED) if versions[canonicalize_name(one.name)] not in one.specifier] == []
    assert python != "3.14" or not versions["onnxruntime"].startswith("1.23.")  # it has no wheel there


def test_the_version_is_known_where_only_the_requirements_are_installed(monkeypatch):
    monkeypatch.setattr(importlib.metadata.Distribution, "discover", lambda **_: iter(()))
    assert CliRunner().invoke(app, ["--version"]).output.startswith("footnote 0.")


def test_commands_run_on_a_loop_that_psycopg_takes_whatever_the_systems_default(monkeypatch):
    async def loop():
        return asyncio.get_running_loop()

    monkeypatch.setattr(asyncio.events, "new_event_loop", lambda: pytest.fail("On Windows this is a proactor loop."))
    assert isinstance(run_async(loop()), asyncio.SelectorEventLoop)


def test_the_wheel_holds_the_migrations_and_every_data_file(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    packed = set(zipfile.ZipFile(wheel).namelist())
    files = (path for package in PACKAGES for path in (ROOT / package).rglob("*.*"))
    needed = {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc" and path.name[0] != "."}
    assert {"migrations/env.py", "agent/messages/en/chat.toml"} <= needed <= packed
    assert not any(name.startswith(("tests/", "benchmarks/")) for name in packed)


@pytest.mark.parametrize("each_database", ["postgres"], indirect=True)
async def test_a_process_keeps_to_its_cap_and_holds_no_connection_across_a_model_call(
    each_database, postgres, slack, model, gate, start_bot
):
    bot = await start_bot(database_connections=4, model_timeout=300)
    name, counts = bot.db.engine.url.database, []

    async with await psycopg.AsyncConnection.connect(postgres.url(), autocommit=True) as watcher:

        async def states():
            ours = "SELECT state, query FROM pg_stat_activity WHERE datname = %s AND backend_type = 'client backend'"
            counts.append(len(rows := await (await watcher.execute(ours, [name])).fetchall()))
            # The queue keeps one transaction open, for the lock on its own housekeeping.
            return {state for state, query in rows if "idle_in_transaction_session_timeout" not in query}

        async def watch(until):
            async with asyncio.timeout(120):
                while not until(await states()):  # noqa: ASYNC110 (a view cannot notify)
                    await asyncio.sleep(0.01)

        asked = [await slack.say("How do I reset my password?", user=slack.add_user(f"U{n}")) for n in range(12)]
        # Three times as many calls as connections are waiting, and at some moment no transaction is open.
        await watch(lambda _: len(model.asked("Decision")) == len(asked))
        await watch(lambda now: now == {"idle"})
        gate.set()
        await watch(lambda _: len(slack.posted) == len(asked))
    assert 2 < max(counts) <= 4
