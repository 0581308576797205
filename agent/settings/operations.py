from agent.settings.group import Group


class OperationSettings(Group):
    """Limits, logs and retention"""
