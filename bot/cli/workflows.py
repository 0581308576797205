"""`research` and `persona`."""

import typer

app = typer.Typer()
