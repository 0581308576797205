from agent.settings.answers import AnswerSettings
from agent.settings.channels import ChannelSettings
from agent.settings.support import SupportSettings


class DeskSettings(AnswerSettings, ChannelSettings, SupportSettings):
    """The groups that tickets, ratings and saved answers read together. It adds no setting."""
