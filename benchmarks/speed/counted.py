"""The real command, printing a line for each `Database.read` or `Database.write` made on behalf of a message."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from agent.storage.database import Database
from bot.cli import main
from bot.gateway.receiver import GatewayReceiver
from bot.worker.worker import Worker

Method = Callable[..., Awaitable[Any]]

_for_message = ContextVar("for_message", default=False)


def _marking(method: Method) -> Method:
    async def marked(*args: Any) -> Any:
        token = _for_message.set(True)
        try:
            return await method(*args)
        finally:
            _for_message.reset(token)

    return marked


def _printing(method: Method) -> Method:
    async def printed(db: Database, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if _for_message.get():
            function = getattr(work, "func", work)
            print(f"transaction: {method.__name__} {function.__module__}.{function.__qualname__}", flush=True)
        return await method(db, work, *args, **kwargs)

    return printed


if __name__ == "__main__":
    for owner, name, wrap in (
        (GatewayReceiver, "message", _marking),
        (Worker, "handle", _marking),
        (Database, "read", _printing),
        (Database, "write", _printing),
    ):
        setattr(owner, name, wrap(getattr(owner, name)))
    main()
