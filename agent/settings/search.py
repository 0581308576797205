from pydantic import Field, SecretStr

from agent.settings.group import Group, Url

DEFAULT_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_RERANKER_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
DEFAULT_ENTAILMENT_MODEL = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"


class SearchSettings(Group):
    """Search and local models"""

    embedding_model: str = DEFAULT_EMBEDDING_MODEL
    """A Hugging Face model or a local folder; with an embedding URL, that server's model. Changing it re-embeds."""

    embedding_url: Url | None = None
    """An OpenAI-compatible server that embeds instead of a local model, such as `http://127.0.0.1:11434/v1`."""

    embedding_api_key: SecretStr | None = None
    """That server's key. `OPENAI_API_KEY` is used instead only when the server is the chat model's."""

    embedding_query_prefix: str = ""
    """Put before each question, for models that expect it, such as `"query: "` for E5."""

    embedding_passage_prefix: str = ""
    """Put before each passage, such as `"passage: "` for E5. Changing it re-embeds."""

    reranker_model: str = DEFAULT_RERANKER_MODEL
    """The cross-encoder that reads the best few passages: a Hugging Face model or a local folder."""

    entailment_model: str = DEFAULT_ENTAILMENT_MODEL
    """A DeBERTa-v3 model that judges paraphrases: a Hugging Face name or a local folder. `off` saves its memory, and
    keeps only the claims that stay close to the words of their evidence."""

    model_threads: int | None = Field(None, ge=1)
    """The cores that local models may use. Default: all, up to 8."""

    chroma_url: Url | None = Field(None, validation_alias="CHROMA_URL")
    """A shared Chroma server. Without it, each process keeps a Chroma folder of its own."""

    chroma_api_key: SecretStr | None = Field(None, validation_alias="CHROMA_API_KEY")
    """That server's token, sent as `X-Chroma-Token` and as a bearer token."""

    chroma_tenant: str = Field("default_tenant", validation_alias="CHROMA_TENANT")
    """The tenant on that server. It must exist."""

    chroma_database: str = Field("default_database", validation_alias="CHROMA_DATABASE")
    """The database within that tenant. It must exist."""
