"""The figures of `footnote insights`, for the viewer's own work. What takes long is finished in the background."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import replace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from cachetools import TTLCache

from agent.core.errors import FootnoteError
from agent.storage.database import Database
from agent.storage.tables.conversations import threads
from agent.support.insights.gaps import Gap, group_gaps, saved_since
from agent.support.insights.questions import Scope, latest_gaps, read_questions
from agent.support.insights.rendering import html_figures
from agent.support.insights.report import Insights, figures
from bot.console.visit import View, Visit, page
from bot.desk.private_threads import private_among

log = logging.getLogger(__name__)

T = TypeVar("T")

DAYS = {"": 30, "1": 1, "7": 7, "90": 90, "365": 365}
GAPS = 300
"""With the saved questions, no more than the embedder remembers."""
COUNTING_SECONDS, GROUPING_SECONDS = 0.25, 0.05

_slow: TTLCache[Hashable, asyncio.Task[Any]] = TTLCache(64, 300)
_counting: WeakKeyDictionary[Database, asyncio.Lock] = WeakKeyDictionary()


@page("/insights")
async def insights(visit: Visit) -> View:
    days, now, viewer = DAYS.get(visit.query("days"), DAYS[""]), time.time(), visit.viewer
    scope = Scope(now - days * 86400, now, viewer.places(threads.c.place), viewer.threads)
    whose = str(scope.counted.compile(compile_kwargs={"literal_binds": True}))
    if not (counted := await _soon((visit.db, whose, days), lambda: _count(visit.db, scope), COUNTING_SECONDS)):
        return View("insights.html", report=None, is_live=True)
    report, ids = counted
    try:
        gaps = await _gaps(visit, scope, ids)
        note = "Grouping the questions…" if gaps is None else ""
    except FootnoteError as error:
        log.warning("The gaps could not be grouped: %s", error)
        gaps, note = [], "The questions cannot be grouped just now. They are under Answers, as Unanswered."
    report = report.model_copy(update={"gaps": gaps or []})
    shown = html_figures(report, write_at="/console/answers/saved/new", gaps_note=note)
    return View("insights.html", report=report, figures=shown, is_live=gaps is None)


async def _count(db: Database, scope: Scope) -> tuple[Insights, list[str]]:
    async with _counting.setdefault(db, asyncio.Lock()):  # one at a time, which leaves the connections to askers
        return await db.read(lambda c: (figures(c, scope), list(c.scalars(latest_gaps(scope, GAPS)))))


async def _gaps(visit: Visit, scope: Scope, ids: list[str]) -> list[Gap] | None:
    """Their words are read at each visit, so that what was forgotten or answered goes at once."""
    asked, desk = await visit.db.read(read_questions, scope, ids), visit.console.desk
    saved = await visit.db.read(saved_since, asked[0].asked_at) if asked else []

    async def group() -> list[Gap]:
        private = await private_among(desk, (one.place for one in asked if not one.private))
        marked = [replace(one, private=True) if one.place.key in private else one for one in asked]
        return await group_gaps(marked, saved, desk.embedder, desk.settings)

    return await _soon((visit.db, hash((*asked, *saved))), group, GROUPING_SECONDS)


async def _soon(key: Hashable, make: Callable[[], Coroutine[Any, Any, T]], seconds: float) -> T | None:
    """None when it takes longer. Its result is then kept for a few minutes; a quick one is made afresh each time."""
    task: asyncio.Task[T] | None = _slow.get(key)
    if is_new := task is None:
        _slow[key] = task = asyncio.create_task(make())
    assert task
    await asyncio.wait([task], timeout=seconds)
    if not task.done():
        return None
    if is_new or task.exception():
        _slow.pop(key, None)
    return task.result()
