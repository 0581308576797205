"""`ingest` and `sources`."""

import typer

app = typer.Typer()
