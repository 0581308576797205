"""What a message asks for, decided without a chat model."""

from agent.intent.commands import is_stop, workflow_prefix
from agent.intent.intents import Intent, Reading, StaffIntent
from agent.intent.reader import IntentReader, language_of, unmistakable

__all__ = [
    "Intent",
    "IntentReader",
    "Reading",
    "StaffIntent",
    "is_stop",
    "language_of",
    "unmistakable",
    "workflow_prefix",
]
