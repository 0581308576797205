"""The bot's fixed messages as a reader sees them, so that tests name a message by its key."""

from string import Formatter

from agent.messages import catalogue


def words(key, language="en", /, **values):
    """The longest stretch of a message that every platform shows as it is: no markup, and no value but those given."""
    parts = Formatter().parse(catalogue(language)[key])
    text = "".join(fixed + ("" if name is None else str(values.get(name, "\n"))) for fixed, name, _, _ in parts)
    return max(text.replace("**", "\n").replace("`", "\n").splitlines(), key=len).strip()
