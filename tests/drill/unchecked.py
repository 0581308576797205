"""`footnote` with its duplicate check taken out, to show that the drill can fail. The product has no such switch."""

import uuid

from agent.core.request import ConversationRef
from bot.cli import main
from bot.inbox import store as inbox


def never_the_same(place: ConversationRef, message_id: str) -> str:
    return uuid.uuid4().hex


if __name__ == "__main__":
    inbox.message_key = never_the_same
    main()
