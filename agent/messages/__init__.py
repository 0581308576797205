"""The catalogue of the bot's fixed messages: a folder for each language, a TOML file for each area.

A message is Markdown with `{placeholders}`. A language that lacks a message falls back to English.
"""

import tomllib
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


def say(key: str, language: str = "en", /, **values: object) -> str:
    """The message `area.name`. Values go in as they are, so pass outside text through `escape` first."""
    return (catalogue(language).get(key) or catalogue("en")[key]).format(**values)


@cache
def languages() -> frozenset[str]:
    return frozenset(path.parent.name for path in FOLDER.glob("*/*.toml"))


@cache
def catalogue(language: str) -> dict[str, str]:
    files = sorted((FOLDER / language).glob("*.toml")) if language in languages() else []
    return {
        f"{file.stem}.{name}": text
        for file in files
        for name, text in tomllib.loads(file.read_text(encoding="utf-8")).items()
    }
