"""What a message can be asking for."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Intent(StrEnum):
    QUESTION = auto()
    INCIDENT = auto()
    SOURCES = auto()
    PERSON = auto()
    RESEARCH = auto()
    PERSONA = auto()
    GREETING = auto()
    THANKS = auto()
    HELP = auto()
    """What can you do?"""
    OFF_TOPIC = auto()
    VAGUE = auto()
    """It names no subject, though it may point at one: "can you answer this?"."""
    NOT_HELPED = auto()
    SUMMARY = auto()
    YES = auto()
    NO = auto()
    STOP = auto()
    REMARK = auto()
    """An announcement, or talk between people. Only what is overheard is read so."""


class StaffIntent(StrEnum):
    """What only staff can mean. An ordinary turn never reads a message so."""

    SAVE = auto()
    CORRECT = auto()
    OPEN_TICKETS = auto()
    HOLDING = auto()
    """It only asks the asker to wait."""


@dataclass(frozen=True, slots=True)
class Reading:
    intent: Intent
    subject: str = ""
    """RESEARCH, PERSONA: the topic. SOURCES, PERSON, NOT_HELPED: the message, if it names a claim or says more."""
    sure: bool = True
    """False when the message could as well be an ordinary question."""
