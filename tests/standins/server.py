"""What every stand-in shares: a loopback port of its own, and waiting for a condition without sleeping."""

import asyncio

from aiohttp import web

PATIENCE = 120
"""Seconds before a wait counts as a hang. Never a measure of speed."""


class StandIn:
    """Use as `async with`. Subclasses add their routes to `self.app`."""

    def __init__(self):
        self.app = web.Application(client_max_size=64 * 2**20, middlewares=[self._wake_waiters])
        self._waiters = set()

    async def __aenter__(self):
        self._runner = web.AppRunner(self.app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def changed(self):
        """Makes `until` look again. Called after every request; call it after a socket frame too."""
        for waiter in self._waiters:
            waiter.set()

    async def until(self, condition, patience=PATIENCE):
        """The condition's first true value."""
        waiter = asyncio.Event()
        self._waiters.add(waiter)
        try:
            async with asyncio.timeout(patience):
                while not (value := condition()):
                    await waiter.wait()
                    waiter.clear()
            return value
        finally:
            self._waiters.discard(waiter)

    @web.middleware
    async def _wake_waiters(self, request, handler):
        try:
            return await handler(request)
        except ConnectionResetError:  # the client was killed in mid-request
            return web.Response(status=499)
        finally:
            self.changed()
