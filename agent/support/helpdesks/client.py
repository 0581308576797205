"""The connectors' client, for a service that is written to."""

from datetime import datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

from yarl import URL

from agent.knowledge.connectors.services.api import Api, ApiError, RateLimited, Reply
from agent.knowledge.connectors.services.service import required
from agent.settings import Settings

SAME_MOMENT_SECONDS = 5


class DeskApi(Api):
    settings: Settings

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.settle_seconds = 2 * settings.fetch_timeout

    async def send(self, method: str, url: URL, **options: Any) -> Reply:
        """One try: a write that failed may have been stored, so it is looked for before it is sent again."""
        try:
            return await self._send_once(method, url, **options)
        except RateLimited:
            raise ApiError(f"{self.title}'s rate limit is reached.", HTTPStatus.TOO_MANY_REQUESTS) from None


def site_of(address: str | None, remedy: str) -> str:
    """Any page's address will do."""
    return str(URL(required(address, remedy)).origin())


def version_of(updated: str, reply: Reply) -> str:
    """Empty while a further change could get the same date, going by the desk's own clock."""
    now = parsedate_to_datetime(reply.headers.get("Date", "1 Jan 1970 00:00 GMT"))
    return updated if (now - datetime.fromisoformat(updated)).total_seconds() > SAME_MOMENT_SECONDS else ""
