"""A post as Slack messages, within Slack's limits."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from agent.text.plain import one_line
from bot.chat.markdown import split
from bot.chat.posts import Button, Post
from bot.platforms.slack.api import Json
from bot.platforms.slack.dialects import mrkdwn, standard

BLOCKS_BYTES = 11_500
"""Markdown blocks hold 12,000 characters a message, and all its blocks together are refused from about 13,200."""
TEXT_BYTES = 3_900
"""An edit's `text` is refused past 4,000."""
SECTION_BYTES = 2_900
"""A text object holds 3,000 characters."""
LABEL_CHARS = 75
ROW_BUTTONS = 25
NOTHING = "…"
"""Slack refuses a message without text."""


def split_post(post: Post) -> list[Post]:
    room = BLOCKS_BYTES - _size(_button_rows(post.buttons, ""))
    parts = [Post(text) for text in split(post.text, room, _body_size)] or [Post("")]
    for footer in split(post.footer, room, _mrkdwn_size):
        if not parts[-1].footer and _body_size(parts[-1].text) + _mrkdwn_size(footer) <= room + _size(""):
            parts[-1] = replace(parts[-1], footer=footer)
        else:
            parts.append(Post("", footer))
    return [*parts[:-1], replace(parts[-1], buttons=post.buttons, upload=post.upload, ping=post.ping)]


def rich(part: Post, thread: str = "") -> Json:
    """The message as it should look. Its `text` is what notifications and screen readers give."""
    if part.ping:
        return plain(part)[0]
    body = standard(part.text)
    return _message(part, [{"type": "markdown", "text": body}] if body else [], thread)


def in_sections(part: Post, thread: str = "") -> Json:
    """For answering a command or click. Slack's webhooks meet a markdown block with an empty 500."""
    return _message(part, [{"type": "section", "text": _text_object(piece)} for piece in _pieces(part.text)], thread)


def plain(part: Post, thread: str = "") -> list[Json]:
    """Smaller messages, for when Slack refuses the rich one. Only the last has blocks, and only to hold buttons."""
    texts: list[str] = []
    for markdown in (part.text, part.footer):
        for piece in _pieces(markdown):
            if texts and _size(f"{texts[-1]}\n{piece}") <= SECTION_BYTES:
                texts[-1] += f"\n{piece}"
            else:
                texts.append(piece)
    messages: list[Json] = [{"text": text, "blocks": []} for text in texts or [_stand_in(part)]]
    mentions = (f"<!subteam^{one}>" if one.startswith("S") else f"<@{one}>" for one in part.ping)
    messages[0]["text"] = " ".join([*mentions, messages[0]["text"]])
    if part.buttons:
        section = {"type": "section", "text": _text_object(messages[-1]["text"])}
        messages[-1]["blocks"] = [section, *_button_rows(part.buttons, thread)]
    return messages


def read_button(action: Json) -> tuple[str, str, str]:
    """The action, value and thread of a pressed button."""
    name = str(action.get("action_id", "")).partition(":")[0]
    return name, action.get("value", ""), str(action.get("block_id", "")).partition("@")[2]


def _message(part: Post, body: list[Json], thread: str) -> Json:
    notes = _pieces(part.footer)
    text = _cut("\n".join(filter(None, [mrkdwn(part.text), *notes]))) or _stand_in(part)
    small_print = [{"type": "context", "elements": [_text_object(note)]} for note in notes]
    return {"text": text, "blocks": body + small_print + _button_rows(part.buttons, thread)}


def _pieces(markdown: str) -> list[str]:
    """As mrkdwn, each within a text object's limit."""
    return list(filter(None, map(mrkdwn, split(markdown, SECTION_BYTES, _mrkdwn_size))))


def _button_rows(buttons: Sequence[Button], thread: str) -> list[Json]:
    """The thread rides in the row's id, because a click on an ephemeral message does not say where it was."""
    elements = [_button(button, index) for index, button in enumerate(buttons)]
    return [
        {"type": "actions", "block_id": f"buttons{start}@{thread}", "elements": elements[start : start + ROW_BUTTONS]}
        for start in range(0, len(elements), ROW_BUTTONS)
    ]


def _button(button: Button, index: int) -> Json:
    label = {"type": "plain_text", "text": one_line(button.label, LABEL_CHARS)}
    element: Json = {"type": "button", "action_id": f"{button.action}:{index}", "text": label}
    if button.value:
        element["value"] = button.value
    if button.style != "plain":
        element["style"] = button.style
    return element


def _text_object(text: str) -> Json:
    """Without `verbatim`, Slack turns a bare `@here` into a ping."""
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _stand_in(part: Post) -> str:
    return mrkdwn(part.upload.name) if part.upload else NOTHING


def _cut(text: str) -> str:
    if len(encoded := text.encode()) <= TEXT_BYTES:
        return text
    return re.sub(r"<[^>]*$|&\w*$", "", encoded[:TEXT_BYTES].decode(errors="ignore")) + "…"


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode())


def _body_size(markdown: str) -> int:
    return _size(standard(markdown))


def _mrkdwn_size(markdown: str) -> int:
    return _size(mrkdwn(markdown))
