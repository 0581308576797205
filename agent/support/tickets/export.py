"""Tickets as JSON and as CSV."""

import csv
import io
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from agent.support.tickets.store import Ticket

CSV_COLUMNS = (
    *("number", "state", "priority", "reason", "question", "summary", "steps", "thread", "link"),
    *("asker", "owner", "opened", "claimed", "resolved"),
)


def as_json(ticket: Ticket) -> dict[str, Any]:
    return {
        "number": ticket.number,
        "state": ticket.state,
        "question": ticket.question,
        "steps": list(ticket.steps),
        "thread": ticket.place.thread if ticket.place.platform == "terminal" else ticket.thread_id,
        "priority": ticket.priority,
        "reason": ticket.reason,
        "topic": ticket.topic or None,
        "summary": ticket.summary,
        "nearest": [page.model_dump() for page in ticket.nearest],
        "link": ticket.link,
        "helpdesk_link": ticket.desk_link or None,
        "private": ticket.private,
        "asker": ticket.asker_name or ticket.asker,
        "owner": ticket.owner_name or None,
        "opened": timestamp(ticket.created_at),
        "claimed": timestamp(ticket.claimed_at),
        "resolved": timestamp(ticket.resolved_at),
    }


def as_csv(tickets: Iterable[Ticket]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(CSV_COLUMNS)
    for ticket in tickets:
        row = as_json(ticket) | {"steps": "\n".join(ticket.steps)}
        writer.writerow(inert(str(row[column] or "")) for column in CSV_COLUMNS)
    return out.getvalue()


def inert(cell: str) -> str:
    """Text that a spreadsheet shows and never evaluates.

    One that splits at semicolons or tabs, as many locales do, can start a cell in the middle of ours.
    """
    safe = []
    starts_cell = True
    for char in cell:
        if starts_cell and unicodedata.normalize("NFKC", char) in "=+-@":
            safe.append("'")
        safe.append(char)
        is_padding = char == '"' or char.isspace() or unicodedata.category(char) in ("Cc", "Cf")
        starts_cell = char in ";\t\r\n" or (starts_cell and is_padding)
    return "".join(safe)


def timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
