"""`codes`."""

import typer

app = typer.Typer()
