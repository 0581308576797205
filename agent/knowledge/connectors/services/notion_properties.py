"""The properties of a Notion page, as words."""

from typing import Any, NamedTuple

from agent.knowledge.connectors.services.api import Json
from agent.text.plain import escape_inline, one_line

_NOT_CONTENT = {"title", "created_time", "created_by", "last_edited_time", "last_edited_by", "button", "relation"}
"""A relation is only ids, of pages that may be outside the source."""


class Page(NamedTuple):
    id: str
    title: str
    url: str
    edited: str
    is_discarded: bool
    properties: str
    """As Markdown."""
    files: list[tuple[str, str]]


def summary(page: Json, database: str) -> Page:
    url, edited = page.get("public_url") or page["url"], page["last_edited_time"]
    return Page(
        bare(page["id"]), title_of(page), url, edited, is_discarded(page), _listed(page, database), _files(page)
    )


def bare(id_: str) -> str:
    return id_.replace("-", "")


def is_discarded(page: Json) -> bool:
    return any(page.get(flag) for flag in ("in_trash", "is_archived"))


def title_of(page: Json) -> str:
    titles = (one["title"] for one in page.get("properties", {}).values() if one["type"] == "title")
    return words(page["title"] if page["object"] == "database" else next(titles, None)) or "Untitled"


def _listed(page: Json, database: str) -> str:
    values = {name: words(one) for name, one in page["properties"].items() if one["type"] not in _NOT_CONTENT}
    lines = [escape_inline(one_line(f"{name}: {value}")) for name, value in values.items() if value]
    heading = escape_inline(one_line(f"{database}: {title_of(page)}" if database else title_of(page)))
    return "\n- ".join([f"**{heading}**\n", *lines]) if lines else ""


def _files(page: Json) -> list[tuple[str, str]]:
    held = (file for one in page["properties"].values() if one["type"] == "files" for file in one["files"])
    return [(file["name"], file["file"]["url"]) for file in held if "file" in file]


def words(value: Any) -> str:
    """Most values say their `type`, and hold under that key either a plain value or another such."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case [{"plain_text": _}, *_]:
            return "".join(map(_stretch, value))
        case list():
            return ", ".join(filter(None, map(words, value)))
        case {"name": name}:
            return str(name or "")
        case {"start": start}:
            return " to ".join(filter(None, [start, value.get("end")]))
        case {"prefix": prefix, "number": number}:
            return f"{prefix}-{number}" if prefix else words(number)
        case {"state": state}:
            return str(state)
        case dict():
            return words(value.get(value.get("type")))
    return str(value)


def _stretch(text: Json) -> str:
    return "" if text.get("annotations", {}).get("strikethrough") else str(text["plain_text"])
