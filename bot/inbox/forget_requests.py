"""`/footnote forget`: the gateway stores the request, and a worker carries it out."""

from dataclasses import dataclass

import sqlalchemy as sa

from agent.storage.database import insert_new
from agent.storage.tables.operations import forget_requests
from bot.chat.ephemeral import ephemeral_place
from bot.chat.events import Command


@dataclass(frozen=True, slots=True)
class ForgetRequest:
    key: str
    person: str
    place: str
    """Where the confirmation goes."""
    response: str


def is_request(command: Command) -> bool:
    """The word alone, since "forget that" does not ask for everything to go."""
    return command.name == "footnote" and command.text.lower().strip(" .!\n") in ("forget", "forget me")


def store(connection: sa.Connection, command: Command) -> None:
    insert_new(
        connection,
        forget_requests,
        key=f"{command.place.platform}:{command.id}",
        person=command.author.key,
        place=ephemeral_place(command.place, command.author).key,
        response=command.response,
    )


def first(connection: sa.Connection) -> ForgetRequest | None:
    row = connection.execute(forget_requests.select().limit(1)).mappings().first()
    return ForgetRequest(**row) if row else None


def delete(connection: sa.Connection, request: ForgetRequest) -> None:
    connection.execute(forget_requests.delete().filter_by(key=request.key))
