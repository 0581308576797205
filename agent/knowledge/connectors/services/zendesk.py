"""A Zendesk help centre in one language, or one of its categories, sections or articles."""

from functools import partial
from typing import ClassVar
from urllib.parse import quote

from yarl import URL

from agent.knowledge.connectors.files import Fetch, Gone, SourceFile, Unchanged, Unreachable
from agent.knowledge.connectors.services.api import Api, ApiError, Json, Outage, Reply, query_of
from agent.knowledge.connectors.services.service import Service, Steps, Task, day, required
from agent.knowledge.document import digest
from agent.knowledge.readers.html import fragment_to_markdown
from agent.providers.proxy import is_loopback

SIGN_IN = "Set ZENDESK_CLIENT_ID and ZENDESK_CLIENT_SECRET to a confidential OAuth client of this site"


class Zendesk(Service):
    title = "Zendesk"
    remedies: ClassVar = {
        401: f"{SIGN_IN}, and write the source with SITE.zendesk.com.",
        403: f"{SIGN_IN}, with the scope hc:read.",
        404: "Check the address, and that the help centre is live in that language.",
    }

    def __init__(self, job: Fetch, parts: dict[str, str]) -> None:
        super().__init__(job, parts)
        self.base = parts["site"]
        self._is_single = parts["part"].startswith("/articles")
        self._articles = f"/api/v2/help_center/{parts['locale'].lower()}{parts['part']}"
        self._articles += "" if self._is_single else "/articles"

    async def sign_in(self) -> dict[str, str]:
        """Another team's help centre is read as a visitor would."""
        site, settings = URL(self.base), self.settings
        is_zendesks = not self.job.is_added and (str(site.host).endswith(".zendesk.com") or is_loopback(self.base))
        is_ours = URL(settings.zendesk_url).origin() == site.origin() if settings.zendesk_url else is_zendesks
        if not is_ours or not (settings.zendesk_client_id or settings.zendesk_client_secret):
            return {}
        return await oauth_headers(self, "hc:read")

    async def open(self) -> str:
        (await self.get(self._articles, {"page[size]": 1}))["article" if self._is_single else "articles"]
        return "The help centre"

    async def listing(self) -> Steps:
        """Only the full listing shows removals. It cannot be had without the bodies."""
        async for page in self.pages(self._articles, {"page[size]": 100}, onward):
            for article in [page["article"]] if self._is_single else page["articles"]:
                article["title"] = article["title"] or "Untitled"
                address = f"{self.base}/hc/{self.parts['locale'].lower()}/articles/{article['id']}"
                is_segmented = article.get("user_segment_id") or article.get("user_segment_ids")
                if not self.job.selection.takes(article["title"]):
                    continue
                if (article["draft"] or is_segmented) and not self.job.source.restricted:
                    yield Gone(address, "draft" if article["draft"] else "restricted")
                else:
                    yield Task(address, article["title"], partial(self._read, article, address))

    async def _read(self, article: Json, address: str) -> Steps:
        title, body = article["title"] + " (draft)" * article["draft"], article["body"] or ""
        edited = day(article.get("edited_at") or article["updated_at"])
        version = digest(title, body, edited, article["html_url"])  # a vote moves `updated_at`
        if self.job.is_current(address, version):
            yield Unchanged(address)
        else:
            content = await self.converted(body, fragment_to_markdown)
            yield SourceFile(address, "", content, article["html_url"], version=version, title=title, edited=edited)
        pages = self.pages(f"/api/v2/help_center/articles/{article['id']}/attachments", {"page[size]": 100}, onward)
        async for page in self.attachments(address, pages):
            for file in page["article_attachments"]:
                name, link = file["file_name"], URL(file["content_url"])
                attachment = SourceFile(
                    f"{address}/attachments/{file['id']}/{quote(name, safe='')}",
                    name,
                    b"",
                    url=str(link),
                    version=file["updated_at"],
                    title=name,
                    edited=day(file["updated_at"]),
                )
                # The link may name the help centre's own domain, where the credentials do not go.
                download = partial(self.download, link.raw_path_qs if link.path.startswith("/hc/") else str(link))
                yield self.file(attachment, download, file.get("size") or 0)


async def oauth_headers(api: Api, scope: str) -> dict[str, str]:
    grant = {
        "grant_type": "client_credentials",
        "client_id": required(api.settings.zendesk_client_id, f"{SIGN_IN}."),
        "client_secret": required(api.settings.zendesk_client_secret, f"{SIGN_IN}."),
        "scope": scope,
        "expires_in": 3600,
    }
    try:
        reply = await api.send("POST", URL(api.base) / "oauth/tokens", json=grant)
    except Outage:
        raise
    except ApiError as error:
        remedy = f"{SIGN_IN}, or ZENDESK_URL to the site that it belongs to."
        raise Unreachable(f"Zendesk refused the OAuth client (HTTP {error.status}). {remedy}") from None
    return {"Authorization": f"Bearer {reply.json['access_token']}"}


def onward(reply: Reply) -> Json | None:
    meta = reply.json.get("meta", {})
    return {"page[after]": meta["after_cursor"]} if meta.get("has_more") else query_of(reply.json.get("next_page"))


SERVICE = Zendesk
