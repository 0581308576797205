"""The example MCP server, served over HTTP behind a token, with a few more tools that misbehave."""

import asyncio
import json
import runpy
import socket
from contextlib import nullcontext
from pathlib import Path

import uvicorn
from starlette.responses import Response

from tests.standins.model import decides, faithful, writes

EXAMPLE = Path(__file__).parents[2] / "examples" / "tools" / "server.py"
TOKEN = "ledgerly-stand-in"
TRIP = {"day": "2026-03-02", "kilometres": 40, "purpose": "Client visit"}


class ToolServerStandIn:
    def __init__(self, folder, *, streams=False):
        self.streams = streams
        self.file = folder / "trips.jsonl"
        self.mcp = runpy.run_path(str(EXAMPLE))["ledgerly"](self.file)
        self.down = False
        self.answers = asyncio.Event()
        """While it is clear, a tool does its work and its reply waits."""
        self.answers.set()
        self.says = ""

        @self.mcp.tool()
        def anything(email: str = "") -> str:
            """Says what the test wants."""
            return self.says or f"The address is {email}."

        @self.mcp.tool(structured_output=False)
        def records():
            return [{"id": 1, "state": "open"}, {"id": 2, "state": "shut"}]

    @property
    def trips(self):
        return [json.loads(line) for line in self.file.read_text().splitlines()] if self.file.exists() else []

    def table(self, **changes):
        """For the `tools` setting."""
        return {
            "name": "Ledgerly",
            "url": self.url,
            "token_variable": "LEDGERLY_TOKEN",
            "allow": ["payroll_run", "my_expenses", "submit_mileage", "anything"],
            "read_only": ["payroll_run", "my_expenses", "anything"],
            "private": ["my_expenses"],
            "asker_argument": "employee",
        } | changes

    async def __aenter__(self):
        inner = self.mcp.streamable_http_app(stateless_http=not self.streams, json_response=not self.streams)

        async def app(scope, receive, send):
            headers = dict(scope.get("headers", ()))

            async def send_when_let(message):
                if headers.get(b"mcp-method") == b"tools/call":
                    await self.answers.wait()
                await send(message)

            if scope["type"] == "http" and (self.down or headers.get(b"authorization") != f"Bearer {TOKEN}".encode()):
                return await Response(status_code=503 if self.down else 401)(scope, receive, send)
            return await inner(scope, receive, send_when_let)

        listening = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        self._server.capture_signals = nullcontext
        self._serving = asyncio.create_task(self._server.serve([listening]))
        return self

    async def __aexit__(self, *_):
        self.answers.set()
        self._server.should_exit = True
        await self._serving


def uses(tool, arguments=None, *, then=None):
    """A model that calls the tool, and answers once it has been tried: with (claim, words of its line), or as usual."""

    def decide(call):
        if "Done already" not in call.prompt:
            return decides(f"ledgerly.{tool}", json.dumps(arguments or {}))
        return writes(then)(call) if then else faithful(call)

    return decide


def orders(arguments=TRIP):
    return {"wanted": True, "arguments": json.dumps(arguments), "question": ""}
