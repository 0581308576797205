"""The vector index: Chroma, in a folder or on a server. It holds ids and vectors, no text. Every method blocks."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import chromadb
import numpy as np
from chromadb.api import ClientAPI
from chromadb.config import Settings as ChromaSettings
from langchain_chroma import Chroma
from numpy.typing import NDArray

from agent.core.errors import FootnoteError
from agent.knowledge.store import PassageChange, batches
from agent.providers.proxy import is_loopback
from agent.settings.search import SearchSettings

SERVER_SECONDS = 30
PAGE = 5000


class VectorIndex:
    def __init__(self, name: str, folder: Path, settings: SearchSettings) -> None:
        self._folder = folder
        self._url = url = settings.chroma_url
        with self._explained():
            private = ChromaSettings(anonymized_telemetry=False)
            self._client = _connect(url, settings, private) if url else chromadb.PersistentClient(folder, private)
            try:
                self._store = Chroma(
                    name, client=self._client, collection_configuration={"hnsw": {"space": "cosine", "ef_search": 160}}
                )
                # LangChain writes only what it embeds itself, and our vectors come from the database.
                self._collection = self._client.get_collection(name, embedding_function=None)
                if not url:
                    self._collection.count()  # which loads the index
                    self._wipe_stray_memory()
            except BaseException:
                self.close()
                raise

    @property
    def id(self) -> str:
        """Changes when the index is deleted and made again."""
        return str(self._collection.id)

    def count(self) -> int:
        with self._explained():
            return self._collection.count()

    def ids(self) -> list[str]:
        pages = range(0, self.count(), PAGE)
        with self._explained():
            return [id_ for start in pages for id_ in self._store.get(limit=PAGE, offset=start, include=[])["ids"]]

    def remove(self, ids: Sequence[str]) -> None:
        with self._explained():
            for some in batches(ids, PAGE):
                self._store.delete(some)

    def write(self, changes: Sequence[PassageChange]) -> None:
        """Safe to repeat, and to do from several processes on one server."""
        self.remove([change.id for change in changes if not change.passage])
        added = {c.id: (c.passage.collection, c.vector) for c in changes if c.passage and c.vector is not None}
        with self._explained():
            if added:  # an id stands for its text, so what is there already is right
                for present in self._store.get(list(added), include=[])["ids"]:
                    del added[present]
            if added:
                self._collection.upsert(
                    list(added),
                    embeddings=np.stack([vector for _, vector in added.values()]),
                    metadatas=[{"collection": collection} for collection, _ in added.values()],
                    documents=[""] * len(added),
                )
                self._wipe_stray_memory()

    def search(self, vector: NDArray[np.float32], collections: Collection[str] | None, limit: int) -> list[str]:
        """Passage ids, the nearest first."""
        hits = self._nearest(vector, limit, None)
        if collections is None:
            return list(hits)
        # A filter makes Chroma thirty times slower, so it is the last resort.
        allowed = [id_ for id_, collection in hits.items() if collection in collections]
        if len(hits) < limit or 2 * len(allowed) >= limit:
            return allowed
        return list(self._nearest(vector, limit, {"collection": {"$in": sorted(collections)}}))

    def close(self) -> None:
        self._client.close()  # type: ignore[attr-defined]

    def _wipe_stray_memory(self) -> None:
        """Until it first saves an index, Chroma fills these files with freed memory, questions and all (its #7688)."""
        for path in (*self._folder.glob("*/data_level0.bin"), *self._folder.glob("*/length.bin")):
            if not path.with_name("index_metadata.pickle").exists():
                with path.open("r+b") as file:
                    file.write(bytes(path.stat().st_size))

    def _nearest(self, vector: NDArray[np.float32], limit: int, where: dict[str, Any] | None) -> dict[str, str]:
        with self._explained():
            found = self._store.similarity_search_by_vector(vector.tolist(), limit, where)
        return {str(hit.id): hit.metadata.get("collection", "") for hit in found}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in Chroma's Rust core is no Exception
            cause = type(error).__name__
            if self._url:
                server = urlsplit(self._url).netloc.rpartition("@")[2]
                remedy = "Check it, CHROMA_URL, CHROMA_API_KEY, CHROMA_TENANT and CHROMA_DATABASE."
                raise FootnoteError(f"Chroma at {server} cannot be used ({cause}). {remedy}") from error
            raise FootnoteError(f"The vector index failed ({cause}). Delete {self._folder.parent}.") from error


def _connect(url: str, settings: SearchSettings, private: ChromaSettings) -> ClientAPI:
    parts = urlsplit(url)
    if is_loopback(url):  # Chroma's client takes its proxy from the environment alone
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
        if parts.hostname not in exempt.split(",") and exempt != "*":
            os.environ["no_proxy"] = f"{exempt},{parts.hostname}".lstrip(",")
    secure = parts.scheme == "https"
    address = url.rstrip("/").removesuffix("/api/v2") + "/api/v2"
    token = settings.chroma_api_key.get_secret_value().strip() if settings.chroma_api_key else None
    client = chromadb.HttpClient(
        address,
        parts.port or (443 if secure else 80),
        ssl=secure,
        # Chroma's own service reads the first; a proxy before a server may read either.
        headers={"X-Chroma-Token": token, "Authorization": f"Bearer {token}"} if token else None,
        settings=private,
        tenant=settings.chroma_tenant,
        database=settings.chroma_database,
    )
    # It has no setting for a time-out, and would wait for ever.
    client._server._session.timeout = SERVER_SECONDS  # type: ignore[attr-defined]
    return client
