"""`ask`, `chat` and `trace`."""

import typer

app = typer.Typer()
