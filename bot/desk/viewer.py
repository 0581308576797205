"""Whose work a member of staff may see outside the staff channel itself."""

from dataclasses import dataclass

import sqlalchemy as sa

from agent.core.identity import Actor
from agent.core.request import ConversationRef
from agent.settings.desk import DeskSettings
from agent.storage.tables.conversations import NOT_CONFIDENTIAL, threads
from agent.storage.tables.support import tickets
from bot.desk.context import DeskContext, person_of
from bot.platforms import staff_channels

OPERATOR = Actor("terminal", "The operator")


@dataclass(frozen=True, slots=True)
class Viewer:
    actor: Actor
    admin: bool
    channels: frozenset[str]
    """The staff channels that they are in. An empty name stands for the places that have none."""
    settings: DeskSettings

    @property
    def is_operator(self) -> bool:
        """Signed in from the server's own terminal, where everything can be read anyway."""
        return self.actor.key == OPERATOR.key

    def serves(self, place: ConversationRef) -> bool:
        """With a ticket's place or a stored turn's, it follows the topic."""
        if place.confidential and not self.settings.staff_channel_for(place):
            return self.is_operator
        if self.is_operator or not place.in_chat:
            return self.is_operator or (self.admin and place.platform == "api")
        return place.platform == self._platform and (self.settings.staff_channel_for(place) or "") in self.channels

    def places(self, column: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        """`serves`, for a column of places' keys, which say nothing of topics."""
        if self.is_operator:
            return sa.true()
        on, by_default = f"{self._platform}:", self.serves(ConversationRef(self._platform, "", ""))
        exceptions = (
            column.contains(f":{channel}:", autoescape=True)
            for channel in self.settings.channels
            if self.serves(ConversationRef(self._platform, "", channel)) != by_default
        )
        excepted = sa.or_(sa.false(), *exceptions)
        in_chat = column.startswith(on) & (~excepted if by_default else excepted)
        return in_chat | column.startswith("api:") if self.admin else in_chat

    def reads(self, place: ConversationRef) -> bool:
        """Whether they may see what is said there. Talk in a staff channel is for its members alone."""
        return self.serves(place) and place.channel not in self._of_other_teams

    def talk(self, column: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        """`reads`, for a column of places' keys."""
        elsewhere = (~column.contains(f":{channel}:", autoescape=True) for channel in sorted(self._of_other_teams))
        return sa.and_(self.places(column), *elsewhere)

    @property
    def threads(self) -> sa.ColumnElement[bool]:
        """The conversations that they may read. Of a confidential one, even its own staff see only the ticket."""
        return self.talk(threads.c.place) & ~threads.c.private & NOT_CONFIDENTIAL

    @property
    def tickets(self) -> sa.ColumnElement[bool]:
        """With those from private conversations, whose askers agreed to hand over what the ticket holds."""
        if self.is_operator:
            return sa.true()
        channels = {one.name: self.settings.topic_channel(self._platform, one.name) for one in self.settings.topics}
        here = tickets.c.place.startswith(f"{self._platform}:")
        routed = here & tickets.c.topic.in_(name for name, channel in channels.items() if channel)
        theirs = here & tickets.c.topic.in_(name for name, channel in channels.items() if channel in self.channels)
        return theirs | (self.places(tickets.c.place) & ~routed & ~tickets.c.confidential)

    @property
    def _of_other_teams(self) -> set[str]:
        return set() if self.is_operator else set(staff_channels(self.settings, self._platform)) - self.channels

    @property
    def _platform(self) -> str:
        return self.actor.key.partition(":")[0]


async def find_viewer(context: DeskContext, actor: Actor) -> Viewer | None:
    """As the platform has it now. None for somebody who is neither staff nor an admin."""
    settings = context.settings
    if actor.key == OPERATOR.key:
        return Viewer(actor, True, frozenset(), settings)
    person = person_of(actor.key)
    if (platform := context.platforms.get(person.platform)) is None:
        return None
    channels = staff_channels(settings, person.platform)

    async def is_in(names: tuple[str, ...]) -> bool:
        can_tell = person.workspace or channels  # a role is looked up in a server, which a direct message lacks
        return person.id in names or bool(
            names and can_tell and await platform.is_staff(person, next(iter(channels), ""), names)
        )

    admin, named = await is_in(settings.admins), await is_in(settings.staff)
    may_join = (one for one in channels if named or not settings.staff_named_for(one))
    own = {one for one in may_join if await platform.is_staff(person, one, ())}
    if not (admin or named or own):
        return None
    return Viewer(actor, admin, frozenset(own | ({""} if admin or named else set())), settings)
