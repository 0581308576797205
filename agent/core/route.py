"""What a turn made of its message. The values are stored, with turns and in checkpoints."""

from enum import StrEnum, auto


class Route(StrEnum):
    QUESTION = auto()
    CODE = auto()
    VAGUE = auto()
    OFF_TOPIC = auto()
    NOT_HELPED = auto()
    PERSON = auto()
    CONFIDENTIAL = auto()
    SOURCES = auto()
    SUMMARY = auto()
    CHAT = auto()
    GREETING = auto()
    THANKS = auto()
    HELP = auto()
    NOTED = auto()
    NO_TICKET = auto()
    RESEARCH = auto()
    RESEARCH_PLAN = auto()
    RESEARCH_CANCELLED = auto()
    PERSONA = auto()
    TOOL = auto()
    REFUSED = auto()
    FAILURE = auto()


REPEATING_ROUTES = (Route.SUMMARY, Route.SOURCES)
"""Their replies repeat what was said earlier in the thread."""
WORKFLOW_ROUTES = (Route.RESEARCH_PLAN, Route.RESEARCH, Route.PERSONA)
