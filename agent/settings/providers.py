from typing import Literal

from pydantic import Field, SecretStr

from agent.settings.group import Group, Names, Url
from agent.settings.search import SearchSettings

OPENAI_URL = "https://api.openai.com/v1"

Step = Literal["answer", "rewrite", "summary", "vision", "learn", "plan", "queries", "reflection", "report", "persona"]


class ChatModelSettings(Group):
    """Chat model"""

    openai_api_key: SecretStr | None = Field(None, validation_alias="OPENAI_API_KEY")
    """The chat model's key. With neither this nor a base URL, Footnote answers by quoting."""

    openai_base_url: Url | None = Field(None, validation_alias="OPENAI_BASE_URL")
    """Any OpenAI-compatible server, such as `http://127.0.0.1:11434/v1` for Ollama."""

    model: str = "gpt-5.4-mini"
    """The chat model's name."""

    model_timeout: float = Field(30, gt=0)
    """Seconds for one model call. A research report gets this once for each 1,500 tokens that it may write."""

    step_models: dict[Step, str] = Field(default_factory=dict)
    """Another model for single steps: `answer`, `rewrite`, `summary`, `vision`, `learn`, `plan`, `queries`,
    `reflection`, `report` or `persona`. `rewrite` mends a failed claim, and translates fixed messages."""

    model_output: Literal["json_schema", "function_calling", "json_mode"] = "json_schema"
    """The way to get structured output that is tried first."""

    model_api: Literal["chat", "responses"] = "chat"
    """The endpoint: `chat` for chat completions, or `responses`."""

    model_reasoning_effort: str | None = None
    """Sent as the reasoning effort when set, unless the server refuses it."""

    model_vision: bool | None = None
    """Whether the model can read screenshots. Default: yes, until its server refuses images."""

    model_failures: int = Field(3, ge=1)
    """After this many failed calls in a row, Footnote stops waiting on the model and quotes."""

    model_pause: float = Field(60, ge=0)
    """Seconds before it tries a failing model again."""


class WebSettings(Group):
    """Web search"""

    tavily_api_key: SecretStr | None = Field(None, validation_alias="TAVILY_API_KEY")
    """Turns web search on."""

    tavily_api_url: Url | None = Field(None, validation_alias="TAVILY_API_URL")
    """Another endpoint for Tavily."""

    web_include_domains: Names = Field((), max_length=300)
    """Search only these domains."""

    web_exclude_domains: Names = Field((), max_length=150)
    """Never use these domains."""

    web_timeout: float = Field(15, gt=0, le=120)
    """Seconds for one web search or page read."""


class ProviderSettings(ChatModelSettings, WebSettings, SearchSettings):
    """For what spans these groups, such as an embedding server that shares the chat model's key."""
