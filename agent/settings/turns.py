from agent.settings.group import Group


class TurnSettings(Group):
    """Workers"""
