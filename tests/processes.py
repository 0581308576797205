"""The real `footnote` command as a long-running process, with its log."""

import asyncio
import os
import re
import signal
import sys
from pathlib import Path

from tests.standins.server import PATIENCE

ROOT = Path(__file__).parent.parent
FOOTNOTE = (sys.executable, "-m", "bot")


class Process:
    """Use as `async with`, which kills it at the latest on leaving."""

    def __init__(self, *arguments, environment, command=FOOTNOTE, folder=None):
        self.lines = []
        self._command = [*command, *map(str, arguments)]
        self._environment = {"PORT": "0", "FOOTNOTE_HOST": "127.0.0.1", "PYTHONPATH": str(ROOT)} | environment
        self._folder = folder
        self._news = asyncio.Condition()

    async def __aenter__(self):
        self._process = await asyncio.create_subprocess_exec(
            *self._command,
            env=self._environment,
            cwd=self._folder,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            start_new_session=True,
            limit=2**24,  # a command prints its JSON on one line
        )
        self.pid = self._process.pid
        self._reading = asyncio.create_task(self._read())
        return self

    async def __aexit__(self, *_):
        await self.kill()

    @property
    def log(self):
        return "".join(self.lines)

    async def logged(self, pattern):
        """The first match in its log, once there is one."""
        async with asyncio.timeout(PATIENCE), self._news:
            await self._news.wait_for(lambda: re.search(pattern, self.log) or self._process.stdout.at_eof())
        match = re.search(pattern, self.log)
        assert match, f"It ended without logging {pattern!r}:\n{self.log}"
        return match

    async def origin(self):
        return f"http://127.0.0.1:{(await self.logged(r'Serving HTTP on port ([0-9]+)'))[1]}"

    async def ready(self):
        await self.logged("Listening to" if "gateway" in self._command else "Ready to answer")
        return self

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    async def terminate(self):
        """Its exit code."""
        self._process.terminate()
        return await self.ended()

    async def kill(self):
        if self._process.returncode is None:
            os.killpg(self.pid, signal.SIGKILL)
        await self.ended()

    async def ended(self):
        async with asyncio.timeout(PATIENCE):
            await self._reading
            return await self._process.wait()

    async def _read(self):
        while True:
            line = await self._process.stdout.readline()
            async with self._news:
                self.lines.append(line.decode(errors="replace"))
                self._news.notify_all()
            if not line:
                return
