"""What a first and an unchanged sync of each service cost, against its stand-in, at two sizes.

python -m benchmarks.connectors [SERVICE...] [--pages 5000]
"""

import argparse
import asyncio
import json
import os
import random
import sys
import tempfile
from pathlib import Path

from agent.knowledge import sources
from agent.storage import open_database
from benchmarks.ingest import ingest
from bot.settings import load_settings
from tests.services import SERVICES

WORDS = ["payroll", "closes", "each", "month", "after", "the", "bank", "confirms", "every", "approved", "payment"]


def page_text(number: int) -> str:
    """About 4 kB."""
    chance = random.Random(number)
    return "\n\n".join(" ".join(chance.choices(WORDS, k=60)).capitalize() + "." for _ in range(10))


async def measure(kind: str, pages: int, scratch: Path) -> dict[str, object]:
    figures: dict[str, object] = {"service": kind, "pages": pages}
    async with SERVICES[kind](scratch) as service:  # type: ignore[no-untyped-call]
        os.environ.update(service.environment)
        for number in range(pages):
            service.add(f"Page {number}", page_text(number))
        for name in ("first", "unchanged"):
            service.requests.clear()
            service.bodies.clear()
            run = await asyncio.to_thread(ingest, service.location, scratch / "home", "--no-embed")
            figures[name] = {
                "seconds": round(run.seconds, 1),
                "peak_megabytes": max(run.megabytes),
                "requests": len(service.requests),
                "body_requests": sum(request.kind == "body" for request in service.requests),
                "bodies_received": len(service.bodies),
            }
    async with open_database(load_settings(home=scratch / "home")) as db:
        figures["documents"] = (await db.read(sources.summaries))[0].documents
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("services", nargs="*", default=list(SERVICES))
    parser.add_argument("--pages", type=int, default=5000)
    arguments = parser.parse_args()
    if load_settings().database_url:
        sys.exit("This measures a scratch SQLite database. Unset DATABASE_URL.")
    for kind in arguments.services:
        for pages in (arguments.pages // 10, arguments.pages):
            with tempfile.TemporaryDirectory() as scratch:
                print(json.dumps(asyncio.run(measure(kind, pages, Path(scratch)))), flush=True)


if __name__ == "__main__":
    main()
