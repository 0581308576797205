"""Reading a catalogue file as people save it, and adding all of it or none."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.error_codes.catalogue import CodeEntry, list_entries, put, remove
from agent.knowledge.readers.base import Unreadable, check_size, decode
from agent.knowledge.readers.sheet_layout import SAMPLE_ROWS
from agent.knowledge.readers.tables import NumberedRow, sheets
from agent.settings.ingest import IngestSettings
from agent.storage.database import serialise
from agent.text.code_mentions import key_of, mentions
from agent.text.plain import one_line, storable

_HEADINGS = {
    "code": ("code", "errorcode", "errcode", "codes", "errorcodes", "sqlstate",
             "codederreur", "codeerreur", "오류코드", "에러코드", "코드"),
    "description": ("description", "errordescription", "meaning", "message", "errormessage", "설명", "name"),
    "solution": ("solution", "fix", "resolution", "remedy", "해결방법"),
    "url": ("url", "link", "lien", "링크"),
    "aliases": ("aliases", "alias", "별칭"),
    "escalate": ("escalate", "escalation", "escalader"),
}  # fmt: skip
"""What each column may be called, the preferred name first."""

_YES = frozenset({"true", "yes", "y", "1", "1.0", "x", "✓", "escalate", "oui", "vrai", "예", "네"})
_NO = frozenset({"", "false", "no", "n", "0", "0.0", "non", "faux", "아니요", "아니오"})
_BLANK = frozenset({"-", "–", "—", "n/a", "#n/a", "na", "null", "nan", "none"})
_LONGEST_CODE = 200


@dataclass(frozen=True, slots=True)
class Defined:
    where: str
    """Such as "row 3"."""
    entry: CodeEntry


@dataclass(frozen=True, slots=True)
class Imported:
    added: int
    changed: int
    unchanged: int
    removed: int


class _BadRow(Exception):
    def __init__(self, where: str, problem: str) -> None:
        super().__init__(f"{where}: {problem}")


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except _BadRow as error:
        raise FootnoteError(f"{path}, {error} Nothing was imported.") from None
    except (OSError, Unreadable) as error:
        cause = f"it cannot be read ({error.strerror}). Check the path." if isinstance(error, OSError) else error
        raise FootnoteError(f"{path}: {cause} Nothing was imported.") from None


def read_catalogue(path: Path, limits: IngestSettings) -> list[Defined]:
    """The file's entries, each code once. Raises, naming the row, at the first one that cannot be taken."""
    with _refusing(path):
        check_size(path.stat().st_size, limits)
        if path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
            return _definitions(_json_records(decode(path.read_bytes())))
        return _definitions(_table_records(sheets(path.name, path.read_bytes(), limits)))


def import_catalogue(connection: sa.Connection, path: Path, rows: Sequence[Defined], *, replacing: bool) -> Imported:
    """Codes that the file lacks stay, unless it is `replacing` the whole catalogue."""
    serialise(connection, "error codes")
    stored = {key_of(entry.code): entry for entry in list_entries(connection)}
    new = {key_of(row.entry.code): row.entry for row in rows}
    others = [entry for key, entry in stored.items() if key not in new]
    with _refusing(path):
        _refuse_shared_names([*(Defined("the catalogue", entry) for entry in others if not replacing), *rows])
    dropped = [entry.code for entry in others if replacing]
    differing = [entry for key, entry in new.items() if stored.get(key) != entry]
    remove(connection, dropped)
    put(connection, differing)
    added = len(new.keys() - stored.keys())
    return Imported(added, len(differing) - added, len(new) - len(differing), len(dropped))


def _definitions(records: Iterable[tuple[str, dict[str, str]]]) -> list[Defined]:
    found: dict[str, Defined] = {}
    for where, fields in records:
        row = Defined(where, _entry(where, fields))
        key = key_of(row.entry.code)
        found[key] = _merged(found[key], row) if key in found else row
    if not found:
        raise Unreadable("it holds no codes. Add a row for each, with its code and description.")
    for row in found.values():
        if not row.entry.description:
            raise _BadRow(row.where, f'"{row.entry.code}" has no description. Add one, or delete the row.')
    return list(found.values())


def _table_records(tables: dict[str, list[NumberedRow]]) -> Iterator[tuple[str, dict[str, str]]]:
    """From every sheet that has a code column; a cover or a sheet of notes has none."""
    headed = {name: header for name, rows in tables.items() if (header := _header(rows))}
    first, rows = next(iter(tables.items()))
    fullest = max(rows[:SAMPLE_ROWS], key=lambda row: sum(map(bool, row[1])))
    for name, (number, headings) in (headed or {first: fullest}).items():
        sheet = f'sheet "{name}", ' if len(tables) > 1 else ""
        columns = _required_columns(f"{sheet}row {number}", headings)
        for at, cells in tables[name]:
            if at <= number or cells == headings or _is_note(cells):
                continue
            if any(cells[len(headings) :]):
                remedy = "Put quotation marks round text that holds a separator."
                raise _BadRow(f"{sheet}row {at}", f"it has more cells than there are columns. {remedy}")
            yield f"{sheet}row {at}", {field: cells[index] for field, index in columns.items() if index < len(cells)}


def _header(rows: list[NumberedRow]) -> NumberedRow | None:
    """The row that names most columns, since a title such as "Error codes" names one too."""
    named = [row for row in rows[:SAMPLE_ROWS] if "code" in _columns(row[1]) and sum(map(bool, row[1])) > 1]
    return max(named, key=lambda row: len(_columns(row[1])), default=None)


def _is_note(cells: list[str]) -> bool:
    """A remark between or beneath the rows, such as "Exported on 3 May"."""
    return not any(cells[1:]) and (len(cells[0].split()) >= 3 or cells[0].startswith("# "))


def _json_records(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    """One object a line, or the list that `codes list --json` prints."""
    whole = _parsed(text)
    lines = ((number, _parsed(line)) for number, line in enumerate(text.split("\n"), 1) if line.strip())
    for number, row in enumerate(whole, 1) if isinstance(whole, list) else lines:
        if not isinstance(row, dict):
            raise _BadRow(f"row {number}", "it is not a JSON object. Write one object on each line.")
        columns, values = _required_columns(f"row {number}", list(row)), list(row.values())
        yield f"row {number}", {field: _text(values[index]) for field, index in columns.items()}


def _parsed(text: str) -> object:
    try:
        return json.loads(text, parse_float=str, strict=False)
    except (ValueError, RecursionError):
        return None


def _text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    return "" if value is None else storable(str(value)).strip()


def _columns(headings: Sequence[str]) -> dict[str, int]:
    plain = [re.sub(r"\(.*\)|[\W_]", "", heading.casefold()) for heading in headings]
    indexes = {field: [plain.index(name) for name in names if name in plain] for field, names in _HEADINGS.items()}
    return {field: found[0] for field, found in indexes.items() if found}


def _required_columns(where: str, headings: Sequence[str]) -> dict[str, int]:
    columns = _columns(headings)
    if missing := [f'"{field}"' for field in ("code", "description") if field not in columns]:
        present = one_line(", ".join(filter(None, headings)), 120)
        raise _BadRow(where, f"there is no {' or '.join(missing)} column (found: {present}). Add or rename one.")
    return columns


def _entry(where: str, fields: dict[str, str]) -> CodeEntry:
    code = one_line(fields.get("code", "").removeprefix("'"))
    if code.startswith('="') and code.endswith('"'):  # how exports keep a spreadsheet from dropping zeros
        code = code[2:-1]
    optional = {name: "" if text.casefold() in _BLANK else text for name, text in fields.items()}
    aliases = [one_line(alias) for alias in re.split(r"[,;|\n]", optional.get("aliases", "")) if alias.strip()]
    escalate, url = optional.get("escalate", "").casefold(), optional.get("url", "")
    if not code:
        raise _BadRow(where, "it has no code. Add one, or delete the row.")
    for name in (code, *aliases):
        if len(name) > _LONGEST_CODE or not next(mentions(name), None):
            raise _BadRow(where, f'"{one_line(name, 40)}" is not a code. Correct it, or delete it.')
    if re.fullmatch(r"\d[.,]\d+E\+\d+", code):
        raise _BadRow(where, f'a spreadsheet has rounded the code to "{code}". Format the column as text.')
    if escalate not in _YES | _NO:
        raise _BadRow(where, f'escalate is "{one_line(escalate, 40)}". Write yes or no, or leave it empty.')
    if url and not re.fullmatch(r"https?://\S+", url, re.IGNORECASE):
        raise _BadRow(where, f'"{one_line(url, 60)}" is not a link. Write it in full, from https://.')
    description, solution = fields.get("description", ""), optional.get("solution", "")
    return CodeEntry(code, description, solution, url or None, escalate in _YES, tuple(dict.fromkeys(aliases)))


def _merged(first: Defined, again: Defined) -> Defined:
    """A repeated code may fill in what its first row left empty, but not contradict it."""
    a, b = first.entry, again.entry
    pairs = ((a.description, b.description), (a.solution, b.solution), (a.url, b.url))
    if any(x and y and one_line(x) != one_line(y) for x, y in pairs):
        problem = f'"{b.code}" is already defined in {first.where}, with another meaning or fix. Keep one of them.'
        raise _BadRow(again.where, problem)
    entry = CodeEntry(
        a.code,
        a.description or b.description,
        a.solution or b.solution,
        a.url or b.url,
        a.escalate or b.escalate,
        tuple(dict.fromkeys(a.aliases + b.aliases)),
    )
    return replace(first, entry=entry)


def _refuse_shared_names(rows: Sequence[Defined]) -> None:
    owners: dict[str, Defined] = {}
    for row in rows:
        for key, name in row.entry.names.items():
            if (owner := owners.setdefault(key, row)) is not row:
                problem = f'"{name}" already stands for {owner.entry.code} in {owner.where}. Keep one of them.'
                raise _BadRow(row.where, problem)
