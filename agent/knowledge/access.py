"""Which collections a conversation may read."""

from agent.core.request import ConversationRef
from agent.settings.channels import ChannelSettings

DEFAULT_COLLECTION = "default"


def readable(
    settings: ChannelSettings, place: ConversationRef, *, internal: bool, asker: str | None = None
) -> frozenset[str]:
    """`internal` is false in a channel shared with another organisation, and for a guest, outsider or unknown asker.

    Collections that footnote.toml names for the channel are granted, whoever is there. Otherwise members read
    `default`, and everybody else reads only what is marked public. Give `asker` only when nobody else sees the reply.
    """
    granted = settings.channel(place.channel).collections
    if granted is None:
        public = tuple(name for name, collection in settings.collections.items() if collection.public)
        granted = (DEFAULT_COLLECTION,) if internal else public
    personal = (personal_collection(asker),) if asker else ()
    return frozenset((*granted, own_collection(place), thread_collection(place), *personal))


def own_collection(place: ConversationRef) -> str:
    """Holds the staff answers that were kept for this one channel."""
    return f"channel:{place.platform}:{place.workspace}:{place.channel}"


def thread_collection(place: ConversationRef) -> str:
    """Holds the staff answers given in this one private thread."""
    return f"thread:{place.key}"


def personal_collection(person: str) -> str:
    """Holds the staff answers given in private to `platform:workspace:id`. Direct messages may lack the workspace."""
    return f"person:{person.partition(':')[0]}:{person.rpartition(':')[2]}"


def readers_of(collection: str) -> str:
    """In words, for staff."""
    kind, _, where = collection.partition(":")
    if kind not in ("channel", "thread", "person") or not where:
        return f"the collection {collection}"
    return "the terminal" if where.startswith("terminal:") else f"the {kind} {where.rstrip(':').rpartition(':')[2]}"
