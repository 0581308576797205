"""What a message asks for, decided without a chat model."""

from agent.triage.commands import is_stop, workflow_prefix
from agent.triage.intents import Intent, Reading
from agent.triage.reader import Triage, unmistakable

__all__ = ["Intent", "Reading", "Triage", "is_stop", "unmistakable", "workflow_prefix"]
