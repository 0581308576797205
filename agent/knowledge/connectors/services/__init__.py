"""Wikis and help centres, read through their APIs. Here are their addresses; a service's module loads at first use."""

import importlib
import re
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent.core.errors import UsageError
from agent.knowledge.connectors.files import Fetch, Fetched, without_credentials
from agent.settings.services import ServiceSettings

if TYPE_CHECKING:
    from agent.knowledge.connectors.services.service import Service


@dataclass(frozen=True, slots=True)
class ServiceConnector:
    kind: str
    """Its prefix in a location, and its module."""
    example: str
    pasted: str
    """How an address from the browser begins, if it needs no prefix."""
    address: str
    """Matches what follows the prefix, or a pasted address."""
    place: Callable[[dict[str, str]], str]
    """The canonical form, from the named groups of `address`."""
    title: str = ""
    needs: tuple[str, ...] = ()
    """The settings without which it cannot be added in the console."""

    def missing(self, settings: ServiceSettings) -> list[str]:
        return [name.upper() for name in self.needs if not getattr(settings, name)]

    def accepts(self, location: str) -> bool:
        is_pasted = re.match(self.pasted, location) and self._parts(location)
        return location.strip().lower().startswith(f"{self.kind}:") or bool(is_pasted)

    def resembles(self, url: str) -> bool:
        """An address at its host that names no source, or one in its form at a team's own domain."""
        return bool(re.match(self.pasted, url) or "site" in (self._parts(url) or ()))

    def parts(self, location: str) -> dict[str, str]:
        if parts := self._parts(location):
            return parts
        raise UsageError(f"{without_credentials(location)} cannot be read. Write it as {self.kind}:{self.example}")

    def canonical(self, location: str) -> str:
        parts = self._parts(location)
        return f"{self.kind}:{self.place(parts)}" if parts else without_credentials(location)

    def names(self, place: str) -> list[str]:
        return [self.parts(place).get("name") or self.kind, place]

    def fetch(self, job: Fetch) -> AsyncGenerator[list[Fetched]]:
        from agent.knowledge.connectors.services.traversal import traverse

        return traverse(self.service(job))

    def service(self, job: Fetch) -> "Service":
        service: type[Service] = importlib.import_module(f"{__name__}.{self.kind}").SERVICE
        return service(job, self.parts(job.source.location))

    def _parts(self, location: str) -> dict[str, str] | None:
        address = re.sub(rf"(?i)^{self.kind}:\s*|[?#].*", "", without_credentials(location.strip()))
        found = re.fullmatch(self.address, address.rstrip("/"))
        return found.groupdict("") if found else None


SERVICES = [
    ServiceConnector(
        "confluence",
        "https://SITE.atlassian.net/wiki/spaces/KEY",
        r"https://[\w-]+\.atlassian\.net/",
        r"(?P<site>https?://[\w.:-]+)/wiki/spaces/(?P<name>[\w~%:@.-]+)"
        r"(?:(?P<part>/(?:pages|folder)/\d+)(?:/.*)?|/overview|/pages)?",
        "{site}/wiki/spaces/{name}{part}".format_map,
        "Confluence",
        ("confluence_email", "confluence_token", "confluence_api_url"),
    ),
    ServiceConnector(
        "notion",
        "PAGE, with the page's address or its id",
        r"https://(?:[\w-]+\.)?notion\.(?:so|site)/|https://app\.notion\.com/",
        r"(?:https?://\S*[/-]|[^/]*-)?(?P<id>(?i:[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}))",
        lambda parts: parts["id"].replace("-", "").lower(),
        "Notion",
        ("notion_token",),
    ),
    ServiceConnector(
        "gdrive",
        "FOLDER, with the folder's address or its id",
        r"https://(?:drive|docs)\.google\.com/",
        r"(?:https?://\S+/(?:folders|d)/)?(?P<id>[\w-]+)(?:/edit|/view)?",
        "{id}".format_map,
        "Google Drive",
        ("google_application_credentials",),
    ),
    ServiceConnector(
        "zendesk",
        "https://SITE.zendesk.com/hc/en-us",
        r"https://[\w-]+\.zendesk\.com/",
        r"(?P<site>https?://(?P<name>[\w.:-]+))/hc/(?P<locale>[A-Za-z]{2,3}(?:-[\w-]+)?)"
        r"(?:(?P<part>/(?:categories|sections|articles)/\d+)[^/]*)?",
        lambda parts: f"{parts['site']}/hc/{parts['locale'].lower()}{parts['part']}",
        "Zendesk",
    ),
    ServiceConnector(
        "github",
        "OWNER/REPO",
        r"https://github\.com/[^/]+/[^/]+/(?:issues|discussions)",
        r"(?:https?://[^/]+/)?(?P<name>[\w-]+/[\w.-]+?)(?:\.git)?(?P<part>/issues|/discussions)?",
        "{name}{part}".format_map,
        "GitHub issues",
        ("github_token",),
    ),
]
