"""Every check that `footnote doctor` makes. None can keep another from being reported."""

import asyncio
import difflib
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa
from dotenv import dotenv_values
from pydantic import ValidationError

from agent.core.errors import FootnoteError
from agent.core.findings import Finding
from agent.knowledge import store
from agent.providers.embeddings import Embedder
from agent.retrieval.retriever import open_retriever
from agent.runtime.services import chat_model, web_search
from agent.settings import Settings, load_settings, variable
from agent.storage import open_database
from agent.storage.checkpoints import open_checkpoints
from agent.storage.tables.conversations import threads
from agent.storage.tables.turns import outbox
from agent.text.secrets import MASK
from bot.observability import tracing
from bot.observability.logs import secrets_of
from bot.platforms import ADAPTERS, enabled, staff_channels, token_variable
from bot.server.process import check_settings
from bot.server.startup import check_collections

SERVICE_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Check:
    subject: str
    run: Callable[[Settings], Awaitable[list[Finding]]]
    needs: tuple[str, ...]
    """How the names of its settings begin. With one of them wrong, a default would send it to the wrong place."""


async def examine() -> AsyncIterator[Finding]:
    settings, wrong, findings = _read_settings()
    for finding in findings:
        yield finding
    for check in CHECKS:
        if settings is None or any(name.startswith(check.needs) for name in wrong):
            yield Finding(check.subject, "warning", "Not checked, since a setting is wrong. Correct that first.")
            continue
        for finding in await _outcome(check, settings):
            detail = " ".join(finding.detail.split())
            for secret in secrets_of(settings):
                detail = detail.replace(secret, MASK)
            yield Finding(finding.subject, finding.state, detail)


async def _outcome(check: Check, settings: Settings) -> list[Finding]:
    try:
        return await check.run(settings)
    except FootnoteError as error:
        return [Finding(check.subject, "failed", str(error))]
    except TimeoutError:
        return [Finding(check.subject, "failed", f"No reply in {SERVICE_SECONDS} s. Check the network and any proxy.")]
    except Exception as error:
        if os.environ.get("FOOTNOTE_DEBUG"):
            raise
        cause = f"It failed unexpectedly ({type(error).__name__}: {error})."
        return [Finding(check.subject, "failed", f"{cause} FOOTNOTE_DEBUG=1 shows where.")]


def _read_settings() -> tuple[Settings | None, set[str], list[Finding]]:
    """Each wrong setting is reported and replaced by its default, so that the rest can still be checked."""
    defaults: dict[str, object] = {}
    findings: list[Finding] = []
    while True:
        try:
            settings = load_settings(**defaults)
        except FootnoteError as error:
            if (finding := Finding("Settings", "failed", str(error))) not in findings:
                findings.append(finding)
            name = _setting_at_fault(error.__context__)
            if name is None or name in defaults:
                return None, set(defaults), findings
            defaults[name] = Settings.model_fields[name].get_default(call_default_factory=True)
        else:
            return settings, set(defaults), findings + _as_a_whole(settings) or [_VALID]


_VALID = Finding("Settings", "ok", "All are valid.")


def _setting_at_fault(cause: BaseException | None) -> str | None:
    where = cause.errors()[0]["loc"][:1] if isinstance(cause, ValidationError) else ()
    return next((name for name in Settings.model_fields if where in ((name,), (variable(name),))), None)


def _as_a_whole(settings: Settings) -> list[Finding]:
    findings = []
    try:
        check_settings(settings, "run")
    except FootnoteError as error:
        findings.append(Finding("Settings", "failed", str(error)))
    known = {*map(variable, Settings.model_fields), "FOOTNOTE_CONFIG", "FOOTNOTE_DEBUG"}
    for name in sorted({*os.environ, *dotenv_values(".env", encoding="utf-8-sig")} - known):
        if name.startswith("FOOTNOTE_") and "__" not in name:
            near = difflib.get_close_matches(name, known, n=1)
            remedy = f"Did you mean {near[0]}?" if near else "The settings are listed in docs/settings.md."
            findings.append(Finding("Settings", "warning", f"{name} is not a setting, and does nothing. {remedy}"))
    return findings


async def _database(settings: Settings) -> list[Finding]:
    async with open_database(settings) as db, open_checkpoints(db):
        conversations, refused = await db.write(_census)
    where = f"SQLite in {settings.home}" if db.embedded else "Postgres"
    kept = f"for {settings.retention_days:g} idle days" if settings.retention_days else "for ever"
    return [
        Finding("Database", "ok", f"{where} is up to date. Conversations: {conversations:,}, kept {kept}."),
        *(Finding("Unsent posts", "warning", f"{count} kept: {problem}") for problem, count in refused.items()),
    ]


def _census(connection: sa.Connection) -> tuple[int, dict[str, int]]:
    """It writes, changing nothing, so that a database that can only be read fails here."""
    connection.execute(threads.delete().where(sa.false()))
    stuck = sa.select(outbox.c.problem, sa.func.count()).where(
        outbox.c.state == "refused", outbox.c.due_at.is_not(None)
    )
    refused = {row[0]: row[1] for row in connection.execute(stuck.group_by(outbox.c.problem))}
    return connection.scalar(sa.select(sa.func.count()).select_from(threads)) or 0, refused


async def _indexes(settings: Settings) -> list[Finding]:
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


async def _platform(name: str, settings: Settings) -> list[Finding]:
    title = name.title()
    if name not in enabled(settings):
        return [Finding(title, "ok", f"Not used: {token_variable(name)} is not set.")]
    channels = staff_channels(settings, name)
    remedy = f"None is set, so nobody hears of tickets. Set {variable(f'{name}_staff_channel')}."
    unstaffed = [] if channels else [Finding(f"{title} staff channel", "warning", remedy)]
    async with asyncio.timeout(SERVICE_SECONDS), ADAPTERS[name].open_platform(settings) as platform:
        return [*await platform.check(channels, settings.staff), *unstaffed]


async def _model(settings: Settings) -> list[Finding]:
    if not (model := chat_model(settings)):
        return [
            Finding("Chat model", "ok", "Not used: answers are quoted. OPENAI_API_KEY or OPENAI_BASE_URL turns it on.")
        ]
    try:
        return [await model.check()]
    finally:
        await model.close()


async def _web(settings: Settings) -> list[Finding]:
    if not (web := web_search(settings)):
        return [Finding("Web search", "ok", "Not used: TAVILY_API_KEY is not set.")]
    try:
        return [await web.check()]
    finally:
        await web.close()


async def _tracing(_: Settings) -> list[Finding]:
    if not tracing.is_on():
        return [Finding("Tracing", "ok", "Off.")]
    detail = "Conversations are sent to LangSmith, where `forget` cannot reach. Unset LANGSMITH_TRACING to stop that."
    return [Finding("Tracing", "warning", detail)]


_STORAGE = ("home", "database_url")
CHECKS = (
    Check("Database", _database, _STORAGE),
    Check("Indexes", _indexes, (*_STORAGE, "embedding_", "reranker_", "chroma_")),
    *(Check(name.title(), partial(_platform, name), (f"{name}_",)) for name in ADAPTERS),
    Check("Chat model", _model, ("openai_",)),
    Check("Web search", _web, ("tavily_",)),
    Check("Tracing", _tracing, ()),
)
