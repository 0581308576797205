"""Keeping a confidential remark off an ordinary ticket, whose asker's messages travel without a turn."""

import sqlalchemy as sa
from cachetools import LRUCache

from agent.answer.topics import confidential_in
from agent.core.identity import same_person
from agent.messages import say
from agent.runtime.services import Services
from agent.storage.tables.turns import inbox
from agent.support.tickets.store import Ticket
from agent.support.tickets.timeline import TicketEvent, strike
from bot.chat.posts import Post
from bot.desk.layout import paragraphs
from bot.inbox.store import MessageState
from bot.outbox import store as outbox

_cleared: LRUCache[tuple[str, int], bool] = LRUCache(1024)
"""An event that waits out an outage is not read again at each try."""


async def withholds(services: Services, ticket: Ticket, event: TicketEvent) -> bool:
    """True when the event must not be passed on. It is then erased, and its writer is told whom to turn to."""
    is_talk = event.kind in ("said", "responded") and same_person(event.person, ticket.asker)
    if ticket.confidential or not is_talk or (seen := (event.key, hash(event.text))) in _cleared:
        return False
    if not (topic := await confidential_in(services, event.text)):
        _cleared[seen] = True
        return False
    contact = f"{say('confidential.contact', ticket.language)} {topic.contact}"
    notice = paragraphs(say("confidential.withheld", ticket.language, number=ticket.number), contact)
    await services.db.write(_withhold, ticket, event, Post(notice))
    return True


def _withhold(connection: sa.Connection, ticket: Ticket, event: TicketEvent, notice: Post) -> None:
    strike(connection, event.key)
    message = inbox.c.key == event.key.removesuffix(":said")
    connection.execute(inbox.update().where(message, inbox.c.state == MessageState.HEARD).values(text=""))
    has_a_turn = sa.exists().where(message, inbox.c.state != MessageState.HEARD)
    if not connection.scalar(sa.select(has_a_turn)):
        outbox.put(connection, f"withheld:{event.id}", ticket.place, notice, thread_id=ticket.thread_id)
