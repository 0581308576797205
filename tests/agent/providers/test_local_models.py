import shutil

import numpy as np
import pytest

from agent.core.errors import FootnoteError, UsageError
from agent.providers import hub
from agent.providers.embeddings import Embedder
from agent.providers.entailment import Entailment
from agent.providers.reranker import Reranker
from agent.settings.search import DEFAULT_EMBEDDING_MODEL
from bot.settings import load_settings


async def test_a_paraphrase_is_nearer_than_another_subject():
    texts = ["How do I reset my password?", "I forgot my login", "Mileage is repaid by the kilometre"]
    question, paraphrase, other = await Embedder.from_settings(load_settings()).embed_queries(texts)
    assert np.linalg.norm(question) == pytest.approx(1, abs=1e-5)
    assert question @ paraphrase > 0.5 > 0.2 > question @ other


async def test_a_vector_does_not_depend_on_its_batch():
    embedder = Embedder.from_settings(load_settings())
    texts = ["short", "", "a\x00b\ud800", "word " * 50_000, *(f"passage {n}" for n in range(9))]
    together = await embedder.embed_passages(texts)
    for index in (0, 2, 12):
        assert np.array_equal(together[index], (await embedder.embed_passages([texts[index]]))[0])


async def test_the_converted_reranker_gives_the_scores_of_its_model_card():
    texts = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    scores = await Reranker.from_settings(load_settings()).score("How many people live in Berlin?", texts)
    assert scores == pytest.approx([8.61, -4.32], abs=0.5)


async def test_a_model_can_be_a_local_folder(tmp_path):
    shutil.copy(hub.fetch(DEFAULT_EMBEDDING_MODEL, "onnx/model_quantized.onnx"), tmp_path / "model.onnx")
    shutil.copy(hub.fetch(DEFAULT_EMBEDDING_MODEL, "tokenizer.json"), tmp_path / "tokenizer.json")
    copied = await Embedder.from_settings(load_settings(embedding_model=str(tmp_path))).embed_queries(["hello"])
    assert np.array_equal(copied, await Embedder.from_settings(load_settings()).embed_queries(["hello"]))


async def test_a_folder_without_a_model_or_with_a_broken_one_is_named(tmp_path):
    embedder = Embedder.from_settings(load_settings(embedding_model=str(tmp_path)))
    with pytest.raises(UsageError, match="holds no onnx"):
        await embedder.embed_queries(["hello"])
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("half a download")
    with pytest.raises(FootnoteError, match="cannot be loaded"):
        await embedder.embed_queries(["hello"])


async def test_an_entailment_model_with_broken_weights_is_named_and_done_without(tmp_path, caplog):
    for name in ("config.json", "tokenizer.json"):
        shutil.copy(hub.fetch(load_settings().entailment_model, name), tmp_path / name)
    (tmp_path / "model.safetensors").write_text("half a download")
    assert await Entailment(str(tmp_path)).odds("It rains.", "It is wet.") is None
    assert "FOOTNOTE_ENTAILMENT_MODEL" in caplog.text


def test_offline_a_cached_model_works_and_another_names_the_remedy(monkeypatch):
    cached = hub.fetch(DEFAULT_EMBEDDING_MODEL, "tokenizer.json")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert hub.fetch(DEFAULT_EMBEDDING_MODEL, "tokenizer.json") == cached
    with pytest.raises(FootnoteError, match="point its setting at a local folder"):
        hub.fetch("example/not-downloaded", "tokenizer.json")


def test_a_mistyped_folder_is_not_taken_for_a_model():
    with pytest.raises(UsageError, match="neither a folder nor"):
        hub.fetch("/models/that/are/missing", "tokenizer.json")
