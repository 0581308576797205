"""`doctor`, `migrate` and `forget`."""

from dataclasses import asdict
from typing import Annotated

import typer

from agent.core.errors import FootnoteError, UsageError
from bot.cli.commands import AsJson, run_async, with_database
from bot.cli.output import print_json

app = typer.Typer()


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the installation. It tries the settings, database, indexes, platforms, model and web search."""
    from bot.server.doctor import examine

    async def work() -> None:
        findings = []
        async for finding in examine():
            findings.append(finding)
            if not as_json:
                print(f"{finding.state:8}{finding.subject}: {finding.detail}", flush=True)
        if as_json:
            print_json([asdict(finding) for finding in findings])
        if failed := dict.fromkeys(finding.subject for finding in findings if finding.state == "failed"):
            raise FootnoteError(f"Failed: {', '.join(failed)}. Each check above gives its remedy.")

    run_async(work())


@app.command()
def migrate(
    to: Annotated[
        str | None, typer.Option(metavar="URL", help="Copy the SQLite installation into this empty Postgres database.")
    ] = None,
) -> None:
    """Bring the database to this release's schema. Safe to repeat, and to run twice at once."""
    run_async(_upgrade() if to is None else _copy(to.strip()))


@app.command()
def forget(
    thread: Annotated[str | None, typer.Option(metavar="ID", help="A `--thread` name, or the platform's id.")] = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="A Slack or Discord user id.")] = None,
    expired: Annotated[bool, typer.Option("--expired", help="Whatever is past the retention period.")] = False,
) -> None:
    """Erase a conversation, or all that a person said. It goes from everywhere, and for good."""
    if (thread is not None) + (user is not None) + expired != 1:
        raise UsageError("Say what to forget, with one of --thread ID, --user ID and --expired.")
    from bot.cli.forget import erase

    with_database(erase, thread=thread, user=user)


async def _upgrade() -> None:
    from agent.storage import open_database
    from agent.storage.checkpoints import open_checkpoints
    from agent.storage.queue import prepare_queue
    from bot.settings import load_settings

    async with open_database(load_settings(), upgrade=True) as db:
        await prepare_queue(db)
        async with open_checkpoints(db):
            print("The database is up to date.")


async def _copy(url: str) -> None:
    from pydantic import SecretStr

    from agent.storage import open_database
    from agent.storage.copying import copy_installation
    from agent.storage.database import Database
    from bot.observability.progress import progress
    from bot.settings import load_settings

    if not url.startswith(("postgres://", "postgresql://")):
        raise UsageError("--to is not a Postgres URL. Write it as postgresql://user:password@host:5432/db.")
    settings = load_settings()
    if settings.database_url and settings.database_url.get_secret_value() != url:
        raise UsageError("--to copies from SQLite, but DATABASE_URL is set. Unset it, or move Postgres with pg_dump.")
    if not (settings.home / "footnote.db").exists():
        raise UsageError(f"{settings.home} holds no installation to copy. Set FOOTNOTE_HOME to its data folder.")
    try:
        async with open_database(settings.model_copy(update={"database_url": None})) as source:
            target = Database(settings.model_copy(update={"database_url": SecretStr(url)}))
            try:
                with progress("Copying conversations") as update:
                    copied = await copy_installation(source, target, update)
            finally:
                await target.close()
    except FootnoteError as error:
        raise type(error)(str(error).replace("DATABASE_URL", "--to")) from None
    counts = ", ".join(f"{name}: {copied.rows[name]:,}" for name in ("threads", "tickets", "passages", "vectors"))
    if copied.earlier:
        print(f"An earlier run copied everything: the target holds all {sum(copied.rows.values()):,} rows ({counts}).")
    else:
        print(f"Copied {sum(copied.rows.values()):,} rows ({counts}). Checkpoints: {copied.checkpoints:,}.")
    print("Set DATABASE_URL to that URL, and start Footnote. The SQLite files stay until you delete them.")
