from agent.settings.group import Group, Names, Url


class ConsoleSettings(Group):
    """The console"""

    console_url: Url | None = None
    """Where staff's browsers reach `PORT`, such as `https://footnote.example.com`. `/footnote console` needs it."""

    admins: Names = ()
    """The user ids, or role ids, of those who may change sources, settings and keys in the console."""
