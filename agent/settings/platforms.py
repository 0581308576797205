from pydantic import Field, SecretStr

from agent.settings.group import Group, Names, Url


class PlatformSettings(Group):
    """Slack and Discord"""

    slack_bot_token: SecretStr | None = Field(None, validation_alias="SLACK_BOT_TOKEN")
    """The Slack app's bot token, `xoxb-…`."""

    slack_app_token: SecretStr | None = Field(None, validation_alias="SLACK_APP_TOKEN")
    """An app-level token, `xapp-…`, for Socket Mode."""

    slack_signing_secret: SecretStr | None = Field(None, validation_alias="SLACK_SIGNING_SECRET")
    """For Slack by HTTP at `/slack/events`, when there is no app token."""

    slack_api_url: Url = Field("https://slack.com/api/", validation_alias="SLACK_API_URL")
    """Another endpoint for Slack's Web API."""

    discord_bot_token: SecretStr | None = Field(None, validation_alias="DISCORD_BOT_TOKEN")
    """The Discord bot's token."""

    discord_guild_ids: Names = Field((), validation_alias="DISCORD_GUILD_IDS")
    """The guilds served. With none, a private app serves its own guilds and a public app serves nobody."""

    discord_api_url: Url | None = Field(None, validation_alias="DISCORD_API_URL")
    """Another endpoint for Discord's REST API."""

    discord_gateway_url: Url | None = Field(None, validation_alias="DISCORD_GATEWAY_URL")
    """Another endpoint for Discord's gateway."""

    port: int | None = Field(None, validation_alias="PORT", ge=0, le=65535)
    """When set, serves `/healthz`, `/metrics` and Slack's HTTP route."""
