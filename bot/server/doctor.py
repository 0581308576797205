"""Every check that `footnote doctor` makes. None can keep another from being reported."""

import asyncio
import os
import stat
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agent.conversations.threads import count_threads
from agent.core.errors import FootnoteError
from agent.core.findings import Finding
from agent.knowledge import sources, store
from agent.knowledge.checks import check_services
from agent.providers.embeddings import Embedder
from agent.retrieval.retriever import open_retriever
from agent.runtime.services import chat_model, tool_clients, web_search
from agent.storage import open_database
from agent.storage.checkpoints import open_checkpoints
from agent.storage.outages import require_writable
from agent.support.helpdesks import make_helpdesk
from agent.support.helpdesks.records import watched
from agent.text.secrets import MASK
from bot.chat.platform import Forums
from bot.observability import tracing
from bot.outbox import store as outbox
from bot.platforms import ADAPTERS, staff_channels
from bot.server.process import check_settings
from bot.server.startup import check_collections
from bot.settings import BotSettings, WrongSetting, load_settings, unknown_variables, variable

SERVICE_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Probe:
    subject: str
    run: Callable[[BotSettings], Awaitable[list[Finding]]]
    needs: tuple[str, ...]
    """How the names of its settings begin. With one of them wrong, a default would send it to the wrong place."""


async def examine() -> AsyncIterator[Finding]:
    settings, wrong, findings = _read_settings()
    for finding in findings:
        yield finding
    for probe in PROBES:
        if settings is None or any(name.startswith(probe.needs) for name in wrong):
            yield Finding(probe.subject, "warning", "Not checked, since a setting is wrong. Correct that first.")
            continue
        for finding in await _outcome(probe, settings):
            detail = " ".join(finding.detail.split())
            for secret in settings.secrets():
                detail = detail.replace(secret, MASK)
            yield Finding(finding.subject, finding.state, detail)


async def _outcome(probe: Probe, settings: BotSettings) -> list[Finding]:
    try:
        return await probe.run(settings)
    except FootnoteError as error:
        return [Finding(probe.subject, "failed", str(error))]
    except TimeoutError:
        return [Finding(probe.subject, "failed", f"No reply in {SERVICE_SECONDS} s. Check the network and any proxy.")]
    except Exception as error:
        if os.environ.get("FOOTNOTE_DEBUG"):
            raise
        cause = f"It failed unexpectedly ({type(error).__name__}: {error})."
        return [Finding(probe.subject, "failed", f"{cause} FOOTNOTE_DEBUG=1 shows where.")]


def _read_settings() -> tuple[BotSettings | None, set[str], list[Finding]]:
    """Each wrong setting is reported and replaced by its default, so that the rest can still be checked."""
    defaults: dict[str, object] = {}
    findings: list[Finding] = []
    while True:
        try:
            settings = load_settings(**defaults)
        except FootnoteError as error:
            if (finding := Finding("Settings", "failed", str(error))) not in findings:
                findings.append(finding)
            name = error.name if isinstance(error, WrongSetting) else None
            if name is None or name in defaults:
                return None, set(defaults), findings
            defaults[name] = BotSettings.model_fields[name].get_default(call_default_factory=True)
        else:
            return settings, set(defaults), findings + _as_a_whole(settings) or [_VALID]


_VALID = Finding("Settings", "ok", "All are valid.")


def _as_a_whole(settings: BotSettings) -> list[Finding]:
    findings = []
    try:
        check_settings(settings, "run")
    except FootnoteError as error:
        findings.append(Finding("Settings", "failed", str(error)))
    for name, remedy in unknown_variables().items():
        findings.append(Finding("Settings", "warning", f"{name} is not a setting, and does nothing. {remedy}"))
    return findings


async def _database(settings: BotSettings) -> list[Finding]:
    async with open_database(settings) as db, open_checkpoints(db):
        await require_writable(db)
        conversations, refused = await db.read(count_threads), await db.read(outbox.refusals)
    where = f"SQLite in {settings.home}" if db.embedded else "Postgres"
    kept = f"for {settings.retention_days:g} idle days" if settings.retention_days else "for ever"
    return [
        Finding("Database", "ok", f"{where} is up to date. Conversations: {conversations:,}, kept {kept}."),
        *(Finding("Unsent posts", "warning", f"{count} kept: {problem}") for problem, count in refused.items()),
        *_open_folder(settings.home),
    ]


def _open_folder(home: Path) -> list[Finding]:
    if os.name != "posix" or not home.stat().st_mode & stat.S_IXOTH:
        return []
    return [Finding("Data folder", "warning", f"Other users of this machine can read it. Run: chmod 700 {home}")]


async def _indexes(settings: BotSettings) -> list[Finding]:
    async with AsyncExitStack() as stack:
        try:
            db = await stack.enter_async_context(open_database(settings))
        except FootnoteError:
            return [
                Finding("Indexes", "warning", "Not checked, since they are built from the database. Mend that first.")
            ]
        retriever = await stack.enter_async_context(open_retriever(settings, db, Embedder.from_settings(settings)))
        finding = await retriever.check()
        return [finding, *(await check_collections(settings, db) if await db.read(store.passage_counts) else ())]


async def _sources(settings: BotSettings) -> list[Finding]:
    stored = []
    with suppress(FootnoteError):  # the database has its own finding
        async with open_database(settings) as db:
            stored = await db.read(sources.stored)
    return await check_services(settings, stored)


async def _platform(name: str, settings: BotSettings) -> list[Finding]:
    title = name.title()
    if name not in settings.adapters():
        return [Finding(title, "ok", f"Not used: {variable(f'{name}_bot_token')} is not set.")]
    channels = staff_channels(settings, name)
    remedy = f"None is set, so nobody hears of tickets. Set {variable(f'{name}_staff_channel')}."
    general = staff_channels(settings.model_copy(update={"topics": ()}), name)
    unstaffed = [] if general or settings.helpdesk else [Finding(f"{title} staff channel", "warning", remedy)]
    for topic in (one for one in settings.topics if one.confidential):
        if (own := settings.topic_channel(name, topic.name)) is None or own in general:
            harm = "its channel also gets ordinary tickets" if own else "it has no channel, so nobody hears of it"
            detail = f"On {title}, {harm}. Add a private channel of its own to its staff_channel."
            unstaffed.append(Finding(f"Topic {topic.name}", "warning", detail))
    async with asyncio.timeout(SERVICE_SECONDS), ADAPTERS[name].open_platform(settings) as platform:
        findings = await platform.check(channels, settings.staff)
        for channel in filter(ADAPTERS[name].owns_channel, settings.channels):
            if isinstance(platform, Forums) and settings.channel(channel).listen:
                findings += await platform.check_forum(channel)
        return [*findings, *unstaffed]


async def _model(settings: BotSettings) -> list[Finding]:
    if not (model := chat_model(settings)):
        detail = "Not used: answers are quoted. OPENAI_API_KEY or OPENAI_BASE_URL turns it on."
        if any(topic.confidential for topic in settings.topics):
            return [Finding("Chat model", "warning", f"{detail} Without one, confidential reports are often misread.")]
        return [Finding("Chat model", "ok", detail)]
    from agent.answer.model_check import check_models  # it loads the chat model's SDK, which is slow

    try:
        return await check_models(model, settings)
    finally:
        await model.close()


async def _web(settings: BotSettings) -> list[Finding]:
    if not (web := web_search(settings)):
        return [Finding("Web search", "ok", "Not used: TAVILY_API_KEY is not set.")]
    try:
        return [await web.check()]
    finally:
        await web.close()


async def _tools(settings: BotSettings) -> list[Finding]:
    checks = await asyncio.gather(*(client.check() for client in tool_clients(settings).values()))
    findings = [finding for check in checks for finding in check]
    if findings and not (settings.openai_api_key or settings.openai_base_url):
        findings.append(Finding("Tools", "warning", "Only a chat model uses them. Set OPENAI_API_KEY."))
    return findings


async def _helpdesk(settings: BotSettings) -> list[Finding]:
    if not settings.helpdesk:
        return [Finding("Help desk", "ok", "Not used: FOOTNOTE_HELPDESK is not set.")]
    async with asyncio.timeout(SERVICE_SECONDS), (desk := make_helpdesk(settings)):
        findings = [Finding("Help desk", "ok", await desk.check())]
    with suppress(FootnoteError):  # the database has its own finding
        async with open_database(settings) as db:
            problems = Counter(ticket.desk_problem for ticket in await db.read(watched) if ticket.desk_problem)
        findings += [Finding("Help desk", "failed", f"Tickets waiting: {n}. {why}") for why, n in problems.items()]
    return findings


async def _tracing(_: BotSettings) -> list[Finding]:
    if not tracing.is_on():
        return [Finding("Tracing", "ok", "Off.")]
    detail = "Conversations are sent to LangSmith, where `forget` cannot reach. Unset LANGSMITH_TRACING to stop that."
    return [Finding("Tracing", "warning", detail)]


_STORAGE = ("home", "database_url")
PROBES = (
    Probe("Database", _database, _STORAGE),
    Probe("Indexes", _indexes, (*_STORAGE, "embedding_", "reranker_", "chroma_")),
    Probe("Sources", _sources, (*_STORAGE, "sources", "confluence_", "notion_", "google_", "zendesk_", "github_")),
    *(Probe(name.title(), partial(_platform, name), (f"{name}_",)) for name in ADAPTERS),
    Probe("Chat model", _model, ("openai_",)),
    Probe("Web search", _web, ("tavily_",)),
    Probe("Tools", _tools, ("tools",)),
    Probe("Help desk", _helpdesk, (*_STORAGE, "helpdesk", "jira_", "zendesk_")),
    Probe("Tracing", _tracing, ()),
)
