import numpy as np
import pytest

from agent.core.errors import FootnoteError, UsageError
from agent.providers.embeddings import Embedder
from bot.settings import load_settings
from tests.standins.embeddings import EmbeddingServer
from tests.standins.model import Error


@pytest.fixture
async def server():
    async with EmbeddingServer() as running:
        yield running


async def test_the_server_is_sent_text_and_never_token_ids_b21(server):
    settings = load_settings(
        **server.settings(), embedding_passage_prefix="passage: ", embedding_query_prefix="query: "
    )
    embedder = Embedder.from_settings(settings)
    vectors = await embedder.embed_passages([f"text {n}" for n in range(70)])
    await embedder.embed_queries(["again", "again"])
    await embedder.embed_queries(["again"])
    assert server.texts == [*(f"passage: text {n}" for n in range(70)), "query: again"]
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)


async def test_the_chat_key_goes_to_the_chat_server_alone(server):
    await Embedder.from_settings(load_settings(**server.settings(), openai_api_key="sk-chat")).embed_queries(["one"])
    assert "sk-chat" not in server.keys
    same = load_settings(**server.settings(), openai_api_key="sk-chat", openai_base_url=f"{server.origin}/v1")
    await Embedder.from_settings(same).embed_queries(["one"])
    assert "sk-chat" in server.keys


@pytest.mark.parametrize(
    ("status", "setting"), [(401, "FOOTNOTE_EMBEDDING_API_KEY"), (404, "FOOTNOTE_EMBEDDING_MODEL")]
)
async def test_a_refusal_names_the_setting_to_check(server, status, setting):
    server.refuse = status
    with pytest.raises(FootnoteError, match=f"answered {status}.*{setting}"):
        await Embedder.from_settings(load_settings(**server.settings())).embed_queries(["one"])


async def test_an_address_keeps_its_api_version(server):
    address = f"{server.origin}/openai/deployments/ours/embeddings?api-version=2024-10-21"
    settings = load_settings(**server.settings() | {"embedding_url": address}, embedding_api_key="key")
    await Embedder.from_settings(settings).embed_queries(["one"])
    assert server.texts == ["one"]


@pytest.mark.parametrize("wrapping", ["list", "ok"])
async def test_an_error_keeps_its_cause_and_a_passing_one_is_waited_out(server, wrapping):
    errors = [Error(402, None, "Pay first.", wrapping=wrapping), Error(429, retry_after=0.01, wrapping=wrapping)]
    server.rule = lambda _: errors.pop()
    with pytest.raises(FootnoteError, match=r"402 Pay first.*Add credit"):
        await Embedder.from_settings(load_settings(**server.settings())).embed_queries(["one"])


@pytest.mark.parametrize("is_refused", [lambda body: len(body["input"]) > 10, lambda body: "base64" in body.values()])
async def test_the_batch_size_and_the_encoding_are_learnt_from_refusals(server, is_refused):
    refused = []
    server.rule = lambda body: (refused.append(body) or Error(400)) if is_refused(body) else None
    embedder, texts = Embedder.from_settings(load_settings(**server.settings())), [f"text {n}" for n in range(30)]
    first = await embedder.embed_passages(texts)
    refused.clear()
    assert np.array_equal(await embedder.embed_passages(texts), first)
    assert (server.texts, refused) == (texts * 2, [])


def test_a_server_needs_a_model_name():
    with pytest.raises(UsageError, match="FOOTNOTE_EMBEDDING_MODEL"):
        Embedder.from_settings(load_settings(embedding_url="http://127.0.0.1:1/v1"))
