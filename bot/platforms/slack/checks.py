"""Whether the app is set up as Footnote needs it."""

from collections.abc import Sequence

from agent.core.findings import Finding
from bot.chat.platform import Refused, TryAgain
from bot.platforms.slack.api import Api
from bot.platforms.slack.directory import Directory, is_shared
from bot.platforms.slack.errors import add_scope
from bot.platforms.slack.manifest import EVENTS_PATH, SCOPES
from bot.platforms.slack.settings import SlackSettings
from bot.platforms.slack.sockets import socket_url

NO_TRANSPORT = (
    "Slack has no way to reach Footnote. Set SLACK_APP_TOKEN for Socket Mode, "
    "or SLACK_SIGNING_SECRET and PORT for HTTP."
)


async def check(
    api: Api, directory: Directory, settings: SlackSettings, staff_channels: Sequence[str], staff: Sequence[str]
) -> list[Finding]:
    try:
        reply = await api.call("accept the bot token", api.client.auth_test())
    except (Refused, TryAgain) as error:
        return [Finding("Slack token", "failed", str(error))]
    return [
        Finding("Slack token", "ok", f"Signed in to {reply.get('team')} as {reply.get('user')}."),
        _scopes(reply.headers.get("x-oauth-scopes")),
        await _transport(api, settings),
        *[await _staff_channel(directory, channel, listed=bool(staff)) for channel in staff_channels],
    ]


def _scopes(header: str | None) -> Finding:
    if header is None:
        return Finding("Slack scopes", "warning", "Slack did not list them. Compare them with `footnote manifest`.")
    granted = {scope.strip() for scope in header.split(",")}
    if missing := [scope for scope in SCOPES if scope not in granted]:
        lost = "; ".join(SCOPES[scope] for scope in missing)
        detail = f"These will not work: {lost}. {add_scope(', '.join(missing))}"
        if "mpim:history" in missing:
            detail += " Add message.mpim under Event Subscriptions too."
        only_groups = all(scope.startswith("mpim:") for scope in missing)  # A team can do without those.
        return Finding("Slack scopes", "warning" if only_groups else "failed", detail)
    return Finding("Slack scopes", "ok", f"All {len(SCOPES)} are granted.")


async def _transport(api: Api, settings: SlackSettings) -> Finding:
    subject = "Slack events"
    if settings.slack_app_token:
        try:
            await socket_url(api, settings.slack_app_token.get_secret_value())
        except (Refused, TryAgain) as error:
            return Finding(subject, "failed" if isinstance(error, Refused) else "warning", str(error))
        return Finding(subject, "ok", "By Socket Mode.")
    if settings.slack_signing_secret:
        return Finding(subject, "ok", f"By signed HTTP at {EVENTS_PATH}, in the process that has PORT.")
    return Finding(subject, "warning", NO_TRANSPORT)


async def _staff_channel(directory: Directory, channel: str, *, listed: bool) -> Finding:
    subject = f"Slack staff channel {channel}"
    try:
        details = await directory.channel(channel)
    except (Refused, TryAgain) as error:
        return Finding(subject, "failed", str(error))
    name = f"#{details.get('name', channel)}"
    if details.get("is_archived"):
        return Finding(subject, "failed", f"{name} is archived. Unarchive it, or name another channel.")
    if details.get("is_member") is False:
        return Finding(subject, "failed", f"The bot is not in {name}. Invite it there with /invite.")
    if is_shared(details):
        return Finding(subject, "warning", f"{name} is shared, so outsiders read tickets. Name an internal channel.")
    if not details.get("is_private"):
        risk = "read tickets" if listed else "read tickets, and join it to act as staff"
        return Finding(subject, "warning", f"{name} is public, so anybody can {risk}. Make it private.")
    return Finding(subject, "ok", f"{name} is private, and the bot is in it.")
