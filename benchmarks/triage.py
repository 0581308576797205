"""How often triage is right: `python -m benchmarks.triage [FOLDER...]`.

Each FOLDER holds a `questions.jsonl` of real questions, all of which should reach the search.
"""

import argparse
import asyncio
import logging
import statistics
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from agent.intent import Intent, IntentReader
from agent.providers.embeddings import Embedder
from bot.cli.batch import QuestionRow, read_rows
from bot.settings import load_settings
from tests.intents import Outcome, Unreachable, is_searched, measure, measure_staff, overhear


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
    for (kind, got), texts in sorted((await overhear(triage)).items()):
        print(f"overheard {kind} taken for {got}: {len(texts)}", *(texts if kind != got else ()), sep="\n  ")
    staffs = await measure_staff(triage)
    for label in dict.fromkeys(label for _, label, _, _ in staffs):
        read = [(got, sure) for _, expected, got, sure in staffs if expected == label]
        counts = Counter(str(got) if sure else "none" for got, sure in read)
        print(f"from staff, {label}: {dict(counts)}; a chat model would read {sum(bool(got) for got, _ in read)}")
    as_staffs = [await triage.read_staff(outcome.text) for outcome in real]
    taken, shown = sum(sure for _, sure in as_staffs), sum(bool(got) for got, _ in as_staffs)
    print(f"questions and incidents from staff: {taken}/{len(real)} misread; a chat model would read {shown}")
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
