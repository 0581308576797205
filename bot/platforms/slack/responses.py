"""Answers through a response URL, and answers that one person alone sees."""

import json
from collections.abc import Awaitable, Callable

from agent.providers.proxy import proxy_for
from bot.chat.events import Click
from bot.chat.platform import Refused, TryAgain
from bot.chat.posts import Post, lay_out
from bot.platforms.slack.api import Api, Json, reaching
from bot.platforms.slack.errors import LayoutRefused, failure
from bot.platforms.slack.events import ASKER_ONLY
from bot.platforms.slack.layout import in_sections, plain, split_post
from bot.platforms.slack.posting import with_or_without_buttons


async def respond(api: Api, response: str, part: Post, *, private: bool) -> None:
    url = response.removeprefix(ASKER_ONLY)
    audience = "ephemeral" if private or url != response else "in_channel"
    await _write(lambda message: _post_to(api, url, message | {"response_type": audience}), part, "")


async def post_ephemeral(api: Api, click: Click, post: Post) -> None:
    """Beside the button, for whoever pressed it. The response URL serves where the bot is no member."""
    place = click.place

    async def write(message: Json) -> None:
        request = api.client.chat_postEphemeral(
            channel=place.channel,
            user=click.author.id,
            thread_ts=place.thread or None,
            text=message["text"],
            blocks=message["blocks"] or None,
        )
        try:
            await api.call(f"answer a click in {place.channel}", request)
        except (Refused, TryAgain) as error:
            if isinstance(error, LayoutRefused) or not click.response:
                raise
            thread = {"thread_ts": place.thread} if place.thread else {}
            await _post_to(api, click.response, message | thread | {"response_type": "ephemeral"})

    for part in await lay_out(split_post, post):
        await _write(write, part, place.thread)


async def _write(write: Callable[[Json], Awaitable[None]], part: Post, thread: str) -> None:
    """Such a message can hold no file, so a file's text follows it."""
    for each in [part, *(await lay_out(split_post, Post(part.upload.text)) if part.upload else ())]:
        try:
            await write(await lay_out(in_sections, each, thread))
        except LayoutRefused:
            for piece in await lay_out(plain, each, thread):
                await with_or_without_buttons(write, piece)


async def _post_to(api: Api, url: str, message: Json) -> None:
    doing = "take the answer to a command or click"
    body = {name: value for name, value in message.items() if value}
    body |= {"replace_original": False, "unfurl_links": False, "unfurl_media": False}
    with reaching(doing):
        async with api.session.post(url, json=body, proxy=proxy_for(url)) as reply:
            outcome = _outcome(await reply.text(errors="replace"))
            if reply.status != 200 or outcome.get("ok") is False:
                raise failure(doing, reply.status, outcome, reply.headers)


def _outcome(text: str) -> Json:
    """Slack answers with JSON, or with a bare word such as `ok` or `used_url`."""
    try:
        outcome = json.loads(text)
    except ValueError:
        return {"error": text} if text.isidentifier() else {}
    return outcome if isinstance(outcome, dict) else {}
