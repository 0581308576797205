"""Which collections a conversation may read."""

from agent.request import Place
from agent.settings import Settings

DEFAULT_COLLECTION = "default"


def readable(settings: Settings, place: Place, *, internal: bool) -> frozenset[str]:
    """`internal` is false in a channel shared with another organisation, and for a guest, outsider or unknown asker.

    Collections that footnote.toml names for the channel are granted, whoever is there. Otherwise members read
    `default`, and everybody else reads only what is marked public.
    """
    granted = settings.channel(place.channel).collections
    if granted is None:
        public = tuple(name for name, collection in settings.collections.items() if collection.public)
        granted = (DEFAULT_COLLECTION,) if internal else public
    return frozenset((*granted, own_collection(place)))


def own_collection(place: Place) -> str:
    """Holds the staff answers that were kept for this one channel."""
    return f"channel:{place.platform}:{place.workspace}:{place.channel}"
