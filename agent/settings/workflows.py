from agent.settings.group import Group


class WorkflowSettings(Group):
    """Research and persona"""
