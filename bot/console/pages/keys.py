"""The keys of the HTTP API and MCP."""

from agent.core.errors import UsageError
from agent.limits.api_keys import MAX_NAME_CHARS, create_key, list_keys, revoke_key
from bot.console.collections import known_collections, ticked_collections
from bot.console.visit import Done, View, Visit, page


@page("/settings/keys", for_admins=True)
async def keys(visit: Visit) -> View:
    listed = await visit.db.read(list_keys) if visit.viewer.admin else []
    return View("keys.html", keys=listed, collections=await known_collections(visit), secret="", limit=MAX_NAME_CHARS)


@keys.action
async def create(visit: Visit) -> View:
    if not (collections := await ticked_collections(visit)):
        raise UsageError("Tick at least one collection for the key to read.")
    name = visit.text("name")
    secret = await visit.change(f"Made the API key {name}", create_key, name, collections)
    view = await keys.show(visit)
    view.values["secret"] = secret
    return view


@keys.action
async def revoke(visit: Visit) -> Done:
    """By its id, so that an old page cannot revoke a newer key of the same name."""
    key = next((key for key in await visit.db.read(list_keys) if key.id == visit.text("key")), None)
    if key is None:
        return Done("That key is revoked already.")
    await visit.change(f"Revoked the API key {key.name}", revoke_key, key.name)
    return Done(f"Revoked {key.name}.")
