"""`manifest`."""

import json
from typing import Annotated
from urllib.parse import urlsplit

import typer

from agent.core.errors import UsageError

app = typer.Typer()


@app.command()
def manifest(
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Use signed HTTP at this public address instead of Socket Mode."),
    ] = None,
    name: Annotated[str, typer.Option(help="The Slack app's name.")] = "Footnote",
    discord: Annotated[bool, typer.Option("--discord", help="Print only Discord's invite link.")] = False,
    application_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Discord's application id. Default: from DISCORD_BOT_TOKEN.")
    ] = None,
    no_pane: Annotated[bool, typer.Option("--no-pane", help="Leave out Slack's assistant pane.")] = False,
) -> None:
    """Print Slack's app manifest and Discord's invite link. The link goes to standard error."""
    from bot.platforms.discord.invite import invite_link
    from bot.platforms.slack import manifest as slack

    application_id = _application_id(application_id)
    if discord:
        if not application_id:
            raise UsageError("The Discord application is not known. Set DISCORD_BOT_TOKEN, or pass --application-id.")
        typer.echo(invite_link(application_id))
        return
    if not 0 < len(name.strip()) <= slack.NAME_CHARS:
        raise UsageError(f"--name has {len(name.strip())} characters. Slack takes 1 to {slack.NAME_CHARS}.")
    if url is not None and not _is_https(url):
        raise UsageError("--url is not an HTTPS address. Give the public one, such as https://footnote.example.com.")
    typer.echo(json.dumps(slack.manifest(name.strip(), url, pane=not no_pane), indent=2))
    typer.echo("Slack: paste this manifest at https://api.slack.com/apps?new_app=1", err=True)
    hint = "" if application_id else " (put your application's id in it, or set DISCORD_BOT_TOKEN)"
    typer.echo(f"Discord: invite the bot with {invite_link(application_id or 'APPLICATION_ID')}{hint}", err=True)


def _application_id(given: str | None) -> str | None:
    from bot.platforms.discord.invite import find_application_id
    from bot.settings import load_settings

    if given is None:
        token = load_settings().discord_bot_token
        return find_application_id(token.get_secret_value()) if token else None
    if not (given.isascii() and given.isdecimal()):
        raise UsageError("--application-id is not a number. Copy it from the application's General Information page.")
    return given


def _is_https(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme == "https" and bool(parts.hostname) and not (parts.query or parts.fragment or " " in url)
