"""API keys: who is calling, and which collections they may read."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from agent.core.errors import FootnoteError, UsageError
from agent.core.request import ConversationRef
from agent.storage.database import insert_new
from agent.storage.tables.api_keys import api_keys

MAX_NAME_CHARS = 64

_KEYS = sa.select(*api_keys.c["id", "name", "collections", "created_at"])


@dataclass(frozen=True, slots=True)
class ApiKey:
    id: str
    """Threads and allowances go by this, so a later key of the same name inherits nothing."""
    name: str
    collections: list[str]
    created_at: float

    @property
    def user(self) -> str:
        return f"api::{self.id}"

    def place(self, thread: str = "") -> ConversationRef:
        """Each key is a channel of its own, and all are in one workspace."""
        return ConversationRef("api", "", self.id, thread)


def create_key(connection: sa.Connection, name: str, collections: Sequence[str]) -> str:
    """The key itself, which cannot be had again."""
    if not all(word.strip() and word.isprintable() for word in (name, *collections)) or len(name) > MAX_NAME_CHARS:
        raise UsageError(f"Give the key a name of 1 to {MAX_NAME_CHARS} printable characters, and no empty collection.")
    secret = f"fnk_{secrets.token_hex(24)}"
    row = {"id": f"key-{secrets.token_hex(6)}", "name": name, "collections": sorted(set(collections))}
    if not insert_new(connection, api_keys, **row, digest=_digest(secret), created_at=time.time()):
        raise UsageError(f'A key named "{name}" exists already. Choose another name, or revoke that key first.')
    return secret


def find_key(connection: sa.Connection, secret: str) -> ApiKey | None:
    row = connection.execute(_KEYS.where(api_keys.c.digest == _digest(secret))).first()
    return ApiKey(*row) if row else None


def list_keys(connection: sa.Connection) -> list[ApiKey]:
    return [ApiKey(*row) for row in connection.execute(_KEYS.order_by(api_keys.c.created_at))]


def revoke_key(connection: sa.Connection, name: str) -> ApiKey:
    key = next((key for key in list_keys(connection) if key.name == name), None)
    if key is None:
        raise FootnoteError(f'There is no key named "{name}". `footnote keys` lists them.')
    connection.execute(api_keys.delete().filter_by(id=key.id))
    return key


def _digest(secret: str) -> str:
    """A key is 192 random bits, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()
