"""Watching the transactions that are made on behalf of messages, from the gateway to the post."""

from contextvars import ContextVar

from psycopg_pool import AsyncConnectionPool

from agent.storage.database import Database
from bot.gateway.receiver import GatewayReceiver
from bot.worker.worker import Worker

_for_message = ContextVar("for_message", default=False)


def watch_transactions(patch, *, ours, checkpointers, handled):
    """`patch` is like `setattr`. The others are called at each transaction, or when a worker's job is over.

    What DBOS does by itself, and the periodic tasks, belong to no message.
    """

    def marking(method, then):
        async def marked(*arguments):
            token = _for_message.set(True)
            try:
                await method(*arguments)
            finally:
                _for_message.reset(token)
            then()

        return marked

    def counting(method, count):
        async def counted(*arguments, **options):
            if _for_message.get():
                count()
            return await method(*arguments, **options)

        return counted

    patch(GatewayReceiver, "message", marking(GatewayReceiver.message, lambda: None))
    patch(Worker, "handle", marking(Worker.handle, handled))
    patch(Database, "_run", counting(Database._run, ours))  # every kind of read and write passes here
    patch(AsyncConnectionPool, "getconn", counting(AsyncConnectionPool.getconn, checkpointers))
