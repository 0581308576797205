from pydantic import Field, SecretStr

from agent.settings.group import Group, Id, Names, Url


class DiscordSettings(Group):
    """Discord"""

    discord_bot_token: SecretStr | None = Field(None, validation_alias="DISCORD_BOT_TOKEN")
    """The Discord bot's token."""

    discord_guild_ids: Names = Field((), validation_alias="DISCORD_GUILD_IDS")
    """The guilds served. With none, a private app serves its own guilds and a public app serves nobody."""

    discord_staff_channel: Id | None = None
    """The id of the Discord channel that receives tickets."""

    discord_solved_tag: str = Field("Solved", min_length=1)
    """The forum tag that a post gets when a reply is accepted, in any letter case."""

    discord_api_url: Url | None = Field(None, validation_alias="DISCORD_API_URL")
    """Another endpoint for Discord's REST API."""

    discord_gateway_url: Url | None = Field(None, validation_alias="DISCORD_GATEWAY_URL")
    """Another endpoint for Discord's gateway."""
