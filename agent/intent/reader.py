"""Reading a message: by its form where that settles it, otherwise by its similarity to the examples."""

import asyncio
import re
from functools import cache
from typing import TYPE_CHECKING

from agent.intent.classifier import Classifier
from agent.intent.commands import is_stop, workflow_prefix
from agent.intent.intents import Intent, Reading, StaffIntent
from agent.intent.similarity import examples, subject_words, words_of
from agent.intent.subjects import persona_topic, research_topic
from agent.messages import languages
from agent.text.language import detect
from agent.text.logs import has_log

if TYPE_CHECKING:
    from agent.providers.embeddings import Embedder

LEAST_LEAD = 0.2
"""By how much a label must beat being a question or an incident."""
SURE_LEAD = 0.3
STAFF_POSSIBLE = 0.12
"""The score from which a message of staff's is worth the chat model's reading."""
STAFF_LEAD = 0.05
"""Small, since what staff are taken to mean changes nothing without a click."""

_READ_CHARACTERS = 300
_EMOJI = {
    "thanks": "👍 🙏 👌 ❤ 🎉 ✅ 💯 🙌 😊 :+1: :thumbsup: :pray: :ok_hand: :heart: :tada: :white_check_mark: "
    ":raised_hands:",
    "not_helped": "👎 ❌ :-1: :thumbsdown: :x:",
    "greeting": "👋 :wave:",
}
_CLAUSE_END = re.compile(r"[.,;!?]\s+")
_SHORTCODE = re.compile(r"(?<!\w):[a-z+-][\w+-]{0,30}:(?!\w)")


def unmistakable(text: str) -> Intent | None:
    """The intent of a message that is, word for word, one of the few that can mean nothing else."""
    label = _plain_forms("unmistakable.*").get(tuple(words_of(text))) if len(text) < 100 else None
    if label is None or (label in ("yes", "no") and "?" in text):  # "sure?" doubts, where "sure" agrees
        return None
    return Intent(label)


def language_of(text: str, default: str) -> str:
    """A word or two is too little for `detect`, but "merci" is among the examples. "ok" is said in any language."""
    said = tuple(words_of(text[:100]))
    known = (code for code in sorted(languages() - {"en"}) if said in _plain_forms(f"*{code}"))
    return detect(text, default if said in _plain_forms("*en") else next(known, default))


class IntentReader:
    def __init__(self, embedder: "Embedder") -> None:
        self._classifier = Classifier(embedder)
        self._overhearing = Classifier(embedder, "* overheard/*")  # with what is said to a room
        self._staffs = Classifier(embedder, "* staff/*")

    async def read(self, text: str, *, after: str | None = None, overheard: bool = False) -> Reading:
        """`after` is the kind of the bot's last reply in the thread, if any. `overheard` is not said to it."""
        if prefix := workflow_prefix(text):
            return Reading(Intent(prefix[0]), prefix[1])
        if is_stop(text):
            return Reading(Intent.STOP)
        said = _SHORTCODE.sub("", _both_ends(text)).strip()
        if not words_of(said):
            label = next((label for label, signs in _EMOJI.items() if any(s in text for s in signs.split())), "vague")
            return _reading(label, said, after)
        if known := (await asyncio.to_thread(_plain_forms)).get(tuple(words_of(said))):
            return _reading(known, text, after)
        if await asyncio.to_thread(has_log, text):
            return Reading(Intent.INCIDENT)
        label, sure = await self._classify(said, overheard)
        if label in ("sources", "claim") and after is None and not subject_words(said):
            label = "pointing"  # The bot has said nothing yet, so "this" is somebody else's.
        *story, ending = _CLAUSE_END.split(said)
        # A long account of the trouble outweighs the few words that end it with a call for a person. Where a miss
        # means silence, those that open it count too.
        if story and label in ("question", "incident", "not_helped"):
            for clause in (ending, story[0]) if overheard else (ending,):
                if await self._classify(clause, overheard) == ("person", True):
                    label, sure = "person", True
        return _reading(label, text, after, sure=sure)

    async def read_staff(self, text: str) -> tuple[StaffIntent | None, bool]:
        """What it may mean if staff wrote it, and whether that is sure."""
        scores = await self._staffs.score(_both_ends(text))
        best = max(StaffIntent, key=scores.__getitem__)
        lead = scores[best] - max(score for label, score in scores.items() if label != best)
        return (best, lead > STAFF_LEAD) if scores[best] > STAFF_POSSIBLE else (None, False)

    async def _classify(self, text: str, overheard: bool) -> tuple[str, bool]:
        scores = await (self._overhearing if overheard else self._classifier).score(text)
        return _choose(scores, names_a_subject=bool(subject_words(text)))


def _choose(scores: dict[str, float], *, names_a_subject: bool) -> tuple[str, bool]:
    """The label, and whether it is sure. Mistaking a real question for anything else is the worst error."""
    # Two labels of one intent must not split the vote.
    for alike in (("sources", "claim"), ("vague", "pointing")):
        lesser, greater = sorted(alike, key=scores.__getitem__)
        scores = scores | {greater: scores[greater] + scores[lesser]}
    searched, best = max(("question", "incident"), key=scores.__getitem__), max(scores, key=scores.__getitem__)
    lead = scores[best] - scores[searched]
    may_be_unsure = best in ("sources", "claim", "off_topic", "remark") or not names_a_subject  # these start nothing
    if lead > (LEAST_LEAD if may_be_unsure else SURE_LEAD):
        return best, lead > SURE_LEAD
    return searched, True


def _both_ends(text: str) -> str:
    half = _READ_CHARACTERS // 2
    return text if len(text) <= _READ_CHARACTERS else f"{text[:half]} {text[-half:]}"


@cache
def _plain_forms(files: str = "*") -> dict[tuple[str, ...], str]:
    return {tuple(words_of(text)): label for text, label in examples(files)}


def _reading(label: str, text: str, after: str | None, *, sure: bool = True) -> Reading:
    substance = text.strip() if subject_words(_both_ends(text)) else ""
    match label:
        case "pointing":
            return Reading(Intent.VAGUE)
        case "broken":
            return Reading(Intent.NOT_HELPED if after in ("answer", "known_error") else Intent.VAGUE)
        case "not_helped" if after is None:
            return Reading(Intent.INCIDENT if substance else Intent.VAGUE)
        case "off_topic" if after == "clarify" and not sure:
            return Reading(Intent.QUESTION)
        case "claim":
            return Reading(Intent.SOURCES, text.strip(), sure and after is not None)
        case "sources":
            return Reading(Intent.SOURCES, sure=sure and (after is not None or not substance))
        case "person" | "not_helped":
            return Reading(Intent(label), substance, sure)
        case "research":
            return Reading(Intent.RESEARCH, research_topic(text), sure)
        case "persona":
            return Reading(Intent.PERSONA, persona_topic(text), sure)
    return Reading(Intent(label), sure=sure)
