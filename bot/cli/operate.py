"""`migrate`, `doctor` and `forget`."""

import typer

app = typer.Typer()
