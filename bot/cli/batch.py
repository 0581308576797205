"""Reading JSON Lines, for the commands that take `--batch`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, field_validator

from agent.core.errors import UsageError
from agent.core.request import ChatMessage
from agent.text.plain import storable

REMEDIES: dict[str | int, str] = {
    "history": 'Write the history as [{"role": "user", "text": "…"}, {"role": "assistant", "text": "…"}].',
    "must": 'Write must as a list of facts in quotes, each one wording or several: ["admin", ["14 days", "2 weeks"]].',
}


Storable = Annotated[str, AfterValidator(storable)]


class BatchRow(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str | int


class HistoryEntry(BaseModel):
    role: Literal["user", "assistant"]
    text: Storable


class QuestionRow(BatchRow):
    question: str
    history: list[HistoryEntry] | None = None
    thread: str | None = None

    @field_validator("thread", mode="before")
    @classmethod
    def _numbers_name_threads_too(cls, thread: object) -> object:
        return str(thread) if isinstance(thread, int) else thread

    @property
    def said(self) -> tuple[ChatMessage, ...]:
        return tuple(ChatMessage(entry.role, entry.text) for entry in self.history or ())


R = TypeVar("R", bound=BaseModel)


def read_rows(path: Path, model: type[R]) -> list[R]:
    """Every row of the file, or of standard input for `-`. One bad row stops the batch before it begins."""
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}). Give a JSON Lines file.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return [_parse(line, model, f"{path}, line {number}") for number, line in enumerate(lines, 1) if line.strip()]


def _parse(line: str, model: type[R], where: str) -> R:
    try:
        return model.model_validate(json.loads(line))
    except json.JSONDecodeError as error:
        raise UsageError(f"{where}: not JSON ({error.msg}). Write one JSON object on each line.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        needed = ", ".join(name for name, field in model.model_fields.items() if field.is_required())
        field = ".".join(map(str, problem["loc"])) or "the row"
        remedy = REMEDIES.get(next(iter(problem["loc"]), ""), f"A row needs {needed}.")
        raise UsageError(f"{where}: {field}: {problem['msg']}. {remedy}") from None
