"""A message as the notions that it holds, the same in every language."""

import re
import tomllib
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import Path

from agent.triage.wording import conversational_words, examples, words_of


def notions_in(text: str) -> set[str]:
    return {notion for word in words_of(text) for notion in _notions_of(word)} - {"filler"}


def subject_words(text: str) -> list[str]:
    """The words that name something outside the conversation."""
    return [word for word in words_of(text) if _names_subject(word)]


def features(text: str) -> Iterable[str]:
    words = words_of(text)
    yield from notions_in(text)
    yield from (f"opens with {notion}" for word in words[:1] for notion in _notions_of(word))
    subjects = len(subject_words(text))
    yield from (f"{least} subject words" for least in (1, 2, 3, 5) if subjects >= least)
    if "?" in text:
        yield "question mark"
    elif subjects and {"is", "are", "was", "were", "got", "getting", "est", "sont"} & set(words[1:]):
        yield "states something"
    if not subjects:
        yield "no subject"


def _names_subject(word: str) -> bool:
    notions = _notions_of(word)
    return bool(notions & {"set_up", "pastime"}) or not (notions or word in conversational_words())


@lru_cache(maxsize=8192)
def _notions_of(word: str) -> frozenset[str]:
    if word[0].isdigit():
        return frozenset({"number", "trouble"} if re.fullmatch("(?:40[1-9]|429|50[1-4])s?", word) else {"number"})
    found = frozenset(notion for notion, pattern in _patterns().items() if pattern.search(word))
    if found or not word.isascii() or not 4 <= len(word) <= 14 or word in _spelled_right():
        return found
    meant = get_close_matches(word, [known for known in _spellings().get(word[0], ()) if _is_slip(word, known)], 1)
    return _notions_of(meant[0]) if meant else found


def _is_slip(typed: str, meant: str) -> bool:
    """Letters swapped, or one dropped or doubled. One letter for another too often makes a different word."""
    if len(typed) == len(meant):
        return sorted(typed) == sorted(meant) and sum(a != b for a, b in zip(typed, meant, strict=True)) == 2
    dropped = len(meant) >= 5 and any(meant[:at] + meant[at + 1 :] == typed for at in range(1, len(meant)))
    return dropped or any(meant[: at + 1] + meant[at:] == typed for at in range(len(meant)))


@cache
def _spelled_right() -> frozenset[str]:
    return frozenset(word for text, _ in examples() for word in words_of(text))


@cache
def _spellings() -> dict[str, list[str]]:
    by_initial: dict[str, list[str]] = {}
    for word in sorted(_spelled_right()):
        by_initial.setdefault(word[0], []).append(word)
    return by_initial


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    listed = tomllib.loads((Path(__file__).parent / "examples" / "notions.toml").read_text(encoding="utf-8"))
    return {notion: re.compile("|".join(map(_pattern, words.split()))) for notion, words in listed.items()}


def _pattern(word: str) -> str:
    if not word.isascii():
        return word
    return f"^{word[:-1]}" if word.endswith("*") else f"^{word}$"
