"""`codes`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.core.errors import UsageError
from agent.text.plain import one_line
from bot.cli.commands import with_database
from bot.cli.output import counted, print_json, print_lines

if TYPE_CHECKING:
    from sqlalchemy import Connection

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
    done = with_database(lambda db, _: db.write(import_catalogue, file, rows, replacing=replace))
    counts = ", ".join(f"{count} {what}" for what, count in asdict(done).items() if count)
    print(f"Imported {counted(len(rows), 'code')} from {file.name}: {counts}.")


@codes_app.command("list")
def list_codes(as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list of rows.")] = False) -> None:
    """List the catalogue."""
    from agent.error_codes.catalogue import list_entries

    entries = with_database(lambda db, _: db.read(list_entries))
    if as_json:
        print_json([asdict(entry) for entry in entries])
        return
    if not entries:
        print("The catalogue is empty. Fill it with: footnote codes import FILE")
    width = max((len(entry.code) for entry in entries), default=0)
    for entry in entries:
        outcome = "ticket" if entry.escalate else "fix" if entry.solution else "search"
        print_lines(f"{entry.code:{width}}  {outcome:6}  {one_line(entry.description, 100)}")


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
        found = {entry.code for entry in (list_entries(connection) if everything else named.values()) if entry}
        remove(connection, found)
        return len(found)

    removed = with_database(lambda db, _: db.write(work))
    print(f"Removed {counted(removed, 'code')}.")
