from pathlib import Path

from pydantic import Field, SecretStr

from agent.settings.group import Group, Names, Url


class ServiceSettings(Group):
    """Wikis and help centres"""

    confluence_email: str | None = Field(None, validation_alias="CONFLUENCE_EMAIL")
    """The address of the account that owns the token."""

    confluence_token: SecretStr | None = Field(None, validation_alias="CONFLUENCE_TOKEN")
    """An Atlassian API token."""

    confluence_api_url: Url | None = Field(None, validation_alias="CONFLUENCE_API_URL")
    """For a scoped token, `https://api.atlassian.com/ex/confluence/CLOUD_ID`. Default: the source's site."""

    notion_token: SecretStr | None = Field(None, validation_alias="NOTION_TOKEN")
    """The token of an internal connection."""

    notion_api_url: Url = Field("https://api.notion.com", validation_alias="NOTION_API_URL")
    """Another endpoint for Notion."""

    google_application_credentials: Path | None = Field(None, validation_alias="GOOGLE_APPLICATION_CREDENTIALS")
    """A service account's JSON key file."""

    google_drive_subject: str | None = Field(None, validation_alias="GOOGLE_DRIVE_SUBJECT")
    """With domain-wide delegation, the user whom it acts as."""

    google_drive_api_url: Url = Field("https://www.googleapis.com", validation_alias="GOOGLE_DRIVE_API_URL")
    """Another endpoint for Google Drive."""

    zendesk_client_id: str | None = Field(None, validation_alias="ZENDESK_CLIENT_ID")
    """A confidential OAuth client's identifier. Public articles need none."""

    zendesk_client_secret: SecretStr | None = Field(None, validation_alias="ZENDESK_CLIENT_SECRET")
    """Its secret."""

    zendesk_url: Url | None = Field(None, validation_alias="ZENDESK_URL")
    """The one site that the client belongs to. Default: every source at zendesk.com."""

    github_token: SecretStr | None = Field(None, validation_alias="GITHUB_TOKEN")
    """A token that reads the repository's issues and discussions."""

    github_api_url: Url = Field("https://api.github.com", validation_alias="GITHUB_API_URL")
    """Another endpoint, such as `https://HOST/api/v3`."""

    everybody_groups: Names = ()
    """Confluence groups, or Google groups or domains, that hold everybody: what they can read is not restricted."""
