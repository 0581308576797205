from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr, field_validator

from agent.settings.group import Group


class StorageSettings(Group):
    """Storage"""

    home: Path = Field(default_factory=lambda: user_data_path("footnote"))
    """Data folder for SQLite and the indexes. Default: the per-user data folder."""

    database_url: SecretStr | None = Field(None, validation_alias="DATABASE_URL")
    """Postgres, as `postgres://` or `postgresql://`. Without it, SQLite in the data folder."""

    database_connections: int = Field(8, ge=4)
    """The most Postgres connections that one process opens."""

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("database_url")
    @classmethod
    def _postgres_only(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("postgres://", "postgresql://")):
            raise ValueError("it must start with postgres:// or postgresql://, or be unset for SQLite")
        return url
