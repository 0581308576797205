"""`search`, `eval` and `impact`."""

from pathlib import Path
from typing import Annotated

import typer

from agent.core.errors import UsageError
from bot.cli.commands import AsJson, run_async, with_database

app = typer.Typer()


@app.command()
def search(
    text: Annotated[str | None, typer.Argument(help="The question.")] = None,
    batch: Annotated[Path | None, typer.Option(help="JSON Lines of {id, question, history?}.")] = None,
    collection: Annotated[list[str] | None, typer.Option(help="Search only this collection. Default: all.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in a terminal too.")] = False,
) -> None:
    """Find the best documents for a question. It searches as a turn would, without answering."""
    if batch and text:
        raise UsageError("--batch takes its questions from the file. Give a question or --batch, not both.")
    if not batch and not (text or "").strip():
        raise UsageError('The question is empty. Write it in quotes: footnote search "reset a password"')

    from agent.core.request import ALL_COLLECTIONS
    from bot.cli.batch import QuestionRow, read_rows
    from bot.cli.search import search_rows

    rows = read_rows(batch, QuestionRow) if batch else [QuestionRow(id="1", question=text or "")]
    collections = frozenset(collection) if collection else ALL_COLLECTIONS
    with_database(search_rows, rows, collections, as_json=as_json or bool(batch))


@app.command("eval")
def evaluate(
    folder: Annotated[Path, typer.Argument(help="Holds questions.jsonl, and perhaps a corpus.jsonl to ask instead.")],
    save: Annotated[Path | None, typer.Option(help="Keep this run in a file.")] = None,
    compare: Annotated[Path | None, typer.Option(help="Show what changed since a saved run.")] = None,
    search_only: Annotated[bool, typer.Option("--search-only", help="Score retrieval alone; call no model.")] = False,
    misses: Annotated[int, typer.Option(min=0, help="How many misses to show.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Score search and answers on your own labelled questions."""
    from bot.cli.evaluate import score_folder

    run_async(score_folder(folder, save=save, compare=compare, search_only=search_only, misses=misses, as_json=as_json))


@app.command()
def impact(
    folder: Annotated[Path, typer.Argument(help="The documents as they would be.")],
    source: Annotated[str, typer.Option(metavar="NAME", help="The source that they would replace.")],
    collection: Annotated[str | None, typer.Option(help="Its collection, if several have that name.")] = None,
    last: Annotated[int, typer.Option(min=1, max=100_000, help="How many of the latest messages to replay.")] = 500,
    as_json: AsJson = False,
) -> None:
    """Preview a change to the documents. It shows what would become of the answers that people got."""
    if not folder.exists():
        raise UsageError(f"{folder} does not exist. Name the folder that holds the changed documents.")
    from bot.cli.impact import show_impact

    run_async(show_impact(folder.absolute(), source, collection, last, as_json=as_json))
