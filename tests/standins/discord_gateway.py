"""Discord's gateway: sessions that can be resumed, and that miss whatever happens while there is none."""

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web

MESSAGE_CONTENT = 1 << 15


@dataclass(eq=False)
class Link:
    socket: web.WebSocketResponse
    transport: asyncio.Transport
    dead: bool = False


@dataclass(eq=False)
class Session:
    intents: int
    link: Link | None = None
    sent: list = field(default_factory=list)


class Gateway:
    def __init__(self, discord):
        self.discord = discord
        self.sessions: dict[str, Session] = {}
        self.identified = 0
        self.heartbeat_seconds = 41.25
        self.links: set[Link] = set()

    @property
    def live(self):
        return [session for session in self.sessions.values() if session.link and not session.link.dead]

    async def dispatch(self, name, data, event=None):
        for session in list(self.sessions.values()):
            shown = data if session.intents & MESSAGE_CONTENT else self.discord.without_content(data)
            session.sent.append(({"op": 0, "t": name, "s": len(session.sent) + 1, "d": shown}, event))
            await self._send(session, *session.sent[-1])
        self.discord.changed()

    async def _send(self, session, frame, event=None):
        if session.link and not session.link.dead:
            with suppress(ConnectionError):
                if event:
                    event.sent_at, event.attempts = time.monotonic(), event.attempts + 1
                await session.link.socket.send_json(frame)
                if event and frame["t"] != "INTERACTION_CREATE":
                    event.acked_at = event.sent_at

    async def serve(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.links.add(link := Link(socket, request.transport))
        try:
            await socket.send_json({"op": 10, "d": {"heartbeat_interval": self.heartbeat_seconds * 1000}})
            async for frame in socket:
                if not link.dead and frame.type is web.WSMsgType.TEXT:
                    await self._receive(link, **json.loads(frame.data))
                    self.discord.changed()
        except ConnectionError:
            pass
        finally:
            self.links.discard(link)
            for name, session in list(self.sessions.items()):
                if session.link is link:
                    session.link = None
                    if socket.close_code == 1000:
                        del self.sessions[name]
        return socket

    async def _receive(self, link, op, d):
        if op == 1:
            await link.socket.send_json({"op": 11})
        elif op in (2, 6) and d["token"] != self.discord.token:
            await link.socket.close(code=4004)
        elif op == 2 and d["intents"] & MESSAGE_CONTENT and not self.discord.content_intent:
            await link.socket.close(code=4014)
        elif op == 2:
            self.identified += 1
            name = f"session-{self.identified}"
            self.sessions[name] = session = Session(d["intents"])
            for sequence, (kind, data) in enumerate(self.discord.greeting(name), 1):
                session.sent.append(({"op": 0, "t": kind, "s": sequence, "d": data}, None))
            await self._replay(session, link, 0)
        elif op == 6 and (session := self.sessions.get(d["session_id"])):
            session.sent.append(({"op": 0, "t": "RESUMED", "s": len(session.sent) + 1, "d": {}}, None))
            await self._replay(session, link, d["seq"] or 0)
        elif op == 6:
            await link.socket.send_json({"op": 9, "d": False})

    async def _replay(self, session, link, after):
        session.link = link
        for frame, event in session.sent[after:]:
            await self._send(session, frame, event)

    def cut(self):
        for link in self.links:
            link.dead = True
            link.transport.abort()
