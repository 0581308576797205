"""Keeping the team's documents out of web queries, whoever wrote the query."""

import re
from collections.abc import Iterable, Iterator, Sequence

from agent.text.secrets import mask

_NAME = re.compile(r"[\dA-Z_]|\w[./@-]\w")
MODEL_RUN = 4
"""A model that shares this many words in a row with a passage has copied them."""
ASKER_RUN = 10
"""An asker who does so has pasted the passage."""


def web_query(proposed: str, *, own_words: str, private: Iterable[str]) -> str:
    """The proposed query without secrets and without whatever it took from the private texts.

    `own_words` is what the asker wrote; it is the query when too little of the proposal is left.
    """
    texts = [_keys(text) for text in private]
    asked = _keys(own_words)
    for query in (proposed, own_words):
        tokens = [token for token in mask(query).split() if _key(token)]
        taken = _taken(tokens, asked, texts)
        kept = [token for index, token in enumerate(tokens) if index not in taken]
        if len(kept) * 2 > len(tokens):
            return " ".join(kept)
    return ""


def _taken(tokens: Sequence[str], asked: list[str], texts: Sequence[list[str]]) -> set[int]:
    keys = [_key(token) for token in tokens]
    foreign = {key for text in texts for key in text} - set(asked)
    taken = {index for index, token in enumerate(tokens) if keys[index] in foreign and _is_name(token, index)}
    for length, excused in ((MODEL_RUN, _runs(asked, MODEL_RUN)), (ASKER_RUN, ())):
        proposed = set(_runs(keys, length)).difference(excused)
        copied = {run for text in texts for run in _runs(text, length) if run in proposed}
        for start in range(len(keys)):
            if tuple(keys[start : start + length]) in copied:
                taken.update(range(start, start + length))
    return taken


def _is_name(token: str, index: int) -> bool:
    return bool(_NAME.search(token[1:] if index == 0 and token.istitle() else token))


def _runs(keys: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return (tuple(keys[start : start + length]) for start in range(len(keys) - length + 1))


def _keys(text: str) -> list[str]:
    return [key for token in text.split() if (key := _key(token))]


def _key(token: str) -> str:
    return "".join(filter(str.isalnum, token.casefold()))
