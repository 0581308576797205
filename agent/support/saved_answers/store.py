"""Answers that staff saved. Each is also a document, so that search finds it and a receipt can quote it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import UTC, datetime

import sqlalchemy as sa

from agent.conversations.stored_turns import StoredTurn
from agent.conversations.threads import terminal_place
from agent.core.errors import FootnoteError
from agent.core.evidence import Passage
from agent.core.identity import Actor
from agent.core.reply import Reply
from agent.core.request import Access
from agent.knowledge.document_writer import put_document, remove_document
from agent.knowledge.store import document_passages
from agent.messages import say
from agent.settings.answers import AnswerSettings
from agent.settings.support import SupportSettings
from agent.storage.tables.support import staff_answers
from agent.support.saved_answers.drafts import AnswerDraft, FaqEntry
from agent.support.tickets.store import lock_desk

SOURCE = "staff-answers"
DAY = 86_400
NO_TICKET = 0


class NoSuchAnswer(FootnoteError):
    def __init__(self, number: int) -> None:
        super().__init__(f"There is no saved answer {number}. `footnote answers` lists them.")


@dataclass(frozen=True, slots=True)
class SavedAnswer:
    number: int
    thread_id: str | None
    ticket: int
    place: str
    asker: str
    question: str
    text: str
    author: str
    author_name: str
    collection: str
    widened_to: str | None
    saved_at: float
    reviewed_at: float
    in_review: bool
    post: str | None
    overrules: list[list[str]] | None
    """For a correction: the `Passage.place` of each thing that the wrong answer cited."""

    @property
    def document(self) -> str:
        return f"staff-answer-{self.number}"

    @property
    def collections(self) -> list[str]:
        """Widening adds to its audience, since the thread's own channel may not read the wider collection."""
        return list(dict.fromkeys(filter(None, (self.collection, self.widened_to))))

    @property
    def date(self) -> str:
        return datetime.fromtimestamp(self.saved_at, UTC).date().isoformat()


_COLUMNS = [staff_answers.c[field.name] for field in fields(SavedAnswer)]


def add_answer(connection: sa.Connection, settings: AnswerSettings, draft: AnswerDraft) -> SavedAnswer:
    """It replaces what was saved before the ticket was reopened."""
    for earlier in find_answers(connection, staff_answers.c.ticket == draft.ticket):
        remove(connection, earlier.number)
    entry, by = FaqEntry(draft.question, draft.text), Actor(draft.author, draft.author_name)
    origin = {"thread_id": draft.thread_id, "place": draft.place, "asker": draft.asker}
    return add_entry(connection, settings, entry, by, draft.collection, ticket=draft.ticket or NO_TICKET, **origin)


def add_correction(
    connection: sa.Connection, settings: AnswerSettings, turn: StoredTurn, entry: FaqEntry, by: Actor, collection: str
) -> SavedAnswer:
    """It replaces the collection's answer to the very same question, and overrules whatever that did."""
    wrong = [[one.origin, one.collection, one.source, one.document, one.section] for one in turn.reply.citations]
    same = staff_answers.c.question == entry.question, staff_answers.c.collection == collection
    for earlier in find_answers(connection, *same):
        wrong += remove(connection, earlier.number).overrules or []
    origin = {"thread_id": turn.thread_id, "place": turn.place.key, "asker": turn.asker}
    return add_entry(connection, settings, entry, by, collection, overrules=wrong, **origin)


def add_entry(
    connection: sa.Connection,
    settings: AnswerSettings,
    entry: FaqEntry,
    by: Actor,
    collection: str,
    **columns: object,
) -> SavedAnswer:
    now = time.time()
    by_default = {"ticket": NO_TICKET, "place": terminal_place("").key, "asker": by.key}
    row = staff_answers.insert().values(
        **by_default | columns,
        question=entry.question,
        text=entry.text,
        author=by.key,
        author_name=by.name,
        collection=collection,
        saved_at=now,
        reviewed_at=now,
        in_review=False,
    )
    saved = SavedAnswer(**connection.execute(row.returning(*_COLUMNS)).mappings().one())
    _publish(connection, settings, saved)
    return saved


def widen(connection: sa.Connection, settings: AnswerSettings, number: int, collection: str) -> SavedAnswer:
    before = _locked(connection, number)
    if before.widened_to not in (None, collection, before.collection):
        remove_document(connection, collection=str(before.widened_to), source=SOURCE, document=before.document)
    return _publish(connection, settings, _change(connection, number, widened_to=collection))


def revise(connection: sa.Connection, settings: AnswerSettings, number: int, entry: FaqEntry, by: Actor) -> SavedAnswer:
    """New words are cited with the name of whoever wrote them, and today's date."""
    before = _locked(connection, number)
    if entry.text != before.text:
        _change(connection, number, text=entry.text, author=by.key, author_name=by.name, saved_at=time.time())
    _change(connection, number, question=entry.question, embedder=None)
    return _publish(connection, settings, keep(connection, number))


def keep(connection: sa.Connection, number: int) -> SavedAnswer:
    _locked(connection, number)
    return _change(connection, number, reviewed_at=time.time(), in_review=False)


def remove(connection: sa.Connection, number: int) -> SavedAnswer:
    answer = _locked(connection, number)
    for collection in answer.collections:
        remove_document(connection, collection=collection, source=SOURCE, document=answer.document)
    connection.execute(staff_answers.delete().filter_by(number=number))
    return answer


def drop_overruled(connection: sa.Connection, is_gone: Callable[[str, str, str], bool]) -> None:
    """By collection, source and document. A correction names sections, and a saved answer's names its author."""
    lock_desk(connection)
    for answer in find_answers(connection, staff_answers.c.overrules.is_not(None)):
        if (kept := [place for place in answer.overrules or () if not is_gone(*place[1:4])]) != answer.overrules:
            _change(connection, answer.number, overrules=kept)


def due_for_review(connection: sa.Connection, settings: SupportSettings, now: float) -> list[SavedAnswer]:
    if not settings.staff_answer_review_days:
        return []
    aged = staff_answers.c.reviewed_at <= now - settings.staff_answer_review_days * DAY
    return find_answers(connection, aged, ~staff_answers.c.in_review)


def begin_review(connection: sa.Connection, answer: SavedAnswer) -> SavedAnswer | None:
    """None when somebody dealt with it meanwhile."""
    waiting = staff_answers.update().filter_by(number=answer.number, reviewed_at=answer.reviewed_at, in_review=False)
    row = connection.execute(waiting.values(in_review=True).returning(*_COLUMNS)).mappings().first()
    return SavedAnswer(**row) if row else None


def set_post(connection: sa.Connection, number: int, post: str) -> None:
    """`post` is the outbox key of the answer's latest post in the staff channel."""
    _change(connection, number, post=post)


def find_answers(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> list[SavedAnswer]:
    rows = connection.execute(sa.select(*_COLUMNS).where(*where).order_by(staff_answers.c.number))
    return [SavedAnswer(**row) for row in rows.mappings()]


def corrections_of(connection: sa.Connection, cited: list[Passage], readable: Access) -> dict[str, list[Passage]]:
    """What staff last put in the place of these passages, by their documents. A correction can be corrected too."""
    found: dict[str, list[Passage]] = {}
    for answer in find_answers(connection, staff_answers.c.overrules.is_not(None)):
        collection = next((name for name in answer.collections if readable is None or name in readable), None)
        for one in cited if collection else ():
            if any(list(said.place) in (answer.overrules or ()) for said in (one, *found.get(one.document, ()))):
                found[one.document] = document_passages(connection, collection or "", SOURCE, answer.document)
    return found


def cited_in(connection: sa.Connection, reply: Reply) -> SavedAnswer | None:
    """The saved answer that a reply drew on, if it is still saved."""
    numbers = [int(one.document.rpartition("-")[2]) for one in reply.citations if one.origin == "staff"]
    return next(iter(find_answers(connection, staff_answers.c.number.in_(numbers))), None)


def get_answer(connection: sa.Connection, number: int) -> SavedAnswer:
    found = find_answers(connection, staff_answers.c.number == number) if 0 < number < 2**63 else []
    if not found:
        raise NoSuchAnswer(number)
    return found[0]


def _locked(connection: sa.Connection, number: int) -> SavedAnswer:
    lock_desk(connection)
    return get_answer(connection, number)


def _change(connection: sa.Connection, number: int, **values: object) -> SavedAnswer:
    change = staff_answers.update().filter_by(number=number).values(**values).returning(*_COLUMNS)
    return SavedAnswer(**connection.execute(change).mappings().one())


def _publish(connection: sa.Connection, settings: AnswerSettings, answer: SavedAnswer) -> SavedAnswer:
    byline = "learning.byline" if answer.overrules is None else "learning.corrected_by"
    for collection in answer.collections:
        put_document(
            connection,
            collection=collection,
            source=SOURCE,
            document=answer.document,
            title=answer.question,  # so that the same question in other words finds it
            section=say(byline, settings.language, author=answer.author_name, date=answer.date),
            text=answer.text,
            origin="staff",
        )
    return answer
