"""The chat platforms. Each is a package that is an `Adapter`, and one entry in `ADAPTERS`.

A platform named `x` has the settings `x_bot_token`, which turns it on, and `x_staff_channel`.
"""

from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, TypeVar

from agent.core.request import ConversationRef
from agent.settings import Settings
from agent.settings.platforms import PlatformSettings
from bot.chat.events import Receiver
from bot.chat.platform import Listener, Platform
from bot.platforms import discord, slack

P = TypeVar("P", bound=Platform)


class Adapter(Protocol[P]):
    """It is imported before the port is bound, so its SDK must load only in `open_platform`, on a thread."""

    ROUTES: tuple[str, ...]
    """The HTTP paths to which the platform posts its events."""

    def owns_channel(self, channel: str) -> bool:
        """Whether an id in `[channels.ID]` has this platform's form."""

    def check_settings(self, settings: PlatformSettings, *, listens: bool) -> None:
        """Raises `UsageError` for settings that cannot work together. Called even when the platform is off."""

    def open_platform(self, settings: PlatformSettings) -> AbstractAsyncContextManager[P]:
        """Sign in, for REST calls."""

    def listen(
        self, settings: PlatformSettings, platform: P, receiver: Receiver
    ) -> AbstractAsyncContextManager[Listener]:
        """Hand each event to the receiver."""


ADAPTERS: dict[str, Adapter[Any]] = {
    "slack": slack,
    "discord": discord,
}


def enabled(settings: PlatformSettings) -> dict[str, Adapter[Any]]:
    return {name: adapter for name, adapter in ADAPTERS.items() if getattr(settings, f"{name}_bot_token")}


def token_variable(platform: str) -> str:
    return f"{platform.upper()}_BOT_TOKEN"


def staff_channels(settings: Settings, platform: str) -> list[str]:
    """Every staff channel on a platform."""
    served = filter(ADAPTERS[platform].owns_channel, settings.channels)
    found = (settings.staff_channel_for(ConversationRef(platform, "", channel)) for channel in ("", *served))
    return list(dict.fromkeys(filter(None, found)))
