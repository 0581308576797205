"""The agent's settings, in groups. Code takes the group that it uses, and only wiring takes them all."""

from collections.abc import Mapping
from typing import Any, Self

from agent.settings.channels import Channel
from agent.settings.desk import DeskSettings
from agent.settings.ingest import SyncSettings
from agent.settings.providers import ProviderSettings
from agent.settings.storage import StorageSettings
from agent.settings.tools import ToolSettings
from agent.settings.workflows import WorkflowSettings


class Settings(StorageSettings, ProviderSettings, DeskSettings, SyncSettings, ToolSettings, WorkflowSettings):
    """The values alone. `bot.settings` reads them, together with the platforms' own."""

    _configured: Any = None

    @property
    def configured(self) -> Self:
        """As the files and the environment have them, without the console's."""
        return self._configured or self

    def adopt(self, instructions: str, channels: Mapping[str, Mapping[str, Any]]) -> None:
        """Fill what was not configured with the console's values. In place, since a process's parts share `self`."""
        own = self._configured = self._configured or self.model_copy()
        merged = {
            id_: Channel.model_validate({**values, **own.channel(id_).model_dump(exclude_unset=True)})
            for id_, values in channels.items()
        }
        vars(self).update(instructions=own.instructions or instructions, channels=own.channels | merged)
