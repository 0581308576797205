"""The patterns of `secrets.toml`."""

import tomllib
from importlib.resources import files

_DATA = tomllib.loads(files(__package__).joinpath("secrets.toml").read_text("utf-8"))

TOKENS: str = "|".join(_DATA["tokens"].values())
PLACES: list[str] = list(_DATA["places"].values())
NAMES: dict[str, str] = {kind: "|".join(words) for kind, words in _DATA["names"].items()}
