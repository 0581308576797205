"""The web console: pages for staff, rendered on the server. A process loads them at the first visit."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent.core.findings import Finding
    from bot.api.service import Api
    from bot.desk.context import DeskContext
    from bot.settings import BotSettings


@dataclass(frozen=True)
class Console:
    """What the pages get from their process."""

    settings: "BotSettings"
    desk: "DeskContext"
    api: "Api"
    examine: Callable[[], Awaitable[list["Finding"]]]
    """What `footnote doctor` finds."""
