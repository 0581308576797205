from pydantic import Field, JsonValue, SecretStr

from agent.settings.group import Group, Id, Url


class HelpDeskSettings(Group):
    """Help desks"""

    helpdesk: str | None = None
    """The [help desk](helpdesks.md) that gets new tickets from chat: `zendesk`, `jira` or `webhook`."""

    helpdesk_poll_seconds: float = Field(15, gt=0)
    """How often it is asked for replies."""

    helpdesk_fields: dict[str, JsonValue] = Field(default_factory=dict)
    """More fields for each new ticket there, as its API names them."""

    helpdesk_webhook_url: SecretStr | None = None
    """Where the webhook's events are posted."""

    helpdesk_webhook_secret: SecretStr | None = None
    """The key that signs them."""

    jira_url: Url | None = Field(None, validation_alias="JIRA_URL")
    """`https://SITE.atlassian.net`"""

    jira_email: str | None = Field(None, validation_alias="JIRA_EMAIL")
    """The address of the agent's account that owns the token."""

    jira_token: SecretStr | None = Field(None, validation_alias="JIRA_TOKEN")
    """An Atlassian API token."""

    jira_api_url: Url | None = Field(None, validation_alias="JIRA_API_URL")
    """For a scoped token, `https://api.atlassian.com/ex/jira/CLOUD_ID`. Default: the site."""

    jira_project: str | None = Field(None, validation_alias="JIRA_PROJECT")
    """The key of a Service Management project."""

    jira_issue_type: Id | None = Field(None, validation_alias="JIRA_ISSUE_TYPE")
    """The id of one of its issue types. `footnote doctor` lists them."""
