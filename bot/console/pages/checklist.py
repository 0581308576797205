"""The first-run checklist: what `doctor` found when it was last asked."""

import asyncio
import logging
import time
from dataclasses import asdict

import sqlalchemy as sa

from agent.core.errors import UsageError
from agent.core.findings import Finding
from agent.storage import stored_settings
from bot.console.visit import Done, View, Visit, page
from bot.platforms.background import BackgroundTasks

log = logging.getLogger(__name__)

CHECKLIST = "checklist"
LONGEST_SECONDS = 300
"""After this, a check whose process was killed no longer counts as running."""

_background = BackgroundTasks()


@page("/settings/checklist", for_admins=True)
async def checklist(visit: Visit) -> View:
    last = (await visit.db.read(stored_settings.read, CHECKLIST))[0] if visit.viewer.admin else {}
    is_running = last.get("runs_until", 0) > time.time()
    return View("checklist.html", findings=last.get("findings", []), at=last.get("at"), is_running=is_running)


@checklist.action
async def check(visit: Visit) -> Done:
    await visit.change("Ran the checklist", _begin)
    _background.start(_run(visit))
    return Done("")


def _begin(connection: sa.Connection) -> None:
    last, _ = stored_settings.read(connection, CHECKLIST)
    if last.get("runs_until", 0) > time.time():
        raise UsageError("The checks are running already. Their result will appear here.")
    stored_settings.store(connection, CHECKLIST, last | {"runs_until": time.time() + LONGEST_SECONDS})


async def _run(visit: Visit) -> None:
    try:
        findings = await asyncio.wait_for(visit.console.examine(), LONGEST_SECONDS)
    except Exception:
        log.exception("The checklist did not finish.")
        findings = [Finding("Checks", "failed", "They did not finish. Try again; Footnote's log has the cause.")]
    await visit.db.write(stored_settings.store, CHECKLIST, {"findings": list(map(asdict, findings)), "at": time.time()})
