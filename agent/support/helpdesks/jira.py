"""Jira Service Management, in the cloud."""

from collections.abc import Sequence
from http import HTTPStatus
from itertools import count
from typing import ClassVar
from urllib.parse import quote

from aiohttp import encode_basic_auth

from agent.core.errors import UsageError
from agent.knowledge.connectors.services.api import ApiError, Json, Reply
from agent.knowledge.connectors.services.service import required
from agent.knowledge.readers.html import fragment_to_markdown
from agent.settings import Settings
from agent.support.helpdesks import Comment, Filed, Note, Remote
from agent.support.helpdesks.client import DeskApi, site_of, version_of
from agent.support.tickets.store import Ticket

SIGN_IN = "Set JIRA_EMAIL and JIRA_TOKEN to an agent's address and API token"
NOT_A_DESK = "is not a Service Management project, where internal notes can be told from replies. Check JIRA_PROJECT."
BATCH = 100


class Jira(DeskApi):
    title = "Jira"
    remedies: ClassVar = {
        400: "Check JIRA_PROJECT, JIRA_ISSUE_TYPE and FOOTNOTE_HELPDESK_FIELDS with `footnote doctor`.",
        401: f"{SIGN_IN}.",
        403: "Make that account an agent of the project.",
        404: f"{SIGN_IN}, and check JIRA_PROJECT and that the issue was not deleted there.",
    }

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.site = site_of(settings.jira_url, "Set JIRA_URL to https://SITE.atlassian.net.")
        self.base = (settings.jira_api_url or self.site).rstrip("/") + "/rest/api/3"
        self._project = quote(required(settings.jira_project, "Set JIRA_PROJECT to the project's key.").upper())

    async def sign_in(self) -> dict[str, str]:
        email, token = (required(one, f"{SIGN_IN}.") for one in (self.settings.jira_email, self.settings.jira_token))
        return {"Authorization": encode_basic_auth(email, token)}

    async def check(self) -> str:
        me = await self._confirm()
        path = f"/issue/createmeta/{self._project}/issuetypes"
        types = {one["id"]: one["name"] for one in (await self.get(path, {"maxResults": 200}))["issueTypes"]}
        if (chosen := self.settings.jira_issue_type) not in types:
            raise UsageError(f"Set JIRA_ISSUE_TYPE to one of: {_listed(types)}.")
        fields = (await self.get(f"{path}/{chosen}", {"maxResults": 200}))["fields"]
        names, sent = {one["fieldId"]: one["name"] for one in fields}, self._fields("", "", "")
        if unknown := sorted(sent.keys() - names.keys() - {"project", "issuetype"}):
            remedy = "Add them to its create screen, or correct FOOTNOTE_HELPDESK_FIELDS."
            raise UsageError(f"That issue type lacks the fields {', '.join(unknown)}. {remedy}")
        needed = (one["fieldId"] for one in fields if one["required"] and not one.get("hasDefaultValue"))
        if lacking := {id_: names[id_] for id_ in needed if id_ not in (*sent, "reporter")}:
            raise UsageError(f"That issue type requires {_listed(lacking)}. Add them to FOOTNOTE_HELPDESK_FIELDS.")
        return f"Signed in to {self.site} as {me['displayName']}, who can open tickets in {self._project}."

    async def _confirm(self) -> Json:
        """A search takes a wrong credential for a visitor's, and finds nothing."""
        me = await self.get("/myself")
        if not _is_desk(await self.get(f"/project/{self._project}")):
            raise UsageError(f"{self._project} {NOT_A_DESK}")
        return me

    async def find(self, ticket: Ticket) -> Filed | None:
        """Search lags behind writes, but fetching by key does not: so the keys around the newest are tried too."""
        await self._confirm()
        newest = await self._search(f'project = "{self._project}" ORDER BY created DESC')
        last = int(newest[0]["key"].rpartition("-")[2]) if newest else 0
        for start in count(max(1, last - BATCH // 2), BATCH) if ticket.desk_unsure_at else ():
            keys = [f"{self._project}-{number}" for number in range(start, start + BATCH)]
            if not (issues := (await self._fetch(keys, "labels")).json["issues"]):
                break
            if ours := [one for one in issues if ticket.desk_ref in one["fields"]["labels"]]:
                return self._filed(ours[0])
        return next(map(self._filed, await self._search(f'labels = "{ticket.desk_ref}" ORDER BY created ASC')), None)

    async def create(self, ticket: Ticket, subject: str, text: str) -> Filed:
        required(self.settings.jira_issue_type, "Set JIRA_ISSUE_TYPE. `footnote doctor` lists the choices.")
        fields = self._fields(ticket.desk_ref, subject, text, ticket.link)
        return self._filed((await self.request("POST", "/issue", json={"fields": fields})).json)

    async def versions(self, tickets: Sequence[Ticket]) -> dict[str, str]:
        reply = await self._fetch([ticket.desk_id for ticket in tickets], "updated")
        return {one["id"]: version_of(one["fields"]["updated"], reply) for one in reply.json["issues"]}

    async def read(self, ticket: Ticket) -> Remote:
        reply = await self.request("GET", f"/issue/{ticket.desk_id}", params={"fields": "status,project,updated"})
        fields, query = reply.json["fields"], {"maxResults": BATCH, "orderBy": "created", "expand": "renderedBody"}
        if not _is_desk(fields["project"]):  # elsewhere every comment calls itself public
            raise UsageError(f"The issue was moved to {fields['project']['key']}, which {NOT_A_DESK}")
        pages = self.pages(f"/issue/{ticket.desk_id}/comment", query, _onward)
        comments = [_comment(one) async for page in pages for one in page["comments"]]
        return Remote(_is_done(fields["status"]), comments, version_of(fields["updated"], reply))

    async def comment(self, ticket: Ticket, remote: Remote, note: Note) -> None:
        visibility = {"key": "sd.public.comment", "value": {"internal": not note.public}}
        body = {"body": document(note.text), "properties": [visibility]}
        await self.request("POST", f"/issue/{ticket.desk_id}/comment", json=body)

    async def set_solved(self, ticket: Ticket, solved: bool) -> None:
        """Workflows name their steps freely, so with several ways to close an issue, none is guessed at."""
        path = f"/issue/{ticket.desk_id}/transitions"
        ways = [way for way in (await self.get(path))["transitions"] if _is_done(way["to"]) == solved]
        if solved and len(ways) > 1:
            ways = [way for way in ways if way["to"]["name"] in ("Resolved", "Done")]
        if not ways:
            raise ApiError(
                "Its workflow has no clear step for that. Change its status by hand.", HTTPStatus.BAD_REQUEST
            )
        await self.request("POST", path, json={"transition": {"id": ways[0]["id"]}})

    def _fields(self, reference: str, subject: str, text: str, link: str | None = None) -> Json:
        extra: Json = self.settings.helpdesk_fields
        return extra | {
            "project": {"key": self._project},
            "issuetype": {"id": self.settings.jira_issue_type},
            "summary": subject,
            "description": document(text, link),
            "labels": ["footnote", reference, *extra.get("labels", ())],
        }

    async def _search(self, jql: str) -> list[Json]:
        return list((await self.get("/search/jql", {"jql": jql, "maxResults": 1, "fields": "key,labels"}))["issues"])

    async def _fetch(self, issues: list[str], field: str) -> Reply:
        return await self.request("POST", "/issue/bulkfetch", json={"issueIdsOrKeys": issues, "fields": [field]})

    def _filed(self, issue: Json) -> Filed:
        """By its id, since a moved issue gets a new key."""
        return Filed(issue["id"], f"{self.site}/browse/{issue['key']}")

    def explanation(self, reply: Reply) -> str:
        try:
            return "; ".join([*reply.json["errorMessages"], *map(": ".join, reply.json["errors"].items())])
        except (ValueError, LookupError, TypeError):
            return super().explanation(reply)


def _comment(one: Json) -> Comment:
    author = one.get("author") or {}
    is_public = one.get("jsdPublic") is True and not one.get("visibility")
    name, text = author.get("displayName") or Jira.title, fragment_to_markdown(one["renderedBody"])
    return Comment(
        one["id"], author.get("accountId", ""), name, text, is_public and author.get("accountType") != "customer"
    )


def document(text: str, link: str | None = None) -> Json:
    """In Atlassian's document format, where text is never markup and may not be empty."""

    def nodes(line: str) -> list[Json]:
        marks = {"marks": [{"type": "link", "attrs": {"href": link}}]} if line == link else {}
        return [{"type": "hardBreak"}, *([{"type": "text", "text": line, **marks}] if line else [])]

    content = [node for line in text.splitlines() for node in nodes(line)][1:]
    return {"type": "doc", "version": 1, "content": [{"type": "paragraph", "content": content}]}


def _onward(reply: Reply) -> Json | None:
    seen = reply.json["startAt"] + len(reply.json["comments"])
    return {"startAt": seen} if reply.json["comments"] and seen < reply.json["total"] else None


def _is_desk(project: Json) -> bool:
    return project.get("projectTypeKey") == "service_desk"


def _is_done(status: Json) -> bool:
    return bool(status["statusCategory"]["key"] == "done")


def _listed(names: dict[str, str]) -> str:
    return ", ".join(f"{id_} ({name})" for id_, name in names.items())


HELPDESK = Jira
