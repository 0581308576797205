"""Slack's payloads as platform-neutral events. Pure, so nothing stands between an event and its commit."""

import re
import time
from typing import Literal

from agent.core.request import ConversationRef
from agent.text.plain import storable
from bot.chat.events import Click, Command, File, Message, Person
from bot.platforms.slack import content
from bot.platforms.slack.api import BotUser, Json
from bot.platforms.slack.layout import read_button
from bot.platforms.slack.markup import mentions, to_markdown

COMMANDS: dict[str, Literal["ask", "research", "footnote"]] = {
    "/ask": "ask",
    "/research": "research",
    "/footnote": "footnote",
}
ASKER_ONLY = "asker-only:"
"""Marks a command's response URL through which nothing may be shown to others."""

_HUMAN_SUBTYPES = (None, "file_share", "thread_broadcast", "me_message")
_SLACK_ITSELF = ("USLACKBOT", "USLACK")

# Phones and Macs turn two hyphens into a dash.
_PRIVATE_FLAG = re.compile(r"^(?:--|[—–])private(?:\s+|$)|\s+(?:--|[—–])private$|^private(?:ly)?\s*(?:[:,]\s*|$)", re.I)
_PRIVATE_WORD = re.compile(r"private(?:ly)?\s+(\S.*)", re.IGNORECASE | re.DOTALL)
_SENTENCE_OPENER = re.compile(
    r"(?:how|what|why|when|where|who|whom|whose|which|can|could|do|does|did|is|are|am|was|were|will|would|should|may"
    r"|must|has|have|i|my|we|our|the|an?|please|help|tell|explain|show|if)\b",
    re.IGNORECASE,
)


def place_of(me: BotUser, channel: str, thread: str = "") -> ConversationRef:
    """The workspace is the token's. A payload's own team may be a guest's, an organisation's or null."""
    return ConversationRef("slack", me.team, channel, thread)


def is_timestamp(text: str) -> bool:
    return re.fullmatch(r"\d+\.\d+", text) is not None


def is_human(post: Json) -> bool:
    has_author = post.get("user") not in (None, *_SLACK_ITSELF)
    return has_author and post.get("subtype") in _HUMAN_SUBTYPES and not post.get("bot_id")


def reply_place(me: BotUser, channel: str, post: Json) -> ConversationRef:
    thread = post.get("thread_ts") or (post["ts"] if _has_threads(me, channel) else "")
    return place_of(me, channel, thread)


def is_own(me: BotUser, post: Json) -> bool:
    return post.get("user") == me.user or post.get("bot_id") == me.bot


def read_message(me: BotUser, channel: str, post: Json, *, shared: bool = False) -> Message | None:
    """The same value for a mention's `message` and `app_mention` copies; None for its own posts and for notices."""
    if is_own(me, post) or post.get("subtype") not in (*_HUMAN_SUBTYPES, "bot_message"):
        return None
    place, by_app = reply_place(me, channel, post), not is_human(post)
    profile = post.get("user_profile") or post.get("bot_profile") or {}
    name = post.get("username") or profile.get("display_name") or profile.get("real_name") or profile.get("name")
    author = _person(me, post.get("user") or post.get("bot_id") or "", name or "")
    is_mention = post.get("type") == "app_mention" or mentions(post.get("text") or "", me.user)
    copies = [
        copy
        for copy in filter(content.is_shared_message, post.get("attachments") or ())
        if is_direct(channel) or content.is_shown_to_all(copy, channel, shared=shared)
    ]
    return Message(
        place=place,
        id=post["ts"],
        author=author,
        text=to_markdown(content.shown(post) if by_app else content.typed(post), me.user),
        sent_at=float(post["ts"]),
        addressed=is_mention and not by_app,
        direct=is_direct(channel),
        opens_thread=place.thread == post["ts"] and _has_threads(me, channel),
        shared=shared,
        files=_files(post),
        quotes=tuple(_quote(me, place, copy, author) for copy in copies),
        by_app=by_app,
    )


def read_command(me: BotUser, body: Json) -> Command:
    name, text = COMMANDS[body["command"]], to_markdown(body.get("text") or "", me.user)
    text, private = read_privacy(text) if name == "ask" else (text, False)
    direct = is_direct(body["channel_id"])
    return Command(
        name=name,
        place=place_of(me, body["channel_id"]),
        id=body["trigger_id"],
        author=_person(me, body["user_id"]),
        text=text,
        sent_at=time.time(),
        # It may have been typed to another person, who need not be allowed to read what the asker may.
        response=(ASKER_ONLY if direct else "") + body["response_url"],
        direct=direct,
        private=private,
    )


def read_privacy(text: str) -> tuple[str, bool]:
    """The question, and whether it is for the asker's eyes only.

    "private keys: where are they kept?" may be about private keys, or a private question about keys. It keeps every
    word and is answered privately, which is harmless under either reading.
    """
    if _PRIVATE_FLAG.search(text):
        return _PRIVATE_FLAG.sub("", text, count=1), True
    if opening := _PRIVATE_WORD.fullmatch(text):
        return (opening[1] if _SENTENCE_OPENER.match(opening[1]) else text), True
    return text, False


def read_click(me: BotUser, body: Json) -> Click:
    pressed = body["actions"][0]
    action, value, thread = read_button(pressed)
    container, message = body.get("container") or {}, body.get("message") or {}
    message_id = container.get("message_ts") or message.get("ts") or ""
    thread = message.get("thread_ts") or container.get("thread_ts") or thread
    channel = container.get("channel_id") or body["channel"]["id"]
    return Click(
        action=action,
        value=storable(value),
        place=place_of(me, channel, "" if thread == message_id else thread),
        id=body.get("trigger_id") or pressed["action_ts"],
        author=_person(me, body["user"]["id"]),
        sent_at=time.time(),
        message_id="" if container.get("is_ephemeral") else message_id,
        response=body.get("response_url", ""),
    )


def read_shortcut(me: BotUser, body: Json) -> Click:
    channel, post = body["channel"]["id"], body["message"]
    return Click(
        action=body["callback_id"],
        value="",
        place=place_of(me, channel, post.get("thread_ts", "")),
        id=body["trigger_id"],
        author=_person(me, body["user"]["id"]),
        sent_at=time.time(),
        response=body.get("response_url", ""),
        target=read_message(me, channel, post),
    )


def is_direct(channel: str) -> bool:
    """An `app_mention` and a command carry no `channel_type`."""
    return channel.startswith("D")


def _has_threads(me: BotUser, channel: str) -> bool:
    return me.has_pane or not is_direct(channel)


def _person(me: BotUser, user: str, name: str = "") -> Person:
    return Person("slack", me.team, user, storable(name))


def _quote(me: BotUser, place: ConversationRef, copy: Json, forwarder: Person) -> Message:
    """Words that no person is named for count as the forwarder's."""
    user = copy.get("author_id") or ""
    is_named = user.startswith(("U", "W")) and user not in (me.user, *_SLACK_ITSELF)
    author = _person(me, user, copy.get("author_name") or "") if is_named else forwarder
    text = to_markdown(content.attachment(copy), me.user)
    return Message(place, str(copy.get("ts") or ""), author, text, sent_at=0, files=_files(copy))


def _files(post: Json) -> tuple[File, ...]:
    return tuple(_file(file) for file in post.get("files") or () if file.get("mode") != "tombstone")


def _file(file: Json) -> File:
    """A file from another organisation comes as an id alone, which then stands for its URL."""
    url = file.get("url_private_download") or file.get("url_private") or file.get("id", "")
    name = storable(file.get("name") or file.get("title") or file.get("id", ""))
    return File(name, url, int(file.get("size") or 0), file.get("mimetype") or "")
