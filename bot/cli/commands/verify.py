"""`verify`."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.commands import run_async

app = typer.Typer()


@app.command()
def verify(
    batch: Annotated[
        Path, typer.Option(metavar="FILE", help="JSON Lines of {id, claim, evidence}; - for standard input.")
    ],
) -> None:
    """Check whether each claim is supported by its evidence. Prints {id, supported, score, reason} for each."""
    from agent.verification.check import ClaimChecker
    from bot.cli.batch import read_rows
    from bot.cli.verify import ClaimRow, check_rows
    from bot.settings import load_settings

    rows = read_rows(batch, ClaimRow)
    run_async(check_rows(ClaimChecker.from_settings(load_settings()), rows))
