"""The agent's settings, in groups. Code takes the group that it uses, and only wiring takes them all."""

from agent.settings.desk import DeskSettings
from agent.settings.ingest import SyncSettings
from agent.settings.providers import ProviderSettings
from agent.settings.storage import StorageSettings
from agent.settings.tools import ToolSettings
from agent.settings.workflows import WorkflowSettings


class Settings(
    StorageSettings,
    ProviderSettings,
    DeskSettings,
    SyncSettings,
    ToolSettings,
    WorkflowSettings,
):
    """The values alone. `bot.settings` reads them, together with the platforms' own."""
