"""GitHub: one repository, its issues by REST and its discussions by GraphQL."""

import math
import re
import time
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlencode

from aiohttp import web

from tests.standins import github_graphql
from tests.standins.service import LONG_AGO, Page, Refusal, Service, moment, number, stamp

TOKEN = "github_pat_11STANDIN4e7a20c9"
OWNER, NAME, REPOSITORY_ID = "example", "handbook", 1000
SITE = f"https://github.com/{OWNER}/{NAME}"
QUESTION = "How does this work?"


@dataclass(eq=False, kw_only=True)
class Post(Page):
    """A discussion, issue or pull request with its answer, or a further comment. `text` and `url` are the answer's."""

    question: str | None = QUESTION
    association: str = "MEMBER"  # of whoever wrote `text`
    login: str | None = "maintainer"  # None is a deleted account; a bot's ends in [bot]
    answered: bool = True  # whether a discussion's answer is marked
    state: str = "closed"
    state_reason: str | None = "completed"
    updated: datetime | None = None  # the thread's own date
    broken: bool = False  # GraphQL gives null and an error in its place
    transferred: bool = False


class GitHub(Service):
    """`restrict` hides an answer; `private = True` is the repository. With `large`, `page=` alone is refused.

    Editing, hiding or unmarking a discussion's answer does not move the discussion's `updatedAt`.
    The listing of issues always has their questions, so it adds to `bodies`.
    """

    location = f"github:{OWNER}/{NAME}"

    def __init__(self, private=False):
        super().__init__(TOKEN)
        self.private, self.large = private, False
        self.has_issues = self.has_discussions = True
        self.route("POST /graphql", self._graphql, _graphql_kind)
        for base in ("GET /repos/{owner}/{name}", f"GET /repositories/{REPOSITORY_ID}"):
            for path, handler, kind in (
                ("", self._repository, "other"),
                ("/issues", self._issues, "listing"),
                ("/issues/comments", self._comments, "listing"),
                (r"/issues/{id:\d+}", lambda request, id: self._issue(self._find(id)), "body"),
                (r"/issues/{id:\d+}/comments", self._comments, "body"),
            ):
                self.route(base + path, self._in_repository(handler), kind)

    @property
    def environment(self):
        return {"GITHUB_TOKEN": TOKEN, "GITHUB_API_URL": self.origin}

    def add(self, title, text, **options):
        """An answered discussion."""
        return self._add("discussion", title, text, **options)

    def add_issue(self, title, text=None, pull_request=False, **options):
        """Closed as completed. `text` is a maintainer's comment."""
        return self._add("pull" if pull_request else "issue", title, text, **options)

    def comment(self, thread, text, association="NONE", login="visitor", **options):
        comment = self._add("comment", "", text, parent=thread, association=association, login=login, **options)
        thread.updated = max(thread.updated, comment.edited)
        if self.requests:
            super().edit(comment, text)
            thread.updated = comment.edited
        return comment

    def edit(self, page, text, **options):
        super().edit(page, text, **options)
        if (thread := page.parent or page).kind != "discussion":
            thread.updated = page.edited

    def _add(self, kind, title, text, **options):
        post = self.keep(Post, str, title, kind=kind, text=text, **options)
        post.updated = post.updated or post.edited
        thread = post.parent or post
        anchor = "discussioncomment" if thread.kind == "discussion" else "issuecomment"
        post.url = self.link(thread) + (f"#{anchor}-{9000000 + int(post.id)}" if text is not None else "")
        return post

    def link(self, thread):
        return f"{SITE}/{'pull' if thread.kind == 'pull' else thread.kind + 's'}/{thread.id}"

    def comments(self, thread):
        return [post for post in (thread, *thread.children) if post.text is not None and not post.deleted]

    def is_named(self, owner, name):
        return (owner.lower(), name.lower()) == (OWNER, NAME)

    def authorise(self, request):
        if "User-Agent" not in request.headers:
            raise Refusal(403, "Please make sure your request has a User-Agent header.")
        if request.headers.get("X-GitHub-Api-Version") not in (None, "2022-11-28", "2026-03-10"):
            raise Refusal(400, "The API version is not supported.")
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme and (self.revoked or scheme.lower() not in ("bearer", "token") or token != TOKEN):
            raise Refusal(401, "Bad credentials")
        if not scheme and request.path == "/graphql":
            raise Refusal(401, "This endpoint requires you to be authenticated.")
        if not scheme and self.private:
            raise Refusal(404)
        if self.lacks_scope and "/issues" in request.path:  # the repository itself can still be read
            raise Refusal(403, github_graphql.FORBIDDEN)

    def error(self, request, status, message, code):
        return {"message": message, "documentation_url": "https://docs.github.com/rest", "status": str(status)}

    def limited(self, request, seconds, turn):
        """The hourly limit, which GraphQL reports with 200, then the secondary one as 403 and as 429."""
        if turn % 3:
            refusal = Refusal((403, 429)[turn % 3 - 1], "You have exceeded a secondary rate limit.")
            return self.refuse(request, refusal, {"Retry-After": str(seconds), "X-RateLimit-Remaining": "4000"})
        reset = math.ceil(time.time() + seconds) if seconds else int(time.time())
        headers = {"X-RateLimit-Limit": "5000", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(reset)}
        message = "API rate limit exceeded for user ID 1."
        if request.path == "/graphql":
            return web.json_response({"errors": [{"type": "RATE_LIMITED", "message": message}]}, headers=headers)
        return self.refuse(request, Refusal(403, message), headers)

    def _graphql(self, request):
        return github_graphql.answer(self, request.body)

    def _in_repository(self, handler):
        def serve(request, owner=OWNER, name=NAME, **parts):
            if not self.is_named(owner, name):
                raise Refusal(404)
            post = self.pages.get(parts.get("id"))
            if post and post.transferred:
                moved = {"Location": f"{self.origin}/repositories/{REPOSITORY_ID + 1}/issues/1"}
                return self.refuse(request, Refusal(301), moved)
            return handler(request, **parts)

        return serve

    def _find(self, id):
        post = self.pages.get(id)
        if not post or post.kind not in ("issue", "pull"):
            raise Refusal(404)
        if post.deleted:
            raise Refusal(410, "This issue was deleted")
        return post

    def _threads(self):
        kinds = ("issue", "pull") if self.has_issues else ("pull",)
        return [post for post in self.pages.values() if post.kind in kinds and not (post.deleted or post.transferred)]

    def _results(self, request, items, show):
        """Too large a `per_page` is lowered silently. The link names the repository by its id."""
        size = min(number(request.query, "per_page", 30), 100, self.page_size)
        page, after = number(request.query, "page", 1), request.query.get("after")
        if page > 1 and not after:
            if self.large:
                raise Refusal(422, "Pagination with the page parameter is not supported for large datasets.")
            items = items[(page - 1) * size :]
        items, cursor = self.paged(items, after, size)
        headers = {"X-RateLimit-Limit": "5000", "X-RateLimit-Remaining": "4999"}
        if cursor:
            query = urlencode({**request.query, "after": cursor, "page": page + (cursor != after)})
            path = re.sub(r"^/repos/[^/]+/[^/]+", f"/repositories/{REPOSITORY_ID}", request.path)
            headers["Link"] = f'<{self.origin}{path}?{query}>; rel="next"'
        return web.json_response([show(item) for item in items], headers=headers)

    def _issues(self, request):
        state, sort = request.query.get("state", "open"), request.query.get("sort", "created")
        if state not in ("open", "closed", "all") or sort not in ("created", "updated"):
            raise Refusal(422, "Validation Failed")
        since = moment(request.query.get("since", "1970-01-01"))
        issues = [post for post in self._threads() if state in ("all", post.state) and post.updated >= since]
        issues.sort(key=lambda post: getattr(post, sort), reverse=request.query.get("direction", "desc") == "desc")
        return self._results(request, issues, self._issue)

    def _comments(self, request, id=None):
        since = moment(request.query.get("since", "1970-01-01"))
        threads = [self._find(id)] if id else self._threads()
        comments = [post for thread in threads for post in self.comments(thread) if post.edited >= since]
        return self._results(request, comments, self._comment)

    @property
    def _api(self):
        return f"{self.origin}/repos/{OWNER}/{NAME}"

    def _issue(self, post):
        self.bodies.append(post.id)
        url, link, closed = f"{self._api}/issues/{post.id}", self.link(post), post.state == "closed"
        shown = {
            **{"id": 5000000 + int(post.id), "node_id": f"I_{post.id}", "number": int(post.id), "title": post.title},
            **{"body": post.question, "user": self._user("asker"), "author_association": "NONE"},
            **{"state": post.state, "state_reason": post.state_reason if closed and post.kind == "issue" else None},
            **{"created_at": stamp(post.created), "updated_at": stamp(post.updated)},
            **{"closed_at": stamp(post.created) if closed else None, "comments": len(self.comments(post))},
            **{"url": url, "html_url": link, "repository_url": self._api},
            **{f"{part}_url": f"{url}/{part}" for part in ("comments", "events", "labels")},
            **{"labels": [], "assignee": None, "assignees": [], "milestone": None, "locked": False},
        }
        if post.kind == "pull":
            links = {"url": f"{self._api}/pulls/{post.id}", "html_url": link}
            shown["pull_request"] = links | {"diff_url": f"{link}.diff", "patch_url": f"{link}.patch"}
        return shown

    def _comment(self, post):
        thread, id = post.parent or post, 9000000 + int(post.id)
        self.bodies.append(post.id)
        return {
            **{"id": id, "node_id": f"IC_{id}", "body": post.raw or post.text, "html_url": post.url},
            **{"url": f"{self._api}/issues/comments/{id}", "issue_url": f"{self._api}/issues/{thread.id}"},
            **{"user": post.login and self._user(post.login), "author_association": post.association},
            **{"created_at": stamp(post.created), "updated_at": stamp(post.edited)},
            "minimized": {"reason": "outdated"} if post.restricted else None,
        }

    def _user(self, login):
        url = f"{self.origin}/users/{login.removesuffix('[bot]')}"
        links = "avatar events followers following gists html organizations received_events repos starred subscriptions"
        return {
            **{"login": login, "id": sum(login.encode()), "node_id": f"U_{login}", "url": url, "gravatar_id": ""},
            **{"type": "Bot" if login.endswith("[bot]") else "User", "site_admin": False},
            **{f"{part}_url": f"{url}/{part}" for part in links.split()},
        }

    def _repository(self, request):
        links = (
            "archive assignees blobs branches clone collaborators comments commits compare contents contributors "
            "deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events "
            "issues keys labels languages merges milestones notifications pulls releases ssh stargazers statuses "
            "subscribers subscription svn tags teams trees"
        )
        counts = "forks network open_issues stargazers subscribers watchers"
        return {
            **{"id": REPOSITORY_ID, "node_id": "R_1", "name": NAME, "full_name": f"{OWNER}/{NAME}"},
            **{"owner": self._user(OWNER), "url": self._api, "html_url": SITE, "default_branch": "main"},
            **{"private": self.private, "visibility": "private" if self.private else "public"},
            **{"has_issues": self.has_issues, "has_discussions": self.has_discussions},
            **{f"{part}_url": f"{self._api}/{part}" for part in links.split()},
            **{f"{part}_count": 0 for part in counts.split()},
            **dict.fromkeys(("forks", "open_issues", "watchers", "size"), 0),
            **dict.fromkeys(("fork", "archived", "disabled", "has_projects", "has_wiki", "has_pages"), False),
            **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
            **dict.fromkeys(("created_at", "updated_at", "pushed_at"), stamp(LONG_AGO)),
        }


def _graphql_kind(request):
    query = str(request.body.get("query"))
    return "listing" if re.search(r"\bdiscussions\s*\(", query) else "body" if "body" in query else "other"
