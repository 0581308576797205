"""How well are drafts checked? Ingest examples/handbook first.

    python -m benchmarks.drafts benchmarks/drafts.jsonl

The drafts are model-written and model-labelled, and the check was shaped with them in view.
"""

import asyncio
import json
import sys
from collections import Counter
from pathlib import Path

from agent.answer.check_draft import check_draft
from agent.core.request import ALL_COLLECTIONS
from agent.runtime.services import open_services
from bot.settings import load_settings

EXPECTED = {"true": "supported", "false": "unsupported", "neither": "not listed"}


async def main(lines: list[str]) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    async with open_services(load_settings()) as services:
        for draft in map(json.loads, lines):
            claims = await check_draft(services, draft["text"], collections=ALL_COLLECTIONS)
            for label, expected in EXPECTED.items():
                for part in draft[label]:
                    # A chat model restates a claim, so only a run without one can be scored this way.
                    found = next((each for each in claims if each.claim == part), None)
                    outcome = "not listed" if not found else "supported" if found.supported else "unsupported"
                    counts[label, outcome] += 1
                    if outcome != expected:
                        print(f"{label}, {outcome}: {part}")
    for (label, outcome), count in sorted(counts.items()):
        print(f"{count:4} {label}, {outcome}")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()))
