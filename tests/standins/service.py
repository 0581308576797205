"""What the stand-ins of knowledge services share: pages, cursors, a log of requests, and ways to go wrong."""

import asyncio
import base64
import itertools
import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from urllib.parse import quote

from aiohttp import web

from tests.standins.server import StandIn

LONG_AGO = datetime(2025, 3, 4, 9, 0, tzinfo=UTC)


@dataclass(eq=False, kw_only=True)
class Page:
    """Anything that a service holds. Each field is an option of `add`, and may be changed later."""

    id: str
    title: str
    created: datetime
    edited: datetime
    text: str = ""
    raw: str | bytes | None = None  # sent as it is, in place of the text
    url: str = ""
    kind: str = "page"
    version: int = 1
    deleted: bool = False
    restricted: bool = False
    parent: "Page | None" = field(default=None, repr=False)
    children: list = field(default_factory=list, repr=False)
    attachments: list = field(default_factory=list, repr=False)

    def lineage(self):
        """Itself, then its ancestors from the nearest."""
        page = self
        while page:
            yield page
            page = page.parent


@dataclass
class Request:
    """`kind` is "listing" (of pages), "body" (of one page or file), "token" or "other"."""

    method: str
    path: str
    query: Mapping
    headers: Mapping
    body: dict
    kind: str
    origin: str
    at: float = field(default_factory=time.monotonic)
    status: int | None = None


class Refusal(Exception):
    """Raised by a route. The service words it in its own shape."""

    def __init__(self, status, message=None, code=None):
        self.status, self.message, self.code = status, message, code


@dataclass
class Fault:
    when: Callable
    reply: Callable
    times: float


class Hold:
    """`await hold` gives the first request that hangs. Matching requests hang until `release()`."""

    def __init__(self, service, when):
        self.service, self.when = service, when
        self.requests = []
        self.released = asyncio.Event()

    def __await__(self):
        return self.service.until(lambda: self.requests and self.requests[0]).__await__()

    def release(self):
        self.released.set()


class FileHost(StandIn):
    """The other host that downloads come from. `headers` has those of each request that it got."""

    def __init__(self, service):
        super().__init__()
        self.headers = []
        self._service, self._links, self._signatures = service, {}, itertools.count()
        self.app.router.add_get("/files/{id}/{name}", service.guarded(self._send, "body", public=True))

    def link(self, file, data=None, allows=lambda request: "Authorization" not in request.headers):
        """Signed anew each time. Like S3, a signed link refuses a second credential."""
        signature = f"{next(self._signatures):016x}"
        self._links[signature] = file, data, allows
        return f"{self.origin}/files/{file.id}/{quote(file.title, safe='')}?expires=3600&signature={signature}"

    def expire_links(self):
        self._links.clear()

    def _send(self, request, **_):
        self.headers.append(request.headers)
        if request.query.get("signature") not in self._links:
            return web.Response(status=403, text="Request has expired")
        file, data, allows = self._links[request.query["signature"]]
        if not allows(request):
            return web.Response(status=400, text="This link does not take these credentials")
        self._service.bodies.append(file.id)
        return web.Response(body=data() if data else file.raw)


class Service(StandIn):
    """Add pages inside `async with`, since links hold the port. `recover()` ends every fault.

    A subclass gives `location`, `environment`, `add`, `authorise(request)` and `error(request, status, message, code)`.
    """

    lists_bodies = False
    """Whether the listing of what `add` makes has no way to leave bodies out, so that `bodies` grows at each sync."""

    def __init__(self, *secrets):
        super().__init__()
        self.secrets = list(secrets)
        self.pages = {}
        self.requests, self.bodies = [], []
        self.page_size = 1000
        self.files = FileHost(self)
        self._numbers = itertools.count(1)
        self._tokens, self._holds = {}, []
        self.recover()

    async def __aenter__(self):
        self.route("* /{path:.*}", self.unknown, public=True)
        await self.files.__aenter__()
        return await super().__aenter__()

    async def __aexit__(self, *_):
        self.recover()
        await self.files.__aexit__()
        await super().__aexit__()

    # What a test changes

    def edit(self, page, text, *, raw=None, edited=None):
        """Dated now, and at least a second after the last edit."""
        page.text, page.raw = text, raw
        page.version += 1
        page.edited = edited or max(now(), page.edited + timedelta(seconds=1))

    def delete(self, page):
        page.deleted = True

    def restrict(self, page):
        page.restricted = True

    def fail(self, when, status, times=math.inf, headers=None):
        self._faults.append(Fault(when, lambda request: self.refuse(request, Refusal(status), headers), times))

    def fail_listing_after(self, n_pages, status=500):
        """That many more listing requests succeed, and no later one."""
        served = itertools.count()
        self.fail(lambda request: request.kind == "listing" and next(served) >= n_pages, status)

    def throttle(self, times=1, seconds=0):
        """The next requests to the API are limited, in each of the service's ways in turn."""
        turns = itertools.count()

        def to_api(request):
            return request.kind != "token" and request.origin != self.files.origin

        self._faults.append(Fault(to_api, lambda request: self.limited(request, seconds, next(turns)), times))

    def expire_tokens(self):
        """Ends the tokens issued so far. A service with a fixed token issues none: see `revoke`."""
        self._tokens.clear()

    def revoke(self):
        self.revoked = True
        self.expire_tokens()

    def drop_scope(self):
        self.lacks_scope = True

    def hold(self, when):
        self._holds.append(Hold(self, when))
        return self._holds[-1]

    def recover(self):
        self.down = self.repeat_cursor = self.revoked = self.lacks_scope = False
        self._faults = []
        for hold in self._holds:
            hold.release()

    # What a subclass builds on

    def keep(self, cls, make_id, title, **options):
        """Unless told, each new page is dated a minute after the one before, long ago."""
        number = next(self._numbers)
        options.setdefault("edited", LONG_AGO + timedelta(minutes=number))
        options.setdefault("created", options["edited"])
        page = cls(**{"id": make_id(number), "title": title, **options})
        self.pages[page.id] = page
        if page.parent:
            (page.parent.attachments if page.kind == "attachment" else page.parent.children).append(page)
        return page

    def issue_token(self, prefix, scopes):
        token = f"{prefix}{len(self.secrets):04}c41f7be09d5a"
        self.secrets.append(token)
        self._tokens[token] = set(scopes)
        return token

    def scopes(self, request):
        """Those of the issued token that the request bears, or None."""
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return self._tokens.get(token) if scheme.lower() == "bearer" else None

    def paged(self, items, cursor, size):
        """One page of items and the next cursor. Removing an earlier item does not shift the later pages."""
        start = 0
        if cursor:
            try:
                place, last = json.loads(base64.b64decode(cursor, validate=True))
            except (ValueError, TypeError):
                raise Refusal(400, "The cursor is not valid.") from None
            start = next((n + 1 for n, item in enumerate(items) if _key(item) == last), place)
        end = start + min(size, self.page_size)
        if cursor and self.repeat_cursor:
            return items[start:end], cursor
        return items[start:end], cursor_at(end - 1, items[end - 1]) if end < len(items) else None

    def route(self, line, handler, kind="other", public=False):
        """The handler gets the request and the path's parts, and returns a response or its JSON."""
        self.app.router.add_route(*line.split(" "), self.guarded(handler, kind, public))

    def guarded(self, handler, kind, public):
        async def serve(http):
            body = await _read(http)
            request = Request(http.method, http.path, http.query, http.headers, body, kind, f"http://{http.host}")
            if callable(kind):
                request.kind = kind(request)
            self.requests.append(request)
            for hold in self._holds:
                if not hold.released.is_set() and hold.when(request):
                    hold.requests.append(request)
                    self.changed()
                    await hold.released.wait()
                    if http.transport is None or http.transport.is_closing():
                        raise ConnectionResetError
            response = self._answer(request, handler, public, http.match_info)
            request.status = response.status
            self.changed()
            return response

        return serve

    def _answer(self, request, handler, public, parts):
        if self.down:
            return web.Response(status=503, text="<h1>Service Unavailable</h1>", content_type="text/html")
        for fault in self._faults:
            if fault.times > 0 and fault.when(request):
                fault.times -= 1
                return fault.reply(request)
        try:
            if not public:
                self.authorise(request)
            reply = handler(request, **parts)
        except Refusal as refusal:
            return self.refuse(request, refusal)
        return reply if isinstance(reply, web.Response) else web.json_response(reply)

    def refuse(self, request, refusal, headers=None):
        phrase = next((status.phrase for status in HTTPStatus if status == refusal.status), "Error")
        body = self.error(request, refusal.status, refusal.message or phrase, refusal.code)
        return web.json_response(body, status=refusal.status, headers=headers)

    def limited(self, request, seconds, turn):
        return self.refuse(request, Refusal(429), {"Retry-After": str(seconds)})

    def unknown(self, request, path):
        raise Refusal(404)


def now():
    return datetime.now(UTC).replace(microsecond=0)


def stamp(moment, fraction=""):
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S}{fraction}Z"


def moment(text):
    try:
        parsed = datetime.fromisoformat(text)
    except (ValueError, TypeError):
        raise Refusal(400, f"{text!r} is not an ISO 8601 date.") from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def number(values, name, default, most=math.inf):
    value = str(values.get(name, default))
    if not value.isdecimal() or not 1 <= int(value) <= most:
        raise Refusal(400, f"{name} must be a whole number from 1 to {most}, not {value}.")
    return int(value)


def cursor_at(place, item):
    return base64.b64encode(json.dumps([place, _key(item)]).encode()).decode()


def redirect(url):
    return web.Response(status=302, headers={"Location": url})


def _key(item):
    return item["id"] if isinstance(item, dict) else item.id


async def _read(http):
    if http.content_type != "application/json":
        return dict(await http.post())
    try:
        return json.loads(await http.read() or "{}")
    except ValueError:
        raise web.HTTPBadRequest(text="The body is not JSON.") from None
