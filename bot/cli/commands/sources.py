"""`ingest` and `sources`."""

from typing import Annotated

import typer

from bot.cli.commands import AsJson, with_database

app = typer.Typer()
sources_app = typer.Typer(invoke_without_command=True)
app.add_typer(sources_app, name="sources")


@app.command()
def ingest(
    locations: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE...",
            help="A file, folder, git URL, web address, wiki or help centre, or a source's name. "
            "Default: those in footnote.toml.",
        ),
    ] = None,
    collection: Annotated[str | None, typer.Option(help="The collection that it joins. Default: default.")] = None,
    name: Annotated[str | None, typer.Option(help="What to call it. The name stays when the source moves.")] = None,
    base_url: Annotated[str | None, typer.Option(help="Where the folder is published, for citations' links.")] = None,
    include: Annotated[list[str] | None, typer.Option(help="Take only paths like this, as in .gitignore.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Leave out paths like this.")] = None,
    edition: Annotated[str | None, typer.Option(help='A label that citations show, such as "v2".')] = None,
    current: Annotated[
        bool | None, typer.Option("--current/--superseded", help="Whether search prefers this edition.")
    ] = None,
    crawl: Annotated[bool | None, typer.Option("--crawl/--single-page", help="Whether to follow links.")] = None,
    restricted: Annotated[
        bool | None, typer.Option(help="Take drafts and restricted pages too. Needs --collection.")
    ] = None,
    embed: Annotated[bool, typer.Option(help="With --no-embed, a running bot or the next ingest does it.")] = True,
) -> None:
    """Add sources, or sync them again. Options are remembered; an empty value clears one."""
    from bot.cli.ingest import ingest_all

    given = {
        "collection": collection,
        "name": name,
        "base_url": base_url,
        "include": include,
        "exclude": exclude,
        "edition": edition,
        "current": current,
        "crawl": crawl,
        "restricted": restricted,
    }
    options = {key: value for key, value in given.items() if value is not None}
    if not with_database(ingest_all, locations or [], options, embed=embed):
        raise typer.Exit(1)


@sources_app.callback()
def sources(
    context: typer.Context,
    as_json: AsJson = False,
    in_full: Annotated[bool, typer.Option("--all", help="Name every failed or skipped file, not ten a cause.")] = False,
) -> None:
    """List what is indexed or skipped, and who reads it."""
    if context.invoked_subcommand is None:
        from bot.cli.sources import show

        with_database(show, as_json=as_json, in_full=in_full)


@sources_app.command()
def remove(
    source: Annotated[str, typer.Argument(help="Its name or location.")],
    collection: Annotated[str | None, typer.Option(help="Its collection, if several have that name.")] = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also erase its stored quotes, and blank their posts.")
    ] = False,
) -> None:
    """Remove a source and its documents."""
    from bot.cli.sources import remove_named

    with_database(remove_named, source, collection, purge=purge)
