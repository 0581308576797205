"""Slack, behind the platform-neutral contracts of `bot.chat`."""

from bot.platforms.slack.listener import SlackListener, listen
from bot.platforms.slack.platform import SlackPlatform, open_platform

__all__ = ["SlackListener", "SlackPlatform", "listen", "open_platform"]
