"""Whether a message is for the bot. Code decides this, from stored rows alone."""

from dataclasses import dataclass
from enum import Enum, auto

from bot.chat.events import Message


class Reaction(Enum):
    ANSWER = auto()
    VOLUNTEER = auto()
    """Answer only when sure."""
    STOP = auto()
    LISTEN = auto()
    """Say nothing, and read it at the next turn."""
    IGNORE = auto()


@dataclass(frozen=True, slots=True)
class ThreadStatus:
    """How things stand in a thread that the bot is in."""

    muted: bool = False
    claimed: bool = False
    crowded: bool = False
    """Somebody other than this message's author has written in it."""
    working_for_author: bool = False
    """The author's own research or persona is under way."""


def react(message: Message, status: ThreadStatus | None, *, listening: bool, says_stop: bool) -> Reaction:
    """`status` is None in a thread that the bot is not in."""
    if message.addressed or message.direct:
        return Reaction.STOP if says_stop else Reaction.ANSWER
    if message.is_blank:
        return Reaction.IGNORE
    if status is None:
        return Reaction.VOLUNTEER if listening and message.opens_thread and not says_stop else Reaction.IGNORE
    quiet = status.muted or status.claimed or status.crowded
    if says_stop and (status.working_for_author or not quiet):
        return Reaction.STOP
    return Reaction.LISTEN if quiet else Reaction.ANSWER
