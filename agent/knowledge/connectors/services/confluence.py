"""A Confluence Cloud space, or the pages under one of its pages or folders."""

from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import ClassVar, NamedTuple
from urllib.parse import quote, unquote

import aiohttp
from yarl import URL

from agent.core.errors import UsageError
from agent.knowledge.connectors.files import OPT_IN, Fetch, Gone, SourceFile, Unchanged
from agent.knowledge.connectors.services.api import ApiError, Json, Missing, Outage, query_of
from agent.knowledge.connectors.services.service import Service, Steps, Task, Unverified, Withdrawn, day, required
from agent.knowledge.readers.confluence import to_markdown
from agent.providers.proxy import is_loopback

SIGN_IN = "Set CONFLUENCE_EMAIL and CONFLUENCE_TOKEN to an account and its API token"


class Page(NamedTuple):
    title: str
    parent: str | None
    version: str


class Confluence(Service):
    title = "Confluence"
    remedies: ClassVar = {
        401: f"{SIGN_IN}. A scoped token needs the scopes in docs/connectors.md, and CONFLUENCE_API_URL.",
        403: "Let the account view the space, and give a scoped token the scopes in docs/connectors.md.",
        404: f"Check the address. {SIGN_IN}.",
    }

    def __init__(self, job: Fetch, parts: dict[str, str]) -> None:
        super().__init__(job, parts)
        site, api = parts["site"], self.settings.confluence_api_url
        if job.is_added and not api:
            raise UsageError(f"If the token may go to {site}, whoever runs Footnote must set CONFLUENCE_API_URL to it.")
        if not (api or is_loopback(site) or str(URL(site).host).endswith((".atlassian.net", ".jira.com"))):
            raise UsageError(
                f"{site} is not at atlassian.net. If the token may go there, set CONFLUENCE_API_URL to it."
            )
        self.base = (api or site).rstrip("/").removesuffix("/api/v2").removesuffix("/wiki") + "/wiki"
        self._wiki, self._key, self._top = f"{site}/wiki", unquote(parts["name"]), parts["part"].rpartition("/")[2]
        self.everybody |= {"confluence-users", f"confluence-users-{str(URL(site).host).partition('.')[0]}"}
        self._pages: dict[str, Page] = {}
        self._above: dict[str, list[str]] = {}
        self._is_restricted: dict[str, bool] = {}

    async def sign_in(self) -> dict[str, str]:
        email = required(self.settings.confluence_email, f"{SIGN_IN}.")
        token = required(self.settings.confluence_token, f"{SIGN_IN}.")
        return {"Authorization": aiohttp.encode_basic_auth(email, token), "Accept": "application/json"}

    async def open(self) -> str:
        found = await self.get("/api/v2/spaces", {"keys": self._key})
        if not found["results"]:
            raise Missing(f'Confluence shows no space "{self._key}". Check its key, and that the account can view it.')
        space, self._wiki = found["results"][0], found.get("_links", {}).get("base", self._wiki)
        hosts = {str(URL(url).host) for url in (self._wiki, self.parts["site"])}
        if len({host for host in hosts if host.endswith(".atlassian.net")}) > 1:
            raise UsageError(
                f"CONFLUENCE_API_URL leads to {self._wiki}, which is another site. Correct it, or unset it."
            )
        self._space = f"/api/v2/spaces/{space['id']}"
        if space.get("status") in ("archived", "trashed"):
            raise Withdrawn(f"The space {self._key} is {space['status']}. Restore it, or remove the source.")
        if not self.job.source.restricted:
            await self._check_readers()
        return f"The space {space['name']}"

    async def listing(self) -> Steps:
        """Listed whole before any page is read, since a page's place and restrictions depend on its ancestors."""
        async for page in self._results(f"{self._space}/pages", status="current"):
            self._pages[page["id"]] = Page(page["title"], page.get("parentId"), str(page["version"]["number"]))
        for id_ in self._pages:
            address = f"{self.parts['site']}/wiki/spaces/{self.parts['name']}/pages/{id_}"
            yield Task(address, "", partial(self._read, id_, address))

    async def _read(self, id_: str, address: str) -> Steps:
        try:
            lineage = await self._lineage(id_)
            path = "/".join(self._pages[one].title for one in lineage if one in self._pages)
            if (self._top and self._top not in lineage) or not self.job.selection.takes(path):
                return
            is_withheld = not self.job.source.restricted and await self._any_restricted(lineage)
        except Outage:
            raise
        except ApiError as error:
            raise Unverified(str(error), error.status) from None
        if is_withheld:
            yield Gone(address, "restricted")
            return
        version = self._pages[id_].version
        yield Unchanged(address) if self.job.is_current(address, version) else await self._page(id_, address, version)
        async for file in self.attachments(
            address, self._results(f"/api/v2/pages/{id_}/attachments", status="current")
        ):
            name, revision = file["title"], file["version"]
            attachment = SourceFile(
                f"{address}/attachments/{quote(name, safe='')}",
                name,
                b"",
                url=self._wiki + (file.get("webuiLink") or file["downloadLink"]),
                version=f"{file['id']} {revision['number']}",
                title=name,
                edited=day(revision.get("createdAt")),
            )
            yield self.file(attachment, partial(self._attachment, id_, file), file.get("fileSize") or 0)

    async def _page(self, id_: str, address: str, version: str) -> SourceFile:
        page = await self.get(f"/api/v2/pages/{id_}", {"body-format": "storage"})
        convert = partial(to_markdown, site=self._wiki, space=self._key)
        return SourceFile(
            address,
            id_,
            await self.converted(page["body"]["storage"]["value"], convert),
            url=self._wiki + page["_links"]["webui"],
            version=version,
            title=page["title"],
            edited=day(page["version"].get("createdAt")),
        )

    async def _attachment(self, page: str, file: Json) -> bytes:
        """Atlassian closed the old form of `downloadLink` to API tokens, so that comes second."""
        with suppress(Missing):
            return await self.download(f"/rest/api/content/{page}/child/attachment/{file['id']}/download")
        return await self.download(file["downloadLink"])

    async def _lineage(self, id_: str) -> list[str]:
        """From the top of the space down to the page. Only the API knows what is above a folder or a whiteboard."""
        lineage = [id_]
        while (parent := self._pages[lineage[0]].parent) in self._pages and parent not in lineage:
            lineage.insert(0, str(parent))
        if parent and parent not in self._above:
            self._above[parent] = [one["id"] async for one in self._results(f"/api/v2/pages/{lineage[0]}/ancestors")]
        return [*self._above[parent], parent, *lineage] if parent else lineage

    async def _any_restricted(self, lineage: list[str]) -> bool:
        """A restriction passes down to the children, but is not listed there."""
        for id_ in lineage:
            if id_ not in self._is_restricted:
                expand = {"expand": "restrictions.user,restrictions.group"}
                found = await self.get(f"/rest/api/content/{id_}/restriction/byOperation/read", expand)
                users, groups = (found["restrictions"][kind]["results"] for kind in ("user", "group"))
                is_open = any(group.get("name", "").casefold() in self.everybody for group in groups)
                self._is_restricted[id_] = bool(users or groups) and not is_open
            if self._is_restricted[id_]:
                return True
        return False

    async def _check_readers(self) -> None:
        readers = [
            grant["principal"]
            async for grant in self._results(f"{self._space}/permissions")
            if (grant["operation"]["key"], grant["operation"]["targetType"]) == ("read", "space")
        ]
        groups = [reader["id"] for reader in readers if reader["type"] == "group"]
        roles = [reader["id"].lower() for reader in readers if reader["type"] not in ("user", "group")]
        # A free site has no permissions. A role stands for the admins, for everybody or for visitors.
        if not readers or any("admin" not in role for role in roles):
            return
        names = []
        for id_ in groups:
            with suppress(Missing):
                names.append((await self.get("/rest/api/group/by-id", {"id": id_}))["name"])
        if any(group.casefold() in self.everybody for group in (*groups, *names)):
            return
        if groups:
            listed = ", ".join(names or (f"the group {id_}" for id_ in groups))
            remedy = "If one of them is everybody, add it to FOOTNOTE_EVERYBODY_GROUPS."
            raise Withdrawn(f"The space {self._key} is restricted to {listed}. {remedy} {OPT_IN}")
        raise Withdrawn(f"The space {self._key} is restricted to named people. {OPT_IN}")

    async def _results(self, path: str, **query: str) -> AsyncIterator[Json]:
        async for page in self.pages(
            path, {"limit": 250, **query}, lambda reply: query_of(reply.json.get("_links", {}).get("next"))
        ):
            for result in page["results"]:
                yield result


SERVICE = Confluence
