"""Replies in a channel in review mode, which wait for staff to send, edit or discard them."""

import time
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from agent.conversations.stored_turns import StoredTurn
from agent.core.identity import Actor
from agent.core.request import ConversationRef
from agent.storage.database import insert_new
from agent.storage.tables.support import trial_drafts

ReviewDecision = Literal["sent", "edited", "discarded"]


@dataclass(frozen=True, slots=True)
class Review:
    turn_id: str
    state: Literal["pending"] | ReviewDecision
    link: str | None
    card_place: ConversationRef | None
    decided_name: str


def hold(connection: sa.Connection, turn: StoredTurn) -> None:
    origin = {"turn_id": turn.id, "thread_id": turn.thread_id, "place": turn.place.key}
    insert_new(connection, trial_drafts, **origin, state="pending", created_at=time.time())


def place_card(connection: sa.Connection, turn_id: str, place: ConversationRef, link: str | None) -> None:
    connection.execute(trial_drafts.update().filter_by(turn_id=turn_id).values(card_place=place.key, link=link))


def decide(connection: sa.Connection, turn_id: str, decision: ReviewDecision, by: Actor) -> bool:
    """False when somebody decided first."""
    pending = trial_drafts.update().filter_by(turn_id=turn_id, state="pending")
    return bool(connection.execute(pending.values(state=decision, decided_by=by.key, decided_name=by.name)).rowcount)


def find_review(connection: sa.Connection, turn_id: str) -> Review | None:
    row = connection.execute(sa.select(trial_drafts).filter_by(turn_id=turn_id)).first()
    if row is None:
        return None
    return Review(
        turn_id, row.state, row.link, row.card_place and ConversationRef.from_key(row.card_place), row.decided_name
    )


def unshown(connection: sa.Connection) -> list[str]:
    """The turns whose draft has no card yet."""
    return list(connection.scalars(sa.select(trial_drafts.c.turn_id).filter_by(state="pending", card_place=None)))


def was_posted(connection: sa.Connection, turn_id: str) -> bool:
    draft = find_review(connection, turn_id)
    return draft is None or draft.state in ("sent", "edited")
