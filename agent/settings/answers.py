from pydantic import Field, field_validator

from agent.messages import languages
from agent.settings.channels import MAX_INSTRUCTIONS_CHARS
from agent.settings.group import Group


class AnswerSettings(Group):
    """Answers"""

    answer_threshold: float = Field(0.5, ge=0, le=1)
    """The confidence that a quoted answer needs. Higher is right more often and answers less. A chat model judges
    the documents itself."""

    instructions: str = Field("", max_length=MAX_INSTRUCTIONS_CHARS)
    """Your words to the chat model: the product's name, the tone, what to ask for, what to prefer. Each
    `term = meaning` in them is a glossary entry, which search uses too."""

    turn_tool_calls: int = Field(5, ge=1)
    """The most searches and other tool calls in one turn."""

    turn_seconds: float | None = Field(None, gt=0)
    """Time for one turn, after which it gives its best reply so far. Default: three model time-outs, or 60."""

    evidence_chars: int = Field(18_000, ge=500)
    """The text from the documents that the chat model is shown at first. Further searches may double it. Lower it
    for a model with a short context."""

    history_messages: int = Field(20, ge=2)
    """The messages of a thread that the bot keeps in view. Receipts outlive this window."""

    language: str = "en"
    """The language of the bot's fixed messages when the asker's own cannot be told: `en`, `fr` or `ko`."""

    web_in_direct_messages: bool = False
    """Whether questions from direct messages and private asks may go to web search."""

    @field_validator("language")
    @classmethod
    def _has_messages(cls, language: str) -> str:
        if language.lower() not in languages():
            raise ValueError(f"it must be one of {', '.join(sorted(languages()))}")
        return language.lower()
