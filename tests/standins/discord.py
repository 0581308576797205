"""A Discord guild on a loopback port, driven as in `chat.py`. A guest is somebody who is not in the guild."""

import mimetypes
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from tests.standins.chat import Channel, Chat, Event, Interaction, Posted, Written
from tests.standins.discord_gateway import Gateway
from tests.standins.discord_rest import Rest
from tests.standins.discord_rules import EPHEMERAL, reply
from tests.standins.server import PATIENCE

EPOCH_MS = 1420070400000
VIEW = 1 << 10
NEEDED = 309237763072
DENIABLE = {"send": 1 << 11, "history": 1 << 16, "upload": 1 << 15, "thread": 1 << 35}
LONG_AGO = "2024-01-01T00:00:00+00:00"


@dataclass
class Thread:
    parent: str
    name: str
    private: bool = False
    archived: bool = False
    locked: bool = False
    unready: int = 0
    """How many more posts are refused with 40058."""
    owner: str = ""
    """The bot, if empty."""
    tags: list[str] = field(default_factory=list)


class Discord(Chat):
    name = "discord"
    token = "stand-in.discord.token"
    nonce_seconds = 180
    page_size = 100
    token_seconds = 900
    ack_seconds = PATIENCE
    """Discord allows 3. A busy test machine must not fail for that, so read `Event.ack_seconds` instead."""

    def __init__(self, *, content_intent=True, public=False):
        self._last_id = 0
        self.workspace, self.bot, self.bot_role, self.staff_role = (self.new_id() for _ in range(4))
        super().__init__()
        self.content_intent, self.public = content_intent, public
        self.threads: dict[str, Thread] = {}
        self.forums: set[str] = set()
        self.tags = {}
        """Each forum's, as ids by name."""
        self.manages_threads = False
        """The invite link does not ask for it."""
        self.messages, self.files, self.commands, self.interactions, self.thinking = {}, {}, {}, {}, {}
        self.pending = []
        self.thread_refusals = {}
        """Discord's error code for each attempt to `open` a thread, or to `post` in one."""
        self.blocked_word = None
        """AutoMod refuses a thread's name that has it."""
        self.gateway = Gateway(self)
        self.rest = Rest(self)
        self.app.router.add_get("/gateway", self.gateway.serve)

    async def __aexit__(self, *error):
        self.gateway.cut()
        await super().__aexit__(*error)

    @property
    def environment(self):
        return {
            "DISCORD_BOT_TOKEN": self.token,
            "DISCORD_API_URL": f"{self.origin}/api/v10",
            "DISCORD_GATEWAY_URL": f"{self.origin.replace('http', 'ws')}/gateway",
            "DISCORD_GUILD_IDS": self.workspace,
            "FOOTNOTE_DISCORD_STAFF_CHANNEL": self.staff_channel,
        }

    def new_id(self, kind=None):
        self._last_id = max(self._last_id + 1, (int(time.time() * 1000) - EPOCH_MS) << 22)
        return str(self._last_id)

    def add_forum(self, name, tags=()):
        self.forums.add(forum := self.add_channel(name))
        self.tags[forum] = {tag: self.new_id() for tag in tags}
        return forum

    def add_thread(self, channel, name, root=None, **state):
        self.threads[thread := root or self.new_id()] = Thread(channel, name, **state)
        self.pending.append(("THREAD_CREATE", self.channel_json(thread) | {"newly_created": True}))
        return thread

    def parent(self, channel):
        return self.threads[channel].parent if channel in self.threads else channel

    def direct_channel(self, user):
        found = next((c for c in self.channels.values() if c.direct and user in c.members), None)
        found = found or Channel(self.new_id(), "", {user}, private=True, direct=True)
        return self.channels.setdefault(found.id, found).id

    async def connected(self, count=1):
        await self.until(lambda: len(self.gateway.live) >= count)

    async def drop_sockets(self, *, resumable=True):
        self.gateway.cut()
        if not resumable:
            self.gateway.sessions.clear()

    async def deaden_sockets(self):
        for link in self.gateway.links:
            link.dead = True

    def error_response(self, status, retry_after):
        body = {"message": "You are being rate limited.", "retry_after": retry_after, "global": False}
        return reply(body if status == 429 else {"message": "Server error", "code": 0}, status, {"Via": "1.1 google"})

    # What people do

    async def say(self, text, *, user=None, channel=None, thread=None, mention=True, files=None, reply_to=None):
        if thread in self.messages and thread not in self.threads:
            where = self.messages[thread]["channel_id"]
            thread = where if self.channels[where].direct else self.add_thread(where, "Thread", thread)
        content = f"<@{self.bot}> {text}" if mention else text
        message = self.store(thread or channel or self.channel, user or self.asker, content, files)
        if reply_to:
            reference = {"message_id": reply_to.id, "channel_id": message["channel_id"]}
            message |= {"type": 19, "message_reference": reference, "referenced_message": self.messages[reply_to.id]}
        return await self._written(message, text)

    async def alert(self, title, text="", *, thread=None):
        """An app's post, whose words are all in an embed."""
        return await self.post_as_app(embeds=[{"type": "rich", "title": title, "description": text}], thread=thread)

    async def post_as_app(self, *, thread=None, **fields):
        app = self.add_user("Monitor", bot=True)
        return await self._written(self.store(thread or self.channel, app, "", webhook_id=app, **fields), "")

    async def point_at(self, message, text="", **options):
        """Replies to the message, with a mention."""
        return await self.say(text, reply_to=message, **options)

    async def forward(self, message, channel):
        """A forward has no words of its own, and does not name the author."""
        stored = self.messages[message.id]
        copy = {name: stored.get(name, []) for name in ("type", "content", "embeds", "attachments", "components")}
        copy |= {"timestamp": LONG_AGO, "edited_timestamp": None}
        reference = {"type": 1, "message_id": message.id, "channel_id": stored["channel_id"]}
        more = {"message_reference": reference, "message_snapshots": [{"message": copy}]}
        return await self._written(self.store(channel, self.asker, "", **more), "")

    async def direct(self, text, *, user=None, files=None):
        return await self.say(
            text, user=user, channel=self.direct_channel(user or self.asker), mention=False, files=files
        )

    async def post_in_forum(self, forum, title, text, *, user=None, mention=False, unready=0):
        thread = self.add_thread(forum, title, unready=unready, owner=user or self.asker)
        content = f"<@{self.bot}> {text}" if mention else text
        return await self._written(self.store(thread, user or self.asker, content, id=thread), text)

    async def edit(self, message, text):
        stored = self.messages[message.id]
        content = f"<@{self.bot}> {text}" if stored["content"].startswith(f"<@{self.bot}>") else text
        stored |= {"content": content, "edited_timestamp": datetime.now(UTC).isoformat()}
        message.text = text
        message.events.append(await self._emit("MESSAGE_UPDATE", stored))

    async def delete(self, message):
        stored = self.messages.pop(message.id)
        event = await self._emit(
            "MESSAGE_DELETE", {k: stored[k] for k in ("id", "channel_id", "guild_id") if k in stored}
        )
        if isinstance(message, Posted):
            self.posted.remove(message)
        else:
            message.events.append(event)

    async def delete_thread(self, thread):
        """Its messages get no events of their own."""
        gone = {"id": thread, "guild_id": self.workspace, "parent_id": self.threads.pop(thread).parent, "type": 11}
        self.messages = {name: one for name, one in self.messages.items() if one["channel_id"] != thread}
        await self.gateway.dispatch("THREAD_DELETE", gone)

    async def redeliver(self, message):
        await self.gateway.dispatch("MESSAGE_CREATE", message.events[0].payload, message.events[0])

    async def command(self, name, text="", *, user=None, channel=None, private=False):
        options = (await self.until(lambda: self.commands))[name]["options"]
        if name == "footnote":
            action, _, rest = (text or "help").partition(" ")
            inner = next(option for option in options if option["name"] == action).get("options", [])
            given = [
                {"type": 1, "name": action, "options": [{"type": 3, "name": o["name"], "value": rest} for o in inner]}
            ]
        else:
            given = [{"type": 3, "name": options[0]["name"], "value": text}]
            given += [{"type": 5, "name": "private", "value": True}] if private else []
        data = {"id": self.new_id(), "type": 1, "name": name, "options": given}
        return await self._interact(2, data, user, channel or self.channel)

    async def message_command(self, name, message, *, user=None):
        stored = self.messages[message.id]
        data = {"id": self.new_id(), "type": self.commands[name]["type"], "name": name, "target_id": message.id}
        return await self._interact(
            2, data | {"resolved": {"messages": {message.id: stored}}}, user, stored["channel_id"]
        )

    async def click(self, post, label, *, user=None):
        where = post.thread or post.channel
        holder = self.messages.get(post.id) or self.message_json(where, self.bot, "", id=post.id, flags=EPHEMERAL)
        data = {"component_type": 2, "custom_id": post.buttons[label]["custom_id"]}
        return await self._interact(3, data, user or post.only_for, where, message=holder)

    async def submit(self, opened, **fields):
        assert fields.keys() <= opened.form.fields.keys()
        values = (opened.form.fields | fields).items()
        rows = [{"type": 18, "component": {"type": 4, "custom_id": name, "value": value}} for name, value in values]
        data = {"custom_id": opened.form.raw["custom_id"], "components": rows}
        holder = {name: value for name, value in opened.event.payload.items() if name == "message"}
        return await self._interact(5, data, opened.user, opened.thread or opened.channel, **holder)

    async def _interact(self, kind, data, user, where, **more):
        await self.connected()
        user, token = user or self.asker, f"token-{self.new_id()}"
        payload = {"id": self.new_id(), "application_id": self.bot, "type": kind, "token": token, "version": 1}
        payload |= {"data": data, "channel": self.channel_json(where), "attachment_size_limit": 10 * 2**20, **more}
        in_guild = {"guild_id": self.workspace, "member": self.member_json(user)}
        payload |= {"user": self.user_json(user)} if self.channels[self.parent(where)].direct else in_guild
        interaction = Interaction(user, self.parent(where), where if where in self.threads else "", Event(payload))
        self.interactions[token] = interaction
        self.events.append(interaction.event)
        await self.gateway.dispatch("INTERACTION_CREATE", payload, interaction.event)
        await self.until(lambda: interaction.event.acked_at is not None)
        return interaction

    async def _written(self, message, text):
        where = message["channel_id"]
        if where in self.threads:
            self.threads[where].archived = False
        thread = where if where in self.threads or self.channels[where].direct else message["id"]
        event = await self._emit("MESSAGE_CREATE", message)
        return Written(message["id"], self.parent(where), thread, message["author"]["id"], text, [event])

    async def _emit(self, name, data):
        await self.flush()
        self.events.append(event := Event(dict(data)))
        if self.channels[self.parent(data["channel_id"])].joined:
            await self.gateway.dispatch(name, event.payload, event)
        return event

    async def flush(self):
        while self.pending:
            await self.gateway.dispatch(*self.pending.pop(0))

    # Discord's own shapes

    def store(self, channel, user, content, files=None, **more):
        message = self.message_json(channel, user, content, **more)
        for name, data in (files or {}).items():
            self.files[file := self.new_id()] = data
            url = f"{self.origin}/attachments/{file}/{quote(name)}"
            attachment = {"id": file, "filename": name, "size": len(data), "url": url, "proxy_url": url}
            message["attachments"].append(attachment | {"content_type": mimetypes.guess_type(name)[0]})
        self.messages[message["id"]] = message
        return message

    def message_json(self, channel, user, content, **more):
        named = [name for name in re.findall(r"<@!?(\d+)>", content) if name == self.bot or name in self.users]
        message = {"id": self.new_id(), "type": 0, "channel_id": channel, "author": self.user_json(user)}
        message |= {"content": content, "attachments": [], "edited_timestamp": None}
        message |= {"mentions": list(map(self.user_json, named)), "mention_roles": re.findall(r"<@&(\d+)>", content)}
        message |= {"mention_everyone": "@everyone" in content, **more}
        return message if self.channels[self.parent(channel)].direct else message | {"guild_id": self.workspace}

    def without_content(self, data):
        if "content" not in data or "guild_id" not in data:
            return data
        is_for_bot = self.bot in (user["id"] for user in (data["author"], *data["mentions"]))
        return data if is_for_bot else data | {"content": "", "attachments": []}

    def user_json(self, user):
        name, is_bot = ("Footnote", True) if user == self.bot else (self.users[user].name, self.users[user].bot)
        return {"id": user, "username": name, "discriminator": "0", "avatar": None, "bot": is_bot}

    def member_json(self, user):
        roles = {self.bot: [self.bot_role], self.staff: [self.staff_role]}.get(user, [])
        return {"user": self.user_json(user), "roles": roles, "flags": 0, "joined_at": LONG_AGO}

    def application_json(self):
        application = {"id": self.bot, "name": "Footnote", "description": "", "icon": None, "verify_key": ""}
        application |= {"bot_public": self.public, "bot_require_code_grant": False, "owner": self.user_json(self.staff)}
        return application | {"flags": self.content_intent << 19}

    def guild_json(self):
        granted = NEEDED & ~sum(DENIABLE.get(operation, 0) for operation in self.denied)
        granted |= self.manages_threads << 34
        roles = [
            {"id": self.workspace, "name": "@everyone", "permissions": str(VIEW)},
            {"id": self.bot_role, "name": "Footnote", "permissions": str(granted), "tags": {"bot_id": self.bot}},
            {"id": self.staff_role, "name": "Support", "permissions": "0"},
        ]
        return {"id": self.workspace, "name": "Example", "owner_id": "1" * 18, "roles": roles}

    def channel_json(self, channel):
        last = next((m["id"] for m in reversed(self.messages.values()) if m["channel_id"] == channel), None)
        shared = {"id": channel, "guild_id": self.workspace, "last_message_id": last}
        if thread := self.threads.get(channel):
            state = {"archived": thread.archived, "locked": thread.locked, "auto_archive_duration": 1440}
            shared |= {"type": 12 if thread.private else 11, "name": thread.name, "parent_id": thread.parent}
            shared |= {"owner_id": thread.owner or self.bot, "applied_tags": thread.tags}
            shared |= {"message_count": 0, "member_count": 1}
            changed = datetime.fromtimestamp(((int(channel) >> 22) + EPOCH_MS) / 1000, UTC)
            changed += timedelta(microseconds=int(channel) % 1000)
            return shared | {"thread_metadata": state | {"archive_timestamp": changed.isoformat("T", "microseconds")}}
        found = self.channels[channel]
        if found.direct:
            return {"id": channel, "type": 1, "recipients": list(map(self.user_json, found.members))}
        viewers = [*found.members, *([self.bot] if found.joined else [])]
        overwrites = [{"id": self.workspace, "type": 0, "allow": "0", "deny": str(VIEW)}]
        overwrites += [{"id": user, "type": 1, "allow": str(VIEW), "deny": "0"} for user in viewers]
        shared |= {"type": 15 if channel in self.forums else 0, "name": found.name, "position": 0}
        if channel in self.forums:
            plain = {"moderated": False, "emoji_id": None, "emoji_name": None}
            shared["available_tags"] = [{"id": tag, "name": name, **plain} for name, tag in self.tags[channel].items()]
        return shared | {"permission_overwrites": overwrites if found.private else []}

    def greeting(self, session):
        ready = {"user": self.user_json(self.bot), "session_id": session, "application": self.application_json()}
        ready |= {"guilds": [{"id": self.workspace, "unavailable": True}]}
        guild = self.guild_json() | {"unavailable": False, "members": [self.member_json(self.bot)]}
        guild["channels"] = [self.channel_json(c.id) for c in self.channels.values() if not c.direct]
        guild["threads"] = [self.channel_json(name) for name, thread in self.threads.items() if not thread.archived]
        url = self.environment["DISCORD_GATEWAY_URL"]
        return [("READY", ready | {"resume_gateway_url": url}), ("GUILD_CREATE", guild)]
