"""Discord's REST API."""

import json
import time

from aiohttp import web

from tests.standins.chat import Dialog, Posted
from tests.standins.discord_rules import (
    EPHEMERAL,
    LOADING,
    Refusal,
    check_command,
    check_message,
    check_modal,
    inputs,
    reply,
    require,
    show,
)


class Rest:
    def __init__(self, discord):
        self.discord = discord
        self.nonces = {}
        message, original = "/channels/{channel}/messages/{message}", "/webhooks/{app}/{token}/messages/@original"
        for method, path, operation, handler in [
            ("GET", "/users/@me", None, lambda **_: discord.user_json(discord.bot)),
            ("GET", "/oauth2/applications/@me", None, lambda **_: discord.application_json()),
            ("GET", "/users/@me/guilds", "lookup", lambda **_: [discord.guild_json()]),
            ("POST", "/users/@me/channels", "lookup", self.open_direct),
            ("GET", "/users/{user}", "lookup", lambda user, **_: discord.user_json(user)),
            ("GET", "/guilds/{guild}", "lookup", self.guild),
            ("GET", "/guilds/{guild}/members/{user}", "lookup", self.member),
            ("PUT", "/applications/{app}/commands", None, self.register),
            ("GET", "/channels/{channel}", "lookup", lambda channel, **_: discord.channel_json(self.seen(channel))),
            ("PATCH", "/channels/{channel}", None, self.edit_thread),
            ("GET", "/guilds/{guild}/threads/active", "history", self.active_threads),
            ("GET", "/channels/{channel}/threads/archived/public", "history", self.archived_threads),
            ("POST", "/channels/{channel}/typing", None, self.typing),
            ("GET", "/channels/{channel}/messages", "history", self.history),
            ("POST", "/channels/{channel}/messages", "send", self.send),
            ("GET", message, None, self.fetch),
            ("PATCH", message, "edit", self.edit),
            ("DELETE", message, None, self.delete),
            ("POST", message + "/threads", "thread", self.open_thread),
            ("POST", "/interactions/{id}/{token}/callback", None, self.callback),
            ("POST", "/webhooks/{app}/{token}", "send", self.follow_up),
            ("GET", original, None, self.original),
            ("PATCH", original, "send", self.edit_original),
        ]:
            discord.app.router.add_route(method, "/api/v10" + path, self._route(operation, handler))
        discord.app.router.add_get("/attachments/{id}/{name}", self.download)

    def _route(self, operation, handler):
        async def handle(request):
            body, files = {}, {}
            if request.content_type == "multipart/form-data":
                form = await request.post()
                body = json.loads(form["payload_json"])
                files = {file.filename: file.file.read() for name, file in form.items() if name.startswith("files")}
            elif request.can_read_body:
                body = await request.json()

            async def perform():
                try:
                    signed = request.headers.get("Authorization") == f"Bot {self.discord.token}"
                    if not signed and "token" not in request.match_info:
                        raise Refusal(401, 0, "401: Unauthorized")
                    response = reply(handler(**request.match_info, body=body, files=files, query=request.query))
                except Refusal as refusal:
                    # Asking is the only way to learn that a thread is not open yet.
                    if request.match_info.get("channel") not in self.discord.messages or refusal.response.status != 404:
                        self.discord.refusals.append(str(refusal))
                    return refusal.response
                await self.discord.flush()
                return response

            channel = request.match_info.get("channel")
            if channel and channel not in self.discord.channels and channel not in self.discord.threads:
                return await perform()  # A fault is kept for a request that can succeed.
            return await self.discord.with_faults("upload" if files else operation, request, perform)

        return handle

    def seen(self, channel):
        parent = self.discord.channels.get(self.discord.parent(channel))
        if not parent:
            raise Refusal(404, 10003, "Unknown Channel")
        if not parent.joined:
            raise Refusal(403, 50001, "Missing Access")
        return channel

    def permitted(self, operation):
        if operation in self.discord.denied:
            raise Refusal(403, 50013, "Missing Permissions")

    def guild(self, guild, **_):
        if guild != self.discord.workspace:
            raise Refusal(404, 10004, "Unknown Guild")
        return self.discord.guild_json()

    def member(self, user, **_):
        if user != self.discord.bot and (user not in self.discord.users or self.discord.users[user].guest):
            raise Refusal(404, 10007, "Unknown Member")
        return self.discord.member_json(user)

    def open_direct(self, body, **_):
        return self.discord.channel_json(self.discord.direct_channel(str(body["recipient_id"])))

    def register(self, body, **_):
        for command in body:
            check_command(command)
        self.discord.commands = {command["name"]: command for command in body}
        return body

    def edit_thread(self, channel, body, **_):
        thread = self.discord.threads[self.seen(channel)]
        if thread.locked and not self.discord.manages_threads:
            raise Refusal(403, 160005, "Thread is locked")
        if (tags := body.get("applied_tags")) is not None:
            if thread.owner and not self.discord.manages_threads:
                raise Refusal(403, 50013, "Missing Permissions")
            if body.get("archived", thread.archived):
                raise Refusal(400, 50083, "Thread is archived")
            require(len(tags) <= 5 and set(tags) <= set(self.discord.tags[thread.parent].values()), "applied_tags")
            thread.tags = tags
        thread.archived = body.get("archived", thread.archived)
        return self.discord.channel_json(channel)

    def active_threads(self, **_):
        active = [name for name, thread in self.discord.threads.items() if not thread.archived]
        return {"threads": list(map(self.discord.channel_json, active)), "members": []}

    def archived_threads(self, channel, query, **_):
        self.permitted("history")
        require(2 <= (limit := int(query.get("limit", 50))) <= 100, "limit")
        wanted, size = (self.seen(channel), True, False), min(limit, self.discord.page_size)
        names = [n for n, one in self.discord.threads.items() if (one.parent, one.archived, one.private) == wanted]
        found = map(self.discord.channel_json, sorted(names, key=int, reverse=True))
        found = [one for one in found if one["thread_metadata"]["archive_timestamp"] < query.get("before", "9")]
        return {"threads": found[:size], "members": [], "has_more": len(found) > size}

    def typing(self, channel, **_):
        self.discord.worked_on.append(self.seen(channel))

    def history(self, channel, query, **_):
        self.seen(channel)
        self.permitted("history")
        require(1 <= (limit := int(query.get("limit", 50))) <= 100, "limit")
        after, before = int(query.get("after", 0)), int(query.get("before", 2**64))
        found = [m for m in self.discord.messages.values() if m["channel_id"] == channel]
        found = [self._as_fetched(message) for message in found if after < int(message["id"]) < before]
        return (found[:limit] if "after" in query else found[-limit:])[::-1]

    def fetch(self, channel, message, **_):
        self.permitted("history")
        return self._as_fetched(self._stored(channel, message))

    def _stored(self, channel, message):
        if self.discord.messages.get(message, {}).get("channel_id") != self.seen(channel):
            raise Refusal(404, 10008, "Unknown Message")
        return self.discord.messages[message]

    def _as_fetched(self, message):
        shown = message if self.discord.content_intent else self.discord.without_content(message)
        return {name: value for name, value in shown.items() if name not in ("guild_id", "member", "nonce")}

    def send(self, channel, body, files, **_):
        discord = self.discord
        parent, thread = discord.channels[discord.parent(self.seen(channel))], discord.threads.get(channel)
        self.permitted("send")
        if files:
            self.permitted("upload")
        if parent.archived:
            raise Refusal(
                403, *((50007, "Cannot message this user") if parent.direct else (50013, "Missing Permissions"))
            )
        if channel in discord.forums:
            raise Refusal(400, 50008, "Cannot send messages in a non-text channel")
        if thread and thread.locked:
            raise Refusal(403, 160005, "Thread is locked")
        if thread and (code := discord.thread_refusals.get("post")):
            raise Refusal(403, code, "Missing Access")
        if thread and thread.unready:
            thread.unready -= 1
            raise Refusal(403, 40058, "Cannot message this thread until after the post author has sent a message")
        check_message(body, files)
        earlier, at = self.nonces.get(body.get("nonce"), (None, 0))
        if earlier and body.get("enforce_nonce") and time.monotonic() - at < discord.nonce_seconds:
            return earlier
        if thread:
            thread.archived = False
        message = self._publish(channel, body, files)
        if "nonce" in body:
            self.nonces[body["nonce"]] = message, time.monotonic()
        return message

    def _publish(self, channel, body, files):
        discord = self.discord
        message = discord.store(channel, discord.bot, body.get("content", ""), components=body.get("components", []))
        if reference := body.get("message_reference"):
            message |= {"type": 19, "message_reference": reference | {"channel_id": channel}}
        post = Posted(message["id"], discord.parent(channel), channel if channel in discord.threads else "", "")
        show(post, body, files)
        discord.posted.append(post)
        discord.pending.append(("MESSAGE_CREATE", message))
        return message

    def _changeable(self, channel, message):
        stored, thread = self._stored(channel, message), self.discord.threads.get(channel)
        if stored["author"]["id"] != self.discord.bot:
            raise Refusal(403, 50005, "Cannot edit a message authored by another user")
        if thread and thread.archived:
            raise Refusal(400, 50083, "Thread is archived")
        return stored, next(post for post in self.discord.posted if post.id == message)

    def edit(self, channel, message, body, files, **_):
        stored, post = self._changeable(channel, message)
        check_message(body, files)
        post.edits.append(post.text)
        show(post, body, files)
        stored |= {"content": body.get("content", ""), "components": body.get("components", [])}
        return stored

    def delete(self, channel, message, **_):
        self.discord.posted.remove(self._changeable(channel, message)[1])
        del self.discord.messages[message]

    def open_thread(self, channel, message, body, **_):
        self._stored(channel, message)
        self.permitted("thread")
        if channel in self.discord.threads or self.discord.channels[channel].direct:
            raise Refusal(400, 50024, "Cannot execute action on this channel type")
        if message in self.discord.threads:
            raise Refusal(400, 160004, "A thread has already been created for this message")
        require(1 <= len(body["name"]) <= 100, "name")
        if code := self.discord.thread_refusals.get("open"):
            raise Refusal(403 if code < 100_000 else 400, code, "No thread can be opened")
        if self.discord.blocked_word and self.discord.blocked_word in body["name"]:
            raise Refusal(400, 200001, "Title was blocked by automatic moderation")
        return self.discord.channel_json(self.discord.add_thread(channel, body["name"], message))

    def callback(self, id, token, body, files, **_):
        interaction, data = self.discord.interactions[token], body.get("data", {})
        if interaction.event.acked_at is not None:
            raise Refusal(400, 40060, "Interaction has already been acknowledged")
        if time.monotonic() - interaction.event.sent_at > self.discord.ack_seconds:
            raise Refusal(404, 10062, "Unknown interaction")
        allowed = {2: (4, 5, 9), 3: (4, 5, 6, 7, 9), 5: (4, 5, 6, 7)}[interaction.event.payload["type"]]
        require(body["type"] in allowed, "type")
        if body["type"] == 4:
            self._show(interaction, data, files, data.get("flags", 0))
        elif body["type"] == 5:
            self.discord.thinking[token] = data.get("flags", 0)
        elif body["type"] == 9:
            check_modal(data)
            fields = {field["custom_id"]: field.get("value", "") for field in inputs(data)}
            interaction.form = Dialog(data["title"], fields, data)
        interaction.event.acked_at = time.monotonic()
        return {"interaction": {"id": id, "type": interaction.event.payload["type"]}}

    def original(self, token, **_):
        flags = LOADING if token in self.discord.thinking else 0
        return self.discord.message_json(self._answerable(token).channel, self.discord.bot, "", flags=flags)

    def edit_original(self, token, body, files, **_):
        interaction = self._answerable(token)
        require(token in self.discord.thinking, "this edit would overwrite a message that was shown")
        return self._show(interaction, body, files, self.discord.thinking.pop(token))

    def follow_up(self, token, body, files, **_):
        """Discord has deprecated letting the first one take a deferred reply's place, so here that stays."""
        return self._show(self._answerable(token), body, files, body.get("flags", 0))

    def _answerable(self, token):
        interaction = self.discord.interactions.get(token)
        if not interaction or interaction.event.acked_at is None:
            raise Refusal(404, 10015, "Unknown Webhook")
        if time.monotonic() - interaction.event.sent_at > self.discord.token_seconds:
            raise Refusal(401, 50027, "Invalid Webhook Token")
        return interaction

    def _show(self, interaction, body, files, flags):
        check_message(body, files)
        if not flags & EPHEMERAL:
            return self._publish(interaction.thread or interaction.channel, body, files)
        post = Posted(self.discord.new_id(), interaction.channel, interaction.thread, "", only_for=interaction.user)
        show(post, body, files)
        interaction.private.append(post)
        return self.discord.message_json(post.channel, self.discord.bot, post.text, id=post.id, flags=flags)

    async def download(self, request):
        async def perform():
            data = self.discord.files.get(request.match_info["id"])
            expired = data is None or "download" in self.discord.denied
            return web.Response(status=404) if expired else web.Response(body=data)

        return await self.discord.with_faults("download", request, perform)
