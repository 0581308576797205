"""Asking from the terminal, once, in a batch or in a loop."""

import asyncio
import contextlib
import sys
import threading
import uuid
from collections import defaultdict
from collections.abc import Sequence

from agent.conversations.threads import terminal_place, thread_for
from agent.core.reply import Reply
from agent.core.request import ALL_COLLECTIONS, Asker, ChatMessage, Request
from agent.core.workflow_arguments import Workflow
from agent.graph.turn import take_turn
from agent.runtime.services import Services
from agent.text.plain import storable
from bot.cli.batch import QuestionRow
from bot.cli.output import print_json, printable
from bot.cli.terminal.rendering import print_reply, show

MODEL_CALLS_AT_ONCE = 4
WELCOME = 'Ask a question, then "where did you get that?". Ctrl-D leaves.'


def new_thread() -> str:
    return uuid.uuid4().hex[:8]


async def ask(
    services: Services,
    text: str,
    thread: str | None,
    *,
    history: Sequence[ChatMessage] = (),
    workflow: Workflow | None = None,
    options: Sequence[tuple[str, str]] = (),
    present: bool = True,
) -> Reply:
    """One turn. With no thread it stands alone and stores nothing."""
    place = terminal_place(storable(thread or ""))
    thread_id = await services.db.write(thread_for, place, "terminal", private=False) if thread else None
    request = Request(
        id=f"terminal:{uuid.uuid4().hex}",
        text=text,
        thread_id=thread_id,
        place=place,
        asker=Asker(member=True, present=present),
        history=tuple(history),
        workflow=workflow,
        options=tuple(options),
        collections=ALL_COLLECTIONS,
        unlimited=True,
    )
    return await take_turn(services, request, progress=_show_progress)


async def answer_once(services: Services, text: str, thread: str | None, *, as_json: bool) -> None:
    thread = thread or new_thread()
    print_reply(await ask(services, text, thread), thread, as_json=as_json)


async def answer_rows(services: Services, rows: Sequence[QuestionRow]) -> None:
    """Many questions at once, printed in the order given."""
    # Quoting keeps the cores busy by itself; only waiting on a model is worth overlapping.
    slots = asyncio.Semaphore(MODEL_CALLS_AT_ONCE if services.model else 1)
    in_order: dict[object, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def answer(row: QuestionRow) -> Reply:
        async with in_order[row.thread or id(row)], slots:
            return await ask(services, row.question, row.thread, history=row.said, present=False)

    tasks = [asyncio.create_task(answer(row)) for row in rows]
    try:
        for row, task in zip(rows, tasks, strict=True):
            print_json({"id": row.id} | (await task).model_dump(mode="json"))
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def chat(services: Services, thread: str | None = None) -> None:
    """Until the input ends."""
    thread = thread or new_thread()
    interactive = sys.stdin.isatty()
    if interactive:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 (importing it gives `input` editing and history)
        print(f"{WELCOME} This is thread {thread}.\n", file=sys.stderr)
    while (line := await _read_line("> " if interactive else "")) is not None:
        if interactive and line.strip().lower() in ("exit", "quit"):
            return
        if line.strip():
            show(await ask(services, line, thread))


async def _show_progress(text: str) -> None:
    print(printable(text), file=sys.stderr)


async def _read_line(prompt: str) -> str | None:
    """On a daemon thread, so that Ctrl-C does not wait for a line."""
    loop = asyncio.get_running_loop()
    lines: asyncio.Queue[str | None] = asyncio.Queue()

    def read() -> None:
        line = None
        with contextlib.suppress(EOFError):
            line = input(prompt) if prompt else sys.stdin.buffer.raw.readline().decode("utf-8-sig", "replace") or None  # type: ignore[union-attr]
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(lines.put_nowait, line)

    threading.Thread(target=read, daemon=True).start()
    return await lines.get()
