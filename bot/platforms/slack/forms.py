"""Forms as modals. A modal carries all that its submission needs, so it can be sent after a restart."""

import json
import time

from agent.text.plain import one_line, storable
from bot.chat.events import Click, Person
from bot.chat.posts import MAX_FIELD_CHARS, Form, FormField
from bot.platforms.slack.api import BotUser, Json
from bot.platforms.slack.events import place_of

TITLE_CHARS = 24
LABEL_CHARS = 2000


def modal(form: Form, opened_by: Click) -> Json:
    carried = [form.value, opened_by.place.channel, opened_by.place.thread, opened_by.message_id, opened_by.response]
    return {
        "type": "modal",
        "callback_id": form.action,
        "private_metadata": json.dumps(carried),
        "title": _label(form.title, TITLE_CHARS),
        "submit": _label(form.submit, TITLE_CHARS),
        "blocks": [_input(field) for field in form.fields],
    }


def read_submission(me: BotUser, body: Json) -> Click:
    """The sent form, with the place and the response URL of the button that opened it."""
    view = body["view"]
    value, channel, thread, message_id, response_url = json.loads(view["private_metadata"])
    return Click(
        action=view["callback_id"],
        value=value,
        place=place_of(me, channel, thread),
        id=body.get("trigger_id") or view["id"],
        author=Person("slack", me.team, body["user"]["id"]),
        sent_at=time.time(),
        message_id=message_id,
        fields={
            name: storable(entry.get("value") or "")
            for block in view["state"]["values"].values()
            for name, entry in block.items()
        },
        response=response_url,
    )


def _input(field: FormField) -> Json:
    element: Json = {
        "type": "plain_text_input",
        "action_id": field.name,
        "multiline": field.multiline,
        "max_length": MAX_FIELD_CHARS,
    }
    if field.value:
        element["initial_value"] = field.value[:MAX_FIELD_CHARS]
    label = _label(field.label, LABEL_CHARS)
    return {"type": "input", "block_id": field.name, "label": label, "optional": not field.required, "element": element}


def _label(text: str, limit: int) -> Json:
    return {"type": "plain_text", "text": one_line(text, limit)}
