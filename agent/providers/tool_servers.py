"""The operator's MCP servers. Each call has a connection of its own, so one that hangs or dies spoils no other."""

import asyncio
import json
import logging
import math
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

import httpx2
from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from referencing import Registry
from referencing.exceptions import Unresolvable

from agent.core.findings import Finding
from agent.providers.proxy import proxy_for
from agent.settings.tools import ToolServer
from agent.text.plain import one_line
from agent.text.secrets import MASK

log = logging.getLogger(__name__)

MAX_BYTES = 1_000_000
LISTING_SECONDS = 60
PROCESSES_AT_ONCE, CALLS_AT_ONCE = 2, 32

Cause = Literal["unavailable", "timeout", "too_large", "no_email"]


class ToolFailure(Exception):
    def __init__(self, cause: Cause, detail: str = "") -> None:
        super().__init__(detail or cause)
        self.cause = cause


@dataclass(frozen=True)
class RemoteTool:
    server: ToolServer
    name: str
    description: str = ""
    schema: dict[str, Any] | None = None
    """None until its server has listed it."""

    @property
    def action(self) -> str:
        return f"{self.server.prefix}.{self.name}"

    @property
    def writes(self) -> bool:
        return self.name not in self.server.read_only

    @property
    def private(self) -> bool:
        return self.name in self.server.private

    def takes(self, argument: str | None) -> bool:
        return argument in (self.schema or {}).get("properties", {})

    @property
    def open_schema(self) -> dict[str, Any]:
        """What the model may fill in: nothing that says who is asking, and nothing that is not declared."""
        schema = self.schema or {}
        required = list(self.without_asker(dict.fromkeys(schema.get("required", ()))))
        properties = self.without_asker(schema.get("properties", {}))
        return schema | {"properties": properties, "required": required, "additionalProperties": False}

    def without_asker(self, arguments: dict[str, Any]) -> dict[str, Any]:
        hidden = (self.server.asker_argument, self.server.email_argument)
        return {name: value for name, value in arguments.items() if name not in hidden}

    def with_asker(self, arguments: dict[str, Any], asker: str, email: str) -> dict[str, Any]:
        known = {self.server.asker_argument: asker, self.server.email_argument: email}
        identity = {name: value for name, value in known.items() if name and self.takes(name)}
        if identity and not any(identity.values()):
            raise ToolFailure("no_email")
        return self.without_asker(arguments) | identity

    def checked(self, written: str) -> dict[str, Any]:
        """The arguments that a model wrote. The `ValueError` names the rule that they break, and none of them."""
        try:
            arguments = json.loads(written or "{}")
            json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
            arguments = self.without_asker(arguments)
        except (ValueError, AttributeError, RecursionError):
            raise ValueError("they are not a JSON object") from None
        # With an empty registry, a `$ref` in the server's schema fetches nothing.
        validator = validator_for(self.open_schema, Draft202012Validator)(self.open_schema, registry=Registry())
        try:
            fault = next(validator.iter_errors(arguments), None)
        except Unresolvable:
            raise ValueError("its schema refers to another document") from None
        if fault:
            raise ValueError(f"they break the schema's {'.'.join(map(str, fault.absolute_schema_path))}")
        return dict(arguments)


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, too_large: asyncio.Event) -> None:
        self._stream, self._too_large = stream, too_large

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_BYTES:
                self._too_large.set()
                raise httpx2.ReadError("The reply is too large.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


class ToolClient:
    def __init__(self, server: ToolServer) -> None:
        self.server = server
        self.tools = {name: RemoteTool(server, name) for name in server.allow}
        """As last listed. Those of a server that is down stay on offer, so that an asker hears of it."""
        self._slots = asyncio.Semaphore(PROCESSES_AT_ONCE if server.command else CALLS_AT_ONCE)
        self._listing: asyncio.Task[None] | None = None
        self._listed_at = 0.0

    async def ready(self, seconds: float) -> None:
        """Only the first listing is waited for, and at most that long. Later ones run behind the turns."""
        if not self._listing or (self._listing.done() and time.monotonic() - self._listed_at > LISTING_SECONDS):
            self._listing = asyncio.create_task(self._refresh())
        if not self._listed_at:
            await asyncio.wait([self._listing], timeout=seconds)

    async def listed(self, name: str, seconds: float) -> RemoteTool:
        if self.tools[name].schema is None:
            await self._list(seconds)
        if self.tools[name].schema is None:
            raise ToolFailure("unavailable", f"it has no usable tool named {name}")
        return self.tools[name]

    async def call(
        self, name: str, arguments: dict[str, Any], seconds: float, before: Callable[[], Awaitable[bool]] | None = None
    ) -> tuple[str, bool]:
        """The result's text, and whether it is an error. `before` is awaited once connected, and may call it off."""
        result = None
        try:
            async with self._connected(seconds) as client:
                if before is None or await before():
                    result = await client.call_tool(name, arguments)
        except ToolFailure as failure:
            if result is None:  # otherwise only the goodbye failed
                log.warning("The tool %s of %s failed: %s", name, self.server.name, failure)
                raise
        if result is None:
            raise ToolFailure("unavailable", "the call was made before")
        texts = [getattr(getattr(part, "resource", part), "text", "") for part in result.content]
        data = result.structured_content
        if isinstance(data, dict) and list(data) == ["result"]:  # how SDKs wrap what is not an object
            data = data["result"]
        if data is None and len(texts) > 1 and all(text.startswith("{") for text in texts):  # a part for each record
            data = f"[{','.join(texts)}]"
        text = "\n\n".join(texts) if data is None else data if isinstance(data, str) else json.dumps(data)
        if len(text) > MAX_BYTES:
            raise ToolFailure("too_large")
        return self._without_token(text), bool(result.is_error)

    async def check(self) -> list[Finding]:
        subject = f"Tools of {self.server.name}"
        try:
            await self._list()
        except ToolFailure as failure:
            remedy = "Check its url and token." if self.server.url else "Run its command by hand to see why."
            return [Finding(subject, "failed", f"They cannot be used: {failure}. {remedy}")]
        findings = []
        for name, tool in self.tools.items():
            knows_asker = tool.takes(self.server.asker_argument) or tool.takes(self.server.email_argument)
            if tool.schema is None:
                findings.append(Finding(subject, "failed", f"It has no usable tool named {name}. Correct allow."))
            elif tool.private and not knows_asker:
                remedy = "is private, but is not told who asks, so anybody can ask for anything. Set asker_argument."
                findings.append(Finding(subject, "warning", f"{name} {remedy}"))
        kinds = (f"{name} ({'after a click' if tool.writes else 'read-only'})" for name, tool in self.tools.items())
        return findings or [Finding(subject, "ok", f"{', '.join(kinds)}.")]

    async def close(self) -> None:
        if self._listing:
            self._listing.cancel()
            await asyncio.wait([self._listing])

    async def _refresh(self) -> None:
        try:
            await self._list()
        except ToolFailure as failure:
            log.warning("The tools of %s cannot be listed: %s. Run `footnote doctor`.", self.server.name, failure)
        self._listed_at = time.monotonic()

    async def _list(self, seconds: float = math.inf) -> None:
        server, cursor = self.server, None
        tools = {name: RemoteTool(server, name) for name in server.allow}
        async with self._connected(seconds) as client:
            while True:
                page = await client.list_tools(cursor=cursor)
                for tool in (each for each in page.tools if each.name in tools):
                    with suppress(SchemaError):
                        validator_for(tool.input_schema, Draft202012Validator).check_schema(tool.input_schema)
                        tools[tool.name] = RemoteTool(server, tool.name, tool.description or "", tool.input_schema)
                if not (cursor := page.next_cursor):
                    break
        listed = [tool for tool in tools.values() if tool.schema]
        for argument in filter(None, (server.asker_argument, server.email_argument)):
            if listed and not any(tool.takes(argument) for tool in listed):  # the model would fill in the real one
                raise ToolFailure("unavailable", f'none of them takes "{argument}", which is to say who is asking')
        self.tools = tools

    @asynccontextmanager
    async def _connected(self, seconds: float) -> AsyncIterator[Client]:
        server, token, too_large = self.server, self.server.token, asyncio.Event()
        if server.token_variable and not token:
            raise ToolFailure("unavailable", f"{server.token_variable} is not set")

        async def bound(response: httpx2.Response) -> None:
            response.stream = _Bounded(response.stream, too_large)

        try:
            async with asyncio.timeout(min(seconds, server.timeout)), self._slots, AsyncExitStack() as stack:
                if server.url:
                    headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {token}"} if token else {})
                    route = httpx2.AsyncHTTPTransport(proxy=proxy_for(server.url))
                    http = httpx2.AsyncClient(
                        headers=headers, timeout=None, transport=route, event_hooks={"response": [bound]}
                    )
                    transport = streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
                else:
                    program, *options = server.command
                    variables = {server.token_variable: token} if server.token_variable else {}
                    started = StdioServerParameters(command=program, args=options, env=variables)
                    # What it prints may hold somebody's data, which our log never does.
                    transport = stdio_client(started, stack.enter_context(open(os.devnull, "w")))  # noqa: ASYNC230, PTH123, SIM115
                yield await stack.enter_async_context(Client(transport, cache=None, validate_tool_results=False))
        except TimeoutError:
            raise ToolFailure("timeout", "it did not answer in time") from None
        except Exception as error:  # the SDK raises its own, the transport's and the system's, often in groups
            detail = self._without_token(one_line(_innermost(error), 200))
            raise ToolFailure("too_large" if too_large.is_set() else "unavailable", detail) from None

    def _without_token(self, text: str) -> str:
        return text.replace(token, MASK) if (token := self.server.token) else text


def _innermost(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _innermost(error.exceptions[0])
    return str(error).rstrip(".") or type(error).__name__
