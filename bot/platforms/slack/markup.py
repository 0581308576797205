"""What people write in Slack, as Markdown."""

import re
from xml.sax.saxutils import unescape

from agent.text.plain import storable

_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)


def mentions(text: str, user: str) -> bool:
    return re.search(_mention_of(user), text) is not None


def to_markdown(text: str, bot: str) -> str:
    """Links, mentions and entities become ordinary text, and the mention of the bot goes."""
    mention = _mention_of(bot)
    text = re.sub(rf"^\s*{mention}(?:[:,](?=\s|$))?|{mention} ?", "", storable(text))
    written = ""
    for index, piece in enumerate(_CODE.split(text)):
        if index % 2 == 0:
            prose = _TOKEN.sub(_as_prose, piece)
            written += prose.removeprefix("\n").lstrip(" ") if written.endswith("```\n") else prose
        elif piece.startswith("```"):
            # Slack's fences need no line of their own and name no language.
            code = _TOKEN.sub(_as_typed, piece[3:-3]).strip("\n")
            before = written.rstrip(" ").removesuffix("\n")
            written = f"{before}\n```\n{code}\n```\n"
        else:
            written += _TOKEN.sub(_as_typed, piece)
    return unescape(written).strip()  # Slack escapes only &, < and >


def _mention_of(user: str) -> str:
    return rf"<@{re.escape(user)}(?:\|[^<>]*)?>"


def _as_prose(token: re.Match[str]) -> str:
    target, label = token.groups()
    is_link = target.startswith(("http:", "https:", "mailto:"))
    # Slack links whatever looks like an address, and keeps what was typed as the label.
    if is_link and label and label not in (target, target.partition(":")[2].removeprefix("//")):
        return f"[{label}]({target})"
    return _as_typed(token)


def _as_typed(token: re.Match[str]) -> str:
    target, label = token.groups()
    if target[0] in "@#":
        return target[0] + (label or target[1:]).lstrip(target[0])
    if target.startswith("!date"):
        return label or ""
    if target[0] == "!":
        return "@" + (label or target[1:].rpartition("^")[2]).lstrip("@")
    if re.match(r"[a-zA-Z][\w+.-]*:", target):
        return label or target
    return token[0]
