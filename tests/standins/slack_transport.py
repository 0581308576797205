"""How Slack hands over payloads: by Socket Mode or by signed HTTP, again and again until each is acknowledged."""

import asyncio
import hashlib
import hmac
import itertools
import json
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

SIGNING_SECRET = "stand-in-signing-secret"
MAX_SOCKETS = 10


def signed(body, *, secret=SIGNING_SECRET, at=None):
    """The headers with which Slack signs a request's body."""
    timestamp = str(int(time.time() if at is None else at))
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:{body}".encode(), hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}"}


@dataclass(eq=False)
class Link:
    socket: web.WebSocketResponse
    request: web.Request
    dead: bool = False
    retiring: bool = False


@dataclass(eq=False)
class Parcel:
    kind: str
    event: object
    on_ack: object = None
    link: Link | None = None
    """The socket that has it."""


class Transport:
    def __init__(self, slack):
        self.slack = slack
        self.links = []
        self.opened = 0
        """How many sockets have ever connected."""
        self._waiting = []
        self._by_envelope = {}
        self._tickets = set()
        self._turn = itertools.count()
        self._tasks = set()
        self._session = None
        slack.app.router.add_get("/link/{ticket}", self._serve)

    @property
    def live(self):
        return [link for link in self.links if not (link.dead or link.retiring)]

    def issue_url(self):
        self._tickets.add(ticket := uuid.uuid4().hex)
        return f"{self.slack.origin.replace('http', 'ws')}/link/{ticket}"

    def start(self):
        self._session = aiohttp.ClientSession()
        self.spawn(self._retry())

    async def stop(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._session.close()
        self.drop()

    def spawn(self, work):
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def send(self, kind, event, on_ack=None):
        parcel = Parcel(kind, event, on_ack)
        if self.slack.http:
            self.spawn(self._post(parcel))
        else:
            self._waiting.append(parcel)
            await self._push(parcel)

    def drop(self):
        for link in self.links:
            link.dead = True
            if link.request.transport:
                link.request.transport.abort()

    async def refresh(self):
        for link in self.live:
            link.retiring = True
            await link.socket.send_json({"type": "disconnect", "reason": "refresh_requested"})

    async def _serve(self, request):
        """A ticket opens one socket."""
        if request.match_info["ticket"] not in self._tickets or len(self.links) >= MAX_SOCKETS:
            return web.Response(status=401)
        self._tickets.remove(request.match_info["ticket"])
        socket = web.WebSocketResponse(autoping=False, autoclose=False)
        await socket.prepare(request)
        await socket.send_json({"type": "hello", "num_connections": len(self.links) + 1})
        self.links.append(link := Link(socket, request))
        self.opened += 1
        try:
            await self._flush()
            async for frame in socket:
                if frame.type == aiohttp.WSMsgType.PING and not link.dead:
                    await socket.pong(frame.data)
                elif frame.type == aiohttp.WSMsgType.TEXT and not link.dead:
                    ack = json.loads(frame.data)
                    self._acknowledge(self._by_envelope[ack["envelope_id"]], ack.get("payload"))
        except ConnectionError:
            pass
        finally:
            self.links.remove(link)
            self.spawn(self._flush())
        return socket

    async def _flush(self):
        """What no living socket holds goes out now, oldest first."""
        for parcel in list(self._waiting):
            if parcel.link is None or parcel.link.dead or parcel.link not in self.links:
                await self._push(parcel)
        self.slack.changed()

    async def _retry(self):
        while True:
            await asyncio.sleep(self.slack.retry_seconds / 3)
            for parcel in list(self._waiting):
                is_late = parcel.link and time.monotonic() - parcel.event.sent_at > self.slack.retry_seconds
                if is_late and parcel.kind == "events_api":
                    await self._push(parcel)

    async def _push(self, parcel):
        """Each payload goes to any one socket, even a dead one: Slack cannot tell either."""
        links = self.live or [link for link in self.links if not link.retiring]
        if not links or parcel.event.acked_at is not None:
            return
        parcel.link = link = links[next(self._turn) % len(links)]
        envelope = {
            "type": parcel.kind,
            "envelope_id": str(uuid.uuid4()),
            "payload": parcel.event.payload,
            "accepts_response_payload": parcel.kind != "events_api",
        }
        if parcel.kind == "events_api":
            envelope |= {
                "retry_attempt": parcel.event.attempts,
                "retry_reason": "timeout" * bool(parcel.event.attempts),
            }
        self._by_envelope[envelope["envelope_id"]] = parcel
        parcel.event.attempts += 1
        parcel.event.sent_at = time.monotonic()
        if not link.dead:
            with suppress(ConnectionError):
                await link.socket.send_json(envelope)

    async def _post(self, parcel):
        event = parcel.event
        body, content_type = json.dumps(event.payload), "application/json"
        if parcel.kind != "events_api":
            body = urlencode({"payload": body} if parcel.kind == "interactive" else event.payload)
            content_type = "application/x-www-form-urlencoded"
        while True:
            headers = signed(body) | {"Content-Type": content_type}
            if event.attempts:
                headers |= {"X-Slack-Retry-Num": str(min(event.attempts, 3)), "X-Slack-Retry-Reason": "http_error"}
            event.attempts += 1
            event.sent_at = time.monotonic()
            with suppress(aiohttp.ClientError):
                async with self._session.post(self.slack.request_url, data=body, headers=headers) as reply:
                    if reply.status == 200:
                        return self._acknowledge(parcel, json.loads(await reply.text() or "null"))
            await asyncio.sleep(self.slack.retry_seconds / 10)

    def _acknowledge(self, parcel, payload):
        if parcel.event.acked_at is None:
            parcel.event.acked_at = time.monotonic()
            if parcel in self._waiting:
                self._waiting.remove(parcel)
            if payload and parcel.on_ack:
                parcel.on_ack(payload)
        self.slack.changed()
