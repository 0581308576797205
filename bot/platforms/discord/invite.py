"""The link that adds the bot to a server."""

import base64

PERMISSIONS = {
    "view_channel": ("View Channel", 1 << 10),
    "send_messages": ("Send Messages", 1 << 11),
    "send_messages_in_threads": ("Send Messages in Threads", 1 << 38),
    "create_public_threads": ("Create Public Threads", 1 << 35),
    "read_message_history": ("Read Message History", 1 << 16),
    "embed_links": ("Embed Links", 1 << 14),
    "attach_files": ("Attach Files", 1 << 15),
}
"""By discord.py's name: the name in Discord's settings, and the bit."""


def invite_link(application_id: str) -> str:
    bits = sum(bit for _, bit in PERMISSIONS.values())
    query = f"client_id={application_id}&scope=bot+applications.commands&permissions={bits}"
    return f"https://discord.com/oauth2/authorize?{query}"


def find_application_id(token: str) -> str | None:
    """A token begins with the bot's user id in base64, which for all but the oldest apps is the application's too."""
    try:
        decoded = base64.urlsafe_b64decode(token.strip().partition(".")[0] + "==")
    except ValueError:
        return None
    return decoded.decode() if decoded.isdigit() else None
