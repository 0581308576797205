"""`/footnote forget`, the gateway's half: the request is stored, and a worker carries it out."""

import sqlalchemy as sa

from agent.storage.database import insert
from agent.storage.tables.operations import forget_requests
from bot.chat.ephemeral import ephemeral_place
from bot.chat.events import Command


def is_request(command: Command) -> bool:
    """The word alone, since "forget that" does not ask for everything to go."""
    return command.name == "footnote" and command.text.lower().strip(" .!\n") in ("forget", "forget me")


def store(connection: sa.Connection, command: Command) -> None:
    row = insert(connection, forget_requests).values(
        key=f"{command.place.platform}:{command.id}",
        person=command.author.key,
        place=ephemeral_place(command.place, command.author).key,
        response=command.response,
    )
    connection.execute(row.on_conflict_do_nothing())
