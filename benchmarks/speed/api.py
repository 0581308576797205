"""Slack's acknowledgements while callers keep the API busy from its first use, and the memory that this takes."""

import asyncio
import json
import re
import time
from collections import Counter
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from benchmarks.speed.questions import questions
from benchmarks.speed.serving import SLACK_ALONE
from tests.drill.stage import open_stage

KEYS = 4
CALLERS_PER_KEY = 16
MESSAGES = 40
CALLS = 40
PAUSE_SECONDS = 0.5
SLACK_SECONDS = 3
COPIED = "Submit an expense within 90 days of the purchase."
REWORDED = "You have 90 days after buying something to hand in the expense. An Admin must also approve large ones."


async def beside_callers() -> None:
    """Exits with 1 if an acknowledgement is late or a call fails."""
    if not all([await _measure("run"), await _measure("gateway")]):
        raise SystemExit(f"An acknowledgement took over {SLACK_SECONDS} s, or a call failed.")


async def _measure(role: str) -> bool:
    async with open_stage(seed=1, on_postgres=role == "gateway") as stage:
        stage.variables |= SLACK_ALONE
        stage.model.script("DraftReading", {"parts": []})
        keys = [json.loads(await stage.finish("keys", "create", f"k{n}", "--json"))["key"] for n in range(KEYS)]
        process = await (await stage.start(role)).ready()
        chat, origin, asked = stage.chats[0], await process.origin(), questions()
        await chat.connected()
        statuses: Counter[int] = Counter()
        peaks = {"at the start": _peak(process)}

        async def call(http: httpx2.AsyncClient, name: str, draft: str = COPIED) -> None:
            text = next(asked)
            body = {"question": text, "thread": text[:50].strip(), "query": text, "text": draft}
            statuses[(await http.post(f"/v1/{name}", json=body)).status_code] += 1

        def enough() -> bool:
            return len(acks) >= MESSAGES and statuses.total() >= CALLS

        async def caller(key: str, number: int) -> None:
            async with _client(origin, key) as http:
                for name in islice(cycle(("ask", "search", "verify")), number % 3, None):
                    await call(http, name)
                    if enough():
                        return

        async def use_mcp() -> None:
            async with _client(origin, keys[0]) as http:
                transport = streamable_http_client(f"{origin}/mcp", http_client=http)
                async with mcp.Client(transport) as tools:
                    statuses[500 if (await tools.call_tool("ask", {"question": next(asked)})).is_error else 200] += 1

        acks: list[float] = []
        started = time.monotonic()
        async with asyncio.TaskGroup() as group:
            for number, key in enumerate(keys * CALLERS_PER_KEY):
                group.create_task(caller(key, number))
            group.create_task(use_mcp())
            await _mention(chat, acks, until=enough)
        seconds, peaks["after the load"] = time.monotonic() - started, _peak(process)
        async with _client(origin, keys[0]) as http:
            await call(http, "verify", REWORDED)
        peaks["after a paraphrase"] = _peak(process)
    print(
        f"{role}: slowest of {len(acks)} acknowledgements {max(acks):.2f} s (number {acks.index(max(acks)) + 1}), "
        f"median {median(acks):.3f} s, beside "
        f"{KEYS * CALLERS_PER_KEY} callers; statuses {dict(statuses)} in {seconds:.0f} s. Peak MB: {peaks}",
        flush=True,
    )
    return max(acks) < SLACK_SECONDS and statuses.keys() == {200}


async def _mention(chat: Any, acks: list[float], until: Callable[[], bool]) -> None:
    asked = questions()
    while not until():
        message = await chat.say(next(asked), user=chat.add_user("Asker"))
        await chat.acknowledged(message)
        acks.append(max(event.ack_seconds for event in message.events))
        await asyncio.sleep(PAUSE_SECONDS)


def _client(origin: str, key: str) -> httpx2.AsyncClient:
    """With no certificates: loading them for each caller would stall the stand-in's clock, and this is plain HTTP."""
    headers = {"Authorization": f"Bearer {key}"}
    return httpx2.AsyncClient(base_url=origin, headers=headers, timeout=300, trust_env=False, verify=False)


def _peak(process: Any) -> int:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) * 1024 // 10**6
