"""Slack's Web API, response URLs and file host, over the state of a `Slack` stand-in."""

import json
import time
from collections import defaultdict

from aiohttp import web

from tests.standins import slack_rules as rules
from tests.standins.chat import Dialog
from tests.standins.slack_rules import Refusal, require

BOT_TOKEN, APP_TOKEN = "xoxb-stand-in", "xapp-stand-in"
SIGN_IN_PAGE = "<!DOCTYPE html><title>Sign in | Slack</title><p>You need to sign in to see this page."

# Each method's operation, for faults, and the scope that it needs.
METHODS = {
    "agents.sessions.setStatus": ("status", "chat:write"),
    "apps.connections.open": ("connect", None),
    "assistant.threads.setSuggestedPrompts": ("suggest", "assistant:write"),
    "auth.test": ("sign_in", None),
    "chat.delete": ("edit", "chat:write"),
    "chat.getPermalink": ("link", None),
    "chat.postEphemeral": ("whisper", "chat:write"),
    "chat.postMessage": ("send", "chat:write"),
    "chat.update": ("edit", "chat:write"),
    "conversations.history": ("history", "channels:history"),
    "conversations.info": ("lookup", "channels:read"),
    "conversations.members": ("lookup", "groups:read"),
    "conversations.open": ("direct", "im:write"),
    "conversations.replies": ("history", "channels:history"),
    "files.completeUploadExternal": ("upload", "files:write"),
    "files.delete": ("discard", "files:write"),
    "files.getUploadURLExternal": ("reserve", "files:write"),
    "files.info": ("lookup", "files:read"),
    "reactions.add": ("react", "reactions:write"),
    "reactions.remove": ("react", "reactions:write"),
    "users.info": ("lookup", "users:read"),
    "views.open": ("form", None),
}
PER_MINUTE = {"chat.update": 50, "reactions.add": 50, "reactions.remove": 20}
_JSON_ARGUMENTS = ("blocks", "metadata", "view", "files")
_FLAGS = ("unfurl_links", "unfurl_media", "link_names", "include_all_metadata", "inclusive")


class WebApi:
    def __init__(self, slack):
        self.slack = slack
        self._called_at = defaultdict(list)
        slack.app.router.add_route("*", "/api/{method}", self.call)
        slack.app.router.add_post("/respond/{trigger}", self.respond)
        slack.app.router.add_post("/upload/{file}", self.upload)
        slack.app.router.add_get("/files/{file}", self.download)

    async def call(self, request):
        method = request.match_info["method"]
        arguments = await _arguments(request)
        operation, scope = METHODS.get(method, ("unknown", None))
        self.slack.calls.append(method)

        async def perform():
            if wait := self._limited(method):
                self.slack.refusals.append(f"{method}: ratelimited")
                return self.slack.error_response(429, wait)
            try:
                require(method in METHODS, "unknown_method", method)
                self._authorize(request, APP_TOKEN if operation == "connect" else BOT_TOKEN, scope)
                body = {"ok": True, **getattr(self, method.replace(".", "_").lower())(arguments)}
            except Refusal as refusal:
                self.slack.refusals.append(f"{method}: {refusal}")
                body = refusal.body
            return web.json_response(body, headers={"x-oauth-scopes": ",".join(sorted(self.slack.granted))})

        return await self.slack.with_faults(operation, request, perform)

    def _limited(self, method):
        """The seconds until the workspace may call this method again."""
        now, calls, most = time.monotonic(), self._called_at[method], PER_MINUTE.get(method)
        if most and len(calls) >= most and (wait := calls[-most] + self.slack.minute - now) > 0:
            return wait
        calls.append(now)
        return 0

    async def respond(self, request):
        message = await request.json()
        interaction, opened_at, uses = self.slack.triggers[request.match_info["trigger"]]

        async def perform():
            if rules.has_markdown(message):  # as incoming webhooks do
                self.slack.refusals.append("response_url: a markdown block")
                return web.Response(status=500)
            try:
                require(time.monotonic() - opened_at < self.slack.response_seconds, "expired_url")
                require(len(uses) < 5, "used_url")
                self.slack.check(message)
            except Refusal as refusal:
                self.slack.refusals.append(f"response_url: {refusal}")
                return web.Response(status=404 if str(refusal).endswith("_url") else 400, text=refusal.body["error"])
            uses.append(message)
            self.slack.answer(interaction, message)
            return web.Response(text="ok")

        return await self.slack.with_faults("respond", request, perform)

    async def upload(self, request):
        self.slack.files[request.match_info["file"]]["data"] = await request.read()
        return web.Response(text="OK")

    async def download(self, request):
        async def perform():
            if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}" or "files:read" not in self.slack.granted:
                return web.Response(text=SIGN_IN_PAGE, content_type="text/html")
            if not (file := self.slack.files.get(request.match_info["file"])):
                return web.Response(status=404)
            return web.Response(body=file["data"], content_type=self.slack.describe(file)["mimetype"])

        return await self.slack.with_faults("download", request, perform)

    def auth_test(self, _):
        slack = self.slack
        team = {"url": "https://example.slack.com/", "team": "Example", "team_id": slack.workspace}
        return {**team, "user": "footnote", "user_id": slack.bot, "bot_id": slack.bot_id}

    def apps_connections_open(self, _):
        return {"url": self.slack.transport.issue_url()}

    def agents_sessions_setstatus(self, arguments):
        channel, thread = self._visible({"channel": arguments.get("channel_id")}), arguments.get("thread_ts")
        require(self.slack.agents_enabled, "feature_disabled")
        require(self.slack.pane, "not_authorized")
        require(thread, "thread_ts_required")
        require(arguments.get("status") in ("active", "processing", "suspended", "closed"), "invalid_status")
        require((channel.id, thread) in self.slack.messages, "invalid_arguments")
        self.slack.statuses.append((thread, arguments["status"]))
        return {"status": arguments["status"]}

    def assistant_threads_setsuggestedprompts(self, arguments):
        channel, prompts = self._visible({"channel": arguments.get("channel_id")}), arguments.get("prompts") or []
        require(0 < len(prompts) <= 4 and all(one["title"] and one["message"] for one in prompts), "invalid_arguments")
        self.slack.prompts[channel.id] = {one["title"]: one["message"] for one in prompts}
        return {}

    def chat_postmessage(self, arguments):
        channel = self._writable(arguments)
        self.slack.check(arguments)
        thread = arguments.get("thread_ts") or ""
        require(not thread or (channel.id, thread) in self.slack.messages, "cannot_reply_to_message")
        message = self.slack.publish(channel.id, thread, arguments)
        return {"channel": channel.id, "ts": message["ts"], "message": message}

    def chat_update(self, arguments):
        message = self._own_message(arguments)
        self.slack.check(arguments, editing=True)
        self.slack.revise(arguments["channel"], message, arguments)
        return {"channel": arguments["channel"], "ts": message["ts"], "message": message}

    def chat_delete(self, arguments):
        self.slack.remove(arguments["channel"], self._own_message(arguments)["ts"])
        return {}

    def chat_postephemeral(self, arguments):
        channel, user = self._writable(arguments), arguments.get("user")
        require(user in channel.members, "user_not_in_channel")
        self.slack.check(arguments)
        return {
            "message_ts": self.slack.post_ephemeral(user, channel.id, arguments.get("thread_ts") or "", arguments).id
        }

    def chat_getpermalink(self, arguments):
        channel, ts = self._visible(arguments).id, arguments.get("message_ts")
        require((channel, ts) in self.slack.messages, "message_not_found")
        return {"permalink": f"https://example.slack.com/archives/{channel}/p{ts.replace('.', '')}"}

    def conversations_history(self, arguments):
        roots = [post for post in self._messages(arguments) if post.get("thread_ts", post["ts"]) == post["ts"]]
        return self._page(arguments, "messages", [post for post in reversed(roots) if _in_range(post, arguments)])

    def conversations_replies(self, arguments):
        thread = [post for post in self._messages(arguments) if post.get("thread_ts", post["ts"]) == arguments["ts"]]
        require(thread, "thread_not_found")
        page = self._page(arguments, "messages", [post for post in thread[1:] if _in_range(post, arguments)])
        return page | {"messages": [thread[0], *page["messages"]]}

    def conversations_info(self, arguments):
        channel = self._visible(arguments)
        require(channel.id not in self.slack.groups or "mpim:read" in self.slack.granted, "missing_scope")
        flags = {"is_private": channel.private, "is_im": channel.direct, "is_archived": channel.archived}
        flags["is_mpim"] = channel.id in self.slack.groups
        sharing = {"is_shared": channel.shared, "is_ext_shared": channel.shared, "is_member": channel.joined}
        return {"channel": {"id": channel.id, "name": channel.name, **flags, **sharing}}

    def conversations_members(self, arguments):
        return self._page(arguments, "members", sorted(self._visible(arguments).members))

    def conversations_open(self, arguments):
        require(arguments.get("users") in self.slack.users, "user_not_found")
        return {"channel": {"id": self.slack.direct_channel(arguments["users"])}}

    def users_info(self, arguments):
        require(user := self.slack.users.get(arguments.get("user")), "user_not_found")
        team = "T0OUTSIDE" if user.id in self.slack.outsiders else self.slack.workspace
        names = {"name": user.name.lower(), "profile": {"display_name": user.name, "real_name": user.name}}
        return {"user": {"id": user.id, "team_id": team, "is_restricted": user.guest, "is_bot": user.bot, **names}}

    def reactions_add(self, arguments):
        reaction = self._reaction(arguments)
        require(reaction not in self.slack.reactions, "already_reacted")
        self.slack.reactions.add(reaction)
        self.slack.worked_on.append(arguments["timestamp"])
        return {}

    def reactions_remove(self, arguments):
        require((reaction := self._reaction(arguments)) in self.slack.reactions, "no_reaction")
        self.slack.reactions.remove(reaction)
        return {}

    def views_open(self, arguments):
        require(arguments.get("trigger_id") in self.slack.triggers, "invalid_trigger_id")
        interaction = self.slack.triggers[arguments["trigger_id"]][0]
        require(time.monotonic() - interaction.event.sent_at < self.slack.trigger_seconds, "expired_trigger_id")
        require(interaction.form is None, "exchanged_trigger_id")
        interaction.form = dialog(arguments["view"])
        return {"view": arguments["view"]}

    def files_getuploadurlexternal(self, arguments):
        require(arguments.get("filename") and int(arguments.get("length", 0)) > 0, "invalid_arguments")
        file = self.slack.keep_file(arguments["filename"], None)
        return {"file_id": file["id"], "upload_url": f"{self.slack.origin}/upload/{file['id']}"}

    def files_completeuploadexternal(self, arguments):
        channel = self._writable({"channel": arguments.get("channel_id")})
        files = [self.slack.files.get(file["id"], {}) for file in arguments["files"]]
        require(all(file.get("data") for file in files), "file_not_found")
        content = {"text": arguments.get("initial_comment", "")}
        self.slack.publish(channel.id, arguments.get("thread_ts") or "", content, files)
        return {"files": [{"id": file["id"], "title": file["name"]} for file in files]}

    def files_delete(self, arguments):
        """Its message stays, with a tombstone."""
        require(self.slack.files.pop(file := arguments.get("file"), None), "file_not_found")
        for message in self.slack.messages.values():
            if any(each["id"] == file for each in message.get("files", ())):
                message["files"] = [{"id": file, "mode": "tombstone"}]
                next(post for post in self.slack.posted if post.id == message["ts"]).files = {}
        return {}

    def files_info(self, arguments):
        require(file := self.slack.files.get(arguments.get("file")), "file_not_found")
        return {"file": self.slack.describe(file)}

    def _authorize(self, request, token, scope):
        given = request.headers.get("Authorization", "").removeprefix("Bearer ")
        require(given, "not_authed")
        require(given in (BOT_TOKEN, APP_TOKEN), "invalid_auth")
        require(given == token, "not_allowed_token_type")
        require(not self.slack.revoked, "token_revoked")
        if scope and scope not in self.slack.granted:
            raise Refusal("missing_scope", scope, needed=scope)

    def _visible(self, arguments):
        channel = self.slack.channels.get(arguments.get("channel"))
        require(channel and (channel.joined or not channel.private), "channel_not_found")
        return channel

    def _writable(self, arguments):
        channel = self._visible(arguments)
        require(not channel.archived, "is_archived")
        require(channel.joined, "not_in_channel")
        return channel

    def _own_message(self, arguments):
        message = self.slack.messages.get((self._writable(arguments).id, arguments.get("ts")))
        require(message and message.get("subtype") != "tombstone", "message_not_found")
        require(message.get("user") == self.slack.bot, "cant_update_message")
        return message

    def _reaction(self, arguments):
        require((self._writable(arguments).id, arguments.get("timestamp")) in self.slack.messages, "message_not_found")
        return arguments["timestamp"], arguments["name"]

    def _messages(self, arguments):
        channel = self._visible(arguments)
        require(channel.joined, "not_in_channel")
        hidden = () if arguments.get("include_all_metadata") else ("metadata",)
        return [
            {name: value for name, value in post.items() if name not in hidden}
            for (where, _), post in self.slack.messages.items()
            if where == channel.id
        ]

    def _page(self, arguments, name, items):
        require(int(arguments.get("limit", 100)) <= 1000, "invalid_limit")
        start = int(arguments.get("cursor") or 0)
        end = start + min(int(arguments.get("limit", 100)), self.slack.page_size)
        more = end < len(items)
        return {name: items[start:end], "has_more": more, "response_metadata": {"next_cursor": str(end) * more}}


def dialog(view):
    rules.check_view(view)
    fields = [block["element"] for block in view["blocks"] if block["type"] == "input"]
    return Dialog(view["title"]["text"], {field["action_id"]: field.get("initial_value", "") for field in fields}, view)


def _in_range(post, arguments):
    oldest, latest = float(arguments.get("oldest") or 0), float(arguments.get("latest") or "inf")
    return oldest <= float(post["ts"]) <= latest if arguments.get("inclusive") else oldest < float(post["ts"]) < latest


async def _arguments(request):
    """The SDK sends JSON, a form or a query string, depending on the method."""
    body = await request.json() if request.content_type == "application/json" else await request.post()
    arguments = {**request.query, **body}
    for name, value in arguments.items():
        if isinstance(value, str) and name in _JSON_ARGUMENTS:
            arguments[name] = json.loads(value)
        elif name in _FLAGS:
            arguments[name] = value in (True, "1", "true")
    return arguments
