"""Does search slow down as the documents grow? Times the same questions over 10,000 and 100,000 passages.

    python -m benchmarks.search FOLDER [--work DIR] [--sizes 10000 100000] [--questions 100]

FOLDER holds corpus.jsonl and questions.jsonl. Embedding 100,000 passages would take half an hour, so a sample is
embedded and the rest are copies of it, each with a word of its own and a displaced vector. Every search runs for real.
The reranker's work does not depend on the size, so the time without it is shown too.
"""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from agent.core.evidence import Passage
from agent.core.request import ALL_COLLECTIONS
from agent.knowledge import document_writer, store
from agent.knowledge.chunking.chunker import chunk_text, embedded_text
from agent.providers.embeddings import Embedder, Vectors
from agent.providers.reranker import Reranker
from agent.retrieval.retriever import Retriever
from agent.settings import Settings
from agent.storage import open_database
from agent.storage.tables.knowledge import vectors
from bot.cli.batch import QuestionRow, read_rows
from bot.settings import load_settings

SAMPLE = 2000
DISPLACEMENT = 0.6


class TimedReranker(Reranker):
    spent: list[float] = []  # noqa: RUF012

    async def score(self, query: str, texts: Sequence[str]) -> list[float]:
        started = time.perf_counter()
        scores = await super().score(query, texts)
        self.spent.append(time.perf_counter() - started)
        return scores


def sample(folder: Path) -> list[Passage]:
    passages: list[Passage] = []
    with (folder / "corpus.jsonl").open(encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            passages += chunk_text(str(row["id"]), row["title"], row["text"])
            if len(passages) >= SAMPLE:
                break
    return passages[:SAMPLE]


def add_copy(connection: sa.Connection, number: int, passages: Sequence[Passage], rows: Vectors, name: str) -> None:
    noise = np.random.default_rng(number).normal(size=rows.shape) * DISPLACEMENT / rows.shape[1] ** 0.5
    moved = rows + noise * bool(number)
    moved /= np.linalg.norm(moved, axis=1, keepdims=True)
    documents = []
    for index, passage in enumerate(passages):
        id_ = f"{number}-{index}"
        copy = replace(passage, document=id_, text=f"{passage.text}\ncopy{number}x{index}")
        documents.append(document_writer.prepare(id_, id_, id_, [copy], collection="default", source="benchmark"))
    connection.execute(
        vectors.insert(),
        [
            {"text_hash": one.text_hashes[0], "embedder": name, "vector": row.astype(store.STORED_VECTOR).tobytes()}
            for one, row in zip(documents, moved, strict=True)
        ],
    )
    document_writer.store_documents(connection, "default", "benchmark", documents)


async def stock(settings: Settings, size: int, passages: Sequence[Passage], embedded: dict[str, Vectors]) -> None:
    embedder = Embedder.from_settings(settings)
    async with open_database(settings) as db:
        held = sum((await db.read(store.passage_counts)).values())
        for start in range(held, size, len(passages)):
            if not embedded:
                embedded["sample"] = await embedder.embed_passages([embedded_text(one) for one in passages])
            count = min(len(passages), size - start)
            await db.write(
                add_copy, start // len(passages), passages[:count], embedded["sample"][:count], embedder.name
            )


async def measure(settings: Settings, questions: Sequence[QuestionRow]) -> dict[str, float]:
    reranker = TimedReranker(settings.reranker_model, settings.model_threads)
    async with open_database(settings) as db:
        retriever = Retriever(settings, settings.home, db, Embedder.from_settings(settings), reranker)
        started = time.perf_counter()
        await retriever.refresh()
        opening = time.perf_counter() - started
        await retriever.search("How are the models loaded?", collections=ALL_COLLECTIONS)
        whole, unread = [], []
        for row in questions:
            reranker.spent.clear()
            started = time.perf_counter()
            await retriever.search(row.question, history=row.said, collections=frozenset({"default"}))
            whole.append(time.perf_counter() - started)
            unread.append(whole[-1] - sum(reranker.spent))
        await retriever.close()
    return {
        "index_seconds": round(opening, 1),
        "median_ms": round(1000 * statistics.median(whole), 1),
        "without_reranker_ms": round(1000 * statistics.median(unread), 1),
    }


async def compare(
    passages: Sequence[Passage], questions: Sequence[QuestionRow], sizes: Sequence[int], work: Path
) -> None:
    embedded: dict[str, Vectors] = {}
    homes = {size: load_settings(home=work / str(size), database_url=None, chroma_url=None) for size in sizes}
    for size, settings in homes.items():
        print(f"Storing {size:,} passages", file=sys.stderr)
        await stock(settings, size, passages, embedded)
    results = []
    for size, settings in homes.items():
        results.append(await measure(settings, questions))
        print(json.dumps({"passages": size} | results[-1]), flush=True)
    timed = ("median_ms", "without_reranker_ms")
    print(json.dumps({"ratio": {name: round(results[-1][name] / results[0][name], 2) for name in timed}}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path, help="keeps the databases and indexes between runs")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--questions", type=int, default=100)
    given = parser.parse_args()
    questions = read_rows(given.folder / "questions.jsonl", QuestionRow)[: given.questions]
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(
            compare(sample(given.folder)[: min(given.sizes)], questions, given.sizes, given.work or Path(scratch))
        )


if __name__ == "__main__":
    main()
