"""The sources: adding one, following its sync, its documents, and search."""

from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlencode

import sqlalchemy as sa
from starlette.datastructures import UploadFile

from agent.core.errors import UsageError
from agent.knowledge import added, connectors, sources
from agent.knowledge.access import DEFAULT_COLLECTION
from agent.knowledge.connectors.files import AddedSource
from agent.knowledge.connectors.services import SERVICES
from agent.knowledge.connectors.uploads import PREFIX
from agent.knowledge.readers import NAMES
from agent.retrieval.glossary import with_glossary
from agent.storage.tables import knowledge as tables
from agent.text.plain import one_line, storable
from agent.text.secrets import mask
from bot.console.collections import known_collections, read_in
from bot.console.visit import Done, Missing, View, Visit, page

UPLOAD_MB = 25
TAKEN_BYTES = 4 * UPLOAD_MB * 2**20
"""A form up to this size is read, so that it can be shown again with what was typed."""
NAME_CHARS = 100
FILE_NAME_CHARS = 200
ADDRESS_CHARS = 1000
QUERY_CHARS = 1000

_FORM = {"upload_mb": UPLOAD_MB, "formats": NAMES, "name_chars": NAME_CHARS}
_source, _passage = tables.sources.c, tables.passages.c
_DOCUMENTS = (
    sa.select(sa.func.count(_passage.document.distinct()))
    .where(_passage.collection == _source.collection, _passage.source == _source.name)
    .scalar_subquery()
)
_SOURCES = sa.select(
    tables.sources, _DOCUMENTS.label("documents"), (_source.due | _source.tried_at.is_(None)).label("syncing")
).where(_source.location != "")


@page("/knowledge")
async def knowledge(visit: Visit) -> View:
    collections, found = await known_collections(visit), None
    if words := visit.query("q")[:QUERY_CHARS]:
        async with visit.console.api.admitted(visit.viewer.actor.key) as services:
            text = with_glossary(mask(words), visit.console.settings.instructions)
            found = (await services.retriever.search(text, collections=frozenset(collections))).passages
    listed = _SOURCES.where(_source.collection.in_(collections)).order_by(_source.collection, _source.name)
    paged = None if words else await visit.paged(listed)
    syncing = [row for row in paged.rows if row.syncing and _is_kept(visit, row)] if paged else []
    return View("knowledge.html", found=found, sources=paged, syncing=syncing)


@page("/knowledge/add", for_admins=True, max_bytes=TAKEN_BYTES)
async def new(visit: Visit) -> View:
    services = [(one, one.missing(visit.console.settings)) for one in SERVICES]
    choices, collections = [(one.kind, one.title) for one in SERVICES], await known_collections(visit)
    return View("new_source.html", services=services, choices=choices, collections=collections, **_FORM)


@new.action
async def add_address(visit: Visit) -> Done:
    location = visit.text("address")
    if not location or not location.isprintable() or len(location) > ADDRESS_CHARS or location.startswith(PREFIX):
        raise UsageError("Give one address, such as https://docs.example.com/guide/.")
    if kind := visit.text("_service"):
        if not (service := next((one for one in SERVICES if one.kind == kind), None)):
            raise UsageError("Choose one of the services in the list.")
        location = location if service.accepts(location) else f"{kind}:{location}"
    source = AddedSource(location=location, collection=_collection(visit), crawl=not visit.text("_one_page"))
    await added.check(source, visit.console.settings)
    name = _name(visit.text("name") or (await visit.db.read(sources.name_for, source))[:NAME_CHARS])
    await visit.change(f"Added the source {name}", added.add, source, name)
    return Done(f"Added {name}.", _address(source.collection, name))


@new.action
async def add_files(visit: Visit) -> Done:
    name, files = _name(visit.text("name")), await _files(visit)
    source = AddedSource(location=PREFIX + name, collection=_collection(visit))

    def add(connection: sa.Connection) -> None:
        added.add(connection, source, name)
        added.put_files(connection, source.collection, name, files)

    await visit.change(f"Added the source {name}", add)
    return Done(f"Added {name}.", _address(source.collection, name))


@page("/knowledge/source", for_admins=True, max_bytes=TAKEN_BYTES)
async def source(visit: Visit) -> View:
    row = await _opened(visit)
    own = {"collection": row.collection, "source": row.name}
    shows_files = row.location.startswith(PREFIX) and visit.query("show") == "files"
    files = sa.select(*tables.uploads.c["name", "uploaded_at"]).filter_by(**own).order_by("name")
    facts = (sa.func.min(_passage.title).label("title"), sa.func.min(_passage.url).label("url"))
    documents = sa.select(_passage.document, *facts).filter_by(**own).group_by("document").order_by("document")
    listed = await visit.paged(files if shows_files else documents)
    view = View("source.html", source=row, listed=listed, shows_files=shows_files, synced=_is_kept(visit, row), **_FORM)
    view.values["is_read"] = row.collection in read_in(visit.console.settings, ("", *visit.console.settings.channels))
    return view


@source.action
async def sync(visit: Visit) -> Done:
    if not _is_kept(visit, row := await _opened(visit)):
        raise UsageError("This source was added on the server, and is synced only from there.")
    await visit.change(f"Synced the source {row.name}", added.ask_for_sync, row.collection, row.name)
    return Done("A sync was asked for.")


@source.action
async def upload(visit: Visit) -> Done:
    row, files = await _changeable(visit), await _files(visit)
    if not row.location.startswith(PREFIX):
        raise UsageError("This source is read from its address. Add the files as a source of their own.")
    await visit.change(f"Uploaded files to {row.name}", added.put_files, row.collection, row.name, files)
    return Done("Uploaded.")


@source.action
async def remove_file(visit: Visit) -> Done:
    row, file = await _changeable(visit), visit.text("key")
    what = f"Removed {file[:FILE_NAME_CHARS]} from {row.name}"
    await visit.change(what, added.remove_file, row.collection, row.name, file)
    return Done(f"Removed {file}.")


@source.action
async def remove(visit: Visit) -> Done:
    try:
        row = await _changeable(visit)
    except Missing:
        return Done("That source is removed already.", "/console/knowledge")
    await visit.change(f"Removed the source {row.name}", sources.remove_source, row.collection, row.name)
    return Done(f"Removed {row.name}.", "/console/knowledge")


async def _opened(visit: Visit) -> sa.Row[*tuple[Any, ...]]:
    collection, name = (storable(visit.request.query_params.get(part, "")) for part in ("collection", "name"))
    query = _SOURCES.where(_source.collection == collection, _source.name == name)
    row = await visit.db.read(lambda connection: connection.execute(query).first())
    if row is None or collection not in await known_collections(visit):
        raise Missing("source")
    return row


async def _changeable(visit: Visit) -> sa.Row[*tuple[Any, ...]]:
    if not (row := await _opened(visit)).added:
        raise UsageError("This source was set up on the server, so it cannot be changed here.")
    return row


def _is_kept(visit: Visit, row: sa.Row[*tuple[Any, ...]]) -> bool:
    """Whether a worker keeps it in sync."""
    listed = ((one.collection, connectors.canonical(one.location)) for one in visit.console.settings.sources)
    return bool(row.added) or (row.collection, row.location) in listed


def _address(collection: str, name: str) -> str:
    return f"/console/knowledge/source?{urlencode({'collection': collection, 'name': name})}"


def _name(text: str) -> str:
    if not (name := one_line(text)) or len(name) > NAME_CHARS or not name.isprintable():
        raise UsageError(f"A name takes 1 to {NAME_CHARS} printable characters.")
    return name


def _collection(visit: Visit) -> str:
    if ":" in (name := _name(visit.text("collection") or DEFAULT_COLLECTION)):  # as a private conversation's has
        raise UsageError("A collection's name cannot hold a colon.")
    return name


async def _files(visit: Visit) -> dict[str, bytes]:
    sent = [one for one in visit.form.getlist("files") if isinstance(one, UploadFile) and one.filename]
    if sum(one.size or 0 for one in sent) > UPLOAD_MB * 2**20:
        raise UsageError(f"These files come to more than {UPLOAD_MB} MB, so none was stored. Send fewer at a time.")
    files = {_file_name(one.filename or ""): await one.read() for one in sent}
    if len(files) < len(sent):
        raise UsageError("Two of these files have the same name, so none was stored. Rename one.")
    if not files:
        raise UsageError("Choose at least one file.")
    return files


def _file_name(given: str) -> str:
    """Only ever a label, never a path. A long one keeps its end, which tells the format."""
    name = "".join(filter(str.isprintable, one_line(PurePosixPath(given.replace("\\", "/")).name)))
    return name[-FILE_NAME_CHARS:].strip() or "file"
