"""Running a benchmark on each kind of database."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tests.postgres import Postgres

NAMES = ("sqlite", "postgres")


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """With the arguments that every such benchmark takes."""
    parser.add_argument("database", nargs="*", help="sqlite or postgres. Default: both.")
    parser.add_argument("--turns", type=int, default=100_000)
    options = parser.parse_args()
    if unknown := set(options.database) - set(NAMES):
        parser.error(f"there is no database named {unknown.pop()}")
    return options


def each(options: argparse.Namespace, *, durable: bool = False) -> Iterator[tuple[str, dict[str, Any]]]:
    """Its name, and the settings of an empty one that lasts until the next is asked for."""
    for name in options.database or NAMES:
        with ExitStack() as stack:
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            url = stack.enter_context(Postgres(durable=durable)).new_database() if name == "postgres" else None
            yield name, {"home": home, "database_url": url}
