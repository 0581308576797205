"""What one turn has done and spent, for its reply, its budget and `footnote trace`."""

import time
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Meter:
    model_calls: int = 0
    tokens: int = 0
    events: list[dict[str, Any]] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def record(self, event: str, **facts: Any) -> None:
        """Add a line to the trace. The facts are plain JSON."""
        self.events.append({"event": event, "ms": round(self.seconds * 1000), **facts})
