"""The `footnote` command."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from agent.core.errors import FootnoteError
from bot import __version__
from bot.cli.commands import (
    codes,
    converse,
    evaluate,
    insights,
    keys,
    manifest,
    operate,
    serve,
    sources,
    support,
    verify,
    workflows,
)
from bot.observability import tracing

app = typer.Typer(
    help="A support bot for Slack and Discord that answers from your documents and proves what it says.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS = (serve, converse, sources, evaluate, verify, codes, workflows, support, insights, keys, operate, manifest)
for module in _COMMANDS:
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"footnote {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", help="Show the version and exit.", callback=_print_version)] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(20_000, 20, 20)  # by default it keeps rescanning all the objects that imports leave
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads spin, and starve the local models
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe gets UTF-8 whatever the locale; a terminal what it can show
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
    try:
        tracing.adopt_variables()
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="footnote", standalone_mode=False))
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "footnote")
        _fail(f"{error.format_message()} See `{command} --help`.", error.exit_code)
    except (typer.Abort, KeyboardInterrupt):
        sys.exit(130)
    except FootnoteError as error:
        _fail(str(error), error.exit_code)
    except Exception as error:
        if os.environ.get("FOOTNOTE_DEBUG"):
            raise
        _fail(f"Footnote failed unexpectedly ({type(error).__name__}: {error}). FOOTNOTE_DEBUG=1 shows where.", 1)


def _fail(message: str, code: int) -> None:
    print(" ".join(message.split()), file=sys.stderr)
    sys.exit(code)
