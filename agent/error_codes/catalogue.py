"""The error-code catalogue: storing it, and finding its entries in a message."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from agent.core.evidence import Claim, Passage, Quote
from agent.knowledge.store import batches
from agent.messages import say
from agent.storage.tables.codes import error_code_names, error_codes
from agent.text.code_mentions import Mention, family_of, key_of, mentions
from agent.text.plain import escape

_MOST_PARAMETERS = 900


@dataclass(frozen=True, slots=True)
class CodeEntry:
    code: str
    description: str
    solution: str = ""
    url: str | None = None
    escalate: bool = False
    aliases: tuple[str, ...] = ()

    @property
    def names(self) -> dict[str, str]:
        """The code and its aliases, by their keys."""
        return {key_of(name): name for name in (*self.aliases, self.code)}

    def passage(self) -> Passage:
        text = "\n\n".join(filter(None, (self.description, self.solution)))
        digest = hashlib.sha256(f"{self.code}\n{text}".encode()).hexdigest()[:24]
        return Passage(
            id=f"catalogue-{digest}",
            document=self.code,
            title=self.code,
            text=text,
            url=self.url,
            origin="catalogue",
            source="catalogue",
            score=1.0,
        )

    def claims(self, language: str = "en") -> list[Claim]:
        """The description, then the fix if there is one, each resting on the catalogue's own words."""
        passage = self.passage()
        meaning = say("codes.meaning", language, code=escape(self.code), description=_shown(self.description))
        claims = [Claim(meaning, (Quote(passage, self.description),))]
        if self.solution:
            fix = say("codes.steps" if "\n" in self.solution else "codes.fix", language, solution=_shown(self.solution))
            claims.append(Claim(fix, (Quote(passage, self.solution),)))
        return claims


@dataclass(frozen=True, slots=True)
class Lookup:
    entries: tuple[CodeEntry, ...] = ()
    """In the order in which the message names them."""
    unknown: tuple[str, ...] = ()
    """Codes that the message names and the catalogue lacks, as written."""


def look_up(connection: sa.Connection, text: str) -> Lookup:
    candidates = list(mentions(text))
    known = _entries_named(connection, {mention.key for mention in candidates})
    families = _families(connection, {family_of(mention.key) for mention in candidates if _may_have_family(mention)})
    entries: dict[str, CodeEntry] = {}
    unknown: dict[str, str] = {}
    previous: Mention | None = None
    for mention in candidates:
        if previous and mention.start < previous.end:
            continue
        if entry := known.get(mention.key):
            if mention.stands_for(entry.names[mention.key], entry.description, previous):
                entries[entry.code], previous = entry, mention
        elif mention.names_a_code(previous) or (_may_have_family(mention) and family_of(mention.key) in families):
            unknown.setdefault(mention.key, mention.written)
            previous = mention
    return Lookup(tuple(entries.values()), tuple(unknown.values()))


def get_entry(connection: sa.Connection, code: str) -> CodeEntry | None:
    """The entry that has this code or alias."""
    return _entries_named(connection, {key_of(code)}).get(key_of(code))


def entries_of(connection: sa.Connection, codes: Iterable[str]) -> list[CodeEntry]:
    return [entry for code in codes if (entry := get_entry(connection, code))]


def list_entries(connection: sa.Connection) -> list[CodeEntry]:
    return sorted(map(_entry, connection.execute(sa.select(error_codes))), key=lambda entry: entry.code)


def put(connection: sa.Connection, entries: Sequence[CodeEntry]) -> None:
    """Add the entries, in place of any with the same codes."""
    remove(connection, [entry.code for entry in entries])
    if entries:
        connection.execute(sa.insert(error_codes), [asdict(entry) | {"key": key_of(entry.code)} for entry in entries])
        connection.execute(
            sa.insert(error_code_names),
            [{"name": name, "family": family_of(name), "key": key_of(e.code)} for e in entries for name in e.names],
        )


def remove(connection: sa.Connection, codes: Collection[str]) -> None:
    for keys in batches(map(key_of, codes)):
        connection.execute(sa.delete(error_codes).where(error_codes.c.key.in_(keys)))


def _entries_named(connection: sa.Connection, keys: set[str]) -> dict[str, CodeEntry]:
    query = sa.select(error_code_names.c.name, error_codes).join_from(error_code_names, error_codes)
    rows = connection.execute(query.where(_among(error_code_names.c.name, keys)))
    return {row.name: _entry(row) for row in rows if row.name in keys}


def _families(connection: sa.Connection, families: set[str]) -> set[str]:
    family = error_code_names.c.family
    return set(connection.scalars(sa.select(family).distinct().where(_among(family, families)))) if families else set()


def _among(column: sa.ColumnElement[str], values: set[str]) -> sa.ColumnElement[bool]:
    """A long log has more words than a statement takes parameters; reading the whole catalogue is then quicker."""
    return column.in_(values) if len(values) <= _MOST_PARAMETERS else sa.true()


def _may_have_family(mention: Mention) -> bool:
    """One word of letters and digits: PAY-099 is a code wherever the catalogue holds PAY-042."""
    key = mention.key
    return len(key) >= 4 and key[0].isalpha() and " " not in mention.written and sum(map(str.isdigit, key)) >= 2


def _entry(row: sa.Row[Any]) -> CodeEntry:
    return CodeEntry(row.code, row.description, row.solution, row.url, row.escalate, tuple(row.aliases))


def _shown(cell: str) -> str:
    """A cell is plain text, so `<name>` and `*.tmp` show as typed. Only backticks and numbered steps are markup."""
    if cell.count("`") % 2:
        return escape(cell)
    parts = cell.split("`")
    parts[::2] = [escape(part).replace("\\. ", ". ").replace("\n\\- ", "\n- ") for part in parts[::2]]
    shown = "`".join(parts)
    return shown.removeprefix("\\") if shown.startswith("\\- ") else shown
