"""Confluence Cloud: one site, its v2 API, and the parts of v1 that v2 lacks."""

import base64
import mimetypes
from dataclasses import dataclass
from html import escape
from http import HTTPStatus
from urllib.parse import quote, quote_plus, urlencode

from aiohttp import web

from tests.standins.service import LONG_AGO, Page, Refusal, Service, number, redirect, stamp

EMAIL, TOKEN = "bot@example.com", "ATATT3x-confluence-7d1e90b4"
ACCOUNT = "712020:0b0b0b0b-0000-4000-8000-000000000001"
CLOUD_ID = "c10d1d00-0000-4000-8000-000000000001"
SPACE_ID, KEY = "98306", "HELP"
EVERYONE, MANAGERS = "e0e0e0e0-0000-4000-8000-000000000001", "e0e0e0e0-0000-4000-8000-000000000002"
GROUPS = {EVERYONE: "confluence-users", MANAGERS: "managers"}
SORTS = {"id": "id", "title": "title", "created-date": "created", "modified-date": "edited"}


@dataclass(eq=False, kw_only=True)
class Content(Page):
    """`kind` may also be folder, whiteboard, database or embed."""

    status: str = "current"  # or archived, draft, trashed
    by: str = "group"  # whom a restriction names: a group or a user
    hidden: bool = False  # restricted, and this account is not among the readers
    unreadable: bool = False  # asking for its restrictions gives 403


class Confluence(Service):
    """With `scoped`, the token works only at `gateway`, a port of its own, under /ex/confluence/{cloud_id}.

    `readers` is who may view the space, as (type, id). With `hides_refusal`, a wrong credential gets 404.
    """

    cloud_id = CLOUD_ID

    def __init__(self, scoped=False):
        self._basic = base64.b64encode(f"{EMAIL}:{TOKEN}".encode()).decode()
        super().__init__(TOKEN, self._basic)
        self.scoped, self.hides_refusal = scoped, False
        self.readers = [("user", ACCOUNT), ("group", EVERYONE)]
        self.groups = dict(GROUPS)
        self.route("GET /_edge/tenant_info", lambda request: {"cloudId": CLOUD_ID}, public=True)
        for base in ("/wiki", f"/ex/confluence/{CLOUD_ID}/wiki"):
            v1, v2 = f"GET {base}/rest/api", f"GET {base}/api/v2"
            self.route(f"{v2}/spaces", self._spaces)
            self.route(f"{v2}/spaces/{{space}}/pages", self._list, "listing")
            self.route(f"{v2}/spaces/{{space}}/permissions", self._permissions)
            self.route(f"{v2}/pages", self._list, "listing")
            self.route(f"{v2}/pages/{{id}}", self._one, lambda r: "body" if "body-format" in r.query else "other")
            self.route(f"{v2}/pages/{{id}}/attachments", self._attachments)
            self.route(f"{v2}/attachments", self._attachments)
            containers = f"{v2}/{{kind:folder|whiteboard|database|embed}}s/{{id}}"
            self.route(containers, self._one)
            self.route(f"{containers}/ancestors", self._ancestors)
            self.route(f"{v2}/pages/{{id}}/ancestors", self._ancestors)
            self.route(f"{v1}/content/{{id}}/restriction/byOperation/read", self._restrictions)
            self.route(f"{v1}/content/{{id}}/child/attachment/{{file}}/download", self._download)
            self.route(f"{v1}/group/by-id", self._group)
            self.route(f"{v1}/user/current", lambda request: _user())
            self.route(f"GET {base}/download/attachments/{{rest:.*}}", self._download_link)

    async def __aenter__(self):
        await super().__aenter__()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.gateway = f"http://127.0.0.1:{self._runner.addresses[1][1]}"
        self.location = f"confluence:{self.origin}/wiki/spaces/{KEY}"
        api = f"{self.gateway}/ex/confluence/{CLOUD_ID}" if self.scoped else self.origin
        self.environment = {"CONFLUENCE_EMAIL": EMAIL, "CONFLUENCE_TOKEN": TOKEN, "CONFLUENCE_API_URL": api}
        return self

    def add(self, title, text="", **options):
        page = self.keep(Content, lambda n: str(100000 + n), title, text=text, **options)
        page.url = f"{self.origin}/wiki{_webui(page)}"
        return page

    def add_folder(self, title, **options):
        return self.add(title, kind="folder", **options)

    def attach(self, page, name, data):
        """The same name again makes a new version. Neither changes the page's version."""
        for file in page.attachments:
            if file.title == name and file.status == "current":
                self.edit(file, "", raw=data)
                return file
        file = self.keep(Content, lambda n: f"att{100000 + n}", name, kind="attachment", raw=data, parent=page)
        file.url = f"{self.origin}/wiki{_webui(file)}"
        return file

    def delete(self, page):
        """To the trash. Its children move up."""
        page.status = "trashed"
        for child in page.children:
            child.parent = page.parent

    def restrict(self, page, by="group", hidden=False):
        """The version stays, and the descendants show no restriction of their own."""
        page.restricted, page.by, page.hidden = True, by, hidden

    def restrict_space(self):
        self.readers = [("user", ACCOUNT), ("group", MANAGERS)]

    def authorise(self, request):
        at_gateway = request.origin == self.gateway
        if at_gateway != request.path.startswith("/ex/"):
            raise Refusal(404)
        known = request.headers.get("Authorization") == f"Basic {self._basic}" and not self.revoked
        if not known or (self.scoped and not at_gateway):
            raise Refusal(404 if self.hides_refusal else 401)
        if self.lacks_scope:
            raise Refusal(401, "Unauthorized; scope does not match", "scope")

    def error(self, request, status, message, code):
        if code == "scope":
            return {"code": status, "message": message}
        if "/api/v2/" not in request.path:
            return {"statusCode": status, "message": message}
        code = next((known.name for known in HTTPStatus if known == status), "UNKNOWN")
        return {"errors": [{"status": status, "code": code, "title": message, "detail": None}]}

    def _find(self, id, kind=None):
        page = self.pages.get(id)
        if not page or not _visible(page) or kind not in (None, page.kind):
            raise Refusal(404)
        return page

    def _results(self, request, items, show=dict, limit=25):
        items, cursor = self.paged(items, request.query.get("cursor"), number(request.query, "limit", limit, 250))
        links, headers = {"base": f"{self.origin}/wiki"}, {}
        if cursor:  # it starts at /wiki even at the gateway, where the caller must put the prefix back
            query = [(name, value) for name, value in request.query.items() if name != "cursor"]
            links["next"] = f"{request.path[request.path.index('/wiki') :]}?{urlencode([*query, ('cursor', cursor)])}"
            headers["Link"] = f'<{links["next"]}>; rel="next", <{links["base"]}>; rel="base"'
        return web.json_response({"results": [show(item) for item in items], "_links": links}, headers=headers)

    def _spaces(self, request):
        space = {
            **{"id": SPACE_ID, "key": KEY, "name": "Help", "type": "global", "status": "current"},
            **{"authorId": ACCOUNT, "createdAt": stamp(LONG_AGO, ".000"), "_links": {"webui": f"/spaces/{KEY}"}},
        }
        return self._results(request, [space] if KEY in _values(request, "keys", KEY) else [])

    def _permissions(self, request, space):
        if space != SPACE_ID:
            raise Refusal(404)
        # A right other than reading comes first, and does not make a reader.
        grants = [("group", MANAGERS, "create", "page"), *((*reader, "read", "space") for reader in self.readers)]
        results = [
            {"id": str(n), "principal": {"type": type, "id": id}, "operation": {"key": key, "targetType": target}}
            for n, (type, id, key, target) in enumerate(grants, 500)
        ]
        return self._results(request, results)

    def _group(self, request):
        if "id" not in request.query:
            raise Refusal(400, "id is required")
        if request.query["id"] not in self.groups:
            raise Refusal(404)
        return {"type": "group", "name": self.groups[request.query["id"]], "id": request.query["id"]}

    def _list(self, request, space=SPACE_ID):
        if space != SPACE_ID:
            raise Refusal(404)
        statuses, ids = _values(request, "status", "current,archived"), _values(request, "id", "")
        if not statuses <= {"current", "archived", "trashed", "deleted"}:
            raise Refusal(400, "Provided value for 'status' is not the correct type.")
        title = request.query.get("title")
        pages = [
            page
            for page in self.pages.values()
            if page.kind == "page" and page.status in statuses and title in (None, page.title)
            if (not ids or page.id in ids) and _visible(page)
        ]
        if SPACE_ID not in _values(request, "space-id", SPACE_ID):
            pages = []
        if request.query.get("depth") == "root":
            pages = [page for page in pages if not page.parent]
        sort = request.query.get("sort", "id")
        if not (field := SORTS.get(sort.removeprefix("-"))):
            raise Refusal(400, "Provided value for 'sort' is not the correct type.")
        pages.sort(key=lambda page: getattr(page, field), reverse=sort.startswith("-"))
        return self._results(request, pages, lambda page: self._show(request, page))

    def _one(self, request, id, kind="page"):
        shown = self._show(request, self._find(id, kind))
        shown["_links"]["base"] = f"{self.origin}/wiki"
        return shown

    def _show(self, request, page):
        shown = _common(page) | {
            "spaceId": SPACE_ID,
            "parentId": page.parent and page.parent.id,
            "parentType": page.parent and page.parent.kind,
            "position": int(page.id),
            "authorId": ACCOUNT,
            "ownerId": ACCOUNT,
            "_links": {"webui": _webui(page)},
        }
        if page.kind != "page":
            return shown | {"type": page.kind}
        if "body-format" not in request.query:
            return shown | {"body": {}}
        if request.query["body-format"] != "storage":
            raise Refusal(400, "The stand-in has bodies in the storage format only.")
        self.bodies.append(page.id)
        value = page.raw or "".join(f"<p>{escape(part)}</p>" for part in page.text.split("\n\n") if part)
        return shown | {"body": {"storage": {"representation": "storage", "value": value}}}

    def _ancestors(self, request, id, kind="page"):
        """The nearest ones, highest first. There is no `next`: ask again about the first."""
        limit = min(number(request.query, "limit", 25, 250), self.page_size)
        nearest = list(self._find(id, kind).lineage())[1 : limit + 1]
        results = [{"id": page.id, "type": page.kind} for page in reversed(nearest)]
        return {"results": results, "_links": {"base": f"{self.origin}/wiki"}}

    def _restrictions(self, request, id):
        page = self._find(id)
        if page.unreadable:
            raise Refusal(403, "Not permitted to view restrictions")
        named = {"user": _user(), "group": {"type": "group", "name": GROUPS[MANAGERS], "id": MANAGERS}}
        restrictions = {}
        for by, reader in named.items():
            results = [reader] if page.restricted and page.by == by else []
            restrictions[by] = {"results": results, "start": 0, "limit": 100, "size": len(results)}
        links = {"base": f"{self.origin}/wiki", "context": "/wiki"}
        expandable = {"content": f"/rest/api/content/{id}"}
        return {"operation": "read", "restrictions": restrictions, "_expandable": expandable, "_links": links}

    def _attachments(self, request, id=None):
        pages = [self._find(id, "page")] if id else self.pages.values()
        statuses = _values(request, "status", "current,archived")
        files = [file for page in pages for file in page.attachments if file.status in statuses and _visible(file)]
        return self._results(request, files, _attachment, limit=50)

    def _download(self, request, id, file):
        found = self._find(file, "attachment")
        if found.parent.id != id or found.status == "trashed":
            raise Refusal(404)
        return redirect(self.files.link(found))

    def _download_link(self, request, rest):
        """Still given as `downloadLink`, but closed to API tokens since 2026 (Atlassian's CHANGE-2735)."""
        raise Refusal(401)


def _visible(page):
    return not any(above.hidden for above in page.lineage())


def _values(request, name, default):
    return {value for values in request.query.getall(name, [default]) for value in values.split(",") if value}


def _user():
    return {"type": "known", "accountId": ACCOUNT, "accountType": "atlassian", "displayName": "Footnote"}


def _webui(page):
    if page.kind == "attachment":
        preview = quote_plus(f"/{page.parent.id}/{page.id.removeprefix('att')}/{page.title}")
        return f"/pages/viewpageattachments.action?pageId={page.parent.id}&preview={preview}"
    if page.kind == "page":
        return f"/spaces/{KEY}/pages/{page.id}/{quote_plus(page.title)}"
    return f"/spaces/{KEY}/{page.kind}/{page.id}"


def _common(page):
    version = {"number": page.version, "createdAt": stamp(page.edited, ".000"), "message": "", "minorEdit": False}
    return {
        **{"id": page.id, "status": page.status, "title": page.title, "createdAt": stamp(page.created, ".000")},
        "version": version | {"authorId": ACCOUNT},
    }


def _attachment(file):
    link = f"/download/attachments/{file.parent.id}/{quote(file.title)}?version={file.version}&api=v2"
    return _common(file) | {
        "pageId": file.parent.id,
        "mediaType": mimetypes.guess_type(file.title)[0] or "application/octet-stream",
        "comment": "",
        "fileSize": len(file.raw),
        "webuiLink": _webui(file),
        "downloadLink": link,
        "_links": {"webui": _webui(file), "download": link},
    }
