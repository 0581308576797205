"""A Notion page or database, with everything under it."""

import re
import textwrap
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from typing import ClassVar
from urllib.parse import quote, unquote

from yarl import URL

from agent.knowledge.connectors.files import Caution, Fetch, Gone, Skipped, SourceFile, Unchanged, label
from agent.knowledge.connectors.services import notion_properties as properties
from agent.knowledge.connectors.services.api import ApiError, Json, Missing, Reply
from agent.knowledge.connectors.services.notion_properties import Page, bare
from agent.knowledge.connectors.services.service import Service, Steps, Task, Withdrawn, day, required
from agent.knowledge.document import digest
from agent.knowledge.readers import notion as markup

SIGN_IN = "Set NOTION_TOKEN to the token of an internal connection."
FILE_HOSTS = (".notion.so", ".notion.com", ".notionusercontent.com", ".notion-static.com", "s3.us-west-2.amazonaws.com")
UNSETTLED_SECONDS = 120
"""Edit times are whole minutes, so a page that was read within its minute may have changed since. Clocks differ too."""


class Notion(Service):
    title = "Notion"
    remedies: ClassVar = {
        401: SIGN_IN,
        403: 'Give the connection the capability "Read content".',
        404: "Check the page's id, and add the connection to it under ••• > Connections.",
    }

    def __init__(self, job: Fetch, parts: dict[str, str]) -> None:
        super().__init__(job, parts)
        self.base = self.settings.notion_api_url.rstrip("/").removesuffix("/v1") + "/v1"
        self._searched: defaultdict[str, set[str]] = defaultdict(set)

    async def sign_in(self) -> dict[str, str]:
        self.account = required(self.settings.notion_token, SIGN_IN)
        return {"Authorization": f"Bearer {self.account}", "Notion-Version": "2026-03-11"}

    async def open(self) -> str:
        try:
            self._top = await self.get(f"/pages/{self.parts['id']}")
        except ApiError as error:
            if error.status not in (400, 404):
                raise
            self._top = await self.get(f"/databases/{self.parts['id']}")
        if properties.is_discarded(self._top):
            raise Withdrawn(f"{properties.title_of(self._top)} is in the trash. Restore it, or remove the source.")
        return f"The {self._top['object']} {properties.title_of(self._top)}"

    async def listing(self) -> Steps:
        """Search lags, so it only adds to the children that a page names, and each is then looked up by its id."""
        async for found in self.pages("/search", {"page_size": 100}, _onward, "POST"):
            for one in found["results"]:
                if one["object"] == "page":
                    self._searched[_parent(one.get("parent", {}))].add(f"page {bare(one['id'])}")
                elif "database_parent" in one:
                    self._searched[_parent(one["database_parent"])].add(f"database {_parent(one['parent'])}")
        if not self.job.source.restricted:
            yield Caution(
                f'Notion does not say who may read a page. All that the connection sees under "'
                f'{properties.title_of(self._top)}" is shared with the collection {self.job.source.collection}.'
            )
        yield self._task(f"{self._top['object']} {bare(self._top['id'])}", "", "")

    def _task(self, link: str, parent: str, path: str) -> Task:
        kind, id_ = link.split()
        run = partial(self._database if kind == "database" else self._page, id_, parent, path)
        return Task(_address(id_), "", run, is_listing=True, via=parent)

    def _children(self, id_: str, links: Iterable[str], path: str) -> list[Task]:
        children = {link for link in links if not link.startswith("https:")} | self._searched.get(id_, set())
        return [self._task(link, id_, path) for link in sorted(children)]

    async def _is_child(self, one: Json, parent: str) -> bool:
        """It may have been moved out of the source since it was named."""
        while parent and one["parent"]["type"] == "block_id":
            one = await self.get(f"/blocks/{one['parent']['block_id']}")
        return not parent or _parent(one["parent"]) == parent

    async def _database(self, id_: str, parent: str, path: str) -> Steps:
        try:
            database = await self.get(f"/databases/{id_}")
        except ApiError as error:
            if error.status != HTTPStatus.BAD_REQUEST:
                raise
            yield Skipped(_address(id_), "a view of a database that is elsewhere")
            return
        name = properties.title_of(database)
        if not properties.is_discarded(database) and await self._is_child(database, parent):
            for table in database["data_sources"]:
                async for row in self._rows(table["id"]):
                    if row["object"] == "page":
                        page = properties.summary(row, name)
                        place = f"{path}/{name if parent else ''}/{page.title}"
                        yield Task(_address(page.id), page.title, partial(self._read, page, place))

    async def _rows(self, table: str) -> AsyncIterator[Json]:
        """A query stops at 10,000 rows, so the next one starts from the minute where it did."""
        query: Json = {"page_size": 100, "sorts": [{"timestamp": "created_time", "direction": "ascending"}]}
        since = reached = None
        while True:
            async for page in self.pages(f"/data_sources/{table}/query", query, _onward, "POST"):
                for row in page["results"]:
                    reached = row["created_time"]
                    yield row
            if (page.get("request_status") or {}).get("type") != "incomplete":
                return
            if reached == since:
                raise ApiError("Notion's listing of this database is incomplete. Split the database.")
            since = reached
            query["filter"] = {"timestamp": "created_time", "created_time": {"on_or_after": since}}

    async def _page(self, id_: str, parent: str, path: str) -> Steps:
        found = await self.get(f"/pages/{id_}")
        if await self._is_child(found, parent):
            page = properties.summary(found, "")
            async for step in self._read(page, f"{path}/{page.title}" if parent else ""):
                yield step

    async def _read(self, page: Page, place: str) -> Steps:
        address, path = _address(page.id), "/".join(filter(None, place.split("/")))
        if page.is_discarded or (path and self.job.selection.excludes(path, f"{path}/")):
            yield Gone(address)
            return
        version = digest(page.edited, page.title, page.properties, page.url, self.job.selection.takes(path))
        stored = self.unchanged(address, version) or self.unchanged(address, _for_today(version))
        for child in self._children(page.id, self.job.known.get(address, ()), path):
            yield child
        for file in stored:
            yield file
        if not stored:
            yield Task(address, page.title, partial(self._body, page, path, version), via="body")

    async def _body(self, page: Page, path: str, version: str) -> Steps:
        address, is_taken = _address(page.id), self.job.selection.takes(path)
        is_unsettled = time.time() < datetime.fromisoformat(page.edited).timestamp() + UNSETTLED_SECONDS
        text = await self._markdown(page.id, set())
        links = [" ".join(child) for child in markup.children(text)]
        skipped = [] if is_taken else [Skipped(label(address, page.title), "not included")]
        for name, url in dict.fromkeys([*page.files, *markup.files(text)] if is_taken else []):
            if isinstance(step := self._attachment(page, name, url), Skipped):
                skipped.append(step)
            elif step.id not in links:
                links.append(step.id)
                yield step
        content = await self.converted(text, lambda text: f"{page.properties}\n\n{markup.to_markdown(text)}" * is_taken)
        if "<synced_block_reference" in text or "<unknown" in text:  # these change without dating the page
            version = _for_today(version)
        if is_unsettled:
            version = digest(version, content.text, *links)
        yield SourceFile(
            address, "", content, page.url, None, version, page.title, day(page.edited), "", links, skipped
        )
        for child in self._children(page.id, links, path):
            yield child

    async def _markdown(self, id_: str, asked: set[str]) -> str:
        """With the blocks that the first reply left out, each in its place."""
        asked.add(id_)
        reply = await self.get(f"/pages/{id_}/markdown")
        text: str = reply["markdown"]
        for block in map(bare, reply["unknown_block_ids"]):
            if block not in asked and (rest := await self._left_out(block, asked)):
                mark = re.search(rf"(?m)^(\t*)<unknown [^>]*{block}[^>]*>", text)
                text = text.replace(mark[0], textwrap.indent(rest, mark[1])) if mark else f"{text}\n{rest}"
        return text

    async def _left_out(self, block: str, asked: set[str]) -> str:
        """A child stays a document of its own, so that it can be unshared by itself."""
        with suppress(Missing):
            kind = (await self.get(f"/blocks/{block}"))["type"].removeprefix("child_")
            if kind in ("page", "database"):
                return f'<{kind} url="{_address(block)}"></{kind}>'
        try:
            return await self._markdown(block, asked)
        except ApiError as error:
            if error.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):
                raise
            return ""  # it has no Markdown, or the connection may not see it

    def _attachment(self, page: Page, name: str, link: str) -> Skipped | Unchanged | Task:
        """Its link is signed, so it is not stored. An upload is never changed, only replaced."""
        id_ = f"{_address(page.id)}/files/{digest(link.partition('?')[0])[:12]}/{quote(name, safe='')}"
        block = link.startswith("file:") and re.search(r'"id": ?"([\w-]+)"', unquote(link))
        if not (block or self._hosts(link)):
            return Skipped(label(id_, name), "kept outside Notion")

        async def download() -> bytes:
            signed = link
            if block:  # in place of a link, the Markdown may only name the file's block
                found = await self.get(f"/blocks/{block[1]}")
                signed = found[found["type"]]["file"]["url"]
            return (await self.send("GET", URL(signed, encoded=True), is_file=True)).body

        return self.file(
            SourceFile(id_, name, b"", page.url, version="1", title=name, edited=day(page.edited)), download
        )

    def _hosts(self, link: str) -> bool:
        """Whoever edits a page can embed any address, and Footnote must not fetch that for them."""
        url = URL(link)
        return url.host == URL(self.base).host or (url.scheme == "https" and str(url.host).endswith(FILE_HOSTS))


def _address(id_: str) -> str:
    return f"https://www.notion.so/{id_}"


def _parent(parent: Json) -> str:
    return bare(str(parent.get(parent.get("type", ""))))


def _for_today(version: str) -> str:
    return f"{version} {datetime.now(UTC).date()}"


def _onward(reply: Reply) -> Json | None:
    return {"start_cursor": reply.json["next_cursor"]} if reply.json["has_more"] else None


SERVICE = Notion
