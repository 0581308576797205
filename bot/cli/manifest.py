"""`manifest`."""

import typer

app = typer.Typer()
