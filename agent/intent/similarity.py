"""The labelled examples, and how alike a message and each of them are in wording.

Wording is what the embedder cannot give: it survives typos, and it reads French and Korean when the embedder knows
only English.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agent.text.terms import words

Scores = NDArray[np.float32]

_FOLDER = Path(__file__).parent / "examples"
_ABOUT_THINGS = ("question", "incident", "off_topic", "research", "persona")
_LEFT_OUT = dict.fromkeys([*range(0x300, 0x370), ord("'"), ord("’")])
_SUBJECT = re.compile(r"\{.*?\}")


def paths_of(files: str) -> list[Path]:
    """`files` is one or more patterns, with spaces between them."""
    return sorted(path for pattern in files.split() for path in _FOLDER.glob(f"{pattern}.txt"))


@cache
def examples(files: str = "*") -> tuple[tuple[str, str], ...]:
    """(text, label) pairs. A file has one example a line, under `[label]` lines."""
    found, label = [], ""
    for path in paths_of(files):
        for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
            if line[0] + line[-1] == "[]":
                label = line[1:-1]
            else:
                found.append((line, label))
    return tuple(found)


def without_subject(example: str) -> str:
    """A request for sources has braces around what it asks about. The rest is how people ask."""
    return _SUBJECT.sub(" ", example)


def words_of(text: str) -> list[str]:
    """Without accents and apostrophes, which people often leave out."""
    return words(unicodedata.normalize("NFD", text).translate(_LEFT_OUT))


def subject_words(text: str) -> list[str]:
    """The words that name something outside the conversation."""
    return [word for word in words_of(text) if word not in _conversational_words()]


def character_ngrams(text: str) -> Iterable[str]:
    for word in words_of(text):
        padded = f" {word} "
        # A Korean syllable says about as much as three letters.
        for size in (1, 2, 3) if "ㄱ" <= word[0] <= "힣" else (3, 4):
            yield from (run for start in range(len(padded) - size + 1) if (run := padded[start : start + size]) != " ")


def word_ngrams(text: str) -> Iterable[str]:
    """Words and pairs of words. All that name a subject are one word, so "where is the X" matches whatever X is."""
    talk = _conversational_words()
    said = ["0" if word[0].isdigit() else word if word in talk else "·" for word in words_of(text)]
    yield from said
    yield from map(" ".join, zip(["^", *said], [*said, "$"], strict=True))


@cache
def _conversational_words() -> frozenset[str]:
    """Words of the examples that are about the conversation, and words that any question has."""
    about_talk = [without_subject(text) for text, label in examples() if label not in _ABOUT_THINGS]
    talk = Counter(word for text in about_talk for word in words_of(text))
    counts = Counter(word for text, _ in examples() for word in words_of(text))
    return frozenset(word for word, count in counts.items() if count >= 9 or 2 * talk[word] > count)


class Similarity:
    """The cosine between a text and each of `texts`, over features weighted by their rarity."""

    def __init__(self, texts: Sequence[str], features: Callable[[str], Iterable[str]]) -> None:
        self._features = features
        self._size = len(texts)
        holders: dict[str, list[int]] = defaultdict(list)
        for index, text in enumerate(texts):
            for feature in set(features(text)):
                holders[feature].append(index)
        self._holders = {feature: np.array(indexes, np.intp) for feature, indexes in holders.items()}
        self._lengths = np.sqrt(self._shared(self._holders))

    def __call__(self, text: str) -> Scores:
        features = set(self._features(text))
        length = math.sqrt(sum(map(self._weight, features)))
        return np.asarray(self._shared(features) / np.maximum(self._lengths * length, 1e-6), np.float32)

    def _shared(self, features: Iterable[str]) -> Scores:
        known = [feature for feature in features if feature in self._holders]
        if not known:
            return np.zeros(self._size, np.float32)
        holders = [self._holders[feature] for feature in known]
        weights = np.repeat([self._weight(feature) for feature in known], [len(each) for each in holders])
        return np.bincount(np.concatenate(holders), weights, self._size).astype(np.float32)

    def _weight(self, feature: str) -> float:
        return math.log(self._size / (len(self._holders.get(feature, ())) + 2)) ** 2
