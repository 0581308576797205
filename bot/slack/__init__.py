"""Slack, behind the platform-neutral contracts of `bot.turns`."""

from bot.slack.listener import SlackListener, listen
from bot.slack.platform import SlackPlatform, open_platform

__all__ = ["SlackListener", "SlackPlatform", "listen", "open_platform"]
