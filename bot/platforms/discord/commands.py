"""The application commands, as they are registered and as they arrive."""

from typing import Any, Literal

import discord
from discord.http import Route

from bot.platforms.discord.errors import translated

Payload = dict[str, Any]

MESSAGE_COMMAND = "Ask Footnote"
MESSAGE_ACTIONS = {"Save as answer": "message.save", "Accept answer": "message.accept"}
"""The message commands that arrive as clicks, with their action ids."""
_Type = discord.AppCommandOptionType


def _option(kind: discord.AppCommandOptionType, name: str, description: str, **more: object) -> Payload:
    return {"type": kind.value, "name": name, "description": description, **more}


_EFFORTS = [{"name": effort, "value": effort} for effort in ("quick", "normal", "deep")]
_CUSTOMER = _option(_Type.string, "description", "A few words about the customer", required=True)
COMMANDS: list[Payload] = [
    {
        "name": "ask",
        "description": "Get an answer from the documents, with sources",
        "options": [
            _option(_Type.string, "question", "What you want to know", required=True),
            _option(_Type.boolean, "private", "Show the question and its answer to you alone"),
        ],
    },
    {
        "name": "research",
        "description": "Research a topic and get a report",
        "options": [
            _option(_Type.string, "topic", "What to research", required=True),
            _option(_Type.string, "effort", "How far to go", choices=_EFFORTS),
        ],
    },
    {
        "name": "footnote",
        "description": "Help, simulated customers and your data",
        "options": [
            _option(_Type.subcommand, "help", "What Footnote can do"),
            _option(_Type.subcommand, "persona", "See what a customer would ask", options=[_CUSTOMER]),
            _option(_Type.subcommand, "console", "For staff: a private link to the console"),
            _option(_Type.subcommand, "forget", "Erase what Footnote has stored about you"),
        ],
    },
    *({"name": name, "type": discord.AppCommandType.message.value} for name in (MESSAGE_COMMAND, *MESSAGE_ACTIONS)),
]
NAMES: dict[str, Literal["ask", "research", "footnote"]] = {
    "ask": "ask",
    MESSAGE_COMMAND: "ask",
    "research": "research",
    "footnote": "footnote",
}


async def register(client: discord.Client) -> None:
    """Replaces the whole set. Sending an unchanged command again does not count against the daily limit."""
    async with translated("register its commands"):
        route = Route("PUT", "/applications/{application_id}/commands", application_id=client.application_id)
        await client.http.request(route, json=COMMANDS)


def typed(data: Payload) -> str:
    """The command's text, as it would be typed on a platform without options."""
    options: list[Payload] = data.get("options", [])
    words = [f"--effort {option['value']}" for option in options if option["name"] == "effort"]
    for option in options:
        if option["type"] == _Type.subcommand.value:
            words += [option["name"], typed(option)]
        elif option["type"] == _Type.string.value and option["name"] != "effort":
            words.append(option["value"])
    return " ".join(words).strip()


def is_private(data: Payload) -> bool:
    return any(option["name"] == "private" and option["value"] for option in data.get("options", []))
