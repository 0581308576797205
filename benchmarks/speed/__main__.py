import argparse
import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.speed import api, neighbours, serving, transactions, turns

PARTS: dict[str, Callable[[], Coroutine[Any, Any, None]]] = {
    "baseline": turns.against_baseline,
    "written": turns.against_one_call,
    "long-thread": turns.long_thread,
    "quoting": serving.quoting,
    "waiting": serving.waiting_on_the_model,
    "neighbours": neighbours.beside_loads,
    "api": api.beside_callers,
    "workers": serving.workers,
    "memory": serving.memory,
    "transactions": transactions.count,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description="Run it on an idle machine.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}. Default: all.")
parser.add_argument(
    "--against",
    type=lambda name: Path(name).resolve(),
    metavar="FOLDER",
    help="For quoting: another checkout to compare with. For neighbours: one to measure instead.",
)
parser.add_argument("--rounds", type=int, default=1, help="For quoting: the median of this many runs.")
arguments = parser.parse_args()
if arguments.against and not (arguments.against / "bot" / "__main__.py").is_file():  # or this one would run instead
    parser.error(f"{arguments.against} is no checkout of Footnote")
PARTS["quoting"] = partial(serving.quoting, arguments.against, arguments.rounds)
PARTS["neighbours"] = partial(neighbours.beside_loads, arguments.against)
for name in arguments.parts or PARTS:
    if name not in PARTS:
        parser.error(f"{name} is no part")
    asyncio.run(PARTS[name]())
