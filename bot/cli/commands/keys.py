"""`keys`."""

import sys
import time
from dataclasses import asdict
from typing import Annotated

import typer

from bot.cli.commands import AsJson, with_database
from bot.cli.output import print_json, print_lines

app = typer.Typer()
keys_app = typer.Typer()
app.add_typer(keys_app, name="keys")

Name = Annotated[str, typer.Argument(metavar="NAME", help="What uses the key.")]


@keys_app.callback(invoke_without_command=True)
def keys(context: typer.Context, as_json: AsJson = False) -> None:
    """List the keys of the HTTP API and MCP."""
    if context.invoked_subcommand:
        return
    from agent.limits.api_keys import list_keys

    found = with_database(lambda db, _: db.read(list_keys))
    if as_json:
        print_json([asdict(key) for key in found])
        return
    lines = [
        f"{key.name}  {key.id}  made {time.strftime('%Y-%m-%d', time.gmtime(key.created_at))}  "
        f"reads {', '.join(key.collections)}"
        for key in found
    ]
    print_lines(*lines or ["There are no keys. Make one with: footnote keys create NAME"])


@keys_app.command()
def create(
    name: Name,
    collection: Annotated[
        list[str] | None, typer.Option(help="A collection that it reads. Repeatable. Default: default.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, this once."""
    from agent.knowledge.access import DEFAULT_COLLECTION
    from agent.knowledge.store import passage_counts
    from agent.limits.api_keys import create_key

    wanted = collection or [DEFAULT_COLLECTION]
    secret, counts = with_database(lambda db, _: db.write(lambda c: (create_key(c, name, wanted), passage_counts(c))))
    if as_json:
        print_json({"name": name, "key": secret})
    else:
        print(secret)
        print("Keep it now: it cannot be shown again. Send it as `Authorization: Bearer KEY`.", file=sys.stderr)
    if empty := [one for one in wanted if not counts.get(one)]:
        print(f"No documents are in {', '.join(empty)} yet. `footnote sources` lists the collections.", file=sys.stderr)


@keys_app.command()
def revoke(name: Name) -> None:
    """Refuse a key from now on."""
    from agent.limits.api_keys import revoke_key

    key = with_database(lambda db, _: db.write(revoke_key, name))
    print(f"Revoked {key.name}. Its threads are kept; `footnote forget --user {key.id}` erases them.")
