"""The life of a `run`, `gateway` or `worker` process, from its settings to its last signal."""

import asyncio
import importlib
import logging
import os
import signal
import threading
from collections.abc import Coroutine, Sequence
from typing import Any, Literal

from agent.core.errors import UsageError
from bot.observability.logs import start_logging
from bot.platforms import ADAPTERS
from bot.server.web import open_routes
from bot.settings import BotSettings, variable
from bot.worker import heap

log = logging.getLogger(__name__)

Role = Literal["run", "gateway", "worker"]

LAST_SECONDS = 23
"""From SIGTERM to the end, whatever still hangs. Hosts send SIGKILL after about 30."""


def check_settings(settings: BotSettings, role: Role) -> None:
    """What can be told before anything loads."""
    for adapter in ADAPTERS.values():
        adapter.check_settings(settings, lacks_port=role != "worker" and settings.port is None)
    if role != "run" and not settings.database_url:
        raise UsageError(f"`footnote {role}` needs Postgres. Set DATABASE_URL, or use `footnote run` with SQLite.")
    if role != "run" and not settings.adapters():
        tokens = " or ".join(variable(f"{name}_bot_token") for name in ADAPTERS)
        raise UsageError(f"`footnote {role}` has no platform to serve. Set {tokens}.")


async def until_stopped(settings: BotSettings, work: Coroutine[Any, Any, None]) -> None:
    """By SIGTERM or Ctrl-C."""
    start_logging(settings.log_level, as_json=settings.log_format == "json", secrets=settings.secrets())
    heap.share_arenas()
    serving = asyncio.create_task(work)

    def stop() -> None:
        if serving.cancelling():  # a second signal does not wait; nothing is lost either way
            os._exit(1)
        log.info("Stopping: the turns under way are finished or handed back.")
        _end_in(LAST_SECONDS, 0)
        serving.cancel()

    for number in (signal.SIGTERM, signal.SIGINT):
        if os.name == "posix":  # elsewhere Ctrl-C cancels this task
            asyncio.get_running_loop().add_signal_handler(number, stop)
    try:
        await serving
    except asyncio.CancelledError:
        log.info("Stopped.")
    except Exception:
        _end_in(LAST_SECONDS, 1)
        raise


async def serve(settings: BotSettings, role: Role, docs: Sequence[str]) -> None:
    async with open_routes(settings.host, settings.port) as routes:
        await asyncio.to_thread(importlib.import_module, "bot.server.roles")  # /healthz answers meanwhile
        from bot.server.roles import open_roles

        async with open_roles(settings, role, routes, docs) as running:
            if running.worker_loop:
                running.tasks.append(asyncio.create_task(_freeze_heap_once(running.worker_loop.started)))
            await running.wait()


async def console(settings: BotSettings, port: int) -> None:
    async with open_routes("127.0.0.1", port, "Give another with --port.") as routes:
        await asyncio.to_thread(importlib.import_module, "bot.server.console")
        from bot.server.console import serve_console

        await serve_console(settings, routes)


async def _freeze_heap_once(started: asyncio.Event) -> None:
    await started.wait()
    heap.freeze()


def _end_in(seconds: float, code: int) -> None:
    """A thread that waits for a lost database cannot be cancelled, and would keep the process from ending."""
    timer = threading.Timer(seconds, os._exit, [code])
    timer.daemon = True
    timer.start()
