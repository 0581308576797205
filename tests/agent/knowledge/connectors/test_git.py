"""Repositories are read alike with git and without, from git's own server program."""

import asyncio
import os
import shutil
import subprocess

import pytest
from aiohttp import encode_basic_auth, web

from agent.knowledge.sync import ingest
from agent.storage import open_database
from agent.storage.tables.knowledge import passages
from bot.settings import load_settings
from tests.standins.server import StandIn

GIT = shutil.which("git")
HISTORY = """
git init -qb main && git config user.name T && git config user.email t@t.test && mkdir guide
echo Tagged. > guide/a.md && git add . && git commit -qm One && git tag -am One v1
git checkout -qb next/up && echo Coming. > guide/a.md && git commit -qam Two
git checkout -q main && echo Current. > guide/a.md && git commit -qam Three
"""


class Forge(StandIn):
    """One private repository, over git's HTTP protocol."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.hangs = False
        self.app.router.add_route("*", "/docs.git/{path:.*}", self._upload_pack)

    def url(self, token="s3cret"):
        return self.origin.replace("//", f"//me:{token}@") + "/docs.git"

    async def _upload_pack(self, request):
        if self.hangs:
            await asyncio.Event().wait()
        if request.headers.get("Authorization") != encode_basic_auth("me", "s3cret"):
            return web.Response(status=401, headers={"WWW-Authenticate": "Basic"})
        lists = request.method == "GET"
        command = [GIT, "upload-pack", "--stateless-rpc", *["--advertise-refs"] * lists, self.folder]
        version = {"GIT_PROTOCOL": request.headers.get("Git-Protocol", "")}
        out = await asyncio.to_thread(subprocess.check_output, command, input=await request.read(), env=version)
        return web.Response(
            body=b"001e# service=git-upload-pack\n0000" * lists + out,
            content_type=f"application/x-git-upload-pack-{'advertisement' if lists else 'result'}",
        )


@pytest.fixture
async def forge(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    await asyncio.to_thread(subprocess.run, ["sh", "-ec", HISTORY], check=True, cwd=folder)
    async with Forge(folder) as server:
        yield server


@pytest.fixture(params=["git", "no git"])
async def sync(request, forge, monkeypatch):
    """Returns the report's error, and the texts that are stored."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    if request.param == "no git":
        monkeypatch.setenv("PATH", "/nowhere")
    async with open_database(load_settings()) as db:

        async def run(location, **settings):
            report = await ingest(db, load_settings(**settings), location, name="docs")
            return report.error, await db.read(
                lambda connection: [r.text for r in connection.execute(passages.select())]
            )

        yield run


@pytest.mark.parametrize(("part", "text"), [("", "Current."), ("#next/up:guide", "Coming."), ("#v1", "Tagged.")])
async def test_the_default_branch_another_or_a_tag_is_read(sync, forge, part, text):
    assert await sync(forge.url() + part) == (None, [text])


async def test_a_failed_clone_names_its_cause_without_the_token_and_keeps_what_was_read(sync, forge):
    assert await sync(f"git+file://{forge.folder}") == (None, ["Current."])
    for location, cause in ((forge.url("wr0ng"), "your access"), (forge.url() + "#gone", "gone")):
        error, texts = await sync(location)
        assert cause in error.partition("cannot be cloned")[2] and texts == ["Current."]
        assert "wr0ng" not in error and "s3cret" not in error


async def test_a_server_that_hangs_is_given_up_on(sync, forge):
    forge.hangs = True
    assert "FOOTNOTE_FETCH_TIMEOUT" in (await sync(forge.url(), fetch_timeout=0.01))[0]
