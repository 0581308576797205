from typing import Annotated

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from agent.settings.channels import ChannelSettings
from agent.settings.group import Group, Id, Table, Url
from agent.settings.services import ServiceSettings

Patterns = Annotated[tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)]


class Source(Table):
    """`[[sources]]`"""

    location: str = Field(min_length=1)
    """A file, a folder, a git URL, a page, a site, a sitemap, or a [wiki or help centre](connectors.md)."""

    name: str | None = None
    """What citations and `footnote sources` call it. Default: the file's, folder's or site's name."""

    collection: str = Field("default", min_length=1)
    """The collection that it joins."""

    include: Patterns = ()
    """Take only the paths that match one of these patterns, written as in `.gitignore`."""

    exclude: Patterns = ()
    """Leave out the paths that match one of these patterns."""

    base_url: Url | None = None
    """Where a folder or a repository is published, so that citations link there."""

    edition: Id = ""
    """A label that citations show, such as "v2" or "2026 policy"."""

    current: bool | None = None
    """Whether search prefers this edition. Default: yes, unless a like label has a higher number."""

    crawl: bool = True
    """Whether to follow a page's links. With false, only that page is taken."""

    restricted: bool = False
    """Whether to take drafts and restricted pages too. It needs a collection of its own, which is not public."""

    refresh_minutes: float | None = Field(None, gt=0)
    """Minutes between syncs of this source, instead of the general setting."""

    @field_validator("restricted")
    @classmethod
    def _kept_apart(cls, restricted: bool, info: ValidationInfo) -> bool:
        if restricted and info.data.get("collection") == "default":
            raise ValueError("every channel reads the default collection, so name another collection for these pages")
        return restricted


class IngestSettings(Group):
    """Sources and ingesting"""

    sources: tuple[Source, ...] = ()
    """Sources that `run` and `worker` keep in sync."""

    refresh_minutes: float = Field(60, gt=0)
    """Minutes between syncs of each listed source."""

    private_sources: bool = False
    """Whether a source that is added in the console may name a local path or a private address."""

    max_file_mb: float = Field(50, gt=0)
    """The largest file or page that is read. JSON Lines is read a row at a time, so there it limits a row."""

    max_unpacked_mb: float = Field(200, gt=0)
    """The most that a zip, an Office file or a compressed sitemap may unpack to."""

    max_pdf_pages: int = Field(2000, gt=0)
    """The longest PDF that is read."""

    max_crawl_pages: int = Field(5000, gt=0)
    """The most addresses that one crawl fetches."""

    crawl_delay: float = Field(0.25, ge=0)
    """Seconds between requests to a site on another machine. A longer `Crawl-delay` in robots.txt wins."""

    fetch_timeout: float = Field(30, gt=0)
    """Seconds for fetching one page. Cloning a repository gets twenty times as long."""

    @field_validator("sources")
    @classmethod
    def _told_apart(cls, sources: tuple[Source, ...]) -> tuple[Source, ...]:
        keys = [(source.collection, source.name or source.location) for source in sources]
        if twice := next((key for key in keys if keys.count(key) > 1), None):
            raise ValueError(f'"{twice[1]}" is listed twice, so give each [[sources]] entry a name of its own')
        return sources


class SyncSettings(IngestSettings, ServiceSettings, ChannelSettings):
    """What a sync needs: the limits, the credentials, and which collections are public."""
