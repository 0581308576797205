"""What a message asks for, decided without a chat model."""

from agent.triage.commands import is_stop, workflow_prefix
from agent.triage.intents import Intent, Reading
from agent.triage.reader import Triage

__all__ = ["Intent", "Reading", "Triage", "is_stop", "workflow_prefix"]
