"""Telling "make her 60" from an ordinary question, in a thread that has a simulated customer."""

import re

from agent.triage import Intent, Reading

_ORDER = re.compile(
    r"""^\W*(?:(?:ok(?:ay)?|now|please|and|but|no|actually|instead|thanks|(?:can|could|would)\ you|let['’]s)\W+)*
    (?:(?:make|turn|give|move)\ (?:her|him|them|the\ (?:persona|customer|character)s?)\b
      |(?:change|set|update|switch|revise)\ (?:the\ (?:persona|character)|(?:(?:her|his|their|the)\ )?
        (?:age|sex|gender|job|hobby|hobbies|interests?|location|city))\b
      |(?:rends|rendez|fais|faites|donne|donnez)-(?:la|le|les|lui|leur|en)\b)
    |(?:나이|직업|취미|성별|\d+\ ?[살세]).{0,20}(?:바꿔|변경|수정|만들어|해\ ?(?:줘|주세요))""",
    re.VERBOSE | re.IGNORECASE,
)
_ABOUT_THEM = re.compile(
    r"\b(?:she|he|her|him|his|persona|older|younger|instead|elle|plutôt)\b|^il\b|그녀|페르소나|바꿔|\d+ ?[살세]",
    re.IGNORECASE,
)
_ABOUT_THE_ASKER = re.compile(r"\b(?:i|my|we|our|je|mon|ma|mes|nous|notre)\b|\bj['’]", re.IGNORECASE)
_WISH = re.compile(r"\b(?:i(?:['’]d| would)? (?:want|like|prefer|meant?)|je (?:veux|voudrais))\b", re.IGNORECASE)
_ASKS = re.compile(r"\W*(?:how(?! about)|where|when|why|which|what(?! if| about)|can|does|is|comment|où)\b", re.I)
_OTHER_BUSINESS = (Intent.SOURCES, Intent.PERSON, Intent.SUMMARY, Intent.STOP, Intent.THANKS, Intent.RESEARCH)


def asks_for_a_change(text: str, reading: Reading, *, just_shown: bool) -> bool:
    """A plain order counts at any time; a mere remark about the customer only straight after they were shown."""
    if _ORDER.search(text):
        return True
    if reading.intent is Intent.PERSONA and reading.sure and reading.subject != text:  # "simulate a …" begins anew
        return False
    if not just_shown or reading.intent in _OTHER_BUSINESS or _ASKS.match(text):
        return False
    return bool(_ABOUT_THEM.search(text)) and not _ABOUT_THE_ASKER.search(_WISH.sub("", text))
