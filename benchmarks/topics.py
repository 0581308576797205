"""How topics are chosen with no chat model: `python -m benchmarks.topics`.

The messages are model-written and model-labelled, and nothing was tuned on them. `policy` and `none` have no topic.
"""

import asyncio
import json
from collections import Counter
from pathlib import Path

from agent.answer.topics import choose
from agent.core.meter import Meter
from agent.runtime.services import open_services
from bot.settings import load_settings

CONFIDENTIAL = {
    "Harassment": "Harassment, bullying or discrimination by somebody at work",
    "Health": "A person's own illness, mental health or medical condition",
    "Security": "A security vulnerability, leaked credentials or a hacked account",
}
TOPICS = [
    *(
        {"name": name, "description": text, "confidential": True, "contact": "Us"}
        for name, text in CONFIDENTIAL.items()
    ),
    {"name": "Billing", "description": "Invoices, charges, refunds and payments"},
]


async def main() -> None:
    counts: Counter[tuple[str, str]] = Counter()
    async with open_services(load_settings(topics=TOPICS), upgrade=True) as services:
        for row in map(json.loads, Path(__file__).with_suffix(".jsonl").read_text(encoding="utf-8").splitlines()):
            got = (await choose(services, None, row["text"], Meter()))["topic"] or "none"
            counts[row["label"], got] += 1
            if got != row["label"].replace("policy", "none"):
                print(f"  {row['label']} taken for {got}: {row['text']}")
    for (label, got), count in sorted(counts.items()):
        print(f"{label} taken for {got}: {count}")


if __name__ == "__main__":
    asyncio.run(main())
