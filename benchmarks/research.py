"""How much longer does a round of six queries take than a round of one, and how soon does a run stop?

    python -m benchmarks.research examples/handbook

Every model call, web search and page read is a stand-in that waits for a fixed delay. The documents are searched for
real. Each query finds two pages of its own, so six queries do six times the web's work. A round is timed from its
first search to the end of its last summary.
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
import uuid
from dataclasses import replace
from pathlib import Path

from agent.conversations.threads import request_stop, terminal_place, thread_for
from agent.core.request import ALL_COLLECTIONS, Request
from agent.graph.turn import take_turn
from agent.knowledge.sync import ingest
from agent.knowledge.vectors import embed_missing
from agent.messages import say
from agent.runtime.services import Services, open_services
from bot.settings import load_settings
from tests.standins.model import ModelStandIn
from tests.standins.tavily import TavilyStandIn
from tests.workflows import play_researcher

QUERIES = [
    "reopening periods",
    "overtime rates",
    "yearly refunds",
    "password reset",
    "expense receipts",
    "importing employees",
]
TARGET = 1.5


async def new_request(services: Services) -> Request:
    place = terminal_place(name := uuid.uuid4().hex)
    thread_id = await services.db.write(thread_for, place, "terminal", private=False)
    return Request(name, QUERIES[0], thread_id, place, workflow="research", collections=ALL_COLLECTIONS, unlimited=True)


async def time_a_stop(services: Services, tavily: TavilyStandIn) -> float:
    """From the flag, set in the middle of a round, to the stored reply."""
    request, searches = await new_request(services), len(tavily.searches)
    turn = asyncio.create_task(take_turn(services, request))
    await tavily.until(lambda: len(tavily.searches) > searches)
    began = time.perf_counter()
    await services.db.write(request_stop, request.thread_id or "")
    if (await turn).text != say("workflow.stopped"):
        raise SystemExit("The run did not stop.")
    return time.perf_counter() - began


async def time_a_round(services: Services, queries: int) -> float:
    settings = services.settings.model_copy(update={"research_queries": queries, "research_rounds": 1})
    began: dict[str, float] = {}

    async def progress(line: str) -> None:
        began[line] = time.perf_counter()

    reply = await take_turn(replace(services, settings=settings), await new_request(services), progress=progress)
    if not reply.research or reply.research["failed"] or len(reply.research["queries"]) != queries:
        raise SystemExit(f"The run did not go as scripted: {reply.research}")
    return max(began.values()) - began[say("research.searching", round=1, count=queries)]


async def measure(documents: Path, delay: float, repeats: int, home: Path) -> float:
    async with ModelStandIn(delay) as model, TavilyStandIn(delay) as tavily:
        play_researcher(model)
        model.script("Queries", {"queries": QUERIES})
        for number, query in enumerate(2 * QUERIES):
            text = "\n\n".join(f"On {query}, rule {rule} is due in {rule + 2} days." for rule in range(100))
            tavily.add_page(f"https://pages.example/{number}", query, text)
        addresses = {name.lower(): value for name, value in (model.environment | tavily.environment).items()}
        settings = load_settings(home=home, database_url=None, chroma_url=None, **addresses)
        async with open_services(settings) as services:
            await ingest(services.db, settings, str(documents))
            await embed_missing(services.db, services.embedder)
            await services.warm_up()
            await time_a_round(services, 1)  # loads what the first run would wait for
            medians = []
            for queries in (1, len(QUERIES)):
                searches, calls = len(tavily.searches), len(model.asked("SourceSummary"))
                medians.append(statistics.median([await time_a_round(services, queries) for _ in range(repeats)]))
                print(
                    f"queries {queries}: {medians[-1]:.2f} s, {(len(tavily.searches) - searches) // repeats} web "
                    f"searches, {(len(model.asked('SourceSummary')) - calls) // repeats} summaries"
                )
            print(f"slowest stop: {max([await time_a_stop(services, tavily) for _ in range(repeats)]):.2f} s")
    return medians[1] / medians[0]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.research", description="Run it on an idle machine.")
    parser.add_argument("documents", type=Path)
    parser.add_argument("--delay", type=float, default=1.0, help="Seconds for each model and web call.")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        ratio = asyncio.run(measure(arguments.documents, arguments.delay, arguments.repeats, Path(home)))
    print(f"ratio {ratio:.2f}; the target is {TARGET} at most")
    sys.exit(ratio > TARGET)


if __name__ == "__main__":
    main()
