"""Tickets at a help desk, through an outage, lost replies and kills."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from agent.messages import say
from tests.drill.stage import PERSON, Stage, Thread
from tests.drill.tally import Question, Tally, tally_thread

REPLIES = ("Which payslip is it?", "It is refunded now.")
SOLVED = "as resolved"


@dataclass
class Case(Thread):
    """Each side's words are counted at the other."""

    desk: Any = None
    name: str = ""
    said: list[str] = field(default_factory=list)

    def there(self) -> list[Any]:
        return [one for one in self.desk.tickets if f"from {self.name}." in one.description.text]

    def posts(self) -> list[str]:
        return [post.text for post in self.chat.posts(self.id)]

    def heard(self) -> list[str]:
        return [comment.text for one in self.there() for comment in one.written()]

    def tally(self) -> Tally:
        waited = any("help desk yet" in post for post in self.posts())
        marks = [*(["has reached the support team"] if waited else []), *REPLIES, SOLVED]
        here = tally_thread([PERSON, *(Question("", mark) for mark in marks)], self.posts())
        tickets = Tally(lost=int(not self.there()), doubled=len(self.there()[1:]))
        return here + tickets + tally_thread([Question("", text) for text in self.said], self.heard())


async def helpdesk(stage: Stage, stand_in: Any, *, threads: int = 12) -> None:
    desk = await stage.stack.enter_async_context(stand_in())
    stage.variables |= desk.environment | {"FOOTNOTE_HELPDESK_POLL_SECONDS": "0.5", "FOOTNOTE_FETCH_TIMEOUT": "3"}
    cases = []
    for number in range(threads):
        chat, name = stage.chats[number % len(stage.chats)], f"Asker {number}"
        cases.append(Case(chat, chat.add_user(name), [PERSON], desk=desk, name=name))
    stage.threads += cases
    process = await stage.serving(await stage.start("run"))

    async def restart() -> Any:
        await process.kill()
        desk.time_passes()
        return await stage.serving(await stage.start("run"))

    async def kill_once_stored(kind: str) -> Any:
        """The desk stores a write, and its sender never hears of it."""
        before = len(desk.requests)
        desk.lose_reply(kind)
        await desk.until(lambda: any(one.kind == kind and one.status == 502 for one in desk.requests[before:]))
        return await restart()

    desk.down = True
    await stage.ask(cases[::2])
    await stage.answered()
    stage.require(
        all(any("help desk yet" in post for post in one.posts()) for one in cases[::2]), "no word of the outage"
    )
    desk.recover()
    process = await kill_once_stored("create")
    desk.lose_reply("create")
    await stage.ask(cases[1::2])
    arrived = (say("ticket.told"), "has reached the support team")
    await stage.until(lambda: all(any(mark in "".join(one.posts()) for mark in arrived) for one in cases))

    for there in desk.tickets:
        desk.reply(there, "Never for the asker.", public=False)
        desk.reply(there, REPLIES[0])
    await stage.until(lambda: all(REPLIES[0] in "".join(one.posts()) for one in cases))
    desk.down = True
    for text in ("That of March.", "And that of April."):
        for case in cases:
            case.said.append(text)
            await case.chat.redeliver(await case.chat.say(text, user=case.user, thread=case.id, mention=False))
    await asyncio.sleep(2)  # Discord does not acknowledge, and a kill must not take what is still on the wire
    desk.recover()
    process = await kill_once_stored("comment")
    await stage.until(lambda: all(len(one.heard()) >= len(one.said) for one in cases))

    before, held = stage.posted(), [chat.hold(stored=True) for chat in stage.chats]
    for there in desk.tickets:
        desk.reply(there, REPLIES[1])
        desk.set_status(there, "solved")
    await stage.until(lambda: stage.posted() > before)
    process = await restart()
    for fault in held:
        fault.release()
    await stage.until(lambda: all(SOLVED in "".join(one.posts()) for one in cases))
    await stage.drained(process)
    stage.require(len(desk.tickets) == threads, f"{len(desk.tickets)} tickets at the help desk")
    stage.notes.append(f"{len(desk.tickets)} tickets at {desk.title}")
