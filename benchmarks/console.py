"""python -m benchmarks.console [--turns N] [--days N] [sqlite] [postgres]

How long each of the console's pages takes over HTTP with a long history, for the operator and for two teams.
"""

import argparse
import asyncio
import os
import random
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Any

import httpx2
import sqlalchemy as sa

from agent.core.identity import Actor
from agent.storage import open_database
from agent.storage.tables import schema
from benchmarks import databases
from bot.console.visit import PAGE_ROWS
from bot.desk import sign_in
from bot.desk.viewer import OPERATOR
from bot.settings import load_settings
from tests.history import CITED, REPLY, TRACE, WORDS, blank_row
from tests.running import Bot
from tests.standins.slack import Slack

LIMIT_SECONDS = 0.5
VISITS = 3
PAGES = (
    *("", "account", "knowledge", "settings", "answers/proposals"),
    *(f"tickets{rest}" for rest in ("", "?state=all&page=20", "?state=all&text=nothing", "?state=all&mine=on", "/1")),
    *(f"answers?show={name}" for name in ("", "not-helpful", "helpful", "unanswered", "withdrawn", "&page=100")),
    *(f"answers/{rest}" for rest in ("1", "saved", "saved?text=nothing", "saved/new", "saved/1")),
    *(f"insights?days={days}" for days in (7, 30, 365)),
)
SUBJECTS = ("VAT", "payslips", "refunds", "invoices", "mileage", "holidays", "bank feeds", "pensions", "exports")


def fill(connection: sa.Connection, numbers: range, prefixes: tuple[str, str], start: float, step: float) -> None:
    """Threads of two turns. A tenth are the small team's, and a sixth end in a ticket."""
    tables, chance = schema().tables, random.Random(numbers.start).random
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def add(name: str, **values: object) -> None:
        rows[name].append(blank_row(tables[name]) | values)

    for number in numbers:
        place, asker = f"{prefixes[number % 10 == 0]}:{number}.0", f"slack:T:U{number % 500}"
        private, is_gap, at = number % 7 == 1, number % 6 == 0, start + number * step
        own = {"thread_id": place, "created_at": at}
        add("threads", id=place, place=place, asker=asker, private=private, created_at=at, active_at=at)
        for turn in range(2):
            key, gap = f"{place}{turn}", is_gap and turn == 1
            question = f"How do I handle {SUBJECTS[int(chance() * len(SUBJECTS))]} for client {number}?"
            route = "not_helped" if turn and chance() < 0.1 else "question"
            facts = {"kind": "escalation" if gap else "answer", "gap": gap, "route": route, "level": 1, "tokens": 900}
            add("inbox", key=key, thread_id=place, asker=asker, state="done", received_at=at - 5 * chance())
            add("turns", id=key, asker=asker, question=question, reply=REPLY, trace=TRACE, **facts, **own)
            cited = CITED.model_dump(exclude={"changed"}) | {"document": f"{int(chance() * 500)}.md"}
            add("receipts", turn_id=key, **cited, **own)
            if not gap and chance() < 0.15:
                add("ratings", turn_id=key, rater=asker, helpful=chance() < 0.8, reason="It is out of date.", **own)
        if is_gap:
            asked = {"place": place, "asker": asker, "question": question}
            state = {"state": "open" if chance() < 0.03 else "resolved", "reason": "no_answer", "priority": "normal"}
            add("tickets", private=private, language="en", opened_at=at, claimed_at=at + 600, **asked, **state, **own)
            for kind in ("opened", "claimed", "answered", "resolved"):
                add("ticket_events", key=f"{place}:{kind}", ticket=number // 6 + 1, kind=kind, text=WORDS, **own)
            if chance() < 0.1 or not number:
                add("staff_answers", ticket=number // 6 + 1, text=WORDS, collection="default", saved_at=at, **asked)
    for name in ("threads", "inbox", "turns", "receipts", "ratings", "tickets", "ticket_events", "staff_answers"):
        if rows[name]:
            connection.execute(tables[name].insert(), rows[name])


async def time_pages(bot: Bot, actor: Actor, pages: Sequence[str]) -> dict[str, float]:
    """The slowest of a few visits to each page, the very first among them."""
    slowest = {}
    async with httpx2.AsyncClient(base_url=f"{bot.origin}/console/", timeout=60, trust_env=False) as http:
        await http.get(await bot.db.write(sign_in.new_link, actor, bot.origin))

        async def get(path: str) -> tuple[float, str]:
            began, response = time.monotonic(), await http.get(path)
            assert response.is_success, f"{path}: {response.status_code}"
            assert response.text.count('class="whole"') <= PAGE_ROWS
            return time.monotonic() - began, response.text

        for path in pages:
            began, seconds, counted, text = time.monotonic(), list[float](), 0.0, "data-live"
            while "data-live" in text:
                await asyncio.sleep(0.2 if seconds else 0)
                took, text = await get(path)
                seconds.append(took)
                counted = counted or (time.monotonic() - began if "Counting…" not in text else 0)
            late = f"; figures after {counted:.1f} s, gaps after {time.monotonic() - began:.1f} s" * (len(seconds) > 1)
            seconds += [(await get(path))[0] for _ in range(VISITS - 1)]
            slowest[path] = max(seconds)
            print(f"  /{path:<34} median {median(seconds):.3f} s, slowest {max(seconds):.3f} s{late}", flush=True)
    return slowest


async def measure(name: str, turns: int, days: int, overrides: dict[str, object]) -> bool:
    async with Slack() as slack:
        os.environ.update(slack.environment)
        small, theirs = slack.add_channel("people"), slack.add_channel("hr", private=True, members=[slack.other])
        idle = {"staff_channel": slack.add_channel("new-team", private=True, members=[slack.asker])}
        overrides |= {"port": 0, "channels": {small: {"staff_channel": theirs}, slack.add_channel("new"): idle}}
        small_team = Actor(f"slack:T:{slack.other}", "A team with a tenth of the work")
        new_team = Actor(f"slack:T:{slack.asker}", "A team with none")
        count, prefixes = turns // 2, (f"slack:T:{slack.channel}", f"slack:T:{small}")
        async with open_database(load_settings(**overrides)) as db:
            start, step = time.time() - days * 86400, days * 86400 / count
            for first in range(0, count, 1000):
                await db.write(fill, range(first, min(first + 1000, count)), prefixes, start, step)
            if not db.embedded:  # as autovacuum would have, by now
                await db.write(lambda connection: connection.exec_driver_sql("ANALYZE"))
        bot, slowest = await Bot("gateway", overrides, [slack]).start(), 0.0
        try:
            lists = [path for path in PAGES if not path.endswith("/1")]
            for actor, pages in ((OPERATOR, PAGES), (small_team, PAGES), (new_team, lists)):
                print(f"{name}, {turns:,} turns in {days} days, load {os.getloadavg()[0]:.1f}. {actor.name}:")
                slowest = max(slowest, *(await time_pages(bot, actor, pages)).values())
        finally:
            await bot.stop()
    print(f"{name}: the slowest page took {slowest:.2f} s.")
    return slowest <= LIMIT_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.console", description="The console's pages' times.")
    parser.add_argument("--days", type=int, default=365, help="The time over which they are spread.")
    options, passed = databases.parse(parser), True
    for name, overrides in databases.each(options):
        passed &= asyncio.run(measure(name, options.turns, options.days, overrides))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
