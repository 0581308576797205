"""A conversation with one person in a channel, held through commands, where the bot may not post."""

from dataclasses import replace

from agent.core.request import ConversationRef
from bot.chat.events import Person

_MARK = "aside-"
"""Stored in thread ids."""


def ephemeral_place(place: ConversationRef, person: Person) -> ConversationRef:
    """No platform knows this place. What is posted to it reaches that person alone."""
    return replace(place, thread=_MARK + person.id)


def ephemeral_viewer(place: ConversationRef) -> Person | None:
    """With whom, when the place is ephemeral."""
    if not place.thread.startswith(_MARK):
        return None
    return Person(place.platform, place.workspace, place.thread.removeprefix(_MARK))
