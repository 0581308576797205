"""The chat platforms, each behind the contracts of `bot.chat`."""
