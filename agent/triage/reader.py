"""Reading a message: by its form where that settles it, otherwise by its likeness to the examples."""

import asyncio
import re
from functools import cache
from typing import TYPE_CHECKING

from agent.diagnosis.incident import has_log
from agent.triage.classifier import Classifier
from agent.triage.commands import is_stop, workflow_prefix
from agent.triage.intents import Intent, Reading
from agent.triage.judgement import SEARCHED, SMALL_TALK, Judgement, clauses, judge, may_ask, may_redirect
from agent.triage.notions import notions_in, subject_words
from agent.triage.subjects import persona_topic, research_topic
from agent.triage.wording import examples, words_of

if TYPE_CHECKING:
    from agent.providers.embeddings import Embedder

_READ_CHARACTERS = 600
_MOST_CLAUSES = 3
_REDIRECTS = ("person", "sources", "not_helped")
_REDIRECT_LEAD = 0.4
_EMOJI = {
    "thanks": re.compile(
        r"[👍🙏👌❤🎉✅💯🙌😊]|:(?:\+1|thumbsup|pray|ok_hand|heart|tada|white_check_mark|raised_hands):"
    ),
    "not_helped": re.compile(r"[👎❌]|:(?:-1|thumbsdown|x):"),
    "greeting": re.compile(r"👋|:wave:"),
}
_ASKS_FOR_PROOF = re.compile(
    r"(?:\w+,? ){0,2}(?:where(?: did|['’]d) (?:you|u) (?:get|find|read|see|hear|learn)\b"
    r"|what(?: is|['’]?s) your (?:source|evidence|proof|basis) (?:for|on)\b)",
    re.IGNORECASE,
)
_SHORTCODE = re.compile(r"(?<!\w):[a-z+-][\w+-]{0,30}:(?!\w)")


def unmistakable(text: str) -> Intent | None:
    """The intent of a message that is, word for word, one of the few that can mean nothing else."""
    label = _plain_forms("unmistakable").get(tuple(words_of(text))) if len(text) < 100 else None
    if label is None or (label in ("yes", "no") and "?" in text):  # "sure?" doubts, where "sure" agrees
        return None
    return Intent(label)


class Triage:
    def __init__(self, embedder: "Embedder") -> None:
        self._classifier = Classifier(embedder)

    async def read(self, text: str, *, after: str | None = None) -> Reading:
        """`after` is the kind of the bot's last reply in the thread, if it has replied."""
        if prefix := workflow_prefix(text):
            return Reading(Intent(prefix[0]), prefix[1])
        if is_stop(text):
            return Reading(Intent.STOP)
        said = _SHORTCODE.sub("", _both_ends(text)).strip()
        if not words_of(said):
            label = next((label for label, emoji in _EMOJI.items() if emoji.search(text)), "vague")
            return _reading(Judgement(label, 1), said, after)
        if known := (await asyncio.to_thread(_plain_forms)).get(tuple(words_of(said))):
            return _reading(Judgement(known, 1), text, after)
        if _ASKS_FOR_PROOF.match(said):  # whatever follows is the claim, however much it sounds like a question
            return Reading(Intent.SOURCES, text.strip() if subject_words(said) else "")
        if await asyncio.to_thread(has_log, text):
            whole = Judgement("incident", 0)
        else:
            (whole,) = await self._judge([_both_ends(said, _READ_CHARACTERS // 2)])
        return _reading(await self._reconsider(whole, said, after), text, after)

    async def _judge(self, texts: list[str]) -> list[Judgement]:
        return list(map(judge, texts, await self._classifier.score(texts))) if texts else []

    async def _reconsider(self, whole: Judgement, text: str, after: str | None) -> Judgement:
        """One clause can outweigh the rest: a question after thanks, or a call for a person after a long story."""
        parts = clauses(text)
        if len(parts) < 2:
            return whole
        if whole.label in SMALL_TALK:
            found = await self._judge([part for part in parts if may_ask(part)][-_MOST_CLAUSES:])
            return next((one for one in reversed(found) if one.label not in SMALL_TALK), whole)
        if whole.label in (*SEARCHED, "not_helped"):
            found = await self._judge([part for part in parts if may_redirect(part)][-_MOST_CLAUSES:])
            # Until the bot has answered, "it still fails" is part of the story.
            allowed = [label for label in _REDIRECTS if after or label not in ("not_helped", "sources")]
            return next(
                (one for name in allowed for one in found if one.label == name and one.lead > _REDIRECT_LEAD), whole
            )
        return whole


def _both_ends(text: str, most: int = _READ_CHARACTERS) -> str:
    return text if len(text) <= most else f"{text[: most // 2]} {text[-most // 2 :]}"


@cache
def _plain_forms(files: str = "*") -> dict[tuple[str, ...], str]:
    return {tuple(words_of(text)): label for text, label in examples(files)}


def _reading(judgement: Judgement, text: str, after: str | None) -> Reading:
    label, sure = judgement.label, judgement.clear
    said = _both_ends(text)
    substance = text.strip() if subject_words(said) else ""
    match label:
        case "broken":
            return Reading(Intent.NOT_HELPED if after in ("answer", "known_error") else Intent.VAGUE)
        case "not_helped" if after is None:
            return Reading(Intent.INCIDENT if substance else Intent.VAGUE)
        case "off_topic" if after == "clarify" and "pastime" not in notions_in(said):
            return Reading(Intent.QUESTION)
        case "off_topic":
            return Reading(Intent.OFF_TOPIC, sure=sure or (judgement.lead > 0 and "pastime" in notions_in(said)))
        case "sources" if substance:
            return Reading(Intent.SOURCES, substance, sure and after is not None and _asks_the_bot(said))
        case "sources":
            return Reading(Intent.SOURCES, sure=judgement.lead > 0)
        case "person" | "not_helped":
            return Reading(Intent(label), substance, sure)
        case "research":
            return Reading(Intent.RESEARCH, research_topic(text), sure)
        case "persona":
            return Reading(Intent.PERSONA, persona_topic(text), sure)
    return Reading(Intent(label), sure=sure)


def _asks_the_bot(text: str) -> bool:
    """Without "you", "where does the limit come from?" may be about the product and not about an answer."""
    notions = notions_in(text)
    return "you" in notions and bool(notions & {"source", "said", "origin", "know", "where"})
