"""What is sent to a help desk, and what its news does to a ticket."""

import time
from contextlib import suppress

import sqlalchemy as sa

from agent.core.identity import Actor
from agent.messages import say
from agent.storage.tables import support as tables
from agent.support import actions
from agent.support.helpdesks import Comment, Note, Remote
from agent.support.saved_answers.drafts import replies_to
from agent.support.tickets import store as tickets
from agent.support.tickets import timeline
from agent.support.tickets.store import Ticket
from agent.support.tickets.timeline import HELPDESK, TicketEvent
from agent.text.plain import escape, one_line, storable

WATCHED_DAYS = 7
"""How long a resolved ticket is followed, for a late reply or a reopening."""
CLOSED = "closed"
"""The last version of a ticket that can no longer change there."""
PATIENCE_SECONDS = 60
MOST_CHARS = 30_000
"""Jira refuses a text of more than 32,767."""


def watched(connection: sa.Connection, *, only_due: bool = False) -> list[Ticket]:
    columns = tables.tickets.c
    recent = tickets.LIVE | (columns.resolved_at > time.time() - WATCHED_DAYS * 86_400)
    due = columns.number.in_(sa.select(tables.ticket_events.c.ticket).where(tables.ticket_events.c.desk_due))
    may_change = due | (columns.desk_version != CLOSED)
    return tickets.find_tickets(connection, recent, columns.desk_ref != "", due if only_due else may_change)


def description(ticket: Ticket, language: str) -> str:

    asked = say("helpdesk.asked", language, number=ticket.number, name=_asker(ticket))
    sections = {
        "summary": [*ticket.summary.splitlines(), say(f"ticket.why_{ticket.reason}", language)],
        "steps": ticket.steps,
        "nearest": [f"{page.title} ({page.url or page.document})" for page in ticket.nearest],
    }
    blocks = [
        "\n".join(filter(None, [ticket.desk_ref, asked, ticket.link])),
        *([say("helpdesk.follows", language, link=ticket.desk_link)] if ticket.desk_link else []),
        ticket.question,
        *("\n- ".join([say(f"ticket.{name}", language), *lines]) for name, lines in sections.items() if lines),
    ]
    return "\n\n".join(blocks)[:MOST_CHARS]


def note_of(ticket: Ticket, event: TicketEvent, language: str) -> Note | None:
    """Only what is asked is public there, so that the desk e-mails nobody a reply that they already have."""
    if not event.text.strip() and event.kind not in ("resolved", "reopened"):
        return None
    name = _asker(ticket) if event.person == ticket.asker else event.name or say("relay.somebody", language)
    key = "relay." + {"answered": "echo", "said": "responded"}.get(event.kind, event.kind)
    opening = say("helpdesk.offer" if is_offer(event) else key, language, name=name, number=ticket.number)
    mark = f"{ticket.desk_ref}-{event.id}"
    text = f"{mark}\n{opening}\n\n{event.text}".strip()[:MOST_CHARS]
    return Note(event, mark, text, public=bool(event.text) and event.kind != "answered")


def is_offer(event: TicketEvent) -> bool:
    return event.person.startswith(HELPDESK)


def mark_of(comment: Comment) -> str:
    """Its first word tells whether Footnote wrote it. The account does not, since an agent may share it."""
    return next(iter(comment.text.split(maxsplit=1)), "").rstrip("\\")


def take_news(connection: sa.Connection, number: int, remote: Remote, title: str, *, offer_there: bool) -> None:
    """A change of state there counts unless the desk has yet to hear something from here."""
    ticket, desk = tickets.lock_ticket(connection, number), Actor(f"{HELPDESK}:{title}", title)
    is_heard = all(map(is_offer, timeline.due_for_desk(connection, number)))
    if is_heard and ticket.desk_solved and not remote.solved:
        with suppress(actions.Refusal):  # the thread has an open ticket already
            actions.reopen(connection, number, desk)
    for comment in remote.comments:
        key = f"{HELPDESK}{ticket.desk_ref}:{comment.id}"
        is_ours = mark_of(comment).startswith(ticket.desk_ref)
        if comment.for_asker and not is_ours and not timeline.find_event(connection, key):
            files = comment.files and say("relay.files", ticket.language, names=escape(", ".join(comment.files)))
            if text := storable(f"{comment.text.strip()}\n\n{files or ''}").strip():
                agent = Actor(f"{HELPDESK}{title}:{comment.author_id}", one_line(storable(comment.author), 80))
                actions.reply(connection, number, agent, text, key=key, allow_resolved=True)
    if is_heard and remote.solved and not ticket.desk_solved and ticket.state != "resolved":
        actions.resolve(connection, number, desk)
        if offer_there and any(reply.kind == "answered" for reply in replies_to(connection, ticket)):
            timeline.set_due_for_desk(connection, timeline.events_of(connection, number)[-1:], True)
    if is_heard:
        version = CLOSED if remote.closed else remote.version
        tickets.update_ticket(connection, number, desk_solved=remote.solved, desk_version=version)


def note_problem(connection: sa.Connection, number: int, problem: str) -> None:
    """An asker whose words have been held up for a while is owed a word, unless they have had it."""
    ticket, long_ago = tickets.lock_ticket(connection, number), time.time() - PATIENCE_SECONDS
    held = [event for event in timeline.due_for_desk(connection, number) if event.created_at < long_ago]
    is_owed = problem and ticket.desk_id and any(event.kind in ("said", "responded") for event in held)
    owed = ticket.word_owed or ("any" if is_owed else None)
    tickets.update_ticket(connection, number, desk_problem=problem, word_owed=owed)


def _asker(ticket: Ticket) -> str:
    return ticket.asker_name or ticket.asker.rpartition(":")[2]
