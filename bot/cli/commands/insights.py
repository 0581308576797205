"""`insights`."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.core.errors import FootnoteError, UsageError
from agent.text.plain import one_line
from bot.cli.commands import AsJson, with_database, with_services
from bot.cli.output import print_json, print_lines

if TYPE_CHECKING:
    from agent.runtime.services import Services
    from agent.support.insights.questions import Scope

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
    from agent.providers.embeddings import Embedder
    from agent.support.insights.questions import Scope
    from agent.support.insights.rendering import html_page, summary
    from agent.support.insights.report import make_report
    from bot.cli.terminal.rendering import print_markdown

    scope = Scope(time.time() - days * 86400, time.time())
    if replay:
        with_services(_replay, scope, as_json)
        return
    report = with_database(lambda db, settings: make_report(db, Embedder.from_settings(settings), scope, settings))
    if html:
        _write_page(html_page(report).encode(), page)
    elif as_json:
        print_json(report.model_dump(mode="json"))
    else:
        print_markdown(summary(report, "en", listed=10, examples=3))


def _write_page(page: bytes, path: Path | None) -> None:
    if path is None:
        sys.stdout.buffer.write(page)
        return
    try:
        path.write_bytes(page)
    except OSError as error:
        raise FootnoteError(f"{path} cannot be written ({error.strerror}). Name another file.") from None
    print(f"Wrote {path}.", file=sys.stderr)


async def _replay(services: "Services", scope: "Scope", as_json: bool) -> None:
    from agent.evaluation.replay import replay

    results = []
    async for result in replay(services, scope):
        results.append(result)
        if not as_json:
            state = f"now answered by {', '.join(result.documents)}" if result.answered else "still a gap"
            print_lines(one_line(result.question, 100), f"  {state}")
    if as_json:
        print_json([result.model_dump() for result in results])
    else:
        print(f"The documents now answer {sum(result.answered for result in results)} of {len(results)} gaps.")
