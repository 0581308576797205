"""Signed events for any other system. Nothing comes back, so an event may be repeated, under the same id."""

import hashlib
import hmac
import json
import time
import uuid
from collections.abc import Sequence
from typing import ClassVar

from yarl import URL

from agent.core.errors import UsageError
from agent.knowledge.connectors.services.api import Json
from agent.knowledge.connectors.services.service import required
from agent.settings import Settings
from agent.support.helpdesks import Filed, Note, Remote
from agent.support.helpdesks.client import DeskApi
from agent.support.tickets.export import as_json
from agent.support.tickets.store import Ticket

ADDRESS = "Set FOOTNOTE_HELPDESK_WEBHOOK_URL to the receiver's whole address."
SECRET = "Set FOOTNOTE_HELPDESK_WEBHOOK_SECRET to the key that the receiver checks."
TYPES = {"resolved": "ticket.resolved", "reopened": "ticket.reopened", "answered": "ticket.answered"}


class Webhook(DeskApi):
    title = "The webhook"
    site = "webhook"
    remedies: ClassVar = {401: SECRET, 403: SECRET, 404: ADDRESS}

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.settle_seconds = 0
        self._secret = required(settings.helpdesk_webhook_secret, SECRET).encode()
        try:
            self._url = URL(required(settings.helpdesk_webhook_url, ADDRESS))
            self.base = str(self._url.origin())  # errors show it, and the rest may be a secret
        except ValueError:
            raise UsageError(ADDRESS) from None

    async def check(self) -> str:
        await self._post(f"ping-{uuid.uuid4().hex}", "ping", {})
        return f"{self.base} took a signed ping. Replies do not come back through a webhook."

    async def find(self, ticket: Ticket) -> None:
        return None

    async def create(self, ticket: Ticket, subject: str, text: str) -> Filed:
        await self._post(
            ticket.desk_ref, "ticket.opened", {"ticket": _ticket(ticket), "subject": subject, "text": text}
        )
        return Filed(ticket.desk_ref, "")

    async def versions(self, tickets: Sequence[Ticket]) -> dict[str, str]:
        return {}

    async def read(self, ticket: Ticket) -> Remote:
        return Remote(ticket.desk_solved)

    async def comment(self, ticket: Ticket, remote: Remote, note: Note) -> None:
        event = note.event
        said = {"author": event.name or event.person, "text": event.text}
        await self._post(note.mark, TYPES.get(event.kind, "ticket.message"), {"ticket": _ticket(ticket), **said})

    async def set_solved(self, ticket: Ticket, solved: bool) -> None:
        """The event that follows says so."""

    async def _post(self, id_: str, kind: str, facts: Json) -> None:
        body, now = json.dumps({"id": id_, "type": kind, **facts}).encode(), str(int(time.time()))
        signature = hmac.new(self._secret, f"{now}.".encode() + body, hashlib.sha256).hexdigest()
        headers = {"Content-Type": "application/json", "Footnote-Timestamp": now, "Footnote-Signature": signature}
        await self.send("POST", self._url, data=body, headers=headers)


def _ticket(ticket: Ticket) -> Json:
    return {"id": ticket.desk_ref} | as_json(ticket)


HELPDESK = Webhook
