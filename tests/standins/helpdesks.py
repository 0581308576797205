"""Zendesk Support, Jira Service Management and a webhook's receiver. Tests play the agents, on both desks alike."""

import base64
import hashlib
import hmac
import html
import itertools
import json
import re
import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from aiohttp import web

from tests.standins import zendesk
from tests.standins.server import StandIn
from tests.standins.service import Fault, Refusal, Service, now, number, stamp

ACCOUNT, CUSTOMER = "Footnote", "A customer"
"""Whom the credentials belong to, and somebody who is no agent."""


@dataclass(eq=False)
class Comment:
    id: int
    author: str
    html: str
    public: bool | None  # None when the desk does not say
    role: str | None = None  # that alone may read it, in Jira

    @property
    def text(self):
        return html.unescape(re.sub(r"<[^>]*>", "", self.html.replace("<br>", "\n"))).replace("\xa0", " ")


@dataclass(eq=False)
class Ticket:
    id: int
    subject: str
    description: Comment
    fields: dict
    status: str = "open"
    comments: list = field(default_factory=list)
    updated: datetime = field(default_factory=now)
    deleted: bool = False

    def written(self):
        return [comment for comment in self.comments if comment.author == ACCOUNT]


class Agents:
    """`required` names a field without which no ticket is taken; with `solvable` off, none is solved by the API."""

    def set_up(self):
        self.tickets, self.required, self.solvable = [], None, True
        self._ids = itertools.count(10001)

    def reply(self, ticket, markup, author="Dana Reyes", public=True, role=None):
        ticket.comments.append(Comment(next(self._ids), author, markup, public, role))
        ticket.updated = now()

    def set_status(self, ticket, status):
        """To open, pending, solved or closed."""
        ticket.status, ticket.updated = status, now()

    def age(self):
        """A minute passes."""
        for ticket in self.tickets:
            ticket.updated -= timedelta(minutes=1)

    def lose_reply(self, kind):
        """The next "create" or "comment" is stored, and answered with a 502."""

        def store(request):
            self.writers[kind](request, *re.findall(r"/(\d{5,})", request.path))
            return web.Response(status=502, text="Bad Gateway")

        self._faults.append(Fault(lambda request: request.kind == kind, store, 1))

    def _add_ticket(self, subject, markup, fields):
        ticket = Ticket(next(self._ids), subject, Comment(next(self._ids), ACCOUNT, markup, True), fields)
        self.tickets.append(ticket)
        return ticket

    def _ticket(self, id):
        for ticket in self.tickets:
            if str(ticket.id) == id and not ticket.deleted:
                return ticket
        raise Refusal(404)


class ZendeskSupport(Agents, zendesk.Zendesk):
    """Comments go through Liquid, and `body` through Markdown. `keys` are the idempotency keys that still last."""

    title = "Zendesk"

    def __init__(self):
        super().__init__()
        self.set_up()
        self.keys, self.writers = {}, {"create": self._create, "comment": self._update}
        self.route("POST /api/v2/tickets", self._create, "create")
        self.route("GET /api/v2/tickets", self._by_external_id)
        self.route("GET /api/v2/tickets/show_many", self._many)
        self.route(r"GET /api/v2/tickets/{id:\d+}", lambda _, id: {"ticket": self._shown(self._ticket(id))})
        self.route(r"GET /api/v2/tickets/{id:\d+}/comments", self._comments)
        self.route(
            r"PUT /api/v2/tickets/{id:\d+}",
            self._update,
            lambda request: "comment" if "comment" in request.body["ticket"] else "status",
        )

    async def __aenter__(self):
        await super().__aenter__()
        self.environment |= {"FOOTNOTE_HELPDESK": "zendesk", "ZENDESK_URL": self.origin}
        return self

    def link(self, ticket):
        return f"{self.origin}/agent/tickets/{ticket.id}"

    def time_passes(self):
        self.keys.clear()
        self.expire_tokens()

    def authorise(self, request):
        self.sign_in_required = True
        super().authorise(request)
        if ("read" if request.method == "GET" else "write") not in self.scopes(request):
            raise Refusal(403, "You are missing the required scopes")

    def error(self, request, status, message, code):
        if status == 422:
            details = {"base": [{"description": message}]}
            return {"error": "RecordInvalid", "description": "Record validation errors", "details": details}
        return super().error(request, status, message, code)

    def _create(self, request):
        fields, key = request.body["ticket"], request.headers.get("Idempotency-Key")
        if self.required and self.required not in fields:
            raise Refusal(422, f"{self.required}: cannot be blank")
        lookup = "hit" if key and key in self.keys else "miss"
        if lookup == "miss":
            self.keys[key] = self._add_ticket(_liquid(fields["subject"]), _markup(fields["comment"]), fields)
        shown = {"ticket": self._shown(self.keys[key])}
        return web.json_response(shown, status=201, headers={"x-idempotency-lookup": lookup})

    def _update(self, request, id):
        ticket, fields = self._ticket(id), request.body["ticket"]
        if ticket.status == "closed":
            raise Refusal(422, "Status: closed prevents ticket update")
        if fields.get("status") == "solved" and not self.solvable:
            raise Refusal(422, "Assignee: is required when solving a ticket")
        if comment := fields.get("comment"):
            self.reply(ticket, _markup(comment), ACCOUNT, comment.get("public", True))
        self.set_status(ticket, fields.get("status", ticket.status))
        return {"ticket": self._shown(ticket)}

    def _by_external_id(self, request):
        wanted = request.query.get("external_id")
        found = [one for one in self.tickets if not one.deleted and wanted in (None, one.fields.get("external_id"))]
        return self._results(request, "tickets", found, self._shown)

    def _many(self, request):
        if len(ids := request.query["ids"].split(",")) > 100:
            raise Refusal(400, "At most 100 ids.")
        return {"tickets": [self._shown(one) for one in self.tickets if str(one.id) in ids and not one.deleted]}

    def _comments(self, request, id):
        def show(comment):
            bodies = {"body": comment.text, "plain_body": comment.text, "html_body": comment.html}
            public = {} if comment.public is None else {"public": comment.public and not comment.role}
            rest = {"author_id": _id(comment.author), "attachments": [], "created_at": stamp(ticket.updated)}
            return {"id": comment.id, "type": "Comment", **bodies, **public, **rest}

        ticket = self._ticket(id)
        page = json.loads(self._results(request, "comments", [ticket.description, *ticket.comments], show).text)
        names = {ACCOUNT, *(comment.author for comment in ticket.comments)}
        users = [{"id": _id(name), "name": name, "role": "end-user" if name == CUSTOMER else "agent"} for name in names]
        return page | ({"users": users} if request.query.get("include") == "users" else {})

    def _shown(self, ticket):
        """Only the fields that are of use here."""
        return {
            **{"id": ticket.id, "url": f"{self.origin}/api/v2/tickets/{ticket.id}.json", "status": ticket.status},
            **{
                "subject": ticket.subject,
                "description": ticket.description.text,
                "tags": ticket.fields.get("tags", []),
            },
            **{"external_id": ticket.fields.get("external_id"), "updated_at": stamp(ticket.updated)},
        }


def _id(name):
    return int(hashlib.sha256(name.encode()).hexdigest()[:10], 16)


def _liquid(text):
    return re.sub(r"\{\{.*?\}\}|\{%.*?%\}", "FILLED IN", text)


def _markup(comment):
    return _liquid(comment.get("html_body") or re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", comment["body"]))


class Jira(Agents, Service):
    """Search finds only the first `indexed` tickets. A wrong credential is a visitor, who is shown nothing."""

    title = "Jira"
    EMAIL, TOKEN, PROJECT, TYPE = "bot@example.com", "jira-token-7d1e40b9c2", "HELP", "10004"

    def __init__(self):
        super().__init__(self.TOKEN)
        self.set_up()
        self.indexed, self.project_type = 0, "service_desk"
        self.writers = {"create": self._create, "comment": self._comment}
        api, types = "/rest/api/3", f"/rest/api/3/issue/createmeta/{self.PROJECT}/issuetypes"
        self.route(f"GET {api}/myself", lambda _: self._user(ACCOUNT))
        self.route(f"GET {api}/project/{self.PROJECT}", lambda _: self._project())
        self.route(f"GET {types}", lambda _: {"issueTypes": [{"id": self.TYPE, "name": "Service request"}], "total": 1})
        self.route(f"GET {types}/{self.TYPE}", self._create_screen)
        self.route(f"GET {api}/search/jql", self._search, public=True)
        self.route(f"POST {api}/issue/bulkfetch", self._bulk, public=True)
        self.route(f"POST {api}/issue", self._create, "create")
        issue = rf"{api}/issue/{{id:\d+}}"
        self.route(
            f"GET {issue}", lambda request, id: self._shown(self._ticket(id), request.query["fields"].split(","))
        )
        self.route(f"GET {issue}/comment", self._comments)
        self.route(f"POST {issue}/comment", self._comment, "comment")
        self.route(f"GET {issue}/transitions", lambda _, id: {"transitions": self._ways(self._ticket(id))})
        self.route(f"POST {issue}/transitions", self._move, "status")

    @property
    def environment(self):
        names = {"URL": self.origin, "EMAIL": self.EMAIL, "TOKEN": self.TOKEN, "PROJECT": self.PROJECT}
        names["ISSUE_TYPE"] = self.TYPE
        return {"FOOTNOTE_HELPDESK": "jira"} | {f"JIRA_{name}": value for name, value in names.items()}

    def link(self, ticket):
        return f"{self.origin}/browse/{self._key(ticket)}"

    def time_passes(self):
        """Search still lags."""

    def authorise(self, request):
        if not self._knows(request):
            raise Refusal(401 if request.path.endswith("/myself") else 404)

    def error(self, request, status, message, code):
        return {"errorMessages": [] if code else [message], "errors": {code: message} if code else {}}

    def _knows(self, request):
        basic = base64.b64encode(f"{self.EMAIL}:{self.TOKEN}".encode()).decode()
        return not self.revoked and request.headers.get("Authorization") == f"Basic {basic}"

    def _key(self, ticket):
        return f"{self.PROJECT}-{self.tickets.index(ticket) + 1}"

    def _user(self, name):
        kind = "customer" if name == CUSTOMER else "atlassian"
        return {"accountId": str(_id(name)), "displayName": name, "accountType": kind, "active": True}

    def _project(self):
        return {"id": "10000", "key": self.PROJECT, "projectTypeKey": self.project_type}

    def _create_screen(self, request):
        needed = ["summary", "project", "issuetype", *filter(None, [self.required])]
        rest = {"operations": ["set"], "schema": {"type": "string"}, "hasDefaultValue": False}
        ids = [*needed, "description", "labels"]
        return {"fields": [{"fieldId": id, "key": id, "name": id, "required": id in needed, **rest} for id in ids]}

    def _create(self, request):
        fields = request.body["fields"]
        if self.required and self.required not in fields:
            raise Refusal(400, "This field is required.", self.required)
        if fields["project"] != {"key": self.PROJECT} or fields["issuetype"] != {"id": self.TYPE}:
            raise Refusal(400, "Specify a valid issue type", "issuetype")
        if "\n" in fields["summary"] or not 0 < len(fields["summary"]) <= 255:
            raise Refusal(400, "The summary is invalid.", "summary")
        ticket = self._add_ticket(fields["summary"], _rendered(fields["description"]), fields)
        return web.json_response(self._shown(ticket, ()), status=201)

    def _search(self, request):
        found = [one for one in self.tickets[: self.indexed] if not one.deleted and self._knows(request)]
        if not (
            jql := re.fullmatch(r'(project|labels) = "([\w-]+)" ORDER BY created (ASC|DESC)', request.query["jql"])
        ):
            raise Refusal(400, "The query is not understood.")
        found = [one for one in found if jql[1] == "project" or jql[2] in one.fields["labels"]]
        found = found[:: -1 if jql[3] == "DESC" else 1][: number(request.query, "maxResults", 50)]
        names = request.query.get("fields")
        issues = [self._shown(one, names.split(",")) if names else {"id": str(one.id)} for one in found]
        return {"issues": issues, "isLast": True}

    def _bulk(self, request):
        if len(wanted := request.body["issueIdsOrKeys"]) > 100:
            raise Refusal(400, "At most 100 issues.")
        found = [one for one in self.tickets if {str(one.id), self._key(one)} & set(wanted) and not one.deleted]
        issues = [self._shown(one, request.body["fields"]) for one in found if self._knows(request)]
        return {"issues": issues, "issueErrors": []}

    def _shown(self, ticket, names):
        updated = ticket.updated.astimezone(timezone(timedelta(hours=9)))  # in the account's zone
        fields = {"labels": ticket.fields["labels"], "project": self._project(), "status": _status(ticket.status)}
        fields["updated"] = f"{updated:%Y-%m-%dT%H:%M:%S.000%z}"
        shown = {"id": str(ticket.id), "key": self._key(ticket), "self": f"{self.origin}/rest/api/3/issue/{ticket.id}"}
        return shown | ({"fields": {name: fields[name] for name in names if name in fields}} if names else {})

    def _comments(self, request, id):
        def show(comment):
            public = comment.public or self.project_type != "service_desk"
            return (
                {"id": str(comment.id), "author": self._user(comment.author)}
                | ({"renderedBody": comment.html} if request.query.get("expand") == "renderedBody" else {})
                | ({} if comment.public is None else {"jsdPublic": public})
                | ({"visibility": {"type": "role", "value": comment.role}} if comment.role else {})
            )

        comments, start = self._ticket(id).comments, int(request.query.get("startAt", 0))
        size = min(number(request.query, "maxResults", 100), self.page_size)
        shown = [show(comment) for comment in comments[start : start + size]]
        return {"comments": shown, "startAt": start, "maxResults": size, "total": len(comments)}

    def _comment(self, request, id):
        internal = {"key": "sd.public.comment", "value": {"internal": True}} in request.body.get("properties", ())
        self.reply(ticket := self._ticket(id), _rendered(request.body["body"]), ACCOUNT, not internal)
        return web.json_response({"id": str(ticket.comments[-1].id)}, status=201)

    def _ways(self, ticket):
        ways = {"closed": [], "solved": ["closed", "open"]}.get(ticket.status, ["canceled", "pending", "solved"])
        return [{"id": way, "name": way, "to": _status(way)} for way in ways]

    def _move(self, request, id):
        ticket, way = self._ticket(id), request.body["transition"]["id"]
        if way not in [one["id"] for one in self._ways(ticket)] or (way == "solved" and not self.solvable):
            raise Refusal(400, "Resolution is required.", "resolution")
        self.set_status(ticket, way)
        return web.Response(status=204)


def _status(status):
    category = "indeterminate" if status in ("open", "pending") else "done"
    return {"name": "Resolved" if status == "solved" else status.title(), "statusCategory": {"key": category}}


def _rendered(node):
    if not isinstance(node, dict) or node.get("text") == "":
        raise Refusal(400, "Operation value must be an Atlassian Document.", "body")
    inside = html.escape(node.get("text", "")) + "".join(map(_rendered, node.get("content", ())))
    return {"paragraph": f"<p>{inside}</p>", "hardBreak": "<br>"}.get(node["type"], inside)


class Receiver(StandIn):
    """Checks signatures as docs/helpdesks.md says. It keeps each event, and then fails `failures` times."""

    SECRET = "webhook-secret-31f0a6c8"

    def __init__(self):
        super().__init__()
        self.events, self.failures = [], 0
        self.app.router.add_post("/hooks/private-path", self._take)

    @property
    def environment(self):
        hook = {"URL": f"{self.origin}/hooks/private-path", "SECRET": self.SECRET}
        return {"FOOTNOTE_HELPDESK": "webhook"} | {f"FOOTNOTE_HELPDESK_WEBHOOK_{k}": v for k, v in hook.items()}

    async def _take(self, request):
        body, sent = await request.read(), request.headers["Footnote-Timestamp"]
        expected = hmac.new(self.SECRET.encode(), f"{sent}.".encode() + body, "sha256").hexdigest()
        if request.headers["Footnote-Signature"] != expected or abs(time.time() - int(sent)) > 300:
            return web.Response(status=401)
        self.events.append(json.loads(body))
        self.failures -= 1
        return web.Response(status=500 if self.failures >= 0 else 204)
