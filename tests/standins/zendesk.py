"""Zendesk Help Center: articles, their attachments, and OAuth by client credentials."""

import mimetypes
import re
from dataclasses import dataclass
from datetime import datetime
from html import escape
from urllib.parse import quote, urlencode

from aiohttp import web

from tests.standins.service import Page, Refusal, Service, cursor_at, now, number, redirect, stamp

CLIENT_ID, CLIENT_SECRET = "footnote", "zendesk-secret-52c8a1f7e3"
STAFF_SEGMENT = 360000000042


@dataclass(eq=False, kw_only=True)
class Article(Page):
    """An article with `text=None` has a null body. `parent` is its section."""

    locale: str = "en-us"
    draft: bool = False
    segments: tuple = ()  # with several, `user_segment_id` is null and only `user_segment_ids` tells
    updated: datetime | None = None  # moves with any change; `edited` only with the text
    inline: bool = False  # of an attachment


class Zendesk(Service):
    """With `anonymous`, the environment has no credential. A token acts as an agent, so it sees drafts and segments.

    With `sign_in_required`, anonymous callers get 401.
    """

    lists_bodies = True

    def __init__(self, anonymous=False):
        super().__init__(CLIENT_SECRET)
        self.environment = {} if anonymous else {"ZENDESK_CLIENT_ID": CLIENT_ID, "ZENDESK_CLIENT_SECRET": CLIENT_SECRET}
        self.sign_in_required = False
        self.locales = ["en-us", "fr"]
        self.route("POST /oauth/tokens", self._token, "token", public=True)
        for end in ("", ".json"):
            self.route(f"GET /api/v2/users/me{end}", self._me, public=True)
            self.route(f"GET /api/v2/help_center/locales{end}", self._locales)
            self.route(f"GET /api/v2/help_center/incremental/articles{end}", self._incremental, "listing")
            for base in ("GET /api/v2/help_center", "GET /api/v2/help_center/{locale}"):
                self.route(rf"{base}/articles{end}", self._list, "listing")
                self.route(rf"{base}/{{group:sections|categories}}/{{id:\d+}}/articles{end}", self._list, "listing")
                self.route(rf"{base}/{{group:sections|categories}}{end}", self._groups)
                self.route(rf"{base}/articles/{{id:\d+}}{end}", self._one, "body")
                self.route(rf"{base}/articles/{{id:\d+}}/attachments{end}", self._attachments)
                self.route(rf"{base}/articles/{{id:\d+}}/attachments/{{only:inline|block}}{end}", self._attachments)
        self.route(r"GET /hc/article_attachments/{id:\d+}", self._download)

    async def __aenter__(self):
        await super().__aenter__()
        self.location = f"zendesk:{self.origin}/hc/en-us"
        self.category = self.add_category("General")
        self.section = self.add_section("Questions")
        return self

    def add(self, title, text="", **options):
        return self._add("articles", title, **{"text": text, "parent": self.section, **options})

    def add_section(self, title, **options):
        return self._add("sections", title, **{"parent": self.category, **options})

    def add_category(self, title, **options):
        return self._add("categories", title, **options)

    def attach(self, page, name, data, inline=False):
        """The article's dates stay. The same name again replaces the file, under a new id."""
        for file in page.attachments:
            file.deleted |= file.title == name
        file = self._add("attachment", name, raw=data, parent=page, inline=inline)
        file.url = f"{self.origin}/hc/article_attachments/{file.id}"
        return file

    def restrict(self, page, segments=(STAFF_SEGMENT,)):
        page.segments, page.updated = segments, now()

    def _add(self, kind, title, **options):
        page = self.keep(Article, lambda n: str(33150000000000 + n), title, kind=kind, **options)
        slug = quote(re.sub(r"\W+", "-", title).strip("-"))
        page.url = f"{self.origin}/hc/{page.locale}/{kind}/{page.id}-{slug}"
        return page

    def authorise(self, request):
        if "Authorization" not in request.headers:
            if self.sign_in_required:
                raise Refusal(401, "Couldn't authenticate you")
        elif (scopes := self.scopes(request)) is None:
            raise Refusal(401, "The access token is expired, revoked, malformed or invalid.", "invalid_token")
        elif self.lacks_scope or not scopes & {"read", "hc:read"} or not scopes <= {"read", "write", "hc:read"}:
            raise Refusal(403, "You are missing the following required scopes: hc:read, read")

    def error(self, request, status, message, code):
        if code:
            return {"error": code, "error_description": message}
        if status == 404:
            return {"error": "RecordNotFound", "description": "Not found"}
        if status == 403:
            return {"error": "Forbidden", "description": message}
        return {"error": {"title": "Invalid attribute", "message": message} if status == 400 else message}

    def _token(self, request):
        """Any scope is granted, even a misspelt one."""
        body = request.body
        if body.get("grant_type") != "client_credentials":
            raise Refusal(400, "The grant type is not supported.", "unsupported_grant_type")
        if self.revoked or (body.get("client_id"), body.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            raise Refusal(401, "Client authentication failed.", "invalid_client")
        if not body.get("scope"):
            raise Refusal(400, "'scope' required.", "invalid_request")
        if (seconds := number(body, "expires_in", 1800, 172800)) < 300:
            raise Refusal(400, "expires_in must be at least 300.", "invalid_request")
        token = self.issue_token("zendesk-token-", body["scope"].split())
        return {"access_token": token, "token_type": "bearer", "scope": body["scope"], "expires_in": seconds}

    def _me(self, request):
        """200 even with no credential."""
        if self.scopes(request) is None:
            return {"user": {"id": None, "name": "Anonymous user", "role": "end-user"}}
        return {"user": {"id": 1, "name": "Footnote", "role": "admin"}}

    def _locales(self, request):
        return {"locales": self.locales, "default_locale": self.locales[0]}

    def _visible(self, request, page):
        agent = "Authorization" in request.headers
        return not any(above.deleted or (not agent and (above.draft or above.segments)) for above in page.lineage())

    def _find(self, request, id, kind):
        page = self.pages.get(id)
        if not page or page.kind != kind or not self._visible(request, page):
            raise Refusal(404)
        return page

    def _all(self, request, kind, locale):
        if locale not in (None, *self.locales):
            raise Refusal(404)
        pages = (page for page in self.pages.values() if page.kind == kind)
        return [page for page in pages if page.locale == (locale or self.locales[0]) and self._visible(request, page)]

    def _list(self, request, locale=None, group=None, id=None):
        articles = self._all(request, "articles", locale)
        if group:
            within = self._find(request, id, group)  # a section's list leaves out its subsections
            articles = [a for a in articles if within in (a.lineage() if group == "categories" else [a.parent])]
        order = {"position": lambda a: 0, "title": lambda a: a.title, "created_at": lambda a: a.created}
        order |= {"updated_at": _updated, "edited_at": lambda a: a.edited}
        if (by := request.query.get("sort_by", "position")) not in order:
            raise Refusal(400, f"Cannot sort by {by}")
        articles.sort(key=order[by], reverse=request.query.get("sort_order") == "desc")
        return self._results(request, "articles", articles, self._article)

    def _groups(self, request, group, locale=None):
        def show(page):
            shown = {"id": int(page.id), "name": page.title, "html_url": page.url, "locale": page.locale}
            if group == "categories":
                return shown
            above = int(page.parent.id) if page.parent.kind == "sections" else None
            return shown | {"category_id": int(list(page.lineage())[-1].id), "parent_section_id": above}

        return self._results(request, group, self._all(request, group, locale), show)

    def _one(self, request, id, locale=None):
        article = self._find(request, id, "articles")
        if locale not in (None, article.locale):
            raise Refusal(404)
        return {"article": self._article(article)}

    def _incremental(self, request):
        if "Authorization" not in request.headers:
            raise Refusal(401, "Couldn't authenticate you")
        if not (start := request.query.get("start_time", "")).isdecimal():
            raise Refusal(400, "start_time is required")
        articles = [a for a in self._all(request, "articles", None) if _updated(a).timestamp() >= int(start)]
        articles = sorted(articles, key=_updated)[: self.page_size]
        end = int(_updated(articles[-1]).timestamp()) if articles else 1
        following = f"{self.origin}{request.path}?start_time={end}" if articles else None
        shown = [self._article(article) for article in articles]
        return {"articles": shown, "count": len(shown), "next_page": following, "end_time": end}

    def _results(self, request, name, items, show):
        """By cursor only when `page[size]` is given. Else by offset, which ends at 100 pages."""

        def link(**changes):
            return f"{self.origin}{request.path}?{urlencode({**request.query, **changes})}"

        if "page[size]" in request.query:
            size = number(request.query, "page[size]", 100, 100)
            found, cursor = self.paged(items, request.query.get("page[after]"), size)
            # The last page has a cursor and a link too: only `has_more` tells.
            after = cursor or (cursor_at(len(items) - 1, found[-1]) if found else None)
            rest = {
                "meta": {"has_more": bool(cursor), "after_cursor": after, "before_cursor": None},
                "links": {"next": after and link(**{"page[after]": after}), "prev": None},
            }
        else:
            size = min(number(request.query, "per_page", 30), 100, self.page_size)
            page = number(request.query, "page", 1, 100)
            found, pages = items[(page - 1) * size : page * size], -(-len(items) // size)
            following = 2 if self.repeat_cursor and pages > 1 else page + 1
            rest = {"page": page, "per_page": size, "page_count": pages, "count": len(items)}
            rest["next_page"] = link(page=following) if following <= pages else None
            rest["previous_page"] = link(page=page - 1) if page > 1 else None
        return web.json_response({name: [show(item) for item in found], **rest}, headers={"X-Rate-Limit": "700"})

    def _article(self, page):
        self.bodies.append(page.id)
        body = page.raw or (page.text and "".join(f"<p>{escape(part)}</p>" for part in page.text.split("\n\n")))
        return {
            **{"id": int(page.id), "title": page.title, "name": page.title, "body": body, "html_url": page.url},
            "url": f"{self.origin}/api/v2/help_center/{page.locale}/articles/{page.id}.json",
            **{"draft": page.draft, "section_id": int(page.parent.id), "author_id": 1, "permission_group_id": 7},
            "user_segment_id": page.segments[0] if len(page.segments) == 1 else None,
            "user_segment_ids": list(page.segments),
            **{"created_at": stamp(page.created), "edited_at": stamp(page.edited), "updated_at": stamp(_updated(page))},
            **{"locale": page.locale, "source_locale": page.locale, "outdated": False, "outdated_locales": []},
            **{"comments_disabled": False, "promoted": False, "position": 0, "vote_sum": 0, "vote_count": 0},
            **{"content_tag_ids": [], "label_names": []},
        }

    def _attachments(self, request, id, locale=None, only=None):
        def show(file):
            return {
                **{"id": int(file.id), "article_id": int(id), "file_name": file.title, "content_url": file.url},
                "content_type": mimetypes.guess_type(file.title)[0] or "application/octet-stream",
                **{"size": len(file.raw), "inline": file.inline},
                **{"created_at": stamp(file.created), "updated_at": stamp(file.edited)},
            }

        files = [file for file in self._find(request, id, "articles").attachments if not file.deleted]
        files = [file for file in files if only in (None, "inline" if file.inline else "block")]
        return self._results(request, "article_attachments", files, show)

    def _download(self, request, id):
        return redirect(self.files.link(self._find(request, id, "attachment")))


def _updated(page):
    return max(page.edited, page.updated or page.edited)
