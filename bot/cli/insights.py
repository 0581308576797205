"""`insights`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.core.errors import FootnoteError, UsageError
from bot.cli.options import AsJson
from bot.cli.running import run

if TYPE_CHECKING:
    from agent.support.insights.questions import Scope
    from agent.support.insights.report import Insights

app = typer.Typer()


@app.command()
def insights(
    page: Annotated[
        Path | None, typer.Argument(help="With --html: the file to write. Default: standard output.")
    ] = None,
    days: Annotated[int, typer.Option(min=1, max=3650, help="How far back to look.")] = 30,
    as_json: AsJson = False,
    html: Annotated[bool, typer.Option("--html", help="Make one self-contained page with charts.")] = False,
    replay: Annotated[bool, typer.Option("--replay", help="Ask the gaps again, opening no ticket.")] = False,
) -> None:
    """Show how the bot is doing, and what the documents lack."""
    if html and (as_json or replay):
        raise UsageError("--html cannot be combined with --json or --replay. Choose one.")
    if page and not html:
        raise UsageError(f"Only --html writes to a file. Run: footnote insights --html {page}")
    from agent.support.insights.questions import Scope

    scope = Scope(time.time() - days * 86400, time.time())
    if replay:
        run(_replay(scope, as_json))
    elif html:
        _write_page(run(_report(scope)), page)
    else:
        _print_report(run(_report(scope)), as_json)


async def _report(scope: "Scope") -> "Insights":
    from agent.providers.embeddings import Embedder
    from agent.storage import open_database
    from agent.support.insights.report import make_report
    from bot.settings import load_settings

    async with open_database(settings := load_settings()) as db:
        return await make_report(db, Embedder.from_settings(settings), scope)


def _print_report(report: "Insights", as_json: bool) -> None:
    from agent.support.insights.rendering import summary
    from bot.cli.batch import print_json
    from bot.cli.terminal.rendering import print_markdown

    if as_json:
        print_json(report.model_dump(mode="json"))
    else:
        print_markdown(summary(report, "en", listed=10, examples=3))


def _write_page(report: "Insights", path: Path | None) -> None:
    from agent.support.insights.rendering import html_page

    page = html_page(report).encode()
    if path is None:
        sys.stdout.buffer.write(page)
        return
    try:
        path.write_bytes(page)
    except OSError as error:
        raise FootnoteError(f"{path} cannot be written ({error.strerror}). Name another file.") from None
    print(f"Wrote {path}.", file=sys.stderr)


async def _replay(scope: "Scope", as_json: bool) -> None:
    from agent.evaluation.replay import replay
    from agent.runtime.services import open_services
    from agent.text.plain import one_line
    from bot.cli.batch import print_json
    from bot.cli.terminal.rendering import printable
    from bot.settings import load_settings

    results = []
    async with open_services(load_settings()) as services:
        async for result in replay(services, scope):
            results.append(result)
            if not as_json:
                state = f"now answered by {', '.join(result.documents)}" if result.answered else "still a gap"
                print(printable(f"{one_line(result.question, 100)}\n  {state}"), flush=True)
    if as_json:
        print_json([result.model_dump() for result in results])
    else:
        print(f"The documents now answer {sum(result.answered for result in results)} of {len(results)} gaps.")
