"""Reading the held-out wordings, which are model-labelled and must never be copied into the examples."""

import csv
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.answer.overhear import CHATTER, wants_person
from agent.core.errors import FootnoteError
from agent.intent import Intent, IntentReader, Reading, StaffIntent
from agent.intent.similarity import examples, words_of
from agent.providers.embeddings import Vectors

HELD_OUT = Path(__file__).parent / "fixtures" / "intents_held_out.tsv"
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


def held_out(path: Path = HELD_OUT, files: str = "*") -> list[dict[str, str]]:
    """Without any wording that is also an example."""
    seen = {tuple(words_of(text)) for text, _ in examples(files)}
    rows = csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [row for row in rows if tuple(words_of(row["text"])) not in seen]


async def measure(triage: IntentReader) -> list[Outcome]:
    await triage.read("Is everything loaded before the clock starts?")
    outcomes = []
    for row in held_out():
        expected, started = Intent(row["intent"]), time.process_time()
        got = await triage.read(row["text"], after="answer" if expected in FOLLOWS_AN_ANSWER else None)
        outcomes.append(Outcome(row["language"], row["text"], expected, got, (time.process_time() - started) * 1000))
    return outcomes


async def overhear(triage: IntentReader) -> dict[tuple[str, str], list[str]]:
    """Posts of a listening channel, by what they are and what they were taken for."""
    found: dict[tuple[str, str], list[str]] = {}
    for row in held_out(HELD_OUT.with_name("overheard_held_out.tsv"), "**/*"):
        reading = await triage.read(row["text"], overheard=True)
        got = "person" if wants_person(reading) else "chatter" if reading.intent in CHATTER else "question"
        found.setdefault((row["kind"], got), []).append(row["text"])
    return found


async def measure_staff(triage: IntentReader) -> list[tuple[str, str, StaffIntent | None, bool]]:
    """Each text, its label (`none` for a look-alike), and how it was read."""
    rows = (line.split("\t") for line in HELD_OUT.with_name("staff_held_out.tsv").read_text("utf-8").splitlines()[1:])
    return [(text, label, *await triage.read_staff(text)) for label, text in rows]


class Unreachable:
    """An embedding model that always fails."""

    calls = 0

    async def embed(self, texts: Sequence[str]) -> Vectors:
        self.calls += 1
        raise FootnoteError("The embedding server is down.")


def is_searched(reading: Reading) -> bool:
    return reading.intent in SEARCHED or (reading.intent is Intent.SOURCES and not reading.sure)
