"""What `footnote ingest` costs beside the embedding model alone, what an unchanged source costs, and its memory.

python -m benchmarks.ingest corpus.jsonl [--documents 500]
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from agent.knowledge import store
from agent.knowledge.chunking.chunker import embedded_text
from agent.providers.embeddings import Embedder
from agent.storage import open_database
from bot.settings import load_settings

SAMPLE_EVERY_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Run:
    seconds: float
    megabytes: list[int]
    """Resident memory, sampled from start to end."""


def ingest(source: Path | str, home: Path, *options: str) -> Run:
    """The real command, start-up and model loading included."""
    environment = os.environ | {"FOOTNOTE_HOME": str(home)}
    megabytes = []
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "bot", "ingest", source, *options], env=environment, stdout=sys.stderr
    ) as process:
        while process.returncode is None:
            try:
                process.wait(SAMPLE_EVERY_SECONDS)
            except subprocess.TimeoutExpired:
                shown = subprocess.run(["ps", "-o", "rss=", "-p", str(process.pid)], capture_output=True, check=False)
                megabytes.append(int(shown.stdout.strip() or 0) // 1024)
    if process.returncode:
        sys.exit("The ingest failed.")
    return Run(time.perf_counter() - began, megabytes)


async def model_alone(home: Path) -> tuple[int, int, float]:
    """Passages, distinct texts, and the seconds that the loaded model takes for those in one call on all cores."""
    settings = load_settings(home=home)
    async with open_database(settings) as db:
        changes = await db.read(store.changes, 0, None, sys.maxsize)
    texts = list({embedded_text(change.passage) for change in changes.items if change.passage})
    embedder = Embedder.from_settings(settings)
    await embedder.embed_passages(texts[:8])
    began = time.perf_counter()
    await embedder.embed_passages(texts)
    return len(changes.items), len(texts), time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines of {id, title, text}")
    parser.add_argument("--documents", type=int, help="take only the first so many")
    arguments = parser.parse_args()
    if load_settings().database_url:
        sys.exit("This measures a scratch SQLite database. Unset DATABASE_URL.")
    with tempfile.TemporaryDirectory() as scratch, arguments.corpus.open("rb") as rows:
        corpus, home = Path(scratch, "corpus.jsonl"), Path(scratch, "home")
        corpus.write_bytes(b"".join(islice(rows, arguments.documents)))
        first, again = ingest(corpus, home), ingest(corpus, home)
        passages, texts, alone = asyncio.run(model_alone(home))
    memory = first.megabytes or [0]
    figures = {
        "cores": os.cpu_count(),
        "passages": passages,
        "distinct_texts": texts,
        "ingest_seconds": round(first.seconds, 1),
        "model_alone_seconds": round(alone, 1),
        "ingest_over_model": round(first.seconds / alone, 2),
        "unchanged_seconds": round(again.seconds, 2),
        "unchanged_percent_of_first": round(100 * again.seconds / first.seconds, 2),
        "peak_megabytes_by_quarter": [max(memory[: len(memory) * part // 4 + 1]) for part in (1, 2, 3, 4)],
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
