"""All that a reader sees of a Discord message: its content, embeds and laid-out text."""

from collections.abc import Iterable, Iterator

import discord


def is_by_app(message: discord.Message) -> bool:
    return message.author.bot or message.webhook_id is not None


def shown(message: discord.Message | discord.MessageSnapshot) -> str:
    """With Discord's tokens still in it. A link's preview is left out, and a person's message has no other embed."""
    by_person = isinstance(message, discord.Message) and not is_by_app(message)
    embeds = (_embed(embed) for embed in message.embeds if embed.type == "rich" and not by_person)
    poll = message.poll if isinstance(message, discord.Message) else None
    components = getattr(message, "components", ())  # discord.py leaves it unset when the payload has none
    parts = [message.content, *embeds, *_laid_out(components), poll.question if poll else ""]
    return "\n\n".join(filter(None, parts))


def _embed(embed: discord.Embed) -> str:
    fields = (f"{field.name}: {field.value}" for field in embed.fields)
    return "\n".join(filter(None, [embed.author.name, embed.title, embed.description, *fields, embed.footer.text]))


def _laid_out(components: Iterable[object]) -> Iterator[str]:
    for component in components:
        if isinstance(component, discord.TextDisplay):
            yield component.content
        yield from _laid_out(getattr(component, "children", ()))
