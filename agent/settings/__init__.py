"""The agent's settings, in groups. Code takes the group that it uses, and only wiring takes them all."""

from agent.settings.desk import DeskSettings
from agent.settings.ingest import IngestSettings
from agent.settings.operations import OperationSettings
from agent.settings.providers import ProviderSettings
from agent.settings.storage import StorageSettings
from agent.settings.turns import TurnSettings
from agent.settings.workflows import WorkflowSettings


class Settings(
    StorageSettings,
    ProviderSettings,
    IngestSettings,
    DeskSettings,
    WorkflowSettings,
    TurnSettings,
    OperationSettings,
):
    """The values alone. `bot.settings` reads them, together with the platforms' own."""
