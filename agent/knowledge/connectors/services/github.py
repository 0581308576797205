"""A GitHub repository's answered discussions and completed issues. The question finds the answer, and is not quoted."""

import time
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from itertools import filterfalse
from typing import ClassVar

from agent.core.retry import retry_after
from agent.knowledge.connectors.files import OPT_IN, Failed, Fetch, Gone, Skipped, SourceFile, Unchanged, label
from agent.knowledge.connectors.services.api import ApiError, Json, Missing, Reply, query_of
from agent.knowledge.connectors.services.service import Service, Steps, Task, Withdrawn, day, required
from agent.knowledge.document import digest
from agent.knowledge.readers.base import Content
from agent.text.markdown import blocks
from agent.text.terms import words

SIGN_IN = "Set GITHUB_TOKEN to a token that reads the repository's issues and discussions."
MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")

_FIELDS = "number title url updatedAt %s answer { url updatedAt isMinimized %s }"
_LIST = """query($owner: String!, $name: String!, $after: String) { repository(owner: $owner, name: $name) {
  discussions(first: 50, after: $after, answered: true, orderBy: {field: CREATED_AT, direction: ASC}) {
    pageInfo { hasNextPage endCursor } nodes { %s } } } }"""
_ONE = """query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
  discussion(number: $number) { %s } } }"""
_WITH_BODIES, _WITHOUT_BODIES = _FIELDS % ("body", "body"), _FIELDS % ("", "")


class GitHub(Service):
    title = "GitHub"
    remedies: ClassVar = {401: SIGN_IN, 403: SIGN_IN, 404: "Check OWNER/REPO, and that GITHUB_TOKEN can read it."}

    def __init__(self, job: Fetch, parts: dict[str, str]) -> None:
        super().__init__(job, parts)
        self.base = self.settings.github_api_url.rstrip("/")
        self._graphql = f"{self.base.removesuffix('/v3')}/graphql"
        self._path = f"/repos/{parts['name']}"

    async def sign_in(self) -> dict[str, str]:
        self.account = required(self.settings.github_token, SIGN_IN)
        return {
            "Authorization": f"Bearer {self.account}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }

    def pause_asked(self, reply: Reply) -> float | None:
        is_spent = reply.headers.get("x-ratelimit-remaining") == "0"
        after = retry_after(reply.headers)
        if reply.status == HTTPStatus.OK:  # which is what GraphQL answers
            errors = reply.json.get("errors") or () if isinstance(reply.json, dict) else ()
            is_limited = any(error.get("type", "").startswith("RATE_LIMIT") for error in errors)
        else:
            is_limited = reply.status == HTTPStatus.TOO_MANY_REQUESTS or (
                reply.status == HTTPStatus.FORBIDDEN and (is_spent or after is not None or b"rate limit" in reply.body)
            )
        if not is_limited or after is not None:
            return after if is_limited else None
        return max(float(reply.headers.get("x-ratelimit-reset", 0)) - time.time(), 0) + 1 if is_spent else 60

    async def open(self) -> str:
        self._repository = await self.get(self._path)
        is_private = self._repository["private"] and self._repository.get("visibility") != "internal"
        if is_private and not self.job.source.restricted:
            raise Withdrawn(f"The repository {self.parts['name']} is private. {OPT_IN}")
        return f"The repository {self.parts['name']}"

    async def check(self) -> str:
        found = await self.open()
        if self._takes("discussions"):
            query = {"query": _LIST % "number", "variables": self._variables()}
            _data((await self.request("POST", self._graphql, json=query)).json, "discussions")
        if self._takes("issues"):
            await self.get(f"{self._path}/issues", {"per_page": 1})
        return found

    async def listing(self) -> Steps:
        for kind, threads in (("discussions", self._discussions), ("issues", self._issues)):
            if self._takes(kind):
                async for step in threads():
                    yield step

    def _takes(self, kind: str) -> bool:
        return self.parts["part"] in ("", f"/{kind}") and self._repository.get(f"has_{kind}", True)

    async def _discussions(self) -> Steps:
        def onward(reply: Reply) -> Json | None:
            place = _data(reply.json, "discussions")["pageInfo"]
            return {"variables": self._variables(after=place["endCursor"])} if place["hasNextPage"] else None

        # A first sync needs every body, and gets them in far fewer requests this way.
        query = _LIST % (_WITHOUT_BODIES if self.job.known else _WITH_BODIES)
        async for page in self.pages(self._graphql, {"query": query, "variables": self._variables()}, onward, "POST"):
            threads = _data(page, "discussions")["nodes"]
            if page.get("errors"):
                yield Failed(f"{self.parts['name']}/discussions", _incomplete(page), covers="")
            for thread in threads:
                if thread and thread["answer"] and self.job.selection.takes(f"discussions/{thread['title']}"):
                    yield Task(thread["url"], thread["title"], partial(self._discussion, thread))

    async def _discussion(self, thread: Json) -> Steps:
        id_, answer = thread["url"], thread["answer"]
        version = digest(thread["title"], thread["updatedAt"], answer["url"], answer["updatedAt"])
        if answer["isMinimized"]:
            yield Gone(id_, "its answer is hidden")
        elif self.job.is_current(id_, version):
            yield Unchanged(id_)
        else:
            if "body" not in thread:
                query = {"query": _ONE % _WITH_BODIES, "variables": self._variables(number=thread["number"])}
                thread = _data((await self.request("POST", self._graphql, json=query)).json, "discussion")
            if not (answer := thread["answer"]):
                raise Missing("its answer was unmarked")
            text = _own_words(answer["body"], thread["body"] or "")
            yield _answer(id_, version, thread, text, answer["url"], answer["updatedAt"])

    async def _issues(self) -> Steps:
        query = {"state": "closed", "sort": "created", "direction": "asc", "per_page": 100}
        async for issues in self.pages(f"{self._path}/issues", query, _onward):
            for issue in issues:
                is_completed = "pull_request" not in issue and issue.get("state_reason") == "completed"
                if is_completed and self.job.selection.takes(f"issues/{issue['title']}"):
                    yield Task(issue["html_url"], issue["title"], partial(self._issue, issue))

    async def _issue(self, issue: Json) -> Steps:
        """Each reply by a maintainer is a document, so that a citation opens that reply."""
        id_, version = issue["html_url"], digest(issue["title"], issue["updated_at"], issue["comments"])
        if stored := self.unchanged(id_, version):
            for item in stored:
                yield item
            return
        pages = self.pages(f"{self._path}/issues/{issue['number']}/comments", {"per_page": 100}, _onward)
        comments = [comment async for page in pages for comment in page] if issue["comments"] else []
        others = " ".join(one["body"] or "" for one in [issue, *filterfalse(_is_maintainers, comments)])
        replies = [one | {"body": _own_words(one["body"], others)} for one in comments if _is_maintainers(one)]
        if not replies:
            skipped = [Skipped(label(id_, issue["title"]), "no reply by a maintainer")]
            yield SourceFile(id_, "", Content("", "plain"), version=version, title=issue["title"], skipped=skipped)
            return
        *earlier, last = (
            _answer(f"{id_}/{reply['id']}", version, issue, reply["body"], reply["html_url"], reply["updated_at"])
            for reply in replies
        )
        for file in earlier:
            yield file
        yield replace(last, id=id_, leads_to=[file.id for file in earlier])

    def _variables(self, **more: object) -> Json:
        owner, name = self.parts["name"].split("/")
        return {"owner": owner, "name": name, **more}


def _data(reply: Json, name: str) -> Json:
    found: Json | None = ((reply.get("data") or {}).get("repository") or {}).get(name)
    if found is None:
        raise ApiError(_incomplete(reply))
    return found


def _incomplete(reply: Json) -> str:
    return f"GitHub's reply is incomplete ({reply['errors'][0]['message'].rstrip('.')}). {SIGN_IN[:-1]}, or try later."


def _onward(reply: Reply) -> Json | None:
    return query_of(reply.next_link)


def _is_maintainers(comment: Json) -> bool:
    is_bot = (comment["user"] or {}).get("type") == "Bot"
    return comment["author_association"] in MAINTAINERS and not is_bot and not comment.get("minimized")


def _own_words(reply: str | None, others: str) -> str:
    """Without the quotes of what was asked, or they would be cited as the answer."""
    text, said = (reply or "").replace("\r\n", "\n"), " ".join(words(others))
    for block in reversed(blocks(text)):
        if block.kind == "quote" and not block.depth and " ".join(words(text[block.start : block.end])) in said:
            text = text[: block.start] + text[block.end :]
    return text


def _answer(id_: str, version: str, thread: Json, text: str, url: str, updated: str) -> SourceFile:
    content, question = Content(text, "markdown"), thread["body"] or ""
    return SourceFile(id_, "", content, url, None, version, thread["title"], day(updated), question)


SERVICE = GitHub
