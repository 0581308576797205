"""Posting a part exactly once.

Slack has no idempotency key, so each message carries the part's key in its metadata. A part is usually one message.
When it is more (plain pieces, or a message and its file), a repeated send adds only what is missing.
"""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeVar

from agent.core.request import ConversationRef
from bot.chat.platform import Gone, Refused
from bot.chat.posts import Post, Upload, lay_out
from bot.platforms.slack import files
from bot.platforms.slack.api import Api, BotUser, Json
from bot.platforms.slack.errors import LayoutRefused
from bot.platforms.slack.events import is_own, is_timestamp
from bot.platforms.slack.layout import plain, rich, split_post

log = logging.getLogger(__name__)

EVENT_TYPE = "footnote_post"
"""Slack drops metadata whose type has a dot in it."""
CLOCK_SKEW_SECONDS = 300
RESUME_SECONDS = 24 * 3600
"""How far back a send looks for the pieces of an earlier attempt."""

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class OwnPosts:
    """What the bot has posted in one place."""

    ids: dict[str, str]
    """By key."""
    files: list[tuple[str, Json]]
    """Each with its message's id."""

    def file_of(self, size: int, after: str) -> Json | None:
        """The first of that size after a message, since a file's own message can carry no key."""
        later = [(float(ts), file) for ts, file in self.files if float(ts) > float(after) and file.get("size") == size]
        return min(later, key=lambda found: found[0])[1] if later else None


async def with_or_without_buttons(write: Callable[[Json], Awaitable[T]], message: Json) -> T:
    """The words matter more than the buttons."""
    try:
        return await write(message)
    except LayoutRefused:
        if not message["blocks"]:
            raise
        log.warning("Slack refused a message's buttons, so it goes without them.")
        return await write(message | {"blocks": []})


class Poster:
    """The part of `Platform` that writes messages."""

    def __init__(self, api: Api, me: BotUser) -> None:
        self.api = api
        self.me = me

    async def send(self, place: ConversationRef, part: Post, key: str) -> str:
        if place.thread and not is_timestamp(place.thread):
            raise Refused("That conversation has no thread in Slack. Answer through its command instead.")
        if part.upload is None or not part.upload.text:
            return await self._send_words(place, part, key)
        sent = await self._sent_lately(place)
        message_id = sent.ids.get(key) or await self._send_words(place, part, key)
        if not sent.file_of(_size(part.upload), after=message_id):
            await self._send_file(place, part.upload, key, sent)
        return message_id

    async def find(self, place: ConversationRef, part: Post, key: str, since: float) -> str | None:
        try:
            sent = await self._sent(place, since - CLOCK_SKEW_SECONDS)
        except Gone:
            return None
        message_id = sent.ids.get(key)
        if message_id and part.upload and not sent.file_of(_size(part.upload), after=message_id):
            return None
        return message_id

    async def edit(self, place: ConversationRef, message_id: str, part: Post) -> None:
        """A part that went as several pieces is rewritten over all of them, so that no old words stay.

        One that has lost its file has it deleted.
        """
        try:
            pieces = [await lay_out(rich, part, place.thread)]
            mark = await self._update(place, message_id, pieces[0])
        except LayoutRefused:
            pieces = await lay_out(plain, part, place.thread)
            mark = await self._update_plainly(place, message_id, pieces[-1])
        earlier = str(mark.get("earlier", "")).split()
        if len(pieces) > len(earlier) + 1:
            log.warning("Slack refused an edit's layout, and only its beginning fits a plain message.")
            last = pieces[len(earlier)]["text"] + "\n…"
            blocks = pieces[-1]["blocks"]
            blocks = blocks and [blocks[0] | {"text": blocks[0]["text"] | {"text": last}}, *blocks[1:]]
            await self._update_plainly(place, message_id, {"text": last, "blocks": blocks})
        for earlier_id, piece in zip_longest(earlier, pieces[:-1][: len(earlier)]):
            with suppress(Gone):
                if piece:
                    await self._update(place, earlier_id, piece)
                else:
                    await self._delete(place, earlier_id)
        if "file_bytes" in mark and not part.upload:
            await self._delete_file(place, message_id, mark)

    async def delete(self, place: ConversationRef, message_id: str) -> None:
        """Only an edit's reply tells of earlier pieces, so the message is blanked first."""
        await self.edit(place, message_id, Post(""))
        await self._delete(place, message_id)

    async def _delete(self, place: ConversationRef, message_id: str) -> None:
        request = self.api.client.chat_delete(channel=place.channel, ts=message_id)
        await self.api.call(f"delete a message in {place.channel}", request)

    async def _delete_file(self, place: ConversationRef, message_id: str, mark: Json) -> None:
        """Or the messages that were posted in its stead."""
        try:
            sent = await self._sent(place, float(message_id) - 1)
            if file := sent.file_of(int(mark["file_bytes"]), after=message_id):
                await self.api.call("delete a file", self.api.client.files_delete(file=file["id"]))
            for key, ts in sent.ids.items():
                if key.startswith(f"{mark['key']}/file"):
                    await self._delete(place, ts)
        except Refused as refusal:
            log.warning("%s The file of a withdrawn post stays in %s; delete it by hand.", refusal, place.key)

    async def _send_words(self, place: ConversationRef, part: Post, key: str) -> str:
        mark = {"key": key} | ({"file_bytes": str(_size(part.upload))} if part.upload else {})
        try:
            return await self._post(place, await lay_out(rich, part, place.thread), mark)
        except LayoutRefused as refusal:
            log.info("Sending as plain text: %s", refusal)
        *pieces, last = await lay_out(plain, part, place.thread)
        done = (await self._sent_lately(place)).ids if pieces else {}
        earlier = [
            done.get(f"{key}/piece{n}") or await self._post(place, piece, {"key": f"{key}/piece{n}"})
            for n, piece in enumerate(pieces)
        ]
        # The key itself goes on the last piece, so `find` reports only a whole part.
        mark |= {"earlier": " ".join(earlier)} if earlier else {}
        return await with_or_without_buttons(lambda message: self._post(place, message, mark), last)

    async def _send_file(self, place: ConversationRef, file: Upload, key: str, sent: OwnPosts) -> None:
        try:
            await files.upload(self.api, place, file)
        except Refused as refusal:
            log.warning("%s The file's text is posted instead.", refusal)
            for n, part in enumerate(await lay_out(split_post, Post(file.text))):
                if f"{key}/file{n}" not in sent.ids:
                    await self._send_words(place, part, f"{key}/file{n}")

    async def _post(self, place: ConversationRef, message: Json, mark: Json) -> str:
        request = self.api.client.chat_postMessage(
            channel=place.channel,
            thread_ts=place.thread or None,
            text=message["text"],
            blocks=message["blocks"] or None,
            metadata={"event_type": EVENT_TYPE, "event_payload": mark},
            unfurl_links=False,
            unfurl_media=False,
        )
        return str((await self.api.call(f"post in {place.channel}", request))["ts"])

    async def _update(self, place: ConversationRef, message_id: str, message: Json) -> Json:
        """Returns the message's mark: its key, the ids of the pieces that went before it, and its file's size."""
        request = self.api.client.chat_update(channel=place.channel, ts=message_id, **message)
        reply = await self.api.call(f"edit a message in {place.channel}", request)
        return _mark(reply.get("message") or {})

    async def _update_plainly(self, place: ConversationRef, message_id: str, message: Json) -> Json:
        return await with_or_without_buttons(lambda plainer: self._update(place, message_id, plainer), message)

    async def _sent_lately(self, place: ConversationRef) -> OwnPosts:
        try:
            return await self._sent(place, time.time() - RESUME_SECONDS)
        except Refused:  # Being unable to read is no reason to stay silent.
            return OwnPosts({}, [])

    async def _sent(self, place: ConversationRef, since: float) -> OwnPosts:
        client = self.api.client
        method = client.conversations_replies if place.thread else client.conversations_history
        thread = {"ts": place.thread} if place.thread else {}
        messages = await self.api.pages(
            f"read {place.channel}",
            method,
            "messages",
            channel=place.channel,
            oldest=f"{max(since, 0):.6f}",
            include_all_metadata=True,
            **thread,
        )
        own = [post for post in messages if is_own(self.me, post)]
        return OwnPosts(
            {_mark(post)["key"]: post["ts"] for post in own if "key" in _mark(post)},
            [(post["ts"], file) for post in own for file in post.get("files") or ()],
        )


def _size(file: Upload) -> int:
    return len(file.text.encode())


def _mark(message: Json) -> Json:
    metadata = message.get("metadata") or {}
    return (metadata.get("event_payload") or {}) if metadata.get("event_type") == EVENT_TYPE else {}
