"""Embeddings from an OpenAI-compatible server."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray
from pydantic import SecretStr

from agent.core.errors import FootnoteError, UsageError
from agent.providers.proxy import proxy_for
from agent.settings.providers import OPENAI_URL, ProviderSettings
from agent.settings.search import DEFAULT_EMBEDDING_MODEL
from agent.text.plain import storable

if TYPE_CHECKING:
    from langchain_openai import OpenAIEmbeddings

TEXTS_PER_REQUEST = 64
MAX_CHARS = 4000


class RemoteEmbeddingModel:
    def __init__(self, url: str, settings: ProviderSettings) -> None:
        if settings.embedding_model == DEFAULT_EMBEDDING_MODEL:
            raise UsageError("FOOTNOTE_EMBEDDING_URL is set, but no model. Name one in FOOTNOTE_EMBEDDING_MODEL.")
        self._url = url
        self._settings = settings

    async def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return await asyncio.to_thread(self._embed, [storable(text[:MAX_CHARS]).strip() or "." for text in texts])

    def _embed(self, texts: list[str]) -> NDArray[np.float32]:
        import openai

        try:
            vectors = np.array(self._client.embed_documents(texts), np.float32)
        except openai.APIStatusError as error:
            setting = "FOOTNOTE_EMBEDDING_API_KEY" if error.status_code in (401, 403) else "FOOTNOTE_EMBEDDING_MODEL"
            raise self._failure(f"answered {error.status_code}", setting) from error
        except openai.APIError as error:
            raise self._failure("cannot be reached", "FOOTNOTE_EMBEDDING_URL") from error
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise self._failure("sent no embeddings", "FOOTNOTE_EMBEDDING_URL") from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise self._failure("sent broken embeddings", "FOOTNOTE_EMBEDDING_MODEL")
        return vectors

    def _failure(self, what: str, setting: str) -> FootnoteError:
        host = urlsplit(self._url).hostname
        return FootnoteError(f"The embedding server at {host} {what}. Check the server and {setting}.")

    @cached_property
    def _client(self) -> "OpenAIEmbeddings":
        import openai
        from langchain_openai import OpenAIEmbeddings

        settings = self._settings
        same_server = urlsplit(self._url)[:2] == urlsplit(settings.openai_base_url or OPENAI_URL)[:2]
        key = settings.embedding_api_key or (settings.openai_api_key if same_server else None)
        return OpenAIEmbeddings(
            model=settings.embedding_model,
            openai_api_base=self._url,
            openai_api_key=key or SecretStr("none"),
            request_timeout=settings.model_timeout,
            max_retries=2,
            chunk_size=TEXTS_PER_REQUEST,
            check_embedding_ctx_length=False,  # it would send token ids, which Ollama refuses
            http_client=openai.DefaultHttpxClient(proxy=proxy_for(self._url), trust_env=False),
        )
