"""The chat platforms. Each is a package that is an `Adapter`, and one entry in `ADAPTERS`.

A platform named `x` has its own group of settings, which `BotSettings` inherits. The group includes `x_bot_token`,
which turns the platform on, and `x_staff_channel`.
"""

from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from agent.core.request import ConversationRef
from agent.settings.channels import ChannelSettings
from agent.settings.group import Group
from bot.chat.events import Receiver
from bot.chat.platform import Listener, Platform
from bot.platforms import discord, slack

S_contra = TypeVar("S_contra", bound=Group, contravariant=True)
P = TypeVar("P", bound=Platform)


class Adapter(Protocol[S_contra, P]):
    """It is imported before the port is bound, so its SDK must load only in `open_platform`, on a thread."""

    ROUTES: tuple[str, ...]
    """The HTTP paths to which the platform posts its events."""

    PRIVATE_THREADS: bool
    """Whether a thread can have fewer readers than its channel. The terminal cannot ask if a given one has."""

    def owns_channel(self, channel: str) -> bool:
        """Whether an id in `[channels.ID]` has this platform's form."""

    def check_settings(self, settings: S_contra, *, lacks_port: bool) -> None:
        """Raises `UsageError` for settings that cannot work together. Called even when the platform is off.

        `lacks_port` is true of a process that is to receive events, and has no `PORT` for `ROUTES`.
        """

    def open_platform(self, settings: S_contra) -> AbstractAsyncContextManager[P]:
        """Sign in, for REST calls."""

    def listen(self, settings: S_contra, platform: P, receiver: Receiver) -> AbstractAsyncContextManager[Listener]:
        """Hand each event to the receiver."""


ADAPTERS: dict[str, Adapter[Any, Any]] = {
    "slack": slack,
    "discord": discord,
}


def with_same_readers(place: ConversationRef) -> ConversationRef:
    """Its channel, where threads have no readers of their own. One look-up then serves them all."""
    return place if ADAPTERS[place.platform].PRIVATE_THREADS else replace(place, thread="")


def staff_channels(settings: ChannelSettings, platform: str) -> list[str]:
    """Every staff channel on a platform."""
    served = filter(ADAPTERS[platform].owns_channel, settings.channels)
    found = (settings.staff_channel_for(ConversationRef(platform, "", channel)) for channel in ("", *served))
    of_topics = (settings.topic_channel(platform, topic.name) for topic in settings.topics)
    return list(dict.fromkeys(filter(None, (*found, *of_topics))))
