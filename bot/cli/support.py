"""`tickets`, `insights` and what else staff do from the terminal."""

import typer

app = typer.Typer()
