"""What a reader makes of a file, and the chunker cuts into passages."""

import hashlib
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

Form = Literal["markdown", "plain", "converted", "pages", "rows"]
"""
- markdown: written as Markdown.
- plain: text that may or may not be Markdown, where `# ls` is as likely a shell prompt as a heading.
- converted: Markdown that a reader wrote. Only a heading that ends in `{#id}` has an anchor.
- pages: converted, with a form feed between pages.
- rows: converted, with a form feed between the rows of a table. A row is one passage.
"""

BREAK = "\f"


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    title: str
    text: str
    form: Form = "plain"
    url: str | None = None
    edited: str = ""
    question: str = ""


class Notes(TypedDict, total=False):
    """What reading a file showed besides its text, kept for the syncs that do not read it again."""

    empty: bool
    skipped: list[tuple[str, str]]
    warnings: list[str]
    leads_to: list[str]


class Known(NamedTuple):
    """A document as an earlier sync left it."""

    file: str
    fingerprint: str
    notes: Notes


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:32]
