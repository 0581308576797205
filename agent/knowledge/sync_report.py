"""How one sync went."""

from dataclasses import dataclass, field

from agent.knowledge.connectors.files import Failed, Skipped


@dataclass(slots=True)
class SyncReport:
    name: str
    collection: str
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    failures: list[Failed] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """About what was read, but perhaps not as it was meant."""
    error: str | None = None
    """Why the source as a whole gave nothing, or broke off."""

    @property
    def documents(self) -> int:
        return self.added + self.changed + self.unchanged

    @property
    def incomplete(self) -> bool:
        return bool(self.error) or any(failure.covers == "" for failure in self.failures)

    @property
    def problems(self) -> list[str]:
        return [*map(str, self.failures), *filter(None, [self.error])]

    def __str__(self) -> str:
        counts = {"new": self.added, "changed": self.changed, "unchanged": self.unchanged, "removed": self.removed}
        counts |= {"failed": len(self.failures), "skipped": len(self.skipped)}
        parts = [f"{count:,} {word}" for word, count in counts.items() if count]
        total = f"{self.name}: {self.documents:,} document{'s' * (self.documents != 1)}"
        summary = f"{total} ({', '.join(parts)})" if parts else total
        return f"{summary}; the sync is incomplete" if self.incomplete and self.documents else summary
