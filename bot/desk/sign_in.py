"""Signing in to the console: a link that works once becomes a session. Only hashes are stored."""

import asyncio
import hashlib
import secrets
import time

import sqlalchemy as sa

from agent.citations.numbering import linked
from agent.core.errors import FootnoteError
from agent.core.identity import Actor
from agent.storage.tables.console import console_sessions as sessions
from bot.chat.events import Command
from bot.chat.posts import Post
from bot.desk.context import LOOKUP_SECONDS, DeskContext
from bot.desk.viewer import find_viewer

LINK_MINUTES = 10
SESSION_SECONDS = 12 * 3600


def is_request(command: Command) -> bool:
    return command.name == "footnote" and command.text.lower().strip(" .\n") == "console"


async def offer_link(context: DeskContext, command: Command) -> Post:
    try:
        async with asyncio.timeout(LOOKUP_SECONDS):
            viewer = await find_viewer(context, Actor(command.author.key, await context.name_of(command.author)))
    except (FootnoteError, TimeoutError):
        return Post(context.say("desk.staff_unknown"))
    if viewer is None:
        return Post(context.say("console.staff_only"))
    if not (origin := context.settings.console_url):
        return Post(context.say("console.no_address"))
    url = await context.db.write(new_link, viewer.actor, origin)
    return Post(context.say("console.link", link=linked(context.say("console.open"), url), minutes=LINK_MINUTES))


def new_link(connection: sa.Connection, actor: Actor, origin: str) -> str:
    secret, now = secrets.token_hex(32), time.time()
    connection.execute(sessions.delete().where(sessions.c.expires_at < now))
    values = {"person": actor.key, "name": actor.name, "signed_in": False, "expires_at": now + 60 * LINK_MINUTES}
    connection.execute(sessions.insert().values(digest=digest(secret), **values))
    return f"{origin.rstrip('/').removesuffix('/console')}/console/sign-in/{secret}"


def use_link(connection: sa.Connection, secret: str) -> str | None:
    """The new session's secret. None when the link is unknown, used or expired."""
    session = secrets.token_hex(32)
    values = {"digest": digest(session), "signed_in": True, "expires_at": time.time() + SESSION_SECONDS}
    used = connection.execute(sessions.update().where(_valid(secret), ~sessions.c.signed_in).values(values))
    return session if used.rowcount else None


def find_session(connection: sa.Connection, secret: str) -> Actor | None:
    row = connection.execute(sessions.select().where(_valid(secret), sessions.c.signed_in)).first()
    return Actor(row.person, row.name) if row else None


def end_session(connection: sa.Connection, secret: str) -> None:
    connection.execute(sessions.delete().filter_by(digest=digest(secret)))


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _valid(secret: str) -> sa.ColumnElement[bool]:
    return (sessions.c.digest == digest(secret)) & (sessions.c.expires_at > time.time())
