"""What a release offered to operators still works. It recorded the fixture itself: see `fixtures/make_surface.py`."""

import json
import tomllib
from pathlib import Path

import pytest

from bot.settings import load_settings
from tests.fixtures import make_surface as surface
from tests.running import serving
from tests.standins.slack import Slack

RUN_ELSEWHERE = {
    "footnote run": "bot/server/test_processes.py",
    "footnote run --docs": "bot/server/test_processes.py",
    "footnote gateway": "bot/server/test_processes.py",
    "footnote worker": "bot/server/test_processes.py",
    "footnote chat": "bot/cli/test_converse.py",
    "footnote chat --thread": "bot/cli/test_converse.py",
    "footnote migrate --to": "agent/storage/test_growing.py",
}
"""These need a process of their own, or Postgres."""


@pytest.fixture(params=sorted(Path(surface.__file__).parent.glob("surface-*")), ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture
def released(folder):
    return json.loads((folder / "surface.json").read_text())


def test_every_command_flag_and_argument_is_still_there(released):
    assert set(released["commands"]) - set(surface.declared()) == set()


def test_every_command_and_flag_is_run_by_a_test(folder, released):
    lines = [f" {line} " for line in surface.command_lines(folder)]

    def is_run(entry):
        command, _, flag = entry.removeprefix("footnote").partition(" <")[0].partition(" --")
        return any(f"{command} " in line and (not flag or f" --{flag} " in line) for line in lines)

    assert {entry for entry in released["commands"] if not is_run(entry)} <= RUN_ELSEWHERE.keys()


async def test_every_command_succeeds_and_prints_all_the_json_that_it_did(folder, released, model):
    printed = await surface.run_commands(folder, model)
    lost = {line: set(shape) - set(printed.get(line, ())) for line, shape in released["json"].items()}
    assert {line: paths for line, paths in lost.items() if paths} == {}


@pytest.mark.parametrize("source", ["file", "environment"])
def test_every_setting_is_read_as_it_was(source, folder, released, monkeypatch):
    monkeypatch.delenv("FOOTNOTE_HOME")
    if source == "file":
        monkeypatch.setenv("FOOTNOTE_CONFIG", str(folder / "footnote.toml"))
    else:
        for name, value in tomllib.loads((folder / "footnote.toml").read_text()).items():
            monkeypatch.setenv(released["settings"][name]["variable"], as_variable(value))
    expected = {name: setting["value"] for name, setting in released["settings"].items()}
    assert without_new_keys(surface.values(load_settings()), expected) == expected


def as_variable(value):
    if isinstance(value, list) and not isinstance(value[0], dict):
        return ",".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value)


def without_new_keys(now, then):
    if isinstance(now, dict):
        return {key: without_new_keys(value, then[key]) for key, value in now.items() if key in then}
    return [without_new_keys(*pair) for pair in zip(now, then, strict=True)] if isinstance(now, list) else now


async def test_every_route_answers_as_it_did_with_the_same_metrics(released, start_bot, monkeypatch):
    async with Slack(http=True) as slack:
        serving(slack, monkeypatch)
        bot = await start_bot(docs=None, port=0)
        seen = await surface.probe(bot.origin)
        await bot.stop()
    assert set(released["routes"]) - set(seen) == set()
