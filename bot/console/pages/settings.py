"""The instructions, and each channel's own settings. What files or the environment set cannot be changed here."""

import re
from typing import Any

from agent.core.errors import UsageError
from agent.core.request import ConversationRef
from agent.settings.channels import MAX_INSTRUCTIONS_CHARS
from agent.storage import stored_settings
from agent.storage.stored_settings import CHANNEL, INSTALLATION
from bot.console.channels import channel_names, known_channels
from bot.console.collections import known_collections, ticked_collections
from bot.console.visit import Done, Missing, View, Visit, page
from bot.platforms import ADAPTERS

_CHANNEL_ID = re.compile(r"[A-Z0-9]{5,32}")


@page("/settings", for_admins=True)
async def settings(visit: Visit) -> View:
    version, own = await _version(visit, INSTALLATION), visit.console.settings
    return View(
        "settings.html",
        instructions=own.instructions,
        is_fixed=bool(own.configured.instructions),
        channels=[(one.channel, name, own.channel(one.channel)) for one, name in (await known_channels(visit)).items()],
        version=version,
        limit=MAX_INSTRUCTIONS_CHARS,
    )


@settings.action
async def save_instructions(visit: Visit) -> Done:
    if visit.console.settings.configured.instructions:
        raise UsageError("The instructions are set on the server, so they cannot be changed here.")
    return await _save(visit, "Changed the instructions", INSTALLATION, {"instructions": _instructions(visit)})


@settings.action
async def open_channel(visit: Visit) -> Done:
    if not _CHANNEL_ID.fullmatch(id_ := visit.text("id")):
        raise UsageError("That is not a channel's ID. It looks like C0123ABCD in Slack, and is a number in Discord.")
    return Done("", f"/console/settings/channels/{id_}")


@page("/settings/channels/{id}", for_admins=True)
async def channel(visit: Visit) -> View:
    (id_, name), own = await _opened(visit), visit.console.settings
    version = await _version(visit, CHANNEL + id_)
    return View(
        "channel.html",
        name=name,
        channel=own.channel(id_),
        fixed=own.configured.channel(id_).model_fields_set,
        collections=await known_collections(visit),
        version=version,
        limit=MAX_INSTRUCTIONS_CHARS,
    )


@channel.action
async def save_channel(visit: Visit) -> Done:
    id_, name = await _opened(visit)
    values = {
        "collections": await ticked_collections(visit) or None,
        "listen": bool(visit.text("_listen")),
        "trial": bool(visit.text("_trial")),
        "instructions": _instructions(visit),
    }
    fixed = visit.console.settings.configured.channel(id_).model_fields_set
    free = {field: value for field, value in values.items() if field not in fixed}
    return await _save(visit, f"Changed the settings of {name}", CHANNEL + id_, free)


async def _opened(visit: Visit) -> tuple[str, str]:
    """The channel's id and name. An admin may set up one in which nobody has asked yet."""
    id_ = visit.request.path_params["id"]
    known = {place.channel: name for place, name in (await known_channels(visit)).items()}
    if id_ not in known and visit.viewer.admin and _CHANNEL_ID.fullmatch(id_):
        places = [ConversationRef(name, "", id_) for name, adapter in ADAPTERS.items() if adapter.owns_channel(id_)]
        known = await channel_names(visit, places)
    if id_ not in known:
        raise Missing("channel")
    return id_, known[id_]


async def _version(visit: Visit, name: str) -> int:
    """Read before the values are brought up to date, so that a form never claims to be newer than what it shows."""
    _, version = await visit.db.read(stored_settings.read, name)
    await stored_settings.refresh(visit.db, visit.console.settings)
    return version


async def _save(visit: Visit, what: str, name: str, values: dict[str, Any]) -> Done:
    await visit.change(what, stored_settings.store, name, values, visit.text("_version"))
    return Done("Saved. It takes effect within a few seconds.")


def _instructions(visit: Visit) -> str:
    if len(text := visit.text("instructions")) > MAX_INSTRUCTIONS_CHARS:
        raise UsageError(f"The instructions have {len(text):,} characters. Shorten them to {MAX_INSTRUCTIONS_CHARS:,}.")
    return text
