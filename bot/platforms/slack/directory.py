"""Who and what is in the workspace, remembered briefly."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Generic, TypeVar

from agent.core.request import ConversationRef
from agent.text.plain import storable
from bot.chat.events import Person
from bot.chat.platform import Refused, TryAgain
from bot.platforms.slack.api import Api, Identity, Json

log = logging.getLogger(__name__)

FRESH_SECONDS = 30
"""The longest that somebody keeps a standing which they have lost."""

T = TypeVar("T")


class Recent(Generic[T]):
    """Callers that ask at once share one look-up. A failure is not remembered."""

    def __init__(self, look_up: Callable[[str], Coroutine[Any, Any, T]], clock: Callable[[], float]) -> None:
        self._look_up = look_up
        self._clock = clock
        self._entries: dict[str, tuple[float, asyncio.Task[T]]] = {}

    async def get(self, key: str) -> T:
        now = self._clock()
        while self._entries and now - next(iter(self._entries.values()))[0] > FRESH_SECONDS:
            del self._entries[next(iter(self._entries))]
        if key not in self._entries:
            task = asyncio.create_task(self._look_up(key))
            task.add_done_callback(lambda done: self._drop_failed(key, done))
            self._entries[key] = now, task
        return await asyncio.shield(self._entries[key][1])

    def _drop_failed(self, key: str, task: asyncio.Task[T]) -> None:
        if task.cancelled() or task.exception():
            self._entries.pop(key, None)


class Directory:
    def __init__(self, api: Api, me: Identity, clock: Callable[[], float] = time.monotonic) -> None:
        self._api = api
        self._me = me
        self._users = Recent(self._user, clock)
        self._channels = Recent(self.channel, clock)
        self._members = Recent(self._members_of, clock)

    async def display_name(self, person: Person) -> str:
        if person.name:
            return person.name
        try:
            user = await self._users.get(person.id)
        except (Refused, TryAgain):
            return person.id
        profile = user.get("profile") or {}
        names = (profile.get("display_name"), profile.get("real_name"), user.get("real_name"), user.get("name"))
        return storable(next(filter(None, names), person.id))

    async def is_internal(self, place: ConversationRef, person: Person, *, direct: bool) -> bool:
        try:
            if direct:
                return self._is_full_member(await self._users.get(person.id))
            return not is_shared(await self._channels.get(place.channel))
        except (Refused, TryAgain) as error:
            log.warning("%s Until then only public collections are read there.", error)
            return False

    async def is_staff(self, person: Person, staff_channel: str, staff: Sequence[str]) -> bool:
        if staff:
            return person.id in staff
        try:
            return bool(staff_channel) and person.id in await self._members.get(staff_channel)
        except Refused as refusal:
            log.warning("%s Until then nobody counts as staff.", refusal)
            return False

    async def channel(self, channel: str) -> Json:
        reply = await self._api.call(f"describe {channel}", self._api.client.conversations_info(channel=channel))
        return dict(reply["channel"])

    async def _user(self, user: str) -> Json:
        return dict((await self._api.call(f"describe {user}", self._api.client.users_info(user=user)))["user"])

    async def _members_of(self, channel: str) -> frozenset[str]:
        doing, method = f"list the members of {channel}", self._api.client.conversations_members
        return frozenset(await self._api.pages(doing, method, "members", channel=channel))

    def _is_full_member(self, user: Json) -> bool:
        if any(user.get(flag) for flag in ("is_restricted", "is_ultra_restricted", "is_stranger", "deleted")):
            return False
        enterprise = (user.get("enterprise_user") or {}).get("enterprise_id")
        return user.get("team_id") == self._me.team or (enterprise is not None and enterprise == self._me.enterprise)


def is_shared(channel: Json) -> bool:
    """With another organisation. Sharing between one organisation's workspaces does not count."""
    is_outside = channel.get("is_shared") and not channel.get("is_org_shared")
    return bool(is_outside or channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"))
