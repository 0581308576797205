"""Zendesk Support."""

import html
import re
from collections.abc import Sequence
from typing import ClassVar

from agent.knowledge.connectors.services.api import Json, Reply
from agent.knowledge.connectors.services.zendesk import SIGN_IN, oauth_headers, onward
from agent.knowledge.document import digest
from agent.knowledge.readers.html import fragment_to_markdown
from agent.settings import Settings
from agent.support.helpdesks import Comment, Filed, Note, Remote
from agent.support.helpdesks.client import DeskApi, site_of, version_of
from agent.support.tickets.store import Ticket

FIELDS = "Correct FOOTNOTE_HELPDESK_FIELDS, or the ticket's required fields."


class Zendesk(DeskApi):
    title = "Zendesk"
    remedies: ClassVar = {
        400: FIELDS,
        401: f"{SIGN_IN}.",
        403: f"{SIGN_IN}, whose owner may read and write tickets.",
        404: "Check ZENDESK_URL, and that the ticket was not deleted there.",
        422: FIELDS,
    }

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.base = self.site = site_of(settings.zendesk_url, "Set ZENDESK_URL to https://SITE.zendesk.com.")

    async def sign_in(self) -> dict[str, str]:
        return await oauth_headers(self, "read write")

    async def check(self) -> str:
        await self.get("/api/v2/tickets", {"page[size]": 1})  # users/me answers anybody
        return f"Signed in to {self.site}, and its tickets can be read."

    async def find(self, ticket: Ticket) -> Filed | None:
        found = (await self.get("/api/v2/tickets", {"external_id": ticket.desk_ref}))["tickets"]
        return next((self._filed(one) for one in found if one["external_id"] == ticket.desk_ref), None)

    async def create(self, ticket: Ticket, subject: str, text: str) -> Filed:
        fields: Json = {"tags": ["footnote"], "priority": ticket.priority, **self.settings.helpdesk_fields}
        fields |= {"subject": _inert(subject), "external_id": ticket.desk_ref, "comment": _comment(text, public=True)}
        key = {"Idempotency-Key": digest(fields)}  # it lasts two hours, so `find` has the last word
        reply = await self.request("POST", "/api/v2/tickets", json={"ticket": fields}, headers=key)
        return self._filed(reply.json["ticket"])

    async def versions(self, tickets: Sequence[Ticket]) -> dict[str, str]:
        ids = ",".join(ticket.desk_id for ticket in tickets)
        reply = await self.request("GET", "/api/v2/tickets/show_many", params={"ids": ids})
        return {str(one["id"]): version_of(one["updated_at"], reply) for one in reply.json["tickets"]}

    async def read(self, ticket: Ticket) -> Remote:
        reply = await self.request("GET", path := f"/api/v2/tickets/{ticket.desk_id}")
        there, comments = reply.json["ticket"], []
        async for page in self.pages(f"{path}/comments", {"page[size]": 100, "include": "users"}, onward):
            users = {user["id"]: user for user in page.get("users", ())}
            for one in page["comments"]:
                author = users.get(one["author_id"], {})
                comments.append(
                    Comment(
                        str(one["id"]),
                        str(one["author_id"]),
                        author.get("name") or self.title,
                        fragment_to_markdown(one.get("html_body") or _html(one.get("body") or "")),
                        for_asker=one.get("public") is True and author.get("role") != "end-user",
                        files=tuple(file["file_name"] for file in one.get("attachments") or ()),
                    )
                )
        status, version = there["status"], version_of(there["updated_at"], reply)
        return Remote(status in ("solved", "closed"), comments, version, status == "closed", status == "pending")

    async def comment(self, ticket: Ticket, remote: Remote, note: Note) -> None:
        status = {"status": "open"} if note.public and remote.awaits_asker else {}
        await self._update(ticket, {"comment": _comment(note.text, public=note.public), **status})

    async def set_solved(self, ticket: Ticket, solved: bool) -> None:
        await self._update(ticket, {"status": "solved" if solved else "open"})

    def explanation(self, reply: Reply) -> str:
        """`details` names the fields at fault."""
        try:
            return "; ".join(fault["description"] for faults in reply.json["details"].values() for fault in faults)
        except (ValueError, LookupError, TypeError, AttributeError):
            return super().explanation(reply)

    async def _update(self, ticket: Ticket, fields: Json) -> None:
        await self.request("PUT", f"/api/v2/tickets/{ticket.desk_id}", json={"ticket": fields})

    def _filed(self, there: Json) -> Filed:
        return Filed(str(there["id"]), f"{self.site}/agent/tickets/{there['id']}")


def _comment(text: str, *, public: bool) -> Json:
    """As HTML, since `body` is read as Markdown."""
    return {"html_body": _html(_inert(text)), "public": public}


def _html(text: str) -> str:
    return "<p>" + html.escape(text).replace("\n", "<br>").replace("  ", " &nbsp;") + "</p>"


def _inert(text: str) -> str:
    """Zendesk would fill in a placeholder such as {{ticket.comments}}, internal notes included."""
    return re.sub(r"\{(?=[{%])", "{\N{WORD JOINER}", text)


HELPDESK = Zendesk
