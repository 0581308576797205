"""`migrate`, `doctor` and `forget`."""

import typer

from bot.cli import running

app = typer.Typer()


@app.command()
def migrate() -> None:
    """Bring the database to this release's schema. Safe to repeat, and to run twice at once."""
    from agent.settings import load_settings
    from agent.storage import open_database
    from agent.storage.checkpoints import open_checkpoints
    from agent.storage.queue import prepare_queue

    async def work() -> None:
        async with open_database(load_settings(), upgrade=True) as db:
            await prepare_queue(db)
            async with open_checkpoints(db):
                print("The database is up to date.")

    running.run(work())
