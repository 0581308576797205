"""A PDF holds Hebrew and Arabic as they are seen. This undoes Unicode's bidirectional algorithm (UAX #9)."""

import re
import unicodedata
from collections.abc import Sequence

# One letter for each class that matters: Latin-like, right to left, digit, Arabic digit, separator, sign, unit.
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "8", "CS": ",", "ES": "-", "ET": "%"}
_BRACKETS = {"Ps": "(", "Pe": ")"}
_WORDS = r"L(?:[^R8(]*[L9]%*|[^R8()]*\([^R8()]*[L9][^R8()]*\)|[^R8]*[L9]%*)*"
_HEBREW_LEVEL_RUN = re.compile(rf"(?:%*9+(?:[,-]9+)*[%,-]?)?{_WORDS}|%*9+(?:[,-]9+)*%*|8+(?:,8+)*")
# After an Arabic letter, a hyphen or a per cent sign is no part of a number.
_ARABIC_LEVEL_RUN = re.compile(rf"(?:9+(?:,9+)*)?{_WORDS}|[89]+(?:,[89]+)*")
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")
_PAIRS = ("()", "[]", "{}")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def has_right_to_left(text: str) -> bool:
    return bool(_RIGHT_TO_LEFT.search(text))


def is_right_to_left(text: str) -> bool:
    return 2 * len(_RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def as_read(seen: Sequence[str], *, on_right_to_left_page: bool) -> str:
    """From the text of each glyph, left to right. One glyph's letters are in order already."""
    classes = "".join(map(_class, seen))
    letters = re.sub("[^LR]", "", classes)
    if letters and letters[0] == letters[-1] == "R":
        backwards = True
    elif "R" in letters:
        backwards = is_right_to_left("".join(seen)) or (on_right_to_left_page and letters[-1] == "R")
    else:
        backwards = on_right_to_left_page and not letters
    if backwards:
        return _reversed(seen)
    read = list(seen)
    for run in reversed(list(_RIGHT_TO_LEFT_RUN.finditer(classes))):
        read[run.start() : run.end()] = [_reversed(seen[run.start() : run.end()])]
    return "".join(read)


def _class(glyph: str) -> str:
    letter = next(filter(str.isalnum, glyph), glyph[0])
    return _BRACKETS.get(unicodedata.category(letter)) or _CLASSES.get(unicodedata.bidirectional(letter), " ")


def _reversed(seen: Sequence[str]) -> str:
    """Numbers and Latin words keep their own order."""
    is_arabic = any(unicodedata.bidirectional(glyph[0]) == "AL" for glyph in seen)
    pattern = _ARABIC_LEVEL_RUN if is_arabic else _HEBREW_LEVEL_RUN
    pieces = list(seen)
    for run in reversed(list(pattern.finditer("".join(map(_class, seen))))):
        pieces[run.start() : run.end()] = ["".join(seen[run.start() : run.end()])]
    pieces = [" ", *reversed(pieces), " "]
    return "".join(map(_facing, pieces, pieces[1:], pieces[2:]))


def _facing(before: str, piece: str, after: str) -> str:
    """Some programs name a mirrored bracket by its shape and some by its meaning, so the words beside it decide."""
    pair = next((pair for pair in _PAIRS if piece in tuple(pair)), None)
    if pair and after[0].isalnum() and not before[-1].isalnum():
        return pair[0]
    return pair[1] if pair and not before.isspace() and not after[0].isalnum() else piece
