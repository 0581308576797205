"""Who is signed in, and the record of changes."""

from agent.storage.tables.console import console_changes
from bot.console.rendering import SESSION
from bot.console.visit import Done, View, Visit, page
from bot.desk.sign_in import end_session


@page("/account")
async def account(visit: Visit) -> View:
    changes = console_changes.select().order_by(console_changes.c.created_at.desc())
    if not visit.viewer.admin:
        changes = changes.filter_by(person=visit.viewer.actor.key)
    return View("account.html", changes=await visit.paged(changes))


@account.action
async def sign_out(visit: Visit) -> Done:
    await visit.db.write(end_session, visit.request.cookies[SESSION])
    return Done("")
