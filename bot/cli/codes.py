"""`codes`."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from agent.core.errors import UsageError

if TYPE_CHECKING:
    from sqlalchemy import Connection

T = TypeVar("T")

app = typer.Typer()
codes_app = typer.Typer(help="The error-code catalogue.", no_args_is_help=True)
app.add_typer(codes_app, name="codes")


@codes_app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="CSV, TSV, xlsx or JSON Lines.")],
    replace: Annotated[bool, typer.Option("--replace", help="Also remove the codes that the file lacks.")] = False,
) -> None:
    """Add or update codes. Columns: code, description; optionally solution, url, aliases, escalate."""
    from agent.error_codes.importing import import_catalogue, read_catalogue
    from bot.settings import load_settings

    rows = read_catalogue(file, load_settings())
    done = _in_database(lambda connection: import_catalogue(connection, file, rows, replacing=replace))
    counts = ", ".join(f"{count} {what}" for what, count in asdict(done).items() if count)
    print(f"Imported {_codes(len(rows))} from {file.name}: {counts}.")


@codes_app.command("list")
def list_codes(as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list of rows.")] = False) -> None:
    """List the catalogue."""
    from agent.error_codes.catalogue import list_entries
    from agent.text.plain import one_line
    from bot.cli.batch import print_json

    entries = _in_database(list_entries, writes=False)
    if as_json:
        print_json([asdict(entry) for entry in entries])
        return
    if not entries:
        print("The catalogue is empty. Fill it with: footnote codes import FILE")
    width = max((len(entry.code) for entry in entries), default=0)
    for entry in entries:
        outcome = "ticket" if entry.escalate else "fix" if entry.solution else "search"
        print(f"{entry.code:{width}}  {outcome:6}  {one_line(entry.description, 100)}")


@codes_app.command("remove")
def remove_codes(
    codes: Annotated[list[str] | None, typer.Argument(metavar="CODE...", help="Codes, or their aliases.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Empty the catalogue.")] = False,
) -> None:
    """Remove codes from the catalogue."""
    from agent.error_codes.catalogue import get_entry, list_entries, remove

    if bool(codes) == everything:
        raise UsageError("Name the codes to remove, or give --all.")

    def work(connection: "Connection") -> int:
        named = {code: get_entry(connection, code) for code in codes or ()}
        if missing := [code for code, entry in named.items() if entry is None]:
            raise UsageError(
                f"The catalogue has no {', '.join(missing)}, so nothing was removed. See: footnote codes list"
            )
        doomed = {entry.code for entry in (list_entries(connection) if everything else named.values()) if entry}
        remove(connection, doomed)
        return len(doomed)

    print(f"Removed {_codes(_in_database(work))}.")


def _in_database(work: "Callable[[Connection], T]", *, writes: bool = True) -> T:
    import asyncio

    from agent.storage import open_database
    from bot.settings import load_settings

    async def run() -> T:
        async with open_database(load_settings()) as db:
            return await (db.write(work) if writes else db.read(work))

    return asyncio.run(run())


def _codes(count: int) -> str:
    return "1 code" if count == 1 else f"{count} codes"
