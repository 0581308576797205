from pydantic import Field, SecretStr

from agent.settings.group import Group, Url


class ProviderSettings(Group):
    """Chat model and web search"""

    openai_api_key: SecretStr | None = Field(None, validation_alias="OPENAI_API_KEY")
    """The chat model's key. With neither this nor a base URL, Footnote answers by quoting."""

    openai_base_url: Url | None = Field(None, validation_alias="OPENAI_BASE_URL")
    """Any OpenAI-compatible server, such as `http://127.0.0.1:11434/v1` for Ollama."""

    model: str = "gpt-5.4-mini"
    """The chat model's name."""

    model_timeout: float = Field(30, gt=0)
    """Seconds for one model call."""

    tavily_api_key: SecretStr | None = Field(None, validation_alias="TAVILY_API_KEY")
    """Turns web search on."""

    tavily_api_url: Url | None = Field(None, validation_alias="TAVILY_API_URL")
    """Another endpoint for Tavily."""
