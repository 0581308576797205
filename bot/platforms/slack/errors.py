"""Slack's error codes, as failures that say whether to try again and what to put right."""

from collections.abc import Mapping

from agent.core.retry import retry_after
from bot.chat.platform import Gone, Refused, TryAgain

_PASSING = frozenset(
    {
        "external_channel_migrating",
        "fatal_error",
        "internal_error",
        "org_login_required",
        "rate_limited",
        "ratelimited",
        "request_timeout",
        "service_unavailable",
        "team_added_to_org",
        "update_failed",
    }
)
_LAYOUT = frozenset({"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"})
_GONE = frozenset({"cannot_reply_to_message", "message_not_found", "thread_not_found"})
_TOKEN = frozenset(
    {"account_inactive", "invalid_auth", "not_allowed_token_type", "not_authed", "token_expired", "token_revoked"}
)
_REMEDIES = {
    "channel_not_found": "Check the channel's id, and invite the bot there with /invite.",
    "expired_url": "A command can be answered for 30 minutes only, so it has to be sent again.",
    "file_uploads_disabled": "Ask an admin of the workspace to allow file uploads.",
    "is_archived": "Unarchive the channel, or name another one.",
    "is_inactive": "Unarchive the channel, or name another one.",
    "messages_tab_disabled": "Turn on the Messages tab under App Home in the app's settings.",
    "not_in_channel": "Invite the bot there with /invite.",
    "restricted_action": "Ask an admin of the workspace to let the bot post there.",
    "restricted_action_read_only_channel": "Ask the channel's manager to let the bot post there.",
    "restricted_action_thread_locked": "Ask an admin of the workspace to unlock the thread.",
    "used_url": "A command can be answered five times only, so it has to be sent again.",
}


class LayoutRefused(Refused):
    """Slack refuses some blocks that keep every documented limit. Plainer ones may pass."""


class SlackRefusal(Refused):
    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


def failure(doing: str, status: int, body: Mapping[str, object], headers: Mapping[str, str]) -> TryAgain | Refused:
    """`doing` completes "Slack refused to …"."""
    code = str(body.get("error") or f"HTTP {status}")
    cause = f"Slack refused to {doing} ({code})."
    if code in _LAYOUT:
        return LayoutRefused(f"{cause} Shorten the message.")
    if status == 429 or status >= 500 or code in _PASSING or (status == 200 and not body):
        return TryAgain(f"Slack could not {doing} just now ({code}). Try again shortly.", retry_after(headers))
    if code in _GONE:
        return Gone(f"{cause} The message was deleted.")
    if code in _TOKEN:
        remedy = "Set SLACK_BOT_TOKEN to the xoxb- token on the app's OAuth & Permissions page."
    elif code == "missing_scope":
        remedy = add_scope(str(body.get("needed") or "that `footnote doctor` names"))
    else:
        remedy = _REMEDIES.get(code, "`footnote doctor` checks the app and its channels.")
    return SlackRefusal(f"{cause} {remedy}", code)


def add_scope(scope: str) -> str:
    return f"Add the scope {scope} under OAuth & Permissions, then reinstall the app."
