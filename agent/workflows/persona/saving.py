"""A panel's questions as a set for `footnote eval`."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agent.core.errors import FootnoteError, UsageError

FILE = "questions.jsonl"


def prepare(folder: Path) -> None:
    """Find out before the run, and not after it, that its questions cannot be saved."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / FILE).open("ab").close()
    except OSError as error:
        raise UsageError(f"{folder / FILE} cannot be written ({error.strerror}). Give --out another folder.") from None


def save_questions(folder: Path, panel: Sequence[Mapping[str, Any]]) -> int:
    """Adds to what the file holds, and says how many were new. The labels are what the bot itself did."""
    rows = {
        _id(question): {
            "id": _id(question),
            "group": _id(customer["character"]),
            "question": question,
            "gold_ids": customer["answered"].get(question, []),
            "answerable": question in customer["answered"],
            "written_by": "model",
            "labelled_by": "model",
        }
        for customer in panel
        for question in customer["queries"]
        if question not in customer["untested"]
    }
    try:
        with (folder / FILE).open("a+b") as file:
            file.seek(0)
            held = file.read()
            new = [json.dumps(row, ensure_ascii=False) for id_, row in rows.items() if f'"{id_}"'.encode() not in held]
            file.write(b"\n" if held and not held.endswith(b"\n") else b"")
            file.writelines(f"{line}\n".encode() for line in new)
    except OSError as error:
        raise FootnoteError(f"{folder / FILE} cannot be written ({error.strerror}). Free some space.") from None
    return len(new)


def _id(text: str) -> str:
    return f"persona-{hashlib.sha256(text.encode()).hexdigest()[:10]}"
