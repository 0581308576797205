"""The hourly limits on questions."""

from typing import Literal

import sqlalchemy as sa

from agent.core.errors import FootnoteError
from agent.core.request import ConversationRef
from agent.limits import allowances
from agent.limits.allowances import pseudonym
from agent.settings.operations import OperationSettings

Limit = Literal["user", "workspace"]


class LimitReached(FootnoteError):
    """Nothing was stored or counted, so the same request may be made again later."""

    def __init__(self, limit: Limit, settings: OperationSettings) -> None:
        super().__init__(
            f"This {limit} has reached the limit of {size(settings, limit):,} questions an hour. Ask later."
        )
        self.limit = limit


def size(settings: OperationSettings, limit: Limit) -> int:
    return settings.user_questions_per_hour if limit == "user" else settings.workspace_questions_per_hour


def count_question(
    connection: sa.Connection,
    settings: OperationSettings,
    person: str,
    place: ConversationRef,
    now: float,
    *,
    unprompted: bool = False,
) -> Limit | None:
    """Count a question, unless a limit is in its way. Talk that the bot only overhears uses up nobody's questions."""
    kind = "talk" if unprompted else "questions"
    own, shared = f"{kind}:{pseudonym(person)}", f"{kind}:{place.platform}:{place.workspace}"
    used_up = allowances.take(connection, {own: size(settings, "user"), shared: size(settings, "workspace")}, now)
    return None if used_up is None else "user" if used_up == own else "workspace"


def is_notice_due(connection: sa.Connection, person: str, now: float) -> bool:
    """True once an hour."""
    return allowances.take(connection, {f"notice:{pseudonym(person)}": 1}, now) is None
