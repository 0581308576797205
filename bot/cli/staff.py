"""The desk in the terminal. Each command is one transaction, whose result is printed once it has committed."""

import json
import textwrap
from collections.abc import Callable, Sequence
from typing import Concatenate, Literal, ParamSpec

import sqlalchemy as sa

from agent.core.errors import UsageError
from agent.core.identity import Actor
from agent.knowledge.access import readers_of
from agent.settings import Settings
from agent.settings.desk import DeskSettings
from agent.storage.database import Database
from agent.support import actions, feedback
from agent.support.saved_answers import store as answer_store
from agent.support.saved_answers.drafts import replies_to
from agent.support.tickets import export
from agent.support.tickets import store as tickets
from agent.support.tickets.timeline import events_of
from agent.text.plain import one_line, storable
from bot.cli.commands import with_database
from bot.cli.output import printable
from bot.platforms import ADAPTERS

P = ParamSpec("P")
StaffCommand = Callable[Concatenate[sa.Connection, DeskSettings, P], str]
ListFormat = Literal["text", "json", "csv"]


def read(command: StaffCommand[P], /, *args: P.args, **kwargs: P.kwargs) -> None:
    _print(with_database(lambda db, settings: db.read(command, settings, *args, **kwargs)))


def write(command: StaffCommand[P], /, *args: P.args, **kwargs: P.kwargs) -> None:
    _print(with_database(lambda db, settings: db.write(command, settings, *args, **kwargs)))


def _print(text: str) -> None:
    print(text, end="" if text.endswith("\n") else "\n")  # CSV ends its own lines


def list_tickets(connection: sa.Connection, _: DeskSettings, states: Sequence[str], form: ListFormat) -> str:
    found = tickets.in_states(connection, states)
    if form == "json":
        return _json([export.as_json(ticket) for ticket in found])
    if form == "csv":
        return export.as_csv(found)
    rows = [
        f"{one.number:>6}  {one.state:<8}  {one.priority:<8}  {_when(one.created_at)}  {one_line(one.question, 70)}"
        + f"  {one.desk_link}".rstrip()
        for one in found
    ]
    return _plain([f"Ticket  State     Priority  {'Opened (UTC)':<16}  Question", *rows] if rows else ["No tickets."])


def show_ticket(connection: sa.Connection, _: DeskSettings, number: int, as_json: bool) -> str:
    ticket, events = tickets.get_ticket(connection, number), events_of(connection, number)
    facts = export.as_json(ticket)
    if as_json:
        timeline = [
            {"at": export.timestamp(one.created_at), "kind": one.kind, "by": one.name or one.person, "text": one.text}
            for one in events
        ]
        return _json(facts | {"timeline": timeline})
    sections = {
        "Question": [ticket.question],
        "Summary": [ticket.summary] if ticket.summary else [],
        "Steps tried": ticket.steps,
        "Nearest pages": [f"{page.title} ({page.url or page.document})" for page in ticket.nearest],
        "Timeline (UTC)": [
            f"{_when(one.created_at)}  {one.name or one.person} {one.kind}{': ' if one.text else ''}{one.text}"
            for one in events
        ],
    }
    lines = [
        f"Ticket {number}: {ticket.state}, {ticket.priority} priority",
        f"Asked {'in private ' if ticket.private else ''}by {facts['asker']} in {ticket.link or facts['thread']}",
        *([f"At the help desk: {ticket.desk_link}"] if ticket.desk_link else []),
        *([f"Waiting for the help desk: {ticket.desk_problem}"] if ticket.desk_problem else []),
    ]
    for heading, items in sections.items():
        lines += ["", heading, textwrap.indent("\n".join(items), "  ")] if items else []
    return _plain(lines)


def answer_ticket(connection: sa.Connection, _: DeskSettings, number: int, text: str, by: Actor) -> str:
    actions.reply(connection, number, by, text)
    if not (place := tickets.get_ticket(connection, number).place).in_chat:
        origin = "API" if place.platform == "api" else "terminal"
        return f"Stored your answer on ticket {number}. It came from the {origin}, so nobody is notified."
    return f"Stored your answer on ticket {number}. The running bot will post it to the asker."


def resolve_ticket(connection: sa.Connection, _: DeskSettings, number: int, by: Actor) -> str:
    actions.resolve(connection, number, by)
    return f"Resolved ticket {number}."


async def resolve_and_save(db: Database, settings: Settings, number: int, by: Actor) -> str:
    from agent.intent import IntentReader
    from agent.providers.embeddings import Embedder
    from agent.support.saved_answers.drafting import without_holding_lines

    ticket, triage = await db.read(tickets.get_ticket, number), IntentReader(Embedder.from_settings(settings))
    tidied = {one.text: await without_holding_lines(one.text, triage) for one in await db.read(replies_to, ticket)}
    adapter = ADAPTERS.get(ticket.place.platform)
    secluded = adapter is not None and adapter.PRIVATE_THREADS
    saved = await db.write(actions.resolve_and_save, settings, number, by, secluded=secluded, tidied=tidied)
    return (
        f"Resolved ticket {number} and saved answer {saved.number}, for {readers_of(saved.collection)} only. "
        f"`footnote answers widen {saved.number}` shares it."
    )


def reopen_ticket(connection: sa.Connection, _: DeskSettings, number: int, by: Actor) -> str:
    actions.reopen(connection, number, by)
    return f"Reopened ticket {number}."


def list_answers(connection: sa.Connection, _: DeskSettings, as_json: bool) -> str:
    found = answer_store.find_answers(connection)
    if as_json:
        return _json(
            [
                {"number": one.number, "question": one.question, "text": one.text, "author": one.author_name}
                | {"date": one.date, "ticket": one.ticket or None}
                | {"collections": one.collections, "in_review": one.in_review}
                for one in found
            ]
        )
    entries = [
        f"{one.number}. {one.question}\n{textwrap.indent(one.text, '   ')}\n"
        f"   By {one.author_name}, {one.date}, for {' and '.join(map(readers_of, one.collections))}"
        + (". Due for review." if one.in_review else ".")
        for one in found
    ]
    return _plain(entries or ["No saved answers."])


def add_answer(
    connection: sa.Connection, settings: DeskSettings, question: str, text: str, by: Actor, collection: str
) -> str:
    saved = actions.save_answer(connection, settings, question, text, by, collection)
    return f"Saved answer {saved.number}, for {readers_of(saved.collection)}."


def widen_answer(connection: sa.Connection, settings: DeskSettings, number: int, collection: str) -> str:
    if not (name := storable(collection).strip()):
        raise UsageError("--collection is empty. Name a collection, such as default.")
    answer_store.widen(connection, settings, number, name)
    return f"Everyone who reads the collection {name} can now get answer {number}."


def remove_answer(connection: sa.Connection, _: DeskSettings, number: int) -> str:
    answer_store.remove(connection, number)
    return f"Removed answer {number}."


def show_threshold(connection: sa.Connection, settings: DeskSettings, as_json: bool) -> str:
    now, changes = feedback.current(connection, settings), feedback.history(connection)
    raters = len(feedback.votes(now.value, feedback.ratings_since(connection, now.since)))
    if as_json:
        limits = {"floor": settings.threshold_floor, "ceiling": settings.threshold_ceiling}
        past = [{"at": export.timestamp(at), "value": value, "cause": cause} for at, value, cause in changes]
        return _json(
            {"value": now.value, "frozen": now.frozen}
            | limits
            | {"configured": settings.answer_threshold, "raters": raters, "history": past}
        )
    return _plain(
        [
            f"The answer threshold is {now.value:.2f} (configured: {settings.answer_threshold:.2f}).",
            "It is frozen."
            if now.frozen
            else f"Ratings move it between {settings.threshold_floor:.2f} and {settings.threshold_ceiling:.2f}. "
            f"A step takes at least {settings.threshold_raters} raters of borderline answers; so far: {raters}.",
            *(f"  {_when(at)}  {value:.2f}  {cause}" for at, value, cause in changes),
        ]
    )


def freeze_threshold(connection: sa.Connection, settings: DeskSettings, frozen: bool) -> str:
    feedback.freeze(connection, settings, frozen=frozen)
    return show_threshold(connection, settings, as_json=False)


def reset_threshold(connection: sa.Connection, settings: DeskSettings) -> str:
    feedback.reset(connection, settings)
    return show_threshold(connection, settings, as_json=False)


def _when(seconds: float) -> str:
    return str(export.timestamp(seconds))[:16].replace("T", " ")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _plain(lines: Sequence[str]) -> str:
    return printable("\n".join(lines))
