"""What is said in the log at start-up about things that would otherwise go wrong in silence."""

import logging
from collections.abc import Iterable, Mapping

from agent.core.errors import FootnoteError
from agent.core.findings import Finding
from agent.knowledge import store
from agent.settings import Settings
from agent.settings.channels import ChannelSettings
from agent.storage.database import Database
from bot.chat.platform import Platform
from bot.platforms import staff_channels

log = logging.getLogger(__name__)


def warn(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.state != "ok":
            log.warning("%s: %s", finding.subject, finding.detail)


async def check_platforms(settings: Settings, platforms: Mapping[str, Platform]) -> None:
    for name, platform in platforms.items():
        try:
            warn(await platform.check(staff_channels(settings, name), settings.staff))
        except FootnoteError as error:
            log.warning("%s could not be checked: %s", name, error)


async def check_collections(settings: ChannelSettings, db: Database) -> list[Finding]:
    return unread_channels(settings, await db.read(store.passage_counts))


def unread_channels(settings: ChannelSettings, passages: Mapping[str, int]) -> list[Finding]:
    """The channels in which every question would end in a ticket, for want of anything to read."""
    if not any(passages.values()):
        return [Finding("documents", "warning", "None is indexed. Run `footnote ingest SOURCE`.")]
    findings = [
        Finding(
            f"channel {channel}",
            "warning",
            f"It reads nothing: its collections ({', '.join(own.collections) or 'none'}) hold no documents. "
            "Ingest some with --collection, or correct footnote.toml.",
        )
        for channel, own in settings.channels.items()
        if own.collections is not None and not any(passages.get(name) for name in own.collections)
    ]
    if not passages.get("default"):
        detail = 'The collection "default" is empty, so channels that footnote.toml does not name read nothing.'
        findings.append(Finding("documents", "warning", f"{detail} Ingest into it, or name their collections."))
    return findings
