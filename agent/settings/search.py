from agent.settings.group import Group


class SearchSettings(Group):
    """Search and local models"""
