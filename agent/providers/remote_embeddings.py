"""Embeddings from an OpenAI-compatible server."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray
from pydantic import SecretStr

from agent.core.errors import FootnoteError, UsageError
from agent.core.retry import Backoff, Transient
from agent.providers.address import Address
from agent.providers.failures import ACCOUNT_REMEDIES, FailureReason
from agent.providers.proxy import proxy_for
from agent.providers.server_errors import ServerError, raise_for_error
from agent.settings.providers import OPENAI_URL, ProviderSettings
from agent.settings.search import DEFAULT_EMBEDDING_MODEL
from agent.text.plain import storable

if TYPE_CHECKING:
    from langchain_openai import OpenAIEmbeddings

TEXTS_PER_REQUEST = 64
MAX_CHARS = 4000
BACKOFF = Backoff(0.5, 60, tries=3)

REMEDIES = ACCOUNT_REMEDIES | {FailureReason.REJECTED: "Check FOOTNOTE_EMBEDDING_MODEL and FOOTNOTE_EMBEDDING_URL."}
REMEDY = "Check the server and FOOTNOTE_EMBEDDING_MODEL."


class RemoteEmbeddingModel:
    def __init__(self, url: str, settings: ProviderSettings) -> None:
        if settings.embedding_model == DEFAULT_EMBEDDING_MODEL:
            raise UsageError("FOOTNOTE_EMBEDDING_URL is set, but no model. Name one in FOOTNOTE_EMBEDDING_MODEL.")
        self._url = url
        self._settings = settings
        self._form = TEXTS_PER_REQUEST, "base64"
        """The texts in a request and the vectors' encoding, as far as the server has accepted them."""

    async def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        cleaned = [storable(text[:MAX_CHARS]).strip() or "." for text in texts]
        size, encoding = self._form
        vectors: list[list[float]] = []
        while batch := cleaned[len(vectors) : len(vectors) + size]:
            try:
                vectors += await self._send(batch, encoding)
            except ServerError as error:
                is_refused = error.is_bad_request or error.reason is FailureReason.OVERFLOW
                names_encoding = "encoding" in error.said or "base64" in error.said
                if is_refused and encoding == "base64" and (names_encoding or len(batch) == 1):
                    size, encoding = self._form[0], "float"
                elif is_refused and len(batch) > 1:
                    size = len(batch) // 2
                elif error.is_about_key or error.status == 403:  # its words may hold a part of the key
                    raise self._failure(f"answered {error.status}", "Check FOOTNOTE_EMBEDDING_API_KEY.") from error
                else:
                    remedy = REMEDIES.get(error.reason, REMEDY)
                    raise self._failure(f"answered {str(error).rstrip('.')}", remedy) from error
        try:
            array = np.array(vectors, np.float32)
        except (ValueError, TypeError) as error:
            raise self._failure("sent broken embeddings", REMEDY) from error
        if array.ndim != 2 or not np.isfinite(array).all():
            raise self._failure("sent broken embeddings", REMEDY)
        self._form = size, encoding
        return array

    async def _send(self, texts: list[str], encoding: str) -> list[list[float]]:
        try:
            return await BACKOFF.retry(lambda: asyncio.to_thread(self._request, texts, encoding))
        except Transient as error:
            raise (error.__cause__ or error) from None

    def _request(self, texts: list[str], encoding: str) -> list[list[float]]:
        import openai

        check_address = "Check the server and FOOTNOTE_EMBEDDING_URL."
        # Left to itself the SDK asks for base64, and takes either.
        options: dict[str, Any] = {"encoding_format": "float"} if encoding == "float" else {}
        try:
            vectors = self._client.embed_documents(texts, **options)
        except ServerError as error:
            if error.may_pass:
                raise Transient(str(error), error.after) from error
            raise
        except openai.APIError as error:
            raise Transient(str(error)) from self._failure("cannot be reached", check_address)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise self._failure("sent no embeddings", check_address) from error
        if len(vectors) != len(texts):
            raise self._failure("sent broken embeddings", REMEDY)
        return vectors

    def _failure(self, what: str, remedy: str) -> FootnoteError:
        return FootnoteError(f"The embedding server at {urlsplit(self._url).hostname} {what}. {remedy}")

    @cached_property
    def _client(self) -> "OpenAIEmbeddings":
        import openai
        from langchain_openai import OpenAIEmbeddings

        settings, address = self._settings, Address.of(self._url)
        same_server = urlsplit(self._url)[:2] == urlsplit(settings.openai_base_url or OPENAI_URL)[:2]
        key = settings.embedding_api_key or (settings.openai_api_key if same_server else None)
        return OpenAIEmbeddings(
            model=settings.embedding_model,
            openai_api_base=address.base,
            default_query=address.query,
            default_headers=address.headers(key),
            openai_api_key=key or SecretStr("none"),
            request_timeout=settings.model_timeout,
            max_retries=0,
            check_embedding_ctx_length=False,  # it would send token ids, which Ollama refuses
            http_client=openai.DefaultHttpxClient(
                proxy=proxy_for(self._url), trust_env=False, event_hooks={"response": [raise_for_error]}
            ),
        )
