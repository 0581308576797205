from pydantic import Field, SecretStr

from agent.settings.group import Group, Id, Url


class SlackSettings(Group):
    """Slack"""

    slack_bot_token: SecretStr | None = Field(None, validation_alias="SLACK_BOT_TOKEN")
    """The Slack app's bot token, `xoxb-…`."""

    slack_app_token: SecretStr | None = Field(None, validation_alias="SLACK_APP_TOKEN")
    """An app-level token, `xapp-…`, for Socket Mode."""

    slack_signing_secret: SecretStr | None = Field(None, validation_alias="SLACK_SIGNING_SECRET")
    """For Slack by HTTP at `/slack/events`, when there is no app token."""

    slack_staff_channel: Id | None = None
    """The id of the Slack channel that receives tickets."""

    slack_api_url: Url = Field("https://slack.com/api/", validation_alias="SLACK_API_URL")
    """Another endpoint for Slack's Web API."""
