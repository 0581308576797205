"""`ask`, `chat` and `trace`."""

from pathlib import Path
from typing import Annotated

import typer

from agent.core.errors import UsageError
from bot.cli.commands import AsJson, ThreadOption, with_database, with_services
from bot.cli.output import print_json, print_lines

app = typer.Typer()


@app.command()
def ask(
    text: Annotated[str | None, typer.Argument(help="The question.")] = None,
    thread: ThreadOption = None,
    as_json: AsJson = False,
    batch: Annotated[Path | None, typer.Option(help="JSON Lines of {id, question, history?, thread?}.")] = None,
) -> None:
    """Ask one question, or a file of them."""
    if batch and (text or thread):
        raise UsageError("--batch takes its questions and threads from the file. Give a question or --batch, not both.")
    if not batch and not (text or "").replace("\0", "").strip():
        raise UsageError('The question is empty. Write it in quotes: footnote ask "How do I reset my password?"')
    from bot.cli.batch import QuestionRow, read_rows
    from bot.cli.terminal.conversation import answer_once, answer_rows

    if batch:
        with_services(answer_rows, read_rows(batch, QuestionRow))
    else:
        with_services(answer_once, text or "", thread, as_json=as_json)


@app.command()
def chat(thread: ThreadOption = None) -> None:
    """Chat in the terminal. Reads lines from a pipe too."""
    from bot.cli.terminal.conversation import chat

    with_services(chat, thread)


@app.command()
def trace(
    thread: Annotated[str, typer.Argument(help="A --thread name, a Slack thread's ts or a Discord thread's id.")],
    as_json: AsJson = False,
) -> None:
    """Show how each turn of a thread went. That is its route, queries, passages, dropped claims, tokens and time."""
    from bot.cli.trace import trace_lines, traced_turns

    turns = with_database(lambda db, _: db.read(traced_turns, thread))
    if as_json:
        print_json(turns)
    else:
        print_lines(*trace_lines(turns))
