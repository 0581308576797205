"""`run`, `gateway` and `worker`."""

import typer

app = typer.Typer()
