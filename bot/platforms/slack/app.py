"""The Bolt app. A listener hands its event to the receiver, and Slack is acknowledged only when that has returned."""

import logging
import re
from collections.abc import Sequence

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from agent.core.errors import FootnoteError
from bot.chat.events import Person, Receiver
from bot.chat.posts import Form, Post, lay_out
from bot.platforms.slack import events, pane
from bot.platforms.slack.api import SDK_LOG, Api, BotUser, Json
from bot.platforms.slack.forms import modal, read_submission
from bot.platforms.slack.layout import in_sections, split_post
from bot.platforms.slack.responses import post_ephemeral, respond

log = logging.getLogger(__name__)

ANY = re.compile(".*")


def build_app(api: Api, me: BotUser, receiver: Receiver, signing_secret: str) -> AsyncApp:
    async def authorize() -> AuthorizeResult:
        """Bolt's own would call Slack before the first event is stored."""
        return AuthorizeResult(
            enterprise_id=me.enterprise, team_id=me.team, bot_user_id=me.user, bot_id=me.bot, bot_token=api.client.token
        )

    app = AsyncApp(
        name="footnote",
        client=api.client,
        authorize=authorize,
        signing_secret=signing_secret,
        process_before_response=True,
        ssl_check_enabled=False,
        attaching_conversation_kwargs_enabled=False,
        logger=SDK_LOG,
    )
    listeners = _Listeners(api, me, receiver)
    app.event("message")(listeners.on_message)
    app.event("app_mention")(listeners.on_message)
    app.event("app_home_opened")(listeners.on_opened)
    for command in events.COMMANDS:
        app.command(command)(listeners.on_command)
    app.action(ANY)(listeners.on_click)
    app.message_shortcut(ANY)(listeners.on_click)
    app.view(ANY)(listeners.on_form)
    app.event(ANY)(listeners.on_other)  # Slack retries an event that no listener acknowledges.
    app.error(listeners.on_error)
    return app


class _Listeners:
    def __init__(self, api: Api, me: BotUser, receiver: Receiver) -> None:
        self._api = api
        self._me = me
        self._receiver = receiver

    async def on_message(self, body: Json, event: Json) -> None:
        """A retry is treated as a first delivery: it may be the only copy."""
        channel, before = event["channel"], event.get("previous_message") or {}
        shared = bool(body.get("is_ext_shared_channel"))
        if event.get("subtype") == "message_changed":
            await self._changed(channel, before, event["message"], shared=shared)
        elif event.get("subtype") == "message_deleted":
            await self._deleted(channel, before | {"ts": event["deleted_ts"]})
        elif (message := events.read_message(self._me, channel, event, shared=shared)) and message.may_concern_the_bot:
            await self._receiver.message(message)

    async def on_command(self, ack: AsyncAck, body: Json) -> None:
        command = events.read_command(self._me, body)
        post = await self._receiver.command(command)
        parts = await lay_out(split_post, post) if post else []
        if len(parts) == 1 and not parts[0].upload:
            message = await lay_out(in_sections, parts[0])
            await ack(**message, response_type="ephemeral", unfurl_links=False, unfurl_media=False)
            return
        await ack()
        if parts:
            self._api.background.start(self._respond(command.response, parts))

    async def on_click(self, ack: AsyncAck, body: Json) -> None:
        click = (events.read_click if "actions" in body else events.read_shortcut)(self._me, body)
        outcome = await self._receiver.click(click)
        await ack()
        if isinstance(outcome, Form):
            self._api.background.start(self._open(body["trigger_id"], modal(outcome, click)))
        elif outcome:
            self._api.background.start(post_ephemeral(self._api, click, outcome))

    async def on_form(self, ack: AsyncAck, body: Json) -> None:
        click = read_submission(self._me, body)
        outcome = await self._receiver.click(click)
        if isinstance(outcome, Form):
            await ack(response_action="update", view=modal(outcome, click))
            return
        await ack()
        if outcome:
            self._api.background.start(post_ephemeral(self._api, click, outcome))

    async def on_opened(self, event: Json) -> None:
        if self._me.has_pane and event.get("tab") == "messages":
            self._api.background.start(self._suggest(event["channel"], event["user"]))

    async def on_other(self, event: Json) -> None:
        log.debug("Ignored Slack's %s event.", event.get("type"))

    async def on_error(self, error: Exception) -> None:
        """Only our own errors are quoted: a database's may hold the message's text."""
        cause = str(error) if isinstance(error, FootnoteError) else f"It failed with {type(error).__name__}."
        log.error("An event from Slack was not stored, and so not acknowledged. %s", cause)

    async def _changed(self, channel: str, before: Json, after: Json, *, shared: bool) -> None:
        """Slack reports a link's preview and a root's new reply as changes too, and a deleted root as a tombstone."""
        if after.get("subtype") == "tombstone":
            await self._deleted(channel, before | {"ts": after["ts"]})
            return
        if not (message := events.read_message(self._me, channel, after, shared=shared)) or message.by_app:
            return
        is_reworded = after.get("text") != before.get("text") if before else "edited" in after
        if is_reworded:
            await self._receiver.edited(message.place, message.id, message.text)
        elif message.quotes and before and not before.get("attachments"):  # a linked message, unfurled only now
            await self._receiver.message(message)

    async def _deleted(self, channel: str, post: Json) -> None:
        if not events.is_own(self._me, post):
            await self._receiver.deleted(events.reply_place(self._me, channel, post), post["ts"])

    async def _respond(self, response: str, parts: Sequence[Post]) -> None:
        for part in parts:
            await respond(self._api, response, part, private=True)

    async def _suggest(self, channel: str, user: str) -> None:
        place, person = events.place_of(self._me, channel), Person("slack", self._me.team, user)
        await pane.suggest(self._api, channel, await self._receiver.suggestions(place, person))

    async def _open(self, trigger: str, view: Json) -> None:
        await self._api.call("open a form", self._api.client.views_open(trigger_id=trigger, view=view))
