"""A worker's part in keeping tickets in step with the help desk."""

import logging
import time
from functools import partial

from agent.core.errors import FootnoteError
from agent.runtime.services import Services
from agent.storage.database import DatabaseUnavailable
from agent.support.helpdesks import make_helpdesk
from agent.support.helpdesks.courier import Courier
from agent.support.tickets.store import Ticket, update_ticket
from bot.desk.context import DeskContext, in_time, person_of
from bot.desk.screening import withholds

log = logging.getLogger(__name__)

ROUND_SECONDS = 1.0


async def keep_in_step(context: DeskContext, services: Services) -> None:
    """Until cancelled. It never rests, since a reply at the desk writes nothing here that would wake it."""
    settings, hooks = services.settings, (partial(_introduce, context), partial(withholds, services))
    try:
        async with (desk := make_helpdesk(settings)):
            courier = Courier(desk, settings, context.db, services.heartbeat, context.platforms, *hooks)
            seconds = min(ROUND_SECONDS, settings.helpdesk_poll_seconds)
            async for _ in context.db.activity.polls(seconds, pending=lambda: True):
                try:
                    await courier.round(time.monotonic())
                except DatabaseUnavailable:
                    pass  # the heartbeat reports it
                except Exception:
                    log.exception("The help desk could not be polled, and will be tried again.")
    except FootnoteError as error:
        log.error("The help desk cannot be used, so its tickets wait: %s", error)


async def _introduce(context: DeskContext, ticket: Ticket) -> None:
    link = ticket.link or (None if ticket.private else await context.link(ticket.place))
    name = ticket.asker_name or await in_time(context.name_of(person_of(ticket.asker)), "")
    await context.db.write(update_ticket, ticket.number, link=link, asker_name=name)
