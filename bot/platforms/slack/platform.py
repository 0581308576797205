"""Slack as a `Platform`: REST calls only."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from agent.core.errors import UsageError
from agent.core.findings import Finding
from agent.core.request import ConversationRef
from agent.core.retry import Backoff
from bot.chat.events import File, Message, Person
from bot.chat.platform import PAGING, Refused, TryAgain
from bot.chat.posts import Post
from bot.platforms.lookups import LookupCache
from bot.platforms.slack import checks, files, responses
from bot.platforms.slack.api import Api, BotUser, open_api
from bot.platforms.slack.directory import Directory
from bot.platforms.slack.events import is_direct, is_timestamp, place_of, read_message
from bot.platforms.slack.layout import split_post
from bot.platforms.slack.manifest import PANE_SCOPE
from bot.platforms.slack.pane import Status
from bot.platforms.slack.posting import Poster
from bot.platforms.slack.reactions import Reactions
from bot.platforms.slack.settings import SlackSettings

SIGN_IN = Backoff(1, 60, tries=3)


class SlackPlatform(Poster):
    def __init__(self, api: Api, me: BotUser, settings: SlackSettings) -> None:
        super().__init__(api, me)
        self._settings = settings
        self._directory = Directory(api, me, LookupCache())
        self._reactions = Reactions(api)
        self._status = Status(api, self._reactions)

    def split(self, post: Post) -> Sequence[Post]:
        return split_post(post)

    async def respond(self, response: str, part: Post, *, private: bool) -> None:
        await responses.respond(self.api, response, part, private=private)

    def working(self, place: ConversationRef, message_id: str) -> AbstractAsyncContextManager[None]:
        if self.me.has_pane and is_direct(place.channel) and is_timestamp(place.thread):
            return self._status.shown(place, message_id)
        return self._reactions.shown(place.channel, message_id) if is_timestamp(message_id) else nullcontext()

    async def link(self, place: ConversationRef) -> str | None:
        channel = f"{self.me.url.rstrip('/')}/archives/{place.channel}"
        if not is_timestamp(place.thread):
            return channel
        try:
            request = self.api.client.chat_getPermalink(channel=place.channel, message_ts=place.thread)
            return str((await self.api.call("link to a thread", request))["permalink"])
        except (Refused, TryAgain):
            return f"{channel}/p{place.thread.replace('.', '')}"

    async def locate(self, channel: str) -> ConversationRef:
        return place_of(self.me, channel)

    async def direct(self, person: Person) -> ConversationRef:
        reply = await self.api.call("open a direct message", self.api.client.conversations_open(users=person.id))
        return place_of(self.me, reply["channel"]["id"])

    async def is_secluded(self, place: ConversationRef) -> bool:
        """Whoever reads a Slack channel reads its threads."""
        return False

    async def is_private(self, place: ConversationRef) -> bool:
        return bool((await self._directory.channel(place.channel)).get("is_mpim"))

    async def is_public(self, place: ConversationRef) -> bool:
        details = await self._directory.channel(place.channel)
        return not any(details.get(kind) for kind in ("is_private", "is_im", "is_mpim"))

    async def history(self, place: ConversationRef, before: str, limit: int) -> list[Message]:
        doing, client = f"read {place.channel}", self.api.client
        latest = before if is_timestamp(before) else None
        if limit <= 0 or (place.thread and not is_timestamp(place.thread)):
            return []
        if place.thread:
            posts = await self.api.pages(
                doing, client.conversations_replies, "messages", channel=place.channel, ts=place.thread, latest=latest
            )
        else:
            request = client.conversations_history(channel=place.channel, latest=latest, limit=min(999, 4 * limit))
            posts = (await self.api.call(doing, request))["messages"]
        # Each page of a thread begins with its root, whatever range was asked for.
        earlier = {post["ts"]: post for post in posts if latest is None or float(post["ts"]) < float(latest)}
        messages = (read_message(self.me, place.channel, earlier[ts]) for ts in sorted(earlier, key=float))
        return [message for message in messages if message and not message.is_blank][-limit:]

    async def past_threads(self, channel: ConversationRef, since: float) -> AsyncIterator[tuple[ConversationRef, str]]:
        async def read() -> AsyncSlackResponse:
            request = self.api.client.conversations_history(
                channel=channel.channel, oldest=f"{max(since, 0):.6f}", cursor=cursor or None, limit=200
            )
            return await self.api.call(f"read {channel.channel}", request)

        cursor = None
        while cursor != "":
            page = await PAGING.retry(read)
            for post in page["messages"]:
                if post.get("thread_ts") == post["ts"]:
                    yield place_of(self.me, channel.channel, post["ts"]), post.get("latest_reply", "")
            cursor = (page.get("response_metadata") or {}).get("next_cursor") or ""

    async def download(self, file: File, max_bytes: int) -> bytes:
        return await files.download(self.api, file, max_bytes)

    async def display_name(self, person: Person) -> str:
        return await self._directory.display_name(person)

    async def channel_name(self, channel: str) -> str:
        return str((await self._directory.channel(channel)).get("name") or channel)

    async def email(self, person: Person) -> str:
        return await self._directory.email(person)

    async def is_internal(self, place: ConversationRef, person: Person, *, direct: bool) -> bool:
        return await self._directory.is_internal(place, person, direct=direct)

    async def is_staff(self, person: Person, staff_channel: str, staff: Sequence[str]) -> bool:
        return await self._directory.is_staff(person, staff_channel, staff)

    async def members(self, channel: str) -> list[str]:
        return [member for member in await self._directory.members(channel) if member != self.me.user]

    async def check(self, staff_channels: Sequence[str], staff: Sequence[str] = ()) -> list[Finding]:
        return await checks.check(self.api, self._directory, self._settings, staff_channels, staff)


@asynccontextmanager
async def signed_in(settings: SlackSettings) -> AsyncIterator[SlackPlatform]:
    token = settings.slack_bot_token.get_secret_value().strip() if settings.slack_bot_token else ""
    if not token or token.startswith(("xapp-", "xoxp-")) or not (token.isascii() and token.isprintable()):
        problem = "is not a bot token" if token else "is not set"
        raise UsageError(f"SLACK_BOT_TOKEN {problem}. Copy the xoxb- token from the app's OAuth & Permissions page.")
    async with open_api(token, settings.slack_api_url) as api:
        yield SlackPlatform(api, await _sign_in(api), settings)


async def _sign_in(api: Api) -> BotUser:
    try:
        reply = await SIGN_IN.retry(lambda: api.call("accept the bot token", api.client.auth_test()))
    except Refused as refusal:
        raise UsageError(str(refusal)) from None
    return BotUser(
        team=reply["team_id"],
        enterprise=reply.get("enterprise_id"),
        user=reply["user_id"],
        bot=reply.get("bot_id", ""),
        url=reply.get("url", "https://slack.com/"),
        has_pane=PANE_SCOPE in map(str.strip, reply.headers.get("x-oauth-scopes", "").split(",")),
    )
