"""`ask`, `chat` and `trace`."""

from pathlib import Path
from typing import Annotated

import typer

from agent.core.errors import UsageError
from bot.cli.options import AsJson, Thread
from bot.cli.running import run

app = typer.Typer()


@app.command()
def ask(
    text: Annotated[str | None, typer.Argument(help="The question.")] = None,
    thread: Thread = None,
    as_json: AsJson = False,
    batch: Annotated[Path | None, typer.Option(help="JSON Lines of {id, question, history?, thread?}.")] = None,
) -> None:
    """Ask one question, or a file of them."""
    if batch and (text or thread):
        raise UsageError("--batch takes its questions and threads from the file. Give a question or --batch, not both.")
    if batch:
        run(_ask_batch(batch))
    elif text and text.replace("\0", "").strip():
        run(_ask(text, thread, as_json))
    else:
        raise UsageError('The question is empty. Write it in quotes: footnote ask "How do I reset my password?"')


@app.command()
def chat(thread: Thread = None) -> None:
    """Chat in the terminal. Reads lines from a pipe too."""
    run(_chat(thread))


@app.command()
def trace(
    thread: Annotated[str, typer.Argument(help="A --thread name, a Slack thread's ts or a Discord thread's id.")],
    as_json: AsJson = False,
) -> None:
    """Show how each turn of a thread went. That is its route, queries, passages, dropped claims, tokens and time."""
    run(_trace(thread, as_json))


async def _ask(text: str, thread: str | None, as_json: bool) -> None:
    from agent.runtime.services import open_services
    from bot.cli.terminal.conversation import ask, new_thread
    from bot.cli.terminal.rendering import print_reply
    from bot.settings import load_settings

    thread = thread or new_thread()
    async with open_services(load_settings()) as services:
        print_reply(await ask(services, text, thread), thread, as_json=as_json)


async def _ask_batch(path: Path) -> None:
    from agent.runtime.services import open_services
    from bot.cli.batch import QuestionRow, print_json, read_rows
    from bot.cli.terminal.conversation import answer_rows
    from bot.settings import load_settings

    rows = read_rows(path, QuestionRow)
    async with open_services(load_settings()) as services:
        async for row, reply in answer_rows(services, rows):
            print_json({"id": row.id} | reply.model_dump(mode="json"))


async def _chat(thread: str | None) -> None:
    from agent.runtime.services import open_services
    from bot.cli.terminal.conversation import chat
    from bot.settings import load_settings

    async with open_services(load_settings()) as services:
        await chat(services, thread)


async def _trace(thread: str, as_json: bool) -> None:
    from agent.storage import open_database
    from bot.cli.batch import print_json
    from bot.cli.terminal.rendering import printable
    from bot.cli.terminal.trace import trace_lines, traced_turns
    from bot.settings import load_settings

    async with open_database(load_settings()) as db:
        traced = await db.read(traced_turns, thread)
    if as_json:
        print_json(traced)
    else:
        print(printable("\n".join(trace_lines(traced))))
