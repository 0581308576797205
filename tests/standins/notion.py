"""Notion: a tree of pages and databases under one page that is shared with the connection."""

import operator
import re
import uuid
from dataclasses import dataclass, field

from tests.standins.service import Page, Refusal, Service, moment, now, number, stamp

TOKEN = "ntn_notion61b0d7c2e94f"
VERSIONS = ("2025-09-03", "2026-03-11")
USER = {"object": "user", "id": "00000000-0000-4000-8000-0000000000f1"}
REQUEST_ID = "00000000-0000-4000-8000-00000000aaaa"
CODES = {
    **{400: "validation_error", 401: "unauthorized", 403: "restricted_resource", 404: "object_not_found"},
    **{429: "rate_limited", 503: "service_unavailable", 504: "gateway_timeout", 529: "service_overload"},
}
COMPARISONS = {
    **{"equals": operator.eq, "after": operator.gt, "before": operator.lt},
    **{"on_or_after": operator.ge, "on_or_before": operator.le},
}


@dataclass(eq=False, kw_only=True)
class Node(Page):
    """`kind` may also be database, data_source, toggle or attachment. `raw` is Notion's Markdown."""

    properties: dict = field(default_factory=dict)  # a row's, as the API gives them: {"Plan": {"type": ..., ...}}
    archived: bool = False
    public_url: str | None = None
    truncated: bool = False  # a toggle that its page's Markdown leaves out


class Notion(Service):
    """`root` is the page in `location`, and has no text of its own. A query stops at `row_cap` rows."""

    def __init__(self):
        super().__init__(TOKEN)
        self.row_cap = 10_000
        self.root = self._add("page", "Handbook", None)
        self.location = f"notion:{self.root.id.replace('-', '')}"
        self.route("GET /v1/users/me", self._me)
        self.route("POST /v1/search", self._search, "listing")
        self.route("GET /v1/{kind:page|database|data_source}s/{id}", self._one)
        self.route("GET /v1/pages/{id}/markdown", self._markdown, "body")
        self.route("POST /v1/data_sources/{id}/query", self._query, "listing")
        self.route("GET /v1/blocks/{id}", lambda request, id: self._reply(request, self._block(self._find(id))))
        self.route("GET /v1/blocks/{id}/children", self._children, "listing")

    @property
    def environment(self):
        return {"NOTION_TOKEN": TOKEN, "NOTION_API_URL": self.origin}

    def add(self, title, text="", parent=None, **options):
        """Under the root, a page or a toggle, or as a row of a database. `outside` gives a parent beside the root."""
        parent = parent or self.root
        return self._add("page", title, parent.children[0] if parent.kind == "database" else parent, text, **options)

    def add_database(self, title, parent=None, **options):
        database = self._add("database", title, parent or self.root, **options)
        self.add_data_source(database, title)
        return database

    def add_data_source(self, database, title):
        return self._add("data_source", title, database)

    def add_toggle(self, page, title, text="", **options):
        """A page inside it has a block as its parent. With `truncated`, it must be asked for by its own id."""
        return self._add("toggle", title, page, text, **options)

    def outside(self, title, text=""):
        """A page that is shared with the connection but is not under the root."""
        return self._add("page", title, None, text)

    def attach(self, page, name, data):
        for file in page.attachments:
            file.deleted |= file.title == name
        return self._add("attachment", name, page, raw=data)

    def edit(self, page, text, **options):
        super().edit(page, text, **options)
        page.edited = page.edited.replace(second=0, microsecond=0)
        if page.kind == "toggle":
            _holder(page).edited = page.edited

    def lag_search(self):
        """Until `recover()`, search gives what it would give now: no new page, and stale ones."""
        self._index = [self._show(node) for node in self._searchable()]

    def recover(self):
        super().recover()
        self._index = None

    def _add(self, kind, title, parent, text="", **options):
        def make_id(n):
            return str(uuid.UUID(f"393abc1eedcd8{n:03x}"[:16] + f"8{n:015x}"))

        node = self.keep(Node, make_id, title, kind=kind, parent=parent, text=text, **options)
        slug = re.sub(r"[^A-Za-z0-9]+", "-", f"{title} ").lstrip("-") if kind == "page" else ""
        node.url = node.public_url or f"https://app.notion.com/p/{slug}{node.id.replace('-', '')}"
        if self.requests and parent and parent.kind in ("page", "toggle"):  # a new block is an edit of its page
            _holder(parent).edited = now().replace(second=0)
        return node

    def authorise(self, request):
        if self.revoked or request.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise Refusal(401, "API token is invalid.")
        if request.headers.get("Notion-Version") not in VERSIONS:
            raise Refusal(400, f"The Notion-Version header should be one of {VERSIONS}.", "missing_version")
        if self.lacks_scope and request.path != "/v1/users/me":
            raise Refusal(403, "Insufficient permissions for this endpoint.")

    def error(self, request, status, message, code):
        code = code or CODES.get(status, "internal_server_error")
        return {"object": "error", "status": status, "code": code, "message": message, "request_id": REQUEST_ID}

    def limited(self, request, seconds, turn):
        return self.refuse(request, Refusal((429, 529)[turn % 2], "Try again later."), {"Retry-After": str(seconds)})

    def unknown(self, request, path):
        raise Refusal(400, "Invalid request URL.", "invalid_request_url")

    def _find(self, id, *kinds):
        try:
            node = self.pages.get(str(uuid.UUID(id)))
        except ValueError:
            raise Refusal(400, f"path failed validation: the id should be a valid uuid, instead was {id}.") from None
        if node and _shared(node):
            if not kinds or node.kind in kinds:
                return node
            if {node.kind, kinds[0]} == {"page", "database"}:
                raise Refusal(400, f"Provided ID {id} is a {node.kind}, not a {kinds[0]}.")
        raise Refusal(404, f"Could not find the object with ID: {id}. Make sure it is shared with your integration.")

    def _reply(self, request, shown):
        if request.headers["Notion-Version"] < "2026-03-11":
            for item in shown.get("results", [shown]):
                if "in_trash" in item:
                    item["archived"] = item["in_trash"]
        return shown | {"request_id": REQUEST_ID}

    def _results(self, request, items, show, type="page_or_data_source", capped=False):
        asked = request.body if request.method == "POST" else request.query
        if "start_cursor" in asked and not (asked["start_cursor"] and isinstance(asked["start_cursor"], str)):
            raise Refusal(400, "start_cursor should be a string or `undefined`.")
        items, cursor = self.paged(items, asked.get("start_cursor"), number(asked, "page_size", 100, 100))
        shown = {"object": "list", "results": [show(item) for item in items], "next_cursor": cursor}
        shown |= {"has_more": bool(cursor), "type": type, type: {}}
        if capped and not cursor:
            shown["request_status"] = {"type": "incomplete", "incomplete_reason": "query_result_limit_reached"}
        return self._reply(request, shown)

    def _me(self, request):
        bot = {"owner": {"type": "workspace", "workspace": True}, "workspace_name": "Example"}
        return self._reply(request, USER | {"name": "Footnote", "avatar_url": None, "type": "bot", "bot": bot})

    def _one(self, request, kind, id):
        return self._reply(request, self._show(self._find(id, kind)))

    def _searchable(self):
        return [n for n in self.pages.values() if n.kind in ("page", "data_source") and _shared(n) and not _trashed(n)]

    def _search(self, request):
        _only(request.body, "query", "sort", "filter", "start_cursor", "page_size")
        kinds = ["page", "data_source"]
        if wanted := request.body.get("filter"):
            if wanted.get("property") != "object" or wanted.get("value") not in kinds:
                raise Refusal(400, 'body.filter.value should be "page" or "data_source", with the property "object".')
            kinds = [wanted["value"]]
        sort = request.body.get("sort", {"timestamp": "last_edited_time", "direction": "descending"})
        if sort.get("timestamp") != "last_edited_time":
            raise Refusal(400, 'body.sort.timestamp should be "last_edited_time".')
        words, lags = request.body.get("query", "").lower(), self._index is not None
        if lags:
            found = [(item["last_edited_time"], self.pages[item["id"]], item) for item in self._index]
        else:
            found = [(node.edited, node, node) for node in self._searchable()]
        found.sort(key=operator.itemgetter(0), reverse=_descends(sort))
        items = [item for _, node, item in found if node.kind in kinds and words in node.title.lower()]
        return self._results(request, items, dict if lags else self._show)

    def _query(self, request, id):
        _only(request.body, "filter", "sorts", "start_cursor", "page_size", "is_archived", "result_type")
        source, archived = self._find(id, "data_source"), request.body.get("is_archived", False)
        if _trashed(source):
            raise Refusal(404)
        # With no sort there is no promised order, so it is not the order of creation.
        rows = [
            row for row in source.children[::-1] if not (row.deleted or row.restricted) and row.archived == archived
        ]
        if "filter" in request.body:
            rows = [row for row in rows if _matches(row, request.body["filter"])]
        for sort in reversed(request.body.get("sorts", [])):
            rows.sort(key=lambda row, sort=sort: _time(row, sort), reverse=_descends(sort))
        return self._results(request, rows[: self.row_cap], self._show, capped=len(rows) > self.row_cap)

    def _markdown(self, request, id):
        node, unknown = self._find(id, "page", "toggle"), []
        self.bodies.append(node.id)
        lines = self._lines(node, unknown) if node.kind == "page" else self._toggle(node, unknown)
        shown = {"object": "page_markdown", "id": node.id, "markdown": "\n".join(lines)}
        return self._reply(request, shown | {"truncated": bool(unknown), "unknown_block_ids": unknown})

    def _lines(self, node, unknown):
        lines = node.raw.split("\n") if node.raw else [_escape(line) for line in node.text.split("\n") if line]
        for child in _inside(node):
            url, title = f"https://app.notion.com/p/{child.id.replace('-', '')}", _escape(child.title)
            if child.restricted or child.truncated:  # an unshared block is listed as well, and then gives 404
                unknown.append(child.id)
                lines.append(f'<unknown url="{_holder(node).url}#{child.id.replace("-", "")}"/>')
            elif child.kind == "page":
                lines.append(f'<page url="{url}">{title}</page>')
            elif child.kind == "database":
                source = f"collection://{child.children[0].id}"
                lines.append(f'<database url="{url}" inline="false" data-source-url="{source}">{title}</database>')
            elif child.kind == "toggle":
                lines += self._toggle(child, unknown)
            else:
                tag = "pdf" if child.title.endswith(".pdf") else "file"
                lines.append(f'<{tag} src="{self.files.link(child)}"></{tag}>')
        return lines

    def _toggle(self, node, unknown):
        inside = [f"\t{line}" for line in self._lines(node, unknown)]
        return ["<details>", f"<summary>{_escape(node.title)}</summary>", *inside, "</details>"]

    def _children(self, request, id):
        """The text comes as one paragraph, so reading blocks counts as reading the body."""
        node = self._find(id, "page", "toggle")
        blocks = [child for child in _inside(node) if not child.restricted]
        if text := node.raw or node.text:
            dates = {"created": node.created, "edited": node.edited}
            blocks.insert(0, Node(id=f"b{node.id[1:]}", title=text, kind="paragraph", parent=node, **dates))
            if "start_cursor" not in request.query:
                self.bodies.append(node.id)
        return self._results(request, blocks, self._block, "block")

    def _block(self, node):
        if node.kind == "attachment":
            link = {"url": self.files.link(node), "expiry_time": stamp(now(), ".000")}
            type, content = "file", {"caption": [], "type": "file", "file": link, "name": node.title}
        elif node.kind in ("toggle", "paragraph"):
            type, content = node.kind, {"rich_text": rich_text(node.title), "color": "default"}
            content |= {"icon": None} if type == "paragraph" else {}
        else:
            type, content = f"child_{node.kind}", {"title": node.title}
        filled = node.kind in ("page", "toggle") and bool(node.text or node.raw or _inside(node))
        return _common(node) | {"object": "block", "has_children": filled, "type": type, type: content}

    def _show(self, node):
        link = node.url if not node.public_url else f"https://app.notion.com/p/{node.id.replace('-', '')}"
        shown = _common(node) | {"cover": None, "icon": None, "url": link, "public_url": node.public_url}
        if node.kind == "page":
            name = "Name" if node.parent and node.parent.kind == "data_source" else "title"
            properties = {key: {"id": f"p{n}", **value} for n, (key, value) in enumerate(node.properties.items())}
            properties[name] = {"id": "title", "type": "title", "title": rich_text(node.title)}
            return shown | {"is_archived": node.archived, "is_locked": False, "properties": properties}
        shown |= {"title": rich_text(node.title), "description": [], "is_inline": False}
        if node.kind == "data_source":
            name = {"id": "title", "name": "Name", "description": None, "type": "title", "title": {}}
            return shown | {"database_parent": _parent(node.parent), "properties": {"Name": name}}
        del shown["created_by"], shown["last_edited_by"]
        sources = [{"id": source.id, "name": source.title} for source in _inside(node)]
        return shown | {"is_locked": False, "data_sources": sources}


def rich_text(text):
    plain = dict.fromkeys(("bold", "italic", "strikethrough", "underline", "code"), False) | {"color": "default"}
    piece = {"type": "text", "text": {"content": text, "link": None}, "annotations": plain}
    return [piece | {"plain_text": text, "href": None}] if text else []


def _common(node):
    times = {name: stamp(_time(node, {"timestamp": name}), ".000") for name in ("created_time", "last_edited_time")}
    shown = {"object": node.kind, "id": node.id, **times, "created_by": USER, "last_edited_by": USER}
    return shown | {"parent": _parent(node), "in_trash": _trashed(node)}


def _parent(node):
    if not (parent := node.parent):
        return {"type": "workspace", "workspace": True}
    type = "block_id" if parent.kind == "toggle" else f"{parent.kind}_id"
    return {"type": type, type: parent.id} | ({"database_id": parent.parent.id} if type == "data_source_id" else {})


def _inside(node):
    return [child for child in (*node.attachments, *node.children) if not child.deleted]


def _holder(node):
    return next(above for above in node.lineage() if above.kind == "page")


def _shared(node):
    return not any(above.restricted for above in node.lineage())


def _trashed(node):
    return any(above.deleted for above in node.lineage())


def _escape(text):
    return re.sub(r"[\\*~`$\[\]<>{}|^]", r"\\\g<0>", text)


def _only(body, *names):
    for name in body.keys() - set(names):
        raise Refusal(400, f"body failed validation: body.{name} should be not present.")


def _descends(sort):
    if sort.get("direction") not in ("ascending", "descending"):
        raise Refusal(400, 'direction should be "ascending" or "descending".')
    return sort["direction"] == "descending"


def _time(node, rule):
    if "property" in rule or rule.get("timestamp") not in ("created_time", "last_edited_time"):
        raise Refusal(400, 'The stand-in sorts and filters by a timestamp: "created_time" or "last_edited_time".')
    return (node.created if rule["timestamp"] == "created_time" else node.edited).replace(second=0, microsecond=0)


def _matches(row, rule):
    for name, combine in (("and", all), ("or", any)):
        if name in rule:
            return combine(_matches(row, part) for part in rule[name])
    time, condition = _time(row, rule), rule.get(rule["timestamp"], {})
    if len(condition) != 1 or not condition.keys() <= COMPARISONS.keys():
        raise Refusal(400, f"body.filter.{rule['timestamp']} should have one of {list(COMPARISONS)}.")
    [(name, value)] = condition.items()
    return COMPARISONS[name](time, moment(value))
