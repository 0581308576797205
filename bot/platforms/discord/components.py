"""Posts and forms as discord.py takes them. Every message is built here, so no words can ping or show a preview.

Each view is stopped before it is sent. discord.py would otherwise keep it in this process's memory, whereas a click
may reach any gateway, at any later time, and is known by its custom id alone.
"""

import io
import re
from typing import Any

import discord
from discord import ui
from discord.http import MultipartParameters, handle_message_parameters

from bot.chat.posts import MAX_FIELD_CHARS, Form, Post
from bot.platforms.discord.rendering import clip, content

_STYLES = {
    "plain": discord.ButtonStyle.secondary,
    "primary": discord.ButtonStyle.primary,
    "danger": discord.ButtonStyle.danger,
}


def message(part: Post) -> dict[str, Any]:
    """The arguments of a send. They serve once, since sending uses up the file."""
    view = ui.View()
    for position, button in enumerate(part.buttons):
        custom_id = f"{button.action}:{position}:{button.value}"  # No two of a message may be the same.
        view.add_item(ui.Button(style=_STYLES[button.style], label=clip(button.label, 80), custom_id=custom_id))
    view.stop()
    uploads = [part.upload] if part.upload else []
    return {
        "content": content(part),
        "view": view,
        "files": [discord.File(io.BytesIO(file.text.encode()), re.sub(r"[^\w.-]", "_", file.name)) for file in uploads],
        "allowed_mentions": _allowed(part),
        "suppress_embeds": True,
    }


def _allowed(part: Post) -> discord.AllowedMentions:
    users = [discord.Object(one) for one in part.ping if one.isdecimal()]
    roles = [discord.Object(one.removeprefix("role:")) for one in part.ping if not one.isdecimal()]
    return discord.AllowedMentions(everyone=False, users=users or False, roles=roles or False, replied_user=False)


def edit(part: Post) -> MultipartParameters:
    """The body of an edit, for use in a `with`. discord.py's own edits cannot say that previews stay off."""
    arguments = message(part)
    flags = discord.MessageFlags(suppress_embeds=arguments.pop("suppress_embeds"))
    return handle_message_parameters(**arguments, flags=flags)


def modal(form: Form) -> ui.Modal:
    dialog = ui.Modal(title=clip(form.title, 45), custom_id=f"{form.action}:0:{form.value}")
    for field in form.fields:
        box: ui.TextInput[ui.Modal] = ui.TextInput(
            custom_id=field.name,
            style=discord.TextStyle.paragraph if field.multiline else discord.TextStyle.short,
            default=field.value[:MAX_FIELD_CHARS] or None,
            required=field.required,
            max_length=MAX_FIELD_CHARS,
        )
        dialog.add_item(ui.Label(text=clip(field.label, 45), component=box))
    dialog.stop()
    return dialog


def read_custom_id(custom_id: str) -> tuple[str, str]:
    """The action and the value."""
    action, _, rest = custom_id.partition(":")
    return action, rest.partition(":")[2]
