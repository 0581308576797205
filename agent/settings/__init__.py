"""Every setting, from an override, the environment, `.env`, `footnote.toml` or its default, in that order."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from agent.core.errors import UsageError
from agent.core.request import ConversationRef
from agent.settings.answers import AnswerSettings
from agent.settings.channels import ChannelSettings
from agent.settings.claims import ClaimSettings
from agent.settings.ingest import IngestSettings
from agent.settings.operations import OperationSettings
from agent.settings.platforms import PlatformSettings
from agent.settings.providers import ProviderSettings
from agent.settings.search import SearchSettings
from agent.settings.storage import StorageSettings
from agent.settings.support import SupportSettings
from agent.settings.turns import TurnSettings
from agent.settings.workflows import WorkflowSettings

PREFIX = "FOOTNOTE_"


class Settings(
    StorageSettings,
    PlatformSettings,
    ProviderSettings,
    IngestSettings,
    SearchSettings,
    AnswerSettings,
    ClaimSettings,
    ChannelSettings,
    SupportSettings,
    WorkflowSettings,
    TurnSettings,
    OperationSettings,
    BaseSettings,
):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, dotenv_settings, InitSettingsSource(settings_cls, _read_config())

    def staff_channel_for(self, place: ConversationRef) -> str | None:
        """The channel that gets this place's tickets. The terminal has no `…_staff_channel` setting, and so none."""
        setting = f"{place.platform}_staff_channel"
        if setting not in Settings.model_fields:
            return None
        return self.channel(place.channel).staff_channel or getattr(self, setting) or None


def load_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        raise UsageError(_explain(error)) from None
    except SettingsError as error:
        raise UsageError(f"A setting that holds a table is not JSON ({error}). Put it in footnote.toml.") from None
    except UnicodeDecodeError:
        raise UsageError(".env is not UTF-8 text. Save it as UTF-8.") from None


def variable(name: str) -> str:
    """The environment variable of a setting."""
    alias = Settings.model_fields[name].validation_alias
    return alias if isinstance(alias, str) else PREFIX + name.upper()


def _read_config() -> dict[str, Any]:
    named = os.environ.get("FOOTNOTE_CONFIG") or dotenv_values(".env", encoding="utf-8-sig").get("FOOTNOTE_CONFIG")
    path = Path(named or "footnote.toml")
    if not named and not path.exists():
        return {}
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}). Check FOOTNOTE_CONFIG.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Correct that line.") from None
    for key in config.keys() - Settings.model_fields.keys():
        near = difflib.get_close_matches(key.lower().removeprefix("footnote_"), Settings.model_fields, n=1)
        remedy = f'Did you mean "{near[0]}"?' if near else "The settings are listed in docs/settings.md."
        raise UsageError(f'{path}: "{key}" is not a setting. {remedy}')
    return config


def _explain(error: ValidationError) -> str:
    problem = error.errors()[0]
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    remedy = "Correct it in the environment, .env or footnote.toml."
    if not problem["loc"]:
        return f"{reason}. {remedy}"
    name, *inner = map(str, problem["loc"])
    if inner:
        return f"The setting {'.'.join([name, *inner])} is wrong: {reason}. {remedy}"
    shown = variable(name) if name in Settings.model_fields else name
    may_be_secret = shown.endswith(("TOKEN", "KEY", "SECRET", "URL"))
    value = "" if may_be_secret else f" is {problem['input']!r}, which"
    return f"{shown}{value} is wrong: {reason}. {remedy}"
