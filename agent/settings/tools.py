import os
import re
from typing import Self

from dotenv import dotenv_values
from pydantic import Field, model_validator

from agent.settings.group import Group, Names, Table, Url


class ToolServer(Table):
    """`[[tools]]`"""

    name: str = Field(min_length=1, max_length=40)
    """What replies and receipts call this system."""

    url: Url | None = None
    """The address of an MCP server (Streamable HTTP)."""

    command: tuple[str, ...] = ()
    """Instead of `url`: a program and its arguments, started for each call."""

    token_variable: str | None = None
    """The environment variable with its token. A `url` gets it as a bearer token, and a `command` inherits it."""

    allow: Names = Field(min_length=1)
    """The tools that may be used."""

    read_only: Names = ()
    """Those that run by themselves. Any other waits for the asker's click."""

    private: Names = ()
    """Those that answer for the asker's eyes only."""

    channels: Names | None = None
    """The channel ids where they may be used, and `direct` for direct messages. Default: all."""

    guests: bool = False
    """Whether guests, outsiders and channels shared with another organisation may use them."""

    asker_argument: str | None = None
    """The argument that gets the asker's id, such as `slack:U012AB3CD`. The model never sees it."""

    email_argument: str | None = None
    """Likewise for the asker's e-mail address, which only Slack gives, with the scope `users:read.email`."""

    timeout: float = Field(15, gt=0)
    """Seconds for one call."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("it needs either url or command")
        if stray := {*self.read_only, *self.private}.difference(self.allow):
            raise ValueError(f'"{min(stray)}" is in read_only or private, but not in allow')
        return self

    @property
    def prefix(self) -> str:
        """Of its tools' names, as the model knows them."""
        return re.sub(r"\W+", "_", self.name.lower())

    @property
    def token(self) -> str:
        if not (name := self.token_variable):
            return ""
        return (os.environ.get(name) or dotenv_values(".env", encoding="utf-8-sig").get(name) or "").strip()


class ToolSettings(Group):
    """Tools"""

    tools: tuple[ToolServer, ...] = ()
    """MCP servers whose tools the chat model may use, as `[[tools]]` in footnote.toml."""

    @model_validator(mode="after")
    def _tool_servers_have_own_names(self) -> Self:
        if len({server.prefix for server in self.tools}) < len(self.tools):
            raise ValueError("Two [[tools]] have the same name")
        return self
