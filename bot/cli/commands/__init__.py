"""The commands' names, flags and help, and what they share.

Every module here is imported for `--help`, so each imports heavy packages only inside its commands.
"""

from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, ParamSpec, TypeVar

import typer

if TYPE_CHECKING:
    from agent.runtime.services import Services
    from agent.settings import Settings
    from agent.storage.database import Database

P = ParamSpec("P")
T = TypeVar("T")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ThreadOption = Annotated[str | None, typer.Option(metavar="ID", help="The same ID continues the same conversation.")]


def run_async(work: Coroutine[Any, Any, T]) -> T:
    import asyncio

    # The default everywhere but on Windows, whose own loop psycopg refuses. There, this one starts no subprocesses.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(work)


def with_database(
    work: Callable[Concatenate["Database", "Settings", P], Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
) -> T:
    from agent.storage import open_database
    from bot.settings import load_settings

    async def run() -> T:
        async with open_database(settings := load_settings()) as db:
            return await work(db, settings, *args, **kwargs)

    return run_async(run())


def with_services(work: Callable[Concatenate["Services", P], Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs) -> T:
    from agent.runtime.services import open_services
    from bot.settings import load_settings

    async def run() -> T:
        async with open_services(load_settings()) as services:
            return await work(services, *args, **kwargs)

    return run_async(run())
