"""Every setting, from an override, the environment, `.env`, `footnote.toml` or its default, in that order."""

import difflib
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from agent.core.errors import UsageError
from agent.settings import Settings
from agent.settings.group import Group
from bot.platforms import ADAPTERS, Adapter
from bot.platforms.discord.settings import DiscordSettings
from bot.platforms.slack.settings import SlackSettings

PREFIX = "FOOTNOTE_"
SHORTEST_SECRET = 8


class ServerSettings(Group):
    """HTTP and logs"""

    port: int | None = Field(None, validation_alias="PORT", ge=0, le=65535)
    """When set, serves `/healthz`, `/metrics`, Slack's HTTP route, the console, the API and MCP."""

    host: str = "0.0.0.0"
    """The address on which `PORT` is bound."""

    log_format: Literal["text", "json"] = "text"
    """How `run`, `gateway` and `worker` log: `text`, or `json` for one object a line."""

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least that is logged: `debug`, `info`, `warning` or `error`. No level logs a message's text."""


class BotSettings(SlackSettings, DiscordSettings, Settings, ServerSettings, BaseSettings):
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

    def default_staff_channels(self) -> dict[str, str | None]:
        return {name: getattr(self, f"{name}_staff_channel") for name in ADAPTERS}

    def is_on(self, platform: str, channel: str) -> bool:
        return platform in ADAPTERS and ADAPTERS[platform].owns_channel(channel)

    def adapters(self) -> dict[str, Adapter[Any, Any]]:
        """The platforms that are turned on."""
        return {name: adapter for name, adapter in ADAPTERS.items() if getattr(self, f"{name}_bot_token")}

    def secrets(self) -> list[str]:
        """What no log or report may show."""
        values = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        values += [server.token for server in self.tools]
        passwords = [urlsplit(value).password or "" for value in values if value.startswith("postgres")]
        return [secret for secret in values + passwords if len(secret) >= SHORTEST_SECRET]


class WrongSetting(UsageError):
    def __init__(self, message: str, name: str | None) -> None:
        super().__init__(message)
        self.name = name
        """None when no single setting is at fault."""


def load_settings(**overrides: Any) -> BotSettings:
    try:
        return BotSettings(**overrides)
    except ValidationError as error:
        raise _explain(error) from None
    except SettingsError as error:
        raise UsageError(f"A setting that holds a table is not JSON ({error}). Put it in footnote.toml.") from None
    except UnicodeDecodeError:
        raise UsageError(".env is not UTF-8 text. Save it as UTF-8.") from None


def variable(name: str) -> str:
    """The environment variable of a setting."""
    alias = BotSettings.model_fields[name].validation_alias
    return alias if isinstance(alias, str) else PREFIX + name.upper()


def unknown_variables() -> dict[str, str]:
    """A remedy for each variable that looks like a setting and is none."""
    known = {*map(variable, BotSettings.model_fields), "FOOTNOTE_CONFIG", "FOOTNOTE_DEBUG"}
    unknown = (name for name in sorted({*os.environ, *_dotenv()} - known) if "__" not in name)
    return {name: _suggest(name, known) for name in unknown if name.startswith(PREFIX)}


def _dotenv() -> dict[str, str | None]:
    return dotenv_values(".env", encoding="utf-8-sig")


def _suggest(name: str, known: Iterable[str], quote: str = "") -> str:
    near = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {quote}{near[0]}{quote}?" if near else "The settings are listed in docs/settings.md."


def _read_config() -> dict[str, Any]:
    named = os.environ.get("FOOTNOTE_CONFIG") or _dotenv().get("FOOTNOTE_CONFIG")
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
    for key in config.keys() - BotSettings.model_fields.keys():
        remedy = _suggest(key.lower().removeprefix("footnote_"), BotSettings.model_fields, quote='"')
        raise UsageError(f'{path}: "{key}" is not a setting. {remedy}')
    return config


def _explain(error: ValidationError) -> WrongSetting:
    problem = error.errors()[0]
    reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
    remedy = "Correct it in the environment, .env or footnote.toml."
    if not problem["loc"]:
        return WrongSetting(f"{reason}. {remedy}", None)
    given, *inner = map(str, problem["loc"])
    name = next((name for name in BotSettings.model_fields if given in (name, variable(name))), None)
    if inner:
        return WrongSetting(f"The setting {'.'.join([given, *inner])} is wrong: {reason}. {remedy}", name)
    shown = variable(name) if name else given
    may_be_secret = shown.endswith(("TOKEN", "KEY", "SECRET", "URL"))
    value = "" if may_be_secret else f" is {problem['input']!r}, which"
    return WrongSetting(f"{shown}{value} is wrong: {reason}. {remedy}", name)
