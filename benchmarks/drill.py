"""python -m benchmarks.drill [SCENARIO]... [--seed N] [--without-duplicate-check] [--logs FOLDER]"""

import argparse
import asyncio
import sys
from collections.abc import Awaitable, Callable
from dataclasses import astuple
from functools import partial
from pathlib import Path

from tests.drill import scenarios
from tests.drill.confirmed_tool import confirmed_tool
from tests.drill.helpdesk import helpdesk
from tests.drill.stage import Stage, open_stage
from tests.drill.tally import Tally
from tests.standins.helpdesks import Jira, ZendeskSupport

SCENARIOS: dict[str, Callable[[Stage], Awaitable[None]]] = {
    "kills-sqlite": scenarios.kills,
    "kills-postgres": scenarios.kills,
    "platform-faults": scenarios.platform_faults,
    "outages": scenarios.outages,
    "workers": scenarios.workers,
    "poison": scenarios.poison,
    "tool-sqlite": confirmed_tool,
    "tool-postgres": confirmed_tool,
    "zendesk": partial(helpdesk, stand_in=ZendeskSupport),
    "jira-sqlite": partial(helpdesk, stand_in=Jira),
}
BY_NAME_ONLY = {
    "short-sqlite": partial(scenarios.kills, threads=6, each=3, times=1),
    "long-postgres": partial(scenarios.kills, threads=1250, each=4, times=20),
}
COLUMNS = ("Scenario", "Asked", "Lost", "Doubled", "Out of order", "Stray", "Escalations", "Tickets", "Cards", "Notes")


async def drill(name: str, *, seed: int, duplicate_check: bool, logs: Path | None) -> tuple[Tally, bool]:
    async with open_stage(seed=seed, on_postgres="sqlite" not in name, duplicate_check=duplicate_check) as stage:
        try:
            await (SCENARIOS | BY_NAME_ONLY)[name](stage)
            tally = await stage.tally()
        finally:
            if logs:
                _keep_logs(stage, logs / f"{name}.log")
    _row(name, *astuple(tally), "; ".join(stage.notes + stage.broken))
    return tally, tally.clean and not stage.broken


def _keep_logs(stage: Stage, path: Path) -> None:
    parts = [f"Process {process.pid}\n{process.log}" for process in stage.processes]
    for thread in stage.threads:
        if (tally := thread.tally()).lost + tally.doubled + tally.out_of_order + tally.stray:
            said = [question.text for question in thread.asked] + [post.text for post in thread.chat.posts(thread.id)]
            parts.append("\n".join([f"Thread {thread.id} on {thread.chat.name}", *map(repr, said)]))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n\n".join(parts))


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.drill", description="Footnote's fault drill.")
    parser.add_argument(
        "scenario", nargs="*", help=f"Any of {', '.join(SCENARIOS | BY_NAME_ONLY)}. Default: all but the last two."
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--without-duplicate-check", action="store_true", help="The drill must then fail.")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="Keep the logs, and every thread that went wrong.")
    options = parser.parse_args()
    if unknown := set(options.scenario) - (SCENARIOS | BY_NAME_ONLY).keys():
        parser.error(f"there is no scenario named {unknown.pop()}")
    _row(*COLUMNS)
    _row(*["---"] * len(COLUMNS))
    run = partial(drill, seed=options.seed, duplicate_check=not options.without_duplicate_check, logs=options.logs)
    results = [asyncio.run(run(name)) for name in options.scenario or SCENARIOS]
    total, passed = sum((tally for tally, _ in results), Tally()), all(clean for _, clean in results)
    verdict = "Passed" if passed else "FAILED"
    print(f"\n{verdict}: {total.lost} lost, {total.doubled} doubled, {total.out_of_order} out of order.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
