"""Slack on loopback. The driver is described in `chat.py`.

Like Slack, it sends a mention twice, echoes the bot's own posts, and repeats what is not acknowledged: on the next
socket, and after `retry_seconds` on the same one. Unlike Slack it never gives up, not on commands and clicks either.
For signed HTTP use `Slack(http=True)`, and set `request_url` to Footnote's `/slack/events`.
Beyond the common operations, faults can strike `connect`, `sign_in`, `respond`, `whisper`, `form`, `react`, `status`
and `suggest`.
"""

import itertools
import mimetypes
import time
from html import escape

from aiohttp import web

from bot.platforms.slack.manifest import EVENTS, manifest
from tests.standins import slack_rules as rules
from tests.standins.chat import Chat, Event, Interaction, Posted, Written
from tests.standins.slack_api import APP_TOKEN, BOT_TOKEN, WebApi, dialog
from tests.standins.slack_transport import SIGNING_SECRET, Transport

SCOPE_OF = {
    "send": "chat:write",
    "history": "channels:history",
    "upload": "files:write",
    "download": "files:read",
    "react": "reactions:write",
    "lookup": "channels:read",
}


class Slack(Chat):
    name = "slack"
    workspace = "T0EXAMPLE"
    bot = "U0FOOTNOTE"
    bot_id = "B0FOOTNOTE"

    retry_seconds = 3.0
    trigger_seconds = 30.0
    """Slack allows 3, which a busy test machine can miss. `Event.ack_seconds` has the time that was taken."""
    response_seconds = 1800.0
    page_size = 200
    minute = 0
    """How long a minute of the rate limits lasts. With 0 there are no limits."""

    def __init__(self, *, http=False):
        self._numbers = itertools.count(1)
        super().__init__()
        self.http = http
        self.request_url = None
        self.revoked = False
        self.refused_blocks = set()
        """Types of block to refuse although they keep every limit."""
        self.outsiders = set()
        self.groups = set()
        self.withheld = set()
        """Scopes that the app was installed without."""
        self.pane = False
        """Whether the app's manifest has the assistant pane, which the first release's had not."""
        self.agents_enabled = True
        self.statuses = []
        """Each status that was set, with its thread."""
        self.prompts = {}
        """By direct channel."""
        self.calls = []
        self.messages = {}
        self.files = {}
        self.reactions = set()
        self.triggers = {}
        self._interactions = []
        self._last_microsecond = 0
        self.transport = Transport(self)
        WebApi(self)

    async def __aenter__(self):
        await super().__aenter__()
        self.transport.start()
        return self

    async def __aexit__(self, *error):
        await self.transport.stop()
        await super().__aexit__(*error)

    @property
    def environment(self):
        way_in = {"SLACK_SIGNING_SECRET": SIGNING_SECRET} if self.http else {"SLACK_APP_TOKEN": APP_TOKEN}
        addresses = {"SLACK_API_URL": f"{self.origin}/api/", "FOOTNOTE_SLACK_STAFF_CHANNEL": self.staff_channel}
        return {"SLACK_BOT_TOKEN": BOT_TOKEN, **way_in, **addresses}

    @property
    def granted(self):
        """The app was installed from Footnote's own manifest."""
        scopes = set(manifest(pane=self.pane)["oauth_config"]["scopes"]["bot"])
        return scopes - {SCOPE_OF[operation] for operation in self.denied} - self.withheld

    def new_id(self, kind):
        return f"{kind[0].upper()}{next(self._numbers):08d}"

    def direct_channel(self, user):
        channel = "D" + user[1:]
        if channel not in self.channels:
            self.channels[channel] = self.channels.pop(self.add_channel("directmessage", private=True, members=[user]))
            self.channels[channel].id, self.channels[channel].direct = channel, True
        return channel

    def add_group(self, *members):
        """A group direct message that the bot is in."""
        self.groups.add(group := self.add_channel("mpdm-group", private=True, members=members))
        return group

    async def connected(self, count=1):
        await self.until(lambda: self.http or len(self.transport.live) >= count)

    async def drop_sockets(self):
        self.transport.drop()

    async def deaden_sockets(self):
        for link in self.transport.links:
            link.dead = True

    def error_response(self, status, retry_after):
        if status == 429:
            body = {"ok": False, "error": "ratelimited"}
            return web.json_response(body, status=429, headers={"Retry-After": f"{retry_after:g}"})
        return web.Response(status=status, text="<h1>Server Error</h1>", content_type="text/html")

    # What people do

    async def say(self, text, *, user=None, channel=None, thread=None, mention=True, files=None, **slack):
        """Slack's own options: `copies` (event types, in order), `retry`, `raw` (text is mrkdwn) and event fields."""
        if thread in self.channels:
            channel, thread = thread, None
        channel = self._channel_of(thread) if thread else channel or self.channel
        user, direct = user or self.asker, self.channels[channel].direct
        copies = slack.pop("copies", None) or ["message", "app_mention"][: 1 + (mention and not direct)]
        retry = slack.pop("retry", 0)
        typed = text if slack.pop("raw", False) else escape(text, quote=False)
        post = {"type": "message", "user": user, "ts": self._stamp(), "text": f"<@{self.bot}> " * mention + typed}
        if thread:
            self._reply_to(channel, thread, post)
        if files:
            post |= {"subtype": "file_share", "files": [self.describe(self.keep_file(*file)) for file in files.items()]}
        if self.users[user].bot:
            post["bot_id"] = "B" + user[1:]
        self.messages[channel, post["ts"]] = post = post | slack
        written = Written(
            post["ts"], channel, thread or (channel if direct and not self.pane else post["ts"]), user, text
        )
        written.events = [await self.emit(channel, post | {"type": kind}, retry=retry) for kind in copies]
        return written

    async def alert(self, title, text="", *, thread=None):
        """An app's post, whose words are all in a legacy attachment."""
        return await self.post_as_app(attachments=[{"title": title, "text": escape(text, quote=False)}], thread=thread)

    async def post_as_app(self, *, thread=None, **fields):
        """As a webhook or a workflow posts: with no `user`."""
        post = {"type": "message", "subtype": "bot_message", "bot_id": "B0MONITOR", "username": "Monitor", "text": ""}
        post |= {"ts": self._stamp(), **fields}
        if thread:
            self._reply_to(self.channel, thread, post)
        self.messages[self.channel, post["ts"]] = post
        event = await self.emit(self.channel, post)
        return Written(post["ts"], self.channel, thread or post["ts"], "", post["text"], [event])

    async def point_at(self, message, text="", **options):
        """Forwards the message, with a mention."""
        return await self.say(text, attachments=[self.unfurl(message) | {"is_share": True}], **options)

    def unfurl(self, message):
        post = self.messages[message.channel, message.id]
        copied = {name: post[name] for name in ("text", "ts", "files") if name in post}
        author = {"author_id": message.user, "author_name": self.users[message.user].name}
        return {"is_msg_unfurl": True, "channel_id": message.channel, **author, **copied}

    async def direct(self, text, *, user=None, files=None):
        channel = self.direct_channel(user or self.asker)
        return await self.say(text, user=user, channel=channel, mention=False, files=files)

    async def open_pane(self, user):
        """Returns the person's direct channel."""
        channel, subscribed = self.direct_channel(user), manifest(pane=self.pane)["settings"]["event_subscriptions"]
        if "app_home_opened" in subscribed["bot_events"]:
            await self.emit(channel, {"type": "app_home_opened", "user": user, "tab": "messages"})
        return channel

    async def edit(self, message, text):
        mention = f"<@{self.bot}> "
        kept = mention * self.messages[message.channel, message.id]["text"].startswith(mention)
        message.text = text
        edited = {"user": message.user, "ts": self._stamp()}
        await self.change(message, text=kept + escape(text, quote=False), edited=edited)

    async def change(self, message, **fields):
        """Any `message_changed`, such as a link's preview: `change(message, attachments=[...])`."""
        post = self.messages[message.channel, message.id]
        event = self._changed(dict(post), post | fields)
        post.update(fields)
        getattr(message, "events", []).append(sent := await self.emit(message.channel, event))
        return sent

    async def delete(self, message):
        event = await self.emit(message.channel, self.remove(message.channel, message.id))
        getattr(message, "events", []).append(event)

    async def redeliver(self, message):
        for payload in [event.payload for event in message.events if "hidden" not in event.payload["event"]][:2]:
            message.events.append(await self._send("events_api", Event(payload, attempts=1)))

    async def command(self, name, text="", *, user=None, channel=None, private=False):
        interaction = Interaction(user or self.asker, channel or self.channel)
        payload = {
            "command": f"/{name}",
            "text": "--private " * private + escape(text, quote=False),
            "team_id": self.workspace,
            "user_id": interaction.user,
            "user_name": self.users[interaction.user].name.lower(),
            "channel_id": interaction.channel,
            "channel_name": self.channels[interaction.channel].name,
        }
        return await self._interact("slash_commands", interaction, payload, self._answer_checked)

    async def message_command(self, name, message, *, user=None):
        """A shortcut on the message's menu, as the manifest offers it."""
        [action] = [one["callback_id"] for one in manifest()["features"]["shortcuts"] if one["name"] == name]
        payload = {"type": "message_action", "callback_id": action, "channel": {"id": message.channel}}
        payload["message"] = self.messages[message.channel, message.id]
        return await self._interact("interactive", Interaction(user or self.asker, message.channel), payload, None)

    async def click(self, post, label, *, user=None):
        interaction = Interaction(user or post.only_for or self.asker, post.channel, post.thread)
        container = {"type": "message", "message_ts": post.id, "channel_id": post.channel}
        payload = {
            "type": "block_actions",
            "channel": {"id": post.channel},
            "container": container | {"is_ephemeral": bool(post.only_for)},
            "actions": [post.buttons[label] | {"action_ts": self._stamp()}],
        }
        if not post.only_for:
            payload["message"] = self.messages.get((post.channel, post.id), post.raw)
        return await self._interact("interactive", interaction, payload, None)

    async def submit(self, opened, **fields):
        form = await self.until(lambda: opened.form)
        assert fields.keys() <= form.fields.keys(), f"The form's fields are {list(form.fields)}."
        values = {}
        for block in form.raw["blocks"]:
            name = block["element"]["action_id"]
            value = (form.fields | fields)[name]
            assert (value or block.get("optional")) and len(value) <= 3000, f"Slack would not send {name} like this."
            values[block["block_id"]] = {name: {"type": "plain_text_input", "value": value or None}}
        payload = {
            "type": "view_submission",
            "view": form.raw | {"id": self.new_id("view"), "state": {"values": values}},
        }

        def update(interaction, ack):
            interaction.form = dialog(ack["view"])

        return await self._interact(
            "interactive", Interaction(opened.user, opened.channel, opened.thread), payload, update
        )

    async def emit(self, channel, event, *, retry=0):
        """Any event of the Events API. In a shared channel the top-level team is the other organisation's."""
        where = self.channels[channel]
        event = {"channel": channel, "event_ts": event.get("ts"), **event}
        if event["type"] == "message":
            event["channel_type"] = "im" if where.direct else "group" if where.private else "channel"
        if channel in self.groups:
            if "message.mpim" not in EVENTS or "mpim:history" not in self.granted:
                return Event(event)
            event["channel_type"] = "mpim"
        payload = {
            "type": "event_callback",
            "team_id": "T0OUTSIDE" if where.shared else self.workspace,
            "event_id": self.new_id("event"),
            "authorizations": [{"team_id": self.workspace, "user_id": self.bot, "is_bot": True}],
            "is_ext_shared_channel": where.shared,
            "event": event,
        }
        event = Event(payload, attempts=retry)
        return await self._send("events_api", event) if where.joined else event

    # What the Web API does to the workspace

    def check(self, message, *, editing=False):
        rules.check_message(message, editing=editing)
        kinds = {block["type"] for block in message.get("blocks") or ()}
        rules.require(not kinds & self.refused_blocks, "invalid_blocks", "by the test's wish")

    def publish(self, channel, thread, content, files=()):
        post = {"type": "message", "user": self.bot, "bot_id": self.bot_id, "ts": self._stamp()}
        post |= {name: content[name] for name in ("text", "blocks", "markdown_text") if content.get(name)}
        if "." not in content.get("metadata", {}).get("event_type", "."):
            post["metadata"] = content["metadata"]
        if files:
            post["files"] = [self.describe(file) for file in files]
        if thread:
            self._reply_to(channel, thread, post)
        self.messages[channel, post["ts"]] = post
        self.posted.append(posted := self._as_seen(post["ts"], channel, thread, content))
        posted.files = {file["name"]: file["data"].decode() for file in files}
        self._echo(channel, dict(post))
        return post

    def revise(self, channel, post, content):
        """Blocks stay unless the edit gives others, or an empty list."""
        before = dict(post)
        post.update({name: content[name] for name in ("text", "blocks", "metadata") if name in content})
        posted = next(each for each in self.posted if each.id == post["ts"])
        posted.edits.append(posted.text)
        posted.text, posted.buttons, posted.raw = rules.shown_text(post), rules.buttons(post), content
        posted.pinged |= rules.pinged(post)
        self._echo(channel, self._changed(before, dict(post)))

    def remove(self, channel, ts):
        """Returns the event. A root with replies leaves a tombstone."""
        before = self.messages[channel, ts]
        self.posted[:] = [post for post in self.posted if post.id != ts]
        if before.get("thread_ts") == ts:
            stone = {"type": "message", "subtype": "tombstone", "user": "USLACKBOT", "ts": ts, "thread_ts": ts}
            self.messages[channel, ts] = stone | {"text": "This message was deleted."}
            return self._changed(before, self.messages[channel, ts])
        del self.messages[channel, ts]
        event = {"type": "message", "subtype": "message_deleted", "hidden": True, "ts": self._stamp()}
        return event | {"deleted_ts": ts, "previous_message": before}

    def post_ephemeral(self, user, channel, thread, content, interaction=None):
        """Without an interaction named, it counts toward that person's latest in the channel."""
        posted = self._as_seen(self._stamp(), channel, thread, content)
        posted.only_for = user
        theirs = (each for each in reversed(self._interactions) if (each.user, each.channel) == (user, channel))
        if interaction := interaction or next(theirs, None):
            interaction.private.append(posted)
        return posted

    def answer(self, interaction, content):
        thread = content.get("thread_ts", "")
        if content.get("response_type") == "in_channel":
            self.publish(interaction.channel, thread, content)
        else:
            self.post_ephemeral(interaction.user, interaction.channel, thread, content, interaction)

    def keep_file(self, name, data):
        file = {"id": self.new_id("file"), "name": name, "data": data}
        self.files[file["id"]] = file
        return file

    def describe(self, file):
        media_type = mimetypes.guess_type(file["name"])[0] or "text/plain"
        details = {"id": file["id"], "name": file["name"], "size": len(file["data"]), "mimetype": media_type}
        return details | {"url_private_download": f"{self.origin}/files/{file['id']}"}

    def _answer_checked(self, interaction, content):
        try:
            self.check(content)
            rules.require(not rules.has_markdown(content), "invalid_blocks", "a markdown block")
            self.answer(interaction, content)
        except rules.Refusal as refusal:
            self.refusals.append(f"acknowledgement: {refusal}")

    async def _interact(self, kind, interaction, payload, on_ack):
        payload["trigger_id"] = trigger = f"{next(self._numbers)}.1.stand-in"
        if payload.get("type") != "view_submission":
            payload["response_url"] = f"{self.origin}/respond/{trigger}"
        if kind == "interactive":
            payload |= {"team": {"id": self.workspace}, "user": {"id": interaction.user, "team_id": self.workspace}}
        self.triggers[trigger] = interaction, time.monotonic(), []
        self._interactions.append(interaction)
        interaction.event = Event(payload)
        await self._send(kind, interaction.event, on_ack and (lambda ack: on_ack(interaction, ack)))
        await self.until(lambda: interaction.event.acked_at)
        return interaction

    async def _send(self, kind, event, on_ack=None):
        self.events.append(event)
        await self.transport.send(kind, event, on_ack)
        return event

    def _echo(self, channel, event):
        if self.request_url or not self.http:
            self.transport.spawn(self.emit(channel, event))

    def _as_seen(self, ts, channel, thread, content):
        seen = {"buttons": rules.buttons(content), "pinged": rules.pinged(content), "previews": rules.previews(content)}
        return Posted(ts, channel, thread, rules.shown_text(content), raw=content, **seen)

    def _changed(self, before, after):
        event = {"type": "message", "subtype": "message_changed", "hidden": True, "ts": self._stamp()}
        return event | {"message": after, "previous_message": before}

    def _reply_to(self, channel, thread, post):
        post["thread_ts"] = thread
        self.messages.get((channel, thread), {}).update(thread_ts=thread, latest_reply=post["ts"])

    def _channel_of(self, thread):
        return next(channel for channel in self.channels if (channel, thread) in self.messages)

    def _stamp(self):
        self._last_microsecond = max(self._last_microsecond + 1, time.time_ns() // 1000)
        return f"{self._last_microsecond // 10**6}.{self._last_microsecond % 10**6:06d}"
