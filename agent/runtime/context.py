"""What the nodes of one turn can reach. None of it is saved in a checkpoint."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent.core.meter import Meter
from agent.core.reply import Reply
from agent.core.request import Request
from agent.error_codes.catalogue import Lookup
from agent.runtime.services import Services

if TYPE_CHECKING:
    from agent.providers.chat import ChatModel
    from agent.providers.web import WebSearch

Progress = Callable[[str], Awaitable[None]]

SURE_MARGIN = 0.25
"""How far from the answer threshold toward certainty the confidence must be for the bot to be sure."""


@dataclass(frozen=True)
class TurnContext:
    services: Services
    request: Request
    progress: Progress
    ask: Callable[[Request], Awaitable[Reply]]
    """Puts a question of its own to the bot."""

    # Read in the transaction that begins the turn, since nearly every turn needs them.
    threshold: float
    """The confidence needed for an answer, after ratings have moved it."""
    documents_version: int
    codes: Mapping[str, Lookup]
    """What the catalogue has for the message, by its text."""
    has_files: bool
    """An earlier message of the thread came with files."""
    after_receipt: bool
    """The thread's last reply was about sources."""
    withdrawn: frozenset[str]
    """The thread's turns whose replies were taken back."""

    meter: Meter

    @property
    def sure_threshold(self) -> float:
        return self.threshold + (1 - self.threshold) * SURE_MARGIN

    @property
    def instructions(self) -> str:
        """The operator's, for the installation and then for this channel."""
        settings = self.services.settings
        return f"{settings.instructions}\n{settings.channel(self.request.place.channel).instructions}".strip()

    @property
    def model(self) -> "ChatModel | None":
        return None if self.request.quote_only else self.services.model

    @property
    def web(self) -> "WebSearch | None":
        """Web search, where this channel and this kind of conversation allow it."""
        settings, request = self.services.settings, self.request
        kept_in = request.documents_only or (request.private and not settings.web_in_direct_messages)
        return None if kept_in or not settings.channel(request.place.channel).web else self.services.web

    @property
    def seconds_left(self) -> float:
        """Of an ordinary turn's budget. Workflows have budgets of their own."""
        settings = self.services.settings
        return (settings.turn_seconds or max(60, 3 * settings.model_timeout)) - self.meter.seconds
