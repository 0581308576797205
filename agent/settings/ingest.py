from agent.settings.group import Group


class IngestSettings(Group):
    """Sources and ingesting"""
