"""`run`, `gateway`, `worker` and `console`."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from agent.core.errors import UsageError
from bot.cli.commands import run_async

app = typer.Typer()


@app.command()
def run(
    docs: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="A file, folder or URL to ingest first. Repeatable.")
    ] = None,
) -> None:
    """Serve each platform that has tokens, in one process. With none, chat in the terminal."""
    _serve("run", docs or ())


@app.command()
def gateway() -> None:
    """Receive and store messages, for workers to answer. Needs Postgres."""
    _serve("gateway")


@app.command()
def worker() -> None:
    """Answer stored messages and post the replies. Needs Postgres; run as many as you like."""
    _serve("worker")


@app.command()
def console(
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The port. 0 takes a free one.")] = 8700,
) -> None:
    """Serve the console, the API and MCP to this machine. It prints a sign-in link, and needs no chat token."""
    from bot.server import process
    from bot.settings import load_settings

    settings = load_settings()
    run_async(process.until_stopped(settings, process.console(settings, port)))


def _serve(role: Literal["run", "gateway", "worker"], docs: Sequence[str] = ()) -> None:
    from bot.server.process import check_settings, serve, until_stopped
    from bot.settings import load_settings

    if not all(source.strip() for source in docs):
        raise UsageError("--docs is empty. Name a file, a folder or a URL.")
    settings = load_settings()
    check_settings(settings, role)
    if settings.adapters():
        run_async(until_stopped(settings, serve(settings, role, docs)))
    else:
        from bot.cli.terminal.local_chat import chat_here

        run_async(chat_here(settings, docs))
