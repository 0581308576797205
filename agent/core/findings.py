"""The result of one check, for `footnote doctor` and for warnings at start-up."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    state: Literal["ok", "warning", "failed"]
    detail: str
    """One line. Unless the state is ok: the cause, then the remedy."""
