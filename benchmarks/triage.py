"""How often triage is right: `python -m benchmarks.triage [FOLDER...]`.

The held-out wordings are model-labelled, and must never be copied into the examples. Each FOLDER holds a
`questions.jsonl` of real questions, all of which should reach the search.
"""

import argparse
import asyncio
import csv
import logging
import statistics
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.core.errors import FootnoteError
from agent.intent import Intent, IntentReader, Reading
from agent.intent.similarity import examples, words_of
from agent.providers.embeddings import Embedder, Vectors
from agent.settings import load_settings
from bot.cli.batch import QuestionRow, read_rows

HELD_OUT = Path(__file__).parent / "data" / "triage_held_out.tsv"
SEARCHED = (Intent.QUESTION, Intent.INCIDENT, Intent.OFF_TOPIC, Intent.VAGUE)
FOLLOWS_AN_ANSWER = (
    Intent.SOURCES,
    Intent.NOT_HELPED,
    Intent.THANKS,
    Intent.SUMMARY,
    Intent.YES,
    Intent.NO,
    Intent.QUESTION,
)


@dataclass(frozen=True, slots=True)
class Outcome:
    language: str
    text: str
    expected: Intent
    got: Reading
    cpu_ms: float

    @property
    def right(self) -> bool:
        return self.got.intent is self.expected


def held_out() -> list[dict[str, str]]:
    """Without any wording that is also an example."""
    seen = {tuple(words_of(text)) for text, _ in examples()}
    rows = csv.DictReader(HELD_OUT.read_text(encoding="utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [row for row in rows if tuple(words_of(row["text"])) not in seen]


async def measure(triage: IntentReader) -> list[Outcome]:
    await triage.read("Is everything loaded before the clock starts?")
    outcomes = []
    for row in held_out():
        expected, started = Intent(row["intent"]), time.process_time()
        got = await triage.read(row["text"], after="answer" if expected in FOLLOWS_AN_ANSWER else None)
        outcomes.append(Outcome(row["language"], row["text"], expected, got, (time.process_time() - started) * 1000))
    return outcomes


class Unreachable:
    """An embedding model that always fails."""

    calls = 0

    async def embed(self, texts: Sequence[str]) -> Vectors:
        self.calls += 1
        raise FootnoteError("The embedding server is down.")


def is_searched(reading: Reading) -> bool:
    return reading.intent in SEARCHED or (reading.intent is Intent.SOURCES and not reading.sure)


def share(outcomes: Sequence[Outcome]) -> str:
    right = sum(outcome.right for outcome in outcomes)
    return f"{right}/{len(outcomes)} = {right / len(outcomes):.3f}"


async def main(folders: Sequence[Path]) -> None:
    triage = IntentReader(Embedder.from_settings(load_settings()))
    outcomes = await measure(triage)
    for miss in (outcome for outcome in outcomes if not outcome.right):
        print(f"  {miss.expected} read as {miss.got.intent}: {miss.text}")
    print(f"all: {share(outcomes)}; median {statistics.median(o.cpu_ms for o in outcomes):.1f} ms of CPU")
    for language in sorted({outcome.language for outcome in outcomes}):
        print(f"{language}: {share([outcome for outcome in outcomes if outcome.language == language])}")
    real = [outcome for outcome in outcomes if outcome.expected in (Intent.QUESTION, Intent.INCIDENT)]
    print(f"questions and incidents searched: {sum(is_searched(outcome.got) for outcome in real)}/{len(real)}")
    logging.getLogger("agent.intent").setLevel(logging.ERROR)
    print(f"with a failing embedder: {share(await measure(IntentReader(Embedder('unreachable', Unreachable()))))}")
    for folder in folders:
        rows = read_rows(folder / "questions.jsonl", QuestionRow)
        readings = [await triage.read(row.question, after="answer" if row.history else None) for row in rows]
        others = Counter(reading.intent.value for reading in readings if not is_searched(reading))
        print(f"{folder.name}: {len(rows) - others.total()}/{len(rows)} searched; the rest: {dict(others)}")
        for row, reading in zip(rows, readings, strict=True):
            if not is_searched(reading):
                print(f"  read as {reading.intent}: {row.question[-100:]!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    asyncio.run(main(parser.parse_args().folders))
