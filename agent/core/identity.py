"""Who did something, on any platform."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Actor:
    key: str
    """`platform:workspace:id`, or `terminal`."""
    name: str = ""


def person_id(key: str) -> str:
    """The key without its workspace: one person may write in several, and in direct messages that have none."""
    return ":".join(key.split(":")[::2])


def same_person(one: str, other: str) -> bool:
    return person_id(one) == person_id(other)
