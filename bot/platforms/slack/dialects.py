"""Parsed Markdown, written in Slack's two dialects so that nobody is pinged."""

import re
from xml.sax.saxutils import escape as escape_xml

from agent.text.plain import escape
from bot.chat.markdown import Renderer

BREAK = "\u200b"
"""A zero-width space. It is invisible, and Slack sees no mention across it."""

_MENTION_TOKEN = re.compile(r"(<|&lt;|&#0*60;|&#x0*3c;)(?=@\w|!(?:here|channel|everyone|group|subteam))", re.IGNORECASE)
_BARE_MENTION = re.compile(r"(?<![^\W_])@(?=(?:here|channel|everyone)(?![^\W_])|[\w.-]++(?!/)|$)", re.IGNORECASE)
_NEEDLESS_ESCAPE = re.compile(r"\\(\[\d+)\\(\])(?![(:])|(?<=\S )\\([<>])(?= )")


class _Standard(Renderer):
    """For a markdown block, which has no switch that turns mentions off."""

    def text(self, text: str) -> str:
        return _NEEDLESS_ESCAPE.sub(r"\1\2\3", escape(_defuse_prose(text)))

    def render(self, markdown: str) -> str:
        return _MENTION_TOKEN.sub(rf"\1{BREAK}", super().render(markdown))


class _Mrkdwn(Renderer):
    """For small print, notifications and plain messages. An escaped `<` starts no mention."""

    def text(self, text: str) -> str:
        return escape_xml(_defuse_prose(text))

    def code(self, code: str) -> str:
        return escape_xml(code) if "`" in code else f"`{escape_xml(code)}`"

    def code_block(self, code: str, language: str) -> str:
        unfenced = re.sub("(?<=``)(?=`)", BREAK, code)
        return f"```\n{escape_xml(unfenced)}\n```"

    def strong(self, inner: str) -> str:
        return f"*{inner}*"

    def emphasis(self, inner: str) -> str:
        return f"_{inner}_"

    def strike(self, inner: str) -> str:
        return f"~{inner}~"

    def link(self, label: str, url: str) -> str:
        target = escape_xml(url.replace("|", "%7C"))
        return f"<{target}|{label}>" if label else f"<{target}>"

    def heading(self, inner: str, level: int) -> str:
        return f"*{inner.strip('*')}*"

    def item(self, marker: str, inner: str) -> str:
        marker = "•" if marker == "-" else marker
        # Slack keeps indentation inside a fence, where it would change the code.
        return f"{marker} {inner}" if "```" in inner else super().item(marker, inner)

    def quote(self, inner: str) -> str:
        return inner if "```" in inner else super().quote(inner)

    def rule(self) -> str:
        return "───"


standard = _Standard().render
mrkdwn = _Mrkdwn().render


def _defuse_prose(text: str) -> str:
    """A user group is pinged by its bare handle too. E-mail addresses and `@scope/package` are left alone."""
    return _BARE_MENTION.sub(f"@{BREAK}", _MENTION_TOKEN.sub(rf"\1{BREAK}", text))
