"""Whether each wiki and help centre lets Footnote in, for `footnote doctor`."""

import asyncio
from collections.abc import Sequence

from agent.core.errors import FootnoteError
from agent.core.findings import Finding
from agent.knowledge import connectors
from agent.knowledge.connectors.files import Fetch, Selection
from agent.knowledge.connectors.services import ServiceConnector
from agent.knowledge.connectors.services.traversal import check
from agent.settings.ingest import Source, SyncSettings


async def check_services(settings: SyncSettings, stored: Sequence[Source]) -> list[Finding]:
    """An entry of footnote.toml overrules what was stored for it."""
    findings = {}
    for source in (*settings.sources, *stored):
        subject = source.name or "Sources"
        try:
            connector = connectors.connector_for(source.location)
            key = (source.collection, connector.canonical(source.location))
            if isinstance(connector, ServiceConnector) and key not in findings:
                subject = key[1]
                service = connector.service(Fetch(source, Selection(source), settings, {}, lambda *_: False))
                async with asyncio.timeout(settings.fetch_timeout):
                    findings[key] = Finding(subject, "ok", f"{await check(service)} can be opened.")
        except TimeoutError:
            cause = f"No answer in {settings.fetch_timeout:g} s. It is slow, or its rate limit is spent. Try later."
            findings[key] = Finding(subject, "failed", cause)
        except FootnoteError as error:
            findings[source.collection, subject] = Finding(subject, "failed", str(error))
    return list(findings.values())
