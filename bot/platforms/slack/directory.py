"""Who and what is in the workspace, remembered briefly."""

import logging
from collections.abc import Sequence

from agent.core.request import ConversationRef
from agent.text.plain import storable
from bot.chat.events import Person
from bot.chat.platform import Refused, TryAgain
from bot.platforms.lookups import LookupCache
from bot.platforms.slack.api import Api, BotUser, Json

log = logging.getLogger(__name__)


class Directory:
    def __init__(self, api: Api, me: BotUser, cache: LookupCache) -> None:
        self._api = api
        self._me = me
        self._cache = cache

    async def display_name(self, person: Person) -> str:
        if person.name:
            return person.name
        try:
            user = await self._user(person.id)
        except (Refused, TryAgain):
            return person.id
        profile = user.get("profile") or {}
        names = (profile.get("display_name"), profile.get("real_name"), user.get("real_name"), user.get("name"))
        return storable(next(filter(None, names), person.id))

    async def email(self, person: Person) -> str:
        """It needs the scope `users:read.email`. Another organisation's word for an address is not taken."""
        user = await self._user(person.id)
        is_ours = user.get("team_id") == self._me.team or self._is_full_member(user)
        return str((user.get("profile") or {}).get("email") or "") if is_ours else ""

    async def is_internal(self, place: ConversationRef, person: Person, *, direct: bool) -> bool:
        try:
            if not self._is_full_member(await self._user(person.id)):
                return False
            key = f"channel {place.channel}"
            return direct or not is_shared(await self._cache.get(key, lambda: self.channel(place.channel)))
        except Refused as error:
            log.warning("%s Until then only public collections are read there.", error)
            return False

    async def is_staff(self, person: Person, staff_channel: str, staff: Sequence[str]) -> bool:
        if staff:
            return person.id in staff
        try:
            return bool(staff_channel) and person.id in await self.members(staff_channel)
        except Refused as refusal:
            log.warning("%s Until then nobody counts as staff.", refusal)
            return False

    async def channel(self, channel: str) -> Json:
        reply = await self._api.call(f"describe {channel}", self._api.client.conversations_info(channel=channel))
        return dict(reply["channel"])

    async def _user(self, user: str) -> Json:
        doing, client = f"describe {user}", self._api.client
        return dict((await self._cache.get(doing, lambda: self._api.call(doing, client.users_info(user=user))))["user"])

    async def members(self, channel: str) -> list[str]:
        doing, method = f"list the members of {channel}", self._api.client.conversations_members
        return await self._cache.get(doing, lambda: self._api.pages(doing, method, "members", channel=channel))

    def _is_full_member(self, user: Json) -> bool:
        if any(user.get(flag) for flag in ("is_restricted", "is_ultra_restricted", "is_stranger", "deleted")):
            return False
        enterprise = (user.get("enterprise_user") or {}).get("enterprise_id")
        return user.get("team_id") == self._me.team or (enterprise is not None and enterprise == self._me.enterprise)


def is_shared(channel: Json) -> bool:
    """With another organisation. Sharing between one organisation's workspaces does not count."""
    is_outside = channel.get("is_shared") and not channel.get("is_org_shared")
    return bool(is_outside or channel.get("is_ext_shared") or channel.get("is_pending_ext_shared"))
