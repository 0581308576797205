import asyncio
import hashlib

import pytest
from aiohttp import web
from huggingface_hub import constants, hf_hub_download

from agent.providers import encoder, hub
from agent.settings.search import DEFAULT_RERANKER_MODEL
from tests.standins.server import StandIn

PINNED, LATER = hub.MEASURED[DEFAULT_RERANKER_MODEL].revision, "1" * 40


class Hub(StandIn):
    """The reranker's repository, with two builds and a main branch that has moved on."""

    def __init__(self):
        super().__init__()
        self.commits = {"main": LATER, LATER: LATER, PINNED: PINNED}
        self.app.router.add_get(f"/{DEFAULT_RERANKER_MODEL}/resolve/{{revision}}/{{name:.*}}", self._file)

    async def _file(self, request):
        commit, name = self.commits.get(request.match_info["revision"]), request.match_info["name"]
        if not commit or name not in ("onnx/model.onnx", "model.safetensors"):
            return web.Response(status=404, headers={"X-Error-Code": "EntryNotFound" if commit else "RevisionNotFound"})
        body = f"{name} at {commit}".encode()
        return web.Response(body=body, headers={"X-Repo-Commit": commit, "ETag": hashlib.sha256(body).hexdigest()})


@pytest.fixture
async def server(tmp_path, monkeypatch):
    async with Hub() as running:
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, running.origin)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", running.origin)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield running


async def weights():
    return (await asyncio.to_thread(hub.fetch, DEFAULT_RERANKER_MODEL, *encoder.WEIGHTS)).read_text()


async def test_the_measured_build_of_the_reranker_is_taken_and_then_needs_no_network(server, monkeypatch):
    assert await weights() == f"model.safetensors at {PINNED}"
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert await weights() == f"model.safetensors at {PINNED}"


async def test_a_mirror_of_the_main_branch_alone_serves_with_a_warning(server, caplog):
    del server.commits[PINNED]
    assert await weights() == f"model.safetensors at {LATER}"
    assert "tested build" in caplog.text


async def test_a_build_that_was_downloaded_before_still_works_offline_and_is_replaced_online(server, monkeypatch):
    await asyncio.to_thread(hf_hub_download, DEFAULT_RERANKER_MODEL, "onnx/model.onnx")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert await weights() == f"onnx/model.onnx at {LATER}"
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    assert await weights() == f"model.safetensors at {PINNED}"
