"""Who did something, on any platform."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Actor:
    key: str
    """`platform:workspace:id`, or `terminal`."""
    name: str = ""
