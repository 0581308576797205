"""The API's routes, and the guard in front of them."""

import asyncio
import codecs
import importlib
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic_core import from_json
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agent.core.reply import Reply
from bot.api import shapes
from bot.api.refusal import NO_KEY, Refusal

if TYPE_CHECKING:
    from bot.api.service import Api

MAX_BODY_BYTES = 256 * 1024
TOO_LARGE = f"The body is larger than {MAX_BODY_BYTES:,} bytes. Send less text."
MCP_PATHS = ("/mcp", "/mcp/")

_REFUSALS: dict[int | str, dict[str, Any]] = {
    401: {"description": NO_KEY},
    413: {"description": TOO_LARGE},
    429: {"description": "An allowance is spent. `Retry-After` gives the seconds to wait."},
    503: {"description": "Footnote is starting, stopping or without its database. See `Retry-After`."},
}
_bearer = HTTPBearer(auto_error=False)
_router = APIRouter(prefix="/v1", dependencies=[Depends(_bearer)], responses=_REFUSALS)


@_router.post("/ask", operation_id="ask", description=shapes.ASK, response_model=Reply)
async def ask(asked: shapes.Question, request: Request) -> object:
    return await request.state.api.call("ask", request.state.key, asked)


@_router.post("/search", operation_id="search", description=shapes.SEARCH, response_model=shapes.Passages)
async def search(asked: shapes.Query, request: Request) -> object:
    return await request.state.api.call("search", request.state.key, asked)


@_router.post("/verify", operation_id="verify", description=shapes.VERIFY, response_model=shapes.Claims)
async def verify(draft: shapes.Draft, request: Request) -> object:
    return await request.state.api.call("verify", request.state.key, draft)


def add_api(app: FastAPI, api: Callable[[], Awaitable["Api"]]) -> None:
    app.include_router(_router)
    app.add_middleware(_Guard, api=api)
    app.exception_handler(Refusal)(lambda _, refusal: _refused(refusal))
    app.exception_handler(RequestValidationError)(lambda _, error: _malformed(error.errors()))


class _Guard:
    """Checks the key before any of the body is read, and the body's size before it is parsed."""

    def __init__(self, app: ASGIApp, api: Callable[[], Awaitable["Api"]]) -> None:
        self._app, self._api = app, api

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (scope["path"].startswith("/v1/") or scope["path"] in MCP_PATHS):
            return await self._app(scope, receive, send)
        request, unread = Request(scope, receive), list[Message]()

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        try:
            if not (given := await _bearer(request)):
                raise Refusal(401, NO_KEY)
            request.state.api = api = await self._api()
            request.state.key = await api.authenticate(given.credentials)
            body = await _body(request)
            unread.append({"type": "http.request", "body": body})
            app = await _mcp() if scope["path"] in MCP_PATHS else self._for_json(scope, body)
        except Refusal as refusal:
            app = _refused(refusal)
        except ClientDisconnect:
            return None
        return await app(scope, again, send)

    def _for_json(self, scope: Scope, body: bytes) -> ASGIApp:
        """Whatever its Content-Type, which curl gets wrong unless told."""
        try:
            from_json(body or b"null")
        except ValueError as error:
            return _malformed([{"type": "json_invalid", "loc": ["body"], "msg": f"It is not JSON in UTF-8: {error}"}])
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        return self._app


async def _body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise Refusal(413, TOO_LARGE)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise Refusal(413, TOO_LARGE)
    return bytes(body).removeprefix(codecs.BOM_UTF8)


async def _mcp() -> ASGIApp:
    await asyncio.to_thread(importlib.import_module, "bot.api.mcp_server")
    from bot.api.mcp_server import serve_mcp

    return serve_mcp


def _refused(refusal: Refusal) -> JSONResponse:
    if refusal.field:
        return _malformed([{"type": "value_error", "loc": ["body", refusal.field], "msg": str(refusal)}])
    return JSONResponse({"detail": str(refusal)}, refusal.status, refusal.headers)


def _malformed(problems: Iterable[dict[str, Any]]) -> JSONResponse:
    """Without the input, which FastAPI would send back with any secret in it."""
    return JSONResponse({"detail": [{name: one[name] for name in ("type", "loc", "msg")} for one in problems]}, 422)
