"""People write "back up" where the manual has "backup", and the other way round."""

import re

_PARTICLES = {
    "up": "back|set|sign|start|look|clean",
    "in": "log|sign|plug|opt",
    "out": "log|sign|time|check|lock|opt",
    "down": "shut",
    "back": "roll",
    "over": "fail",
    "around": "work",
}
_APART = re.compile(
    r"\b(?!(?:(?<=\bthe )|(?<=\ba ))\w+ )(?:"  # not "the log in that folder"
    + "|".join(rf"(?:{verbs})(?:s|d|[gkt]?(?:ed|ing))?[ -]{particle}" for particle, verbs in _PARTICLES.items())
    + r")(?![\w-])(?<!up(?= to \d))",
    re.IGNORECASE,
)
_VERB = re.compile("|".join(_PARTICLES.values()), re.IGNORECASE)


def joined(text: str) -> str:
    """With "backing up" as "backup" and "logged in" as "login". For comparing words, never for showing them."""
    return _APART.sub(lambda apart: _VERB.findall(apart[0])[0] + re.split("[ -]", apart[0])[1], text)
