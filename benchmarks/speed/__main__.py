import argparse
import asyncio

from benchmarks.speed import serving, transactions, turns

PARTS = {
    "baseline": turns.against_baseline,
    "written": turns.against_one_call,
    "long-thread": turns.long_thread,
    "quoting": serving.quoting,
    "waiting": serving.waiting_on_the_model,
    "workers": serving.workers,
    "memory": serving.memory,
    "transactions": transactions.count,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description="Run it on an idle machine.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}. Default: all.")
for name in parser.parse_args().parts or PARTS:
    if name not in PARTS:
        parser.error(f"{name} is no part")
    asyncio.run(PARTS[name]())
