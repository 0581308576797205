"""What the groups of settings share."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict
from pydantic_settings import NoDecode


class Group(BaseModel):
    """A field's docstring is its entry in docs/settings.md."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, validate_by_name=True)


class Table(Group):
    """A table in footnote.toml."""

    model_config = ConfigDict(extra="forbid")


def _split(value: object) -> object:
    if isinstance(value, str | int):
        return tuple(part.strip() for part in str(value).split(",") if part.strip())
    return tuple(map(str, value)) if isinstance(value, list) else value


def _require_url(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https", "ws", "wss") or not parts.hostname:
        raise ValueError("it must be a whole URL, such as http://127.0.0.1:8000")
    return value.strip()


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]
"""Comma-separated in the environment, an array in footnote.toml."""

Id = Annotated[str, BeforeValidator(lambda value: str(value).strip())]
"""A platform's id. TOML reads one of digits alone as an integer."""

Url = Annotated[str, AfterValidator(_require_url)]
