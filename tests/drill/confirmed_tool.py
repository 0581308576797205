"""Kills around a tool that writes. Each click must get one reply, which is true, and run the tool at most once."""

import asyncio
import json
import re
from collections import Counter
from typing import Any

from agent.messages import say
from tests.drill.stage import Stage, Thread
from tests.drill.tally import Question
from tests.standins.model import decides
from tests.standins.tool_server import TOKEN, TRIP, ToolServerStandIn, orders

DONE, UNKNOWN = "I ran it", "whether it went through"


async def confirmed_tool(stage: Stage, *, each: int = 4, times: int = 6) -> None:
    """In turn, a kill comes when the tool has acted but not answered, when a reply is on its way, and at random."""
    ledgerly = await stage.stack.enter_async_context(ToolServerStandIn(stage.folder))
    stage.variables |= {"FOOTNOTE_TOOLS": json.dumps([ledgerly.table(timeout=100)]), "LEDGERLY_TOKEN": TOKEN}
    stage.model.script("Decision", decides("ledgerly.submit_mileage"))
    stage.model.script("Order", lambda call: orders(TRIP | {"purpose": re.findall(r"visit \d+", call.prompt)[-1]}))
    process = await stage.serving(await stage.start("run"))
    threads: dict[str, Thread] = {}
    for kill in range(times):
        batch = {f"visit {len(threads) + number}": stage.chats[number % len(stage.chats)] for number in range(each)}
        for purpose, chat in batch.items():
            plan = [Question(f"Submit 40 km for {purpose}", "Shall I run")]
            threads[purpose] = Thread(chat, chat.add_user(f"Driver of {purpose}"), plan)
            stage.threads.append(threads[purpose])
            await stage.ask([threads[purpose]])
        await stage.answered()
        trips, posts = len(ledgerly.trips), stage.posted()
        if kill % 3 == 0:
            ledgerly.answers.clear()
        held = [chat.hold(stored=True) for chat in stage.chats] if kill % 3 == 1 else []
        await asyncio.gather(*(_click_twice(threads[purpose]) for purpose in batch))
        if kill % 3 == 0:
            await stage.until(lambda: len(ledgerly.trips) > trips)  # noqa: B023 (it is used at once)
        elif held:
            await stage.until(lambda: stage.posted() > posts)  # noqa: B023
        await asyncio.sleep(stage.chance.uniform(0, 0.1))
        await process.kill()
        ledgerly.answers.set()
        for fault in held:
            fault.release()
        process = await stage.serving(await stage.start("run"))
        await stage.answered()
    await stage.drained(process)

    runs, said = Counter(trip["expense"].partition(",")[0] for trip in ledgerly.trips), Counter[str]()
    for purpose, thread in threads.items():
        outcome = UNKNOWN if UNKNOWN in thread.chat.posts(thread.id)[-1].text else DONE
        thread.asked[-1] = Question("The click", outcome)
        said[outcome] += 1
        stage.require(
            runs[purpose] == 1 or (outcome, runs[purpose]) == (UNKNOWN, 0), f"{purpose} ran {runs[purpose]} times"
        )
    stage.require(said[UNKNOWN], "no kill came in mid-call")
    stage.notes.append(f"{len(threads)} confirmed, {runs.total()} ran, {said[UNKNOWN]} reported as unknown")


async def _click_twice(thread: Thread) -> None:
    proposal: Any = thread.chat.posts(thread.id)[0]
    buttons = dict(proposal.buttons)
    thread.asked.append(Question("The click", DONE))
    for _ in range(2):
        proposal.buttons = dict(buttons)  # as on a screen that has not caught up
        await thread.chat.click(proposal, say("desk.yes_tool"), user=thread.user)
