"""Does a saved answer serve its question in other words, and only that question?

    python -m benchmarks.rewordings examples/handbook

The cases in rewordings.jsonl are model-written and model-labelled, and were not used to set any constant.
"""

import argparse
import asyncio
import json
import tempfile
import uuid
from pathlib import Path

from agent.core.request import ALL_COLLECTIONS, Request
from agent.graph.turn import take_turn
from agent.knowledge.sync import ingest
from agent.knowledge.vectors import embed_missing
from agent.runtime.services import Services, open_services
from agent.support.saved_answers.store import SavedAnswer
from bot.settings import load_settings
from tests.saved_answers import save_answer


async def served(services: Services, question: str, saved: SavedAnswer) -> bool:
    reply = await take_turn(services, Request(uuid.uuid4().hex, question, collections=ALL_COLLECTIONS, unlimited=True))
    return reply.kind == "answer" and reply.citations[0].document == saved.document


async def measure(documents: str, home: Path) -> None:
    cases = [json.loads(line) for line in Path(__file__).with_suffix(".jsonl").read_bytes().splitlines()]
    settings = load_settings(home=home, database_url=None, chroma_url=None)
    async with open_services(settings) as services:
        await ingest(services.db, settings, documents)
        saved = [await services.db.write(save_answer, settings, case["question"], case["answer"]) for case in cases]
        await embed_missing(services.db, services.embedder)
        await services.retriever.refresh()
        for kind, wanted in (("rewordings", True), ("look_alikes", False)):
            asked = [(text, answer) for case, answer in zip(cases, saved, strict=True) for text in case[kind]]
            wrong = [text for text, answer in asked if await served(services, text, answer) != wanted]
            print(f"{kind}: {len(asked) - len(wrong)} of {len(asked)} right", *wrong, sep="\n  wrong: ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("documents", help="what the saved answers compete with")
    with tempfile.TemporaryDirectory() as home:
        asyncio.run(measure(parser.parse_args().documents, Path(home)))


if __name__ == "__main__":
    main()
