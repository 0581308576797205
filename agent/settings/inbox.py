from agent.settings.answers import AnswerSettings
from agent.settings.channels import ChannelSettings
from agent.settings.operations import OperationSettings
from agent.settings.turns import TurnSettings


class InboxSettings(AnswerSettings, ChannelSettings, TurnSettings, OperationSettings):
    """The groups that decide whether a message is answered, and when. It adds no setting."""
