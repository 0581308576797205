"""The Slack app's manifest."""

from typing import Any

EVENTS_PATH = "/slack/events"
NAME_CHARS = 35

SCOPES = {
    "app_mentions:read": "mentions",
    "channels:history": "follow-ups and earlier talk in public channels",
    "channels:read": "telling shared channels from internal ones",
    "chat:write": "every reply",
    "commands": "the slash commands",
    "files:read": "attachments",
    "files:write": "research reports as files",
    "groups:history": "follow-ups and earlier talk in private channels",
    "groups:read": "knowing who is in a private staff channel",
    "im:history": "direct messages",
    "im:write": "relaying staff's answer to a private question",
    "mpim:history": "group direct messages",
    "mpim:read": "telling shared group direct messages from internal ones",
    "reactions:write": "the reaction that shows it is working",
    "users:read": "names, and telling guests from members",
}
"""Each scope, and what needs it."""

EVENTS = ("app_mention", "message.channels", "message.groups", "message.im", "message.mpim")

PANE_SCOPE = "assistant:write"
"""Slack gives it to the apps that are declared as agents. Footnote works without it."""
DESCRIPTION = "Answers from your documents, and proves what it says."

COMMANDS = (
    ("/ask", "Ask the team's documents", "[--private] question"),
    ("/research", "Research a topic in the documents and on the web", "topic"),
    ("/footnote", "Help, the console, simulated customers, and forgetting you", "help | console | persona | forget"),
)

SHORTCUTS = {"message.save": ("Save as answer", "For staff: give this answer to the next person who asks")}
"""On a message's menu, by action id."""


def manifest(name: str = "Footnote", public_url: str | None = None, *, pane: bool = True) -> dict[str, Any]:
    """For Socket Mode; or for signed HTTP, given the address at which Slack reaches Footnote."""
    url = public_url and public_url.rstrip("/").removesuffix(EVENTS_PATH) + EVENTS_PATH
    request_url = {"request_url": url} if url else {}
    commands = [
        {"command": command, "description": description, "usage_hint": hint, "should_escape": True}
        | ({"url": url} if url else {})
        for command, description, hint in COMMANDS
    ]
    return {
        "display_information": {"name": name, "description": DESCRIPTION},
        "features": {
            **({"agent_view": {"agent_description": DESCRIPTION}} if pane else {}),
            "app_home": {
                "home_tab_enabled": False,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "bot_user": {"display_name": name, "always_online": True},
            "shortcuts": [
                {"type": "message", "callback_id": action, "name": label, "description": description}
                for action, (label, description) in SHORTCUTS.items()
            ],
            "slash_commands": commands,
        },
        "oauth_config": {"scopes": {"bot": [*SCOPES, PANE_SCOPE] if pane else list(SCOPES)}},
        "settings": {
            "event_subscriptions": {
                **request_url,
                "bot_events": [*EVENTS, "app_home_opened"] if pane else list(EVENTS),
            },
            "interactivity": {"is_enabled": True, **request_url},
            "org_deploy_enabled": False,
            "socket_mode_enabled": not url,
            "token_rotation_enabled": False,
        },
    }
