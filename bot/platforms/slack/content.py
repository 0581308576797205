"""All that a reader sees of a Slack message, in Slack's own markup: its text, blocks and legacy attachments."""

from collections.abc import Iterable
from xml.sax.saxutils import escape

from bot.platforms.slack.api import Json

_INLINE = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
_PARTS = ("title", "subtitle", "text", "body", "description", "fields", "elements", "child_blocks")


def is_shared_message(attachment: Json) -> bool:
    """Forwarded, or shown beneath a link to it."""
    return any(attachment.get(flag) for flag in ("is_share", "is_msg_unfurl", "is_reply_unfurl"))


def is_shown_to_all(copy: Json, channel: str, *, shared: bool) -> bool:
    """Slack gives an app a linked message's words even where it hides them from some who read the channel."""
    source = copy.get("channel_id") or ""
    if source == channel:
        return True
    is_out_of_reach = shared or source.startswith("D")
    return not (copy.get("private_channel_prompt") or (is_out_of_reach and not copy.get("is_share")))


def typed(post: Json) -> str:
    """A person's text holds all that they wrote but a pasted table. A link's preview is not theirs."""
    holders = [post, *(item for item in post.get("attachments") or () if not is_shared_message(item))]
    tables = (block for holder in holders for block in holder.get("blocks") or () if block.get("type") == "table")
    return _lines([post.get("text"), *map(_block, tables)])


def shown(post: Json) -> str:
    """Of an app's post. Beside blocks, its text is only what a notification says."""
    attached = (attachment(item) for item in post.get("attachments") or () if not is_shared_message(item))
    return _lines([_blocks(post) or post.get("text"), *attached])


def attachment(item: Json) -> str:
    fields = (": ".join(filter(None, [field.get("title"), field.get("value")])) for field in item.get("fields") or ())
    copied = _lines(_blocks(copy.get("message") or {}) for copy in item.get("message_blocks") or ())
    nested = (attachment(inner) for inner in item.get("attachments") or () if not is_shared_message(inner))
    parts = [item.get("pretext"), item.get("title"), copied or item.get("text"), *fields, _blocks(item), *nested]
    return _lines(parts) or ("" if item.get("files") else item.get("fallback") or "")


def _blocks(holder: Json) -> str:
    return _lines(map(_block, holder.get("blocks") or ()))


def _block(node: Json | list[Json] | str | None) -> str:
    """A kind that is new to us is read through the parts that the others have. Buttons and menus say nothing."""
    if not isinstance(node, dict):
        return _lines(map(_block, node)) if isinstance(node, list) else node or ""
    kind = node.get("type")
    if kind in ("actions", "context_actions", "input"):
        return ""
    if kind == "table":
        return _lines(" | ".join(map(_block, row)) for row in node.get("rows") or ())
    if kind in _INLINE:
        words = "".join(map(_inline, node.get("elements") or ()))
        return f"```{words}```" if kind == "rich_text_preformatted" else words
    return _lines(_block(node.get(part)) for part in _PARTS)


def _inline(element: Json) -> str:
    match element.get("type"):
        case "user":
            return f"<@{element.get('user_id')}>"
        case "channel":
            return f"<#{element.get('channel_id')}>"
        case "link" if element.get("text"):
            return f"<{escape(element.get('url', ''))}|{escape(element['text'])}>"
    words = escape(element.get("text") or element.get("url") or element.get("fallback") or "")
    return f"`{words}`" if (element.get("style") or {}).get("code") else words


def _lines(parts: Iterable[str | None]) -> str:
    return "\n".join(filter(None, parts))
