"""The chat platforms, each behind the contracts of `bot.chat`."""

from agent.core.request import ConversationRef
from agent.settings import Settings


def staff_channels(settings: Settings, platform: str) -> list[str]:
    """Every staff channel on a platform. Discord's ids are all digits; Slack's never are."""
    served = [channel for channel in settings.channels if channel.isdigit() == (platform == "discord")]
    found = (settings.staff_channel_for(ConversationRef(platform, "", channel)) for channel in ("", *served))
    return list(dict.fromkeys(filter(None, found)))
