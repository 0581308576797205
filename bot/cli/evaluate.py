"""`search` and `eval`."""

import typer

app = typer.Typer()
