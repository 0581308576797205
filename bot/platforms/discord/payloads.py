"""What is sent to Discord. Every message, edit and follow-up is built here, so none can ping or show a preview.

Buttons and forms are plain components rather than discord.py views, which live in one process's memory.
"""

import hashlib
import io
import json
import re
from typing import Any

import discord
from discord.http import Route

from bot.chat.posts import MAX_FIELD_CHARS, Button, Form, FormField, Post
from bot.platforms.discord.rendering import clip, content

Payload = dict[str, Any]

_ROW = discord.ComponentType.action_row.value
_STYLES = {
    "plain": discord.ButtonStyle.secondary,
    "primary": discord.ButtonStyle.primary,
    "danger": discord.ButtonStyle.danger,
}


def message(part: Post, *, private: bool = False) -> Payload:
    buttons = [_button(button, position) for position, button in enumerate(part.buttons)]
    return {
        "content": content(part),
        "components": [{"type": _ROW, "components": buttons[at : at + 5]} for at in range(0, len(buttons), 5)],
        "attachments": [{"id": "0", "filename": _file_name(part.upload.name)}] if part.upload else [],
        "allowed_mentions": {"parse": []},
        "flags": discord.MessageFlags(suppress_embeds=True, ephemeral=private).value,
    }


def modal(form: Form) -> Payload:
    rows = [{"type": _ROW, "components": [_text_input(field)]} for field in form.fields]
    return {"custom_id": f"{form.action}:0:{form.value}", "title": clip(form.title, 45), "components": rows}


def read_custom_id(custom_id: str) -> tuple[str, str]:
    """The action and the value."""
    action, _, rest = custom_id.partition(":")
    return action, rest.partition(":")[2]


def nonce(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:25]


async def submit(client: discord.Client, route: Route, payload: Payload, part: Post) -> Any:
    """Send the payload, with the part's file if it has one."""
    if not part.upload:
        return await client.http.request(route, json=payload)
    file = discord.File(io.BytesIO(part.upload.text.encode()), _file_name(part.upload.name))
    form: list[Payload] = [
        {"name": "payload_json", "value": json.dumps(payload)},
        {"name": "files[0]", "value": file.fp, "filename": file.filename, "content_type": "text/plain; charset=utf-8"},
    ]
    return await client.http.request(route, files=[file], form=form)


def _button(button: Button, position: int) -> Payload:
    return {
        "type": discord.ComponentType.button.value,
        "style": _STYLES[button.style].value,
        "label": clip(button.label, 80),
        "custom_id": f"{button.action}:{position}:{button.value}",  # No two of a message may be the same.
    }


def _text_input(field: FormField) -> Payload:
    return {
        "type": discord.ComponentType.text_input.value,
        "custom_id": field.name,
        "label": clip(field.label, 45),
        "style": (discord.TextStyle.paragraph if field.multiline else discord.TextStyle.short).value,
        "required": field.required,
        "max_length": MAX_FIELD_CHARS,
    } | ({"value": field.value[:MAX_FIELD_CHARS]} if field.value else {})


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)
