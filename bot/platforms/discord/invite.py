"""The link that adds the bot to a server."""

import base64

PERMISSIONS = {
    "View Channel": 1 << 10,
    "Send Messages": 1 << 11,
    "Send Messages in Threads": 1 << 38,
    "Create Public Threads": 1 << 35,
    "Read Message History": 1 << 16,
    "Embed Links": 1 << 14,
    "Attach Files": 1 << 15,
}
"""Each bit, by its name in Discord's settings."""


def invite_link(application_id: str) -> str:
    query = f"client_id={application_id}&scope=bot+applications.commands&permissions={sum(PERMISSIONS.values())}"
    return f"https://discord.com/oauth2/authorize?{query}"


def find_application_id(token: str) -> str | None:
    """A token begins with the bot's user id in base64, which for all but the oldest apps is the application's too."""
    try:
        decoded = base64.urlsafe_b64decode(token.strip().partition(".")[0] + "==")
    except ValueError:
        return None
    return decoded.decode() if decoded.isdigit() else None
