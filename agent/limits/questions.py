"""The hourly limits on questions."""

from typing import Literal

import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.limits import allowances
from agent.limits.allowances import pseudonym
from agent.settings import Settings

Limit = Literal["user", "workspace"]


def count_question(
    connection: sa.Connection,
    settings: Settings,
    person: str,
    place: ConversationRef,
    now: float,
    *,
    unprompted: bool = False,
) -> Limit | None:
    """Count a question, unless a limit is in its way. Talk that the bot only overhears uses up nobody's questions."""
    kind = "talk" if unprompted else "questions"
    own, shared = f"{kind}:{pseudonym(person)}", f"{kind}:{place.platform}:{place.workspace}"
    sizes = {own: settings.user_questions_per_hour, shared: settings.workspace_questions_per_hour}
    used_up = allowances.take(connection, sizes, now)
    return None if used_up is None else "user" if used_up == own else "workspace"


def is_notice_due(connection: sa.Connection, person: str, now: float) -> bool:
    """True once an hour."""
    return allowances.take(connection, {f"notice:{pseudonym(person)}": 1}, now) is None
