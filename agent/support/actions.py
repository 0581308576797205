"""What staff do to tickets and answers, for every front end to call.

Each action runs in the caller's transaction, and raises a `Refusal` when it cannot be done. The caller checks that the
person is staff. A running worker tells the asker and redraws the card.
"""

import time
from collections.abc import Mapping

import sqlalchemy as sa

from agent.conversations.stored_turns import StoredTurn, clear_gap, repeats_of
from agent.conversations.withdrawals import set_correction, withdraw, withdrawal_of
from agent.core.errors import FootnoteError, UsageError
from agent.core.identity import Actor, same_person
from agent.messages import say
from agent.settings.answers import AnswerSettings
from agent.support.saved_answers import drafts
from agent.support.saved_answers import store as answer_store
from agent.support.saved_answers.drafts import AnswerDraft, FaqEntry
from agent.support.saved_answers.store import SavedAnswer
from agent.support.tickets import store as tickets
from agent.support.tickets import timeline
from agent.support.tickets.store import Ticket
from agent.text.plain import escape, has_words, one_line, storable
from agent.text.secrets import mask


class Refusal(FootnoteError):
    """Nothing was changed. Chat says why with the message `key`, in `language` or else in staff's.

    The terminal says it in English, followed by the `remedy`.
    """

    def __init__(self, key: str, language: str | None = None, /, *, remedy: str = "", **values: object) -> None:
        super().__init__(f"{say(key, **values)} {remedy}".strip())
        self.key, self.language, self.values = key, language, values


def claim(connection: sa.Connection, number: int, by: Actor) -> None:
    ticket = _unresolved(connection, number)
    if ticket.state == "claimed":
        raise Refusal("ticket.taken", number=number, name=escape(ticket.owner_name))
    _assign(connection, ticket, by)


def assign(connection: sa.Connection, number: int, to: Actor) -> None:
    """As if they had claimed it, whoever has it now. The caller checks that they are staff for it."""
    ticket = _unresolved(connection, number)
    if ticket.state == "claimed" and same_person(ticket.owner or "", to.key):
        raise Refusal("ticket.taken", number=number, name=escape(ticket.owner_name))
    _assign(connection, ticket, to)


def reply(
    connection: sa.Connection,
    number: int,
    by: Actor,
    text: str,
    *,
    key: str | None = None,
    allow_resolved: bool = False,
) -> None:
    """Store a reply, to be relayed to the asker. It claims an unclaimed ticket. A `key` makes it safe to repeat."""
    if not (text := mask(storable(text))).strip():
        raise UsageError("The answer is empty. Give its text after the ticket's number.")
    ticket = tickets.lock_ticket(connection, number) if allow_resolved else _unresolved(connection, number)
    if ticket.state in ("open", "reopened"):
        _assign(connection, ticket, by)
        timeline.skip_claim_notices(connection, number)  # the reply itself says who has the ticket
    timeline.add_event(connection, number, "answered", by, key=key, text=text, unsent=True)


def resolve(connection: sa.Connection, number: int, by: Actor) -> None:
    ticket = _unresolved(connection, number)
    tickets.set_state(
        connection, number, "resolved", owner=by.key, owner_name=by.name, resolved_at=time.time(), draft_due=True
    )
    timeline.add_event(connection, number, "resolved", by, unsent=True)
    tickets.mark_similar_stale(connection, ticket.thread_id)


def reopen(connection: sa.Connection, number: int, by: Actor) -> None:
    """Refused while the thread has an open ticket, be it this one or a later one."""
    ticket = tickets.lock_ticket(connection, number)
    if live := tickets.live_ticket(connection, ticket.thread_id, ticket.place):
        raise Refusal("ticket.is_open", live.language, number=live.number, remedy="`footnote tickets` lists it.")
    tickets.mark_reopened(connection, number, by)


def mark_solved(connection: sa.Connection, number: int, turn_id: str, asker: Actor, note: str) -> bool:
    """The asker found the answer in that turn's reply. False when the ticket stays open for another question."""
    ticket = tickets.lock_ticket(connection, number)
    clear_gap(connection, turn_id)
    if ticket.state == "resolved":
        return True
    asked = [event for event in timeline.events_of(connection, number) if event.kind in timeline.ASKING_KINDS]
    own = timeline.find_event(connection, turn_id)
    if own is None or own.kind == "added" or asked[-1].id != own.id:
        timeline.add_event(connection, number, "responded", asker, key=f"settled:{turn_id}", text=note, unsent=True)
        return False
    resolve(connection, number, asker)
    tickets.update_ticket(connection, number, draft_due=ticket.state == "claimed")
    return True


def resolve_and_save(
    connection: sa.Connection,
    settings: AnswerSettings,
    number: int,
    by: Actor,
    *,
    secluded: bool,
    tidied: Mapping[str, str] | None = None,
) -> SavedAnswer:
    """Save the replies sent through the bot, as written or as `tidied`, with no draft for staff to look at first.

    A `secluded` thread may have fewer readers than its channel, so its answer is kept for that thread alone.
    """
    if tickets.get_ticket(connection, number).confidential:
        raise Refusal("learning.confidential", remedy="Resolve it without saving.")
    if not tickets.awaits_saving(connection, number):
        resolve(connection, number, by)
    ticket = tickets.get_ticket(connection, number)
    replies = [event for event in drafts.replies_to(connection, ticket) if event.kind == "answered"]
    texts = [text for event in replies if (text := (tidied or {}).get(event.text, event.text))]
    if not replies and ticket.owner != by.key:
        raise FootnoteError(f"Ticket {number} was resolved with no reply, so it has no answer to save.")
    if not texts:
        raise FootnoteError(f"Ticket {number} has no answer to save, so it stays open. Run `footnote tickets answer`.")
    entry = drafts.verbatim(ticket.question, texts)
    author = drafts.author_of(replies, {event.person: event.name for event in replies})
    draft = drafts.add_draft(connection, ticket, entry, author, drafts.audience_of(ticket, secluded=secluded))
    assert draft, "resolving took the desk's lock"
    return save_draft(connection, settings, draft)


def save_draft(connection: sa.Connection, settings: AnswerSettings, draft: AnswerDraft) -> SavedAnswer:
    if not draft.text:
        raise Refusal("desk.done_already")
    return answer_store.add_answer(connection, settings, _change_draft(connection, draft, state="saved"))


def save_answer(
    connection: sa.Connection, settings: AnswerSettings, question: str, text: str, by: Actor, collection: str
) -> SavedAnswer:
    """One that no ticket led to. It replaces the collection's answer to the very same question."""
    entry = drafts.verbatim(mask(storable(question)), [storable(text)])
    if not (has_words(entry.question) and has_words(entry.text) and (collection := storable(collection).strip())):
        raise UsageError("The question, the answer or the collection is empty. Write each in quotes.")
    if len(one_line(question)) > drafts.QUESTION_CHARS:
        raise UsageError(f"The question has more than {drafts.QUESTION_CHARS} characters. Shorten it.")
    tickets.lock_desk(connection)
    for earlier in answer_store.find_answers(connection):
        if (earlier.question, earlier.collection) == (entry.question, collection):
            return answer_store.revise(connection, settings, earlier.number, entry, by)
    return answer_store.add_entry(connection, settings, entry, by, collection)


def edit_draft(connection: sa.Connection, draft: AnswerDraft, entry: FaqEntry, by: Actor) -> AnswerDraft:
    """Whoever changes the answer's text becomes its author."""
    author = {} if entry.text == draft.text else {"author": by.key, "author_name": by.name}
    return _change_draft(connection, draft, question=entry.question, text=entry.text, **author)


def discard_draft(connection: sa.Connection, draft: AnswerDraft) -> None:
    _change_draft(connection, draft, state="discarded", text="")


def retract(connection: sa.Connection, turn: StoredTurn, by: Actor) -> None:
    tickets.lock_desk(connection)
    if not withdraw(connection, turn.id, turn.thread_id, "retracted", by):
        raise Refusal("desk.done_already")
    for repeat in repeats_of(connection, turn):
        withdraw(connection, repeat.id, turn.thread_id, "retracted", by)
    tickets.clear_summaries(connection, turn.thread_id, since=turn.created_at)


def correct(
    connection: sa.Connection,
    settings: AnswerSettings,
    turn: StoredTurn,
    text: str,
    by: Actor,
    *,
    question: str = "",
    secluded: bool = False,
) -> SavedAnswer:
    """Withdraw the answer, and save `text` in its place. A worker posts that in the thread.

    Give the `question` in full where the turn's own was a follow-up, and `secluded` as for `resolve_and_save`.
    """
    entry = drafts.verbatim(mask(storable(question.strip() or turn.question)), [storable(text)])
    if not (has_words(entry.question) and has_words(entry.text)):
        raise Refusal("desk.empty")
    if turn.place.confidential:
        raise Refusal("learning.confidential")
    tickets.lock_desk(connection)
    if (earlier := withdrawal_of(connection, turn.id)) is None:
        retract(connection, turn, by)
    elif earlier.correction or earlier.cause == "purged":
        raise Refusal("desk.done_already")
    audience = drafts.audience_in(turn.place, turn.asker, private=turn.private, secluded=secluded)
    saved = answer_store.add_correction(connection, settings, turn, entry, by, audience)
    set_correction(connection, turn.id, saved.number, by)
    return saved


def _unresolved(connection: sa.Connection, number: int) -> Ticket:
    ticket = tickets.lock_ticket(connection, number)
    if ticket.state == "resolved":
        raise Refusal("ticket.is_resolved", number=number, remedy=f"`footnote tickets reopen {number}` reopens it.")
    return ticket


def _assign(connection: sa.Connection, ticket: Ticket, by: Actor) -> None:
    first = ticket.claimed_at or time.time()
    tickets.set_state(connection, ticket.number, "claimed", owner=by.key, owner_name=by.name, claimed_at=first)
    timeline.add_event(connection, ticket.number, "claimed", by, unsent=ticket.private)


def _change_draft(connection: sa.Connection, draft: AnswerDraft, **values: str) -> AnswerDraft:
    if changed := drafts.change_draft(connection, draft.number, **values):
        return changed
    raise Refusal("desk.done_already")
