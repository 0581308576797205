"""Where a message names an error code, and whether it treats those characters as one."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

_MOST_WORDS = 5
_CJK = "ぁ-ヿ一-鿿가-힣"
_LETTER = rf"[^\W_{_CJK}]"
# Whatever is joined on belongs to the word, so ERR-7 is not found in ERR-7-B, nor 505 in 1.505 or 23,505.
_WORD = re.compile(
    rf"(?:(?<![^\s=:(\[])-(?=\d))?{_LETTER}++(?:(?:[-_]|(?<=\d)\.(?=\d)|(?<=\d),(?=\d{{3}}\b)){_LETTER}++)*+|[{_CJK}]++"
)
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–−", "-") | dict.fromkeys("\u200b\u00ad\ufeff"))

# The words around a mention, in English, French and Korean.
_CALLED_BEFORE = re.compile(
    r"""(?:errors?|(?<![a-z])(?:err|rc|http|fault)|errno|codes?|sql\ ?state|status|exception|erreurs?|오류|에러|코드)
    (?:[\ _]?(?:number|num|no|nr|id|n°|numéro|번호)\.?|\ (?:is|was|est|d['’]erreur)|[은는이가])?
    [\s:=\#"'`*(\[]{0,6}$""",
    re.VERBOSE | re.IGNORECASE,
)
_OTHER_KIND_OF_CODE = re.compile(
    r"""(?<![a-z])(?:zip|postal|post|area|country|promo|discount|coupon|verification|security|sort|bank|pin|tax|product
    |item|employee|access|sms|2fa|bar|qr|branch|cost|project|account|customer|of|order|invoice|인증|우편|할인)
    [\ _]?(?:codes?|status|코드)\W*(?:is\W*)?$""",
    re.VERBOSE | re.IGNORECASE,
)
_CALLED_AFTER = re.compile(
    r"""["'`*)\]]{0,2} ?(?:error\b|status code|exception\b|(?:번 ?)?(?:오류|에러|코드))""", re.IGNORECASE
)
_MET_BEFORE = re.compile(
    r"""\b(?:get|gets|got|getting|see|seeing|hit|hitting|receiv\w+|return\w*|throw\w*|threw|rais\w+|says?|shows?
    |gives?(?:\ me)?|(?:fail|crash|die|reject|respond|exit|abort)\w*\ with
    |what(?:['’]?s|\ is|\ does|\ about|\ causes)|explain|fix|meaning\ of
    |signifie|veut\ dire|c['’]est\ quoi|obtiens|reçois|renvoie|affiche|échoue\ avec)
    (?:\ (?:an?|the|this|une?|le))?[\s:"'`*]{1,3}$""",
    re.VERBOSE | re.IGNORECASE,
)
_MET_AFTER = re.compile(r"[이가은는]? ?(?:뭐|무슨|무엇|뜻|떠|떴|뜨|뜹|발생)")
_NOTHING_COUNTED = re.compile(
    r"""["'`*]{0,2}(?:[\ \t]*(?:$|[\n\r?!,;:()\]]|\.(?!\d)|-\ )
    |\ (?:when\w*|while|on|in|from|after|again|and|or|but|at|during|every|each|if|for|with|back|now|today|means?
    |errors?|trying|quand|lors\w*|en|sur|et|à|au|depuis)\b)""",
    re.VERBOSE | re.IGNORECASE,
)
_COUNTED = re.compile(
    r"""\ ?(?:%|[개건명행원]|(?:rows?|records?|times|users?|items?|lines?|files?|bytes?|[kmg]b|ms|seconds?|minutes?
    |hours?|days?|entries|employees|requests|lignes?|fois)\b(?!\ (?:not|is|was)\b))""",
    re.VERBOSE | re.IGNORECASE,
)
_LISTED = re.compile(r"""["'`]?(?: ?[,/&] ?|,? (?:and|or|then|et|ou|vs\.?) |[와과랑] )["'`#]?""", re.IGNORECASE)

_PLAINLY_A_CODE = re.compile(
    r"(?i:(?:[a-z]+[-_])?err(?:or)?(?:[-_][a-z\d]+)*[-_]?\d+[a-z]?|0x[8c][\da-f]{7}|ora-\d{4,5})"
    r"|[A-Z]{3,6}\d{3,5}[EWSN]|E-?\d{3,5}"
)
_LIKE_A_CODE = re.compile(
    r"(?i:[a-z]{1,10}(?:[-_][a-z]{1,10}){0,3}[-_]?\d{2,6}[a-z]?|0x[\da-f]{2,8})|-?\d{2,10}|\d\d[A-Z\d]{3}"
)
_STANDARD = re.compile(r"(?:sha|aes|rsa|utf|iso|rfc|cve|win|base|int|float|v|x|arm|amd)[-_]?\d+", re.IGNORECASE)
_LOG_LEVELS = frozenset({"error", "warning", "warn", "info", "debug", "fatal", "ok"})


class Cue(IntEnum):
    """How clearly the words around a mention present it as a code."""

    NONE = 0
    MET = 1
    """As something run into: "I keep getting 23505"."""
    CALLED = 2
    """By name: "error 23505", "SQLSTATE[23505]"."""


@dataclass(frozen=True, slots=True)
class Mention:
    """A word, or a few in a row, that could be a code."""

    text: str
    start: int
    end: int
    key: str

    @property
    def written(self) -> str:
        return self.text[self.start : self.end]

    def cue(self, previous: "Mention | None" = None) -> Cue:
        """`previous` is the last code found, since "errors 23505 and 23503" calls both of them errors."""
        before, after = self.text[max(0, self.start - 40) : self.start], self.text[self.end : self.end + 40]
        if (self.key.isdigit() and _COUNTED.match(after)) or _OTHER_KIND_OF_CODE.search(before):
            return Cue.NONE
        if _CALLED_BEFORE.search(before) or _CALLED_AFTER.match(after):
            return Cue.CALLED
        listed = previous and _LISTED.fullmatch(self.text, previous.end, self.start)
        heads_message = not before.strip(" \n`*\"'#") and (after.startswith(": ") or not after.strip(" \n`*\"'?!."))
        is_met = (listed or _MET_BEFORE.search(before)) and _NOTHING_COUNTED.match(after)
        return Cue.MET if is_met or heads_message or _MET_AFTER.match(after) else Cue.NONE

    def stands_for(self, name: str, description: str, previous: "Mention | None") -> bool:
        """Whether this is the catalogue's `name`, and not a number or word that is spelled the same."""
        written, cue = self.written, self.cue(previous)
        has_digit = any(map(str.isdigit, written))
        if not any(map(str.isalpha, written)):
            if written == "0" and "exit" in self.text[max(0, self.start - 20) : self.start].lower():
                return False
            return cue >= (Cue.MET if len(written) >= 3 else Cue.CALLED) or self._beside(description)
        if " " in written:
            first = written.split()[0]
            return " " in name or cue == Cue.CALLED or (len(first) >= 3 and (has_digit or written.isupper()))
        if not written.isalpha():
            return len(written) >= 3 or cue > Cue.NONE
        if self.key in _LOG_LEVELS:
            return False
        return cue > Cue.NONE or not name.isalpha() or (len(written) >= 4 and not written[1:].islower())

    def names_a_code(self, previous: "Mention | None") -> bool:
        """Whether this is an error code by its shape and setting alone, with no catalogue to ask."""
        written = self.written
        if len(written) > 60 or not any(map(str.isdigit, written)):
            return False
        if _PLAINLY_A_CODE.fullmatch(written):
            return True
        if not _LIKE_A_CODE.fullmatch(written) or _STANDARD.fullmatch(written):
            return False
        if written.isupper() and len(written) >= 6:
            return self.cue(previous) > Cue.NONE or self.text.startswith(": ", self.end)
        in_log_line = re.search(r"(?:ERROR|ERR)\]? +\[?$", self.text[max(0, self.start - 10) : self.start])
        return self.cue(previous) == Cue.CALLED and not (in_log_line and self.start > 20)  # there, a process id

    def _beside(self, description: str) -> bool:
        """As in "Missing Permissions (50013)"."""
        opening = key_of(description)[:24]
        around = self.text[max(0, self.start - 80) : self.end + 80]
        return len(self.key) >= 3 and len(opening) >= 10 and opening in key_of(around)


def key_of(code: str) -> str:
    """One spelling for ERR-PAY-042, err_pay_042 and ERRPAY042. Digits are kept exactly, and so is a minus sign."""
    return re.sub(r"(?<=\D)[-_\s]+|(?<=\d)[-_\s]+(?=\D)|^#", "", _plain(code).strip().casefold())


def family_of(key: str) -> str:
    """What a code shares with its neighbours."""
    return re.sub(r"\d+", "#", key)


def mentions(text: str, most_words: int = _MOST_WORDS) -> Iterator[Mention]:
    """Every candidate, from left to right, the longest first."""
    text = _plain(text)
    words = [word.span() for word in _WORD.finditer(text)]
    for index, (start, end) in enumerate(words):
        ends = [end]
        for next_start, next_end in words[index + 1 : index + most_words]:
            if text[ends[-1] : next_start] not in (" ", ".", "/", ":", "::", "'"):
                break
            ends.append(next_end)
        for end in reversed(ends):
            yield Mention(text, start, end, key_of(text[start:end]))


def codes_in(text: str) -> list[str]:
    """The error codes that the text names, as written, each once."""
    found: dict[str, str] = {}
    previous = None
    for mention in mentions(text, most_words=1):
        if mention.names_a_code(previous):
            found.setdefault(mention.key, mention.written)
            previous = mention
    return list(found.values())


def mentions_code(text: str, code: str) -> bool:
    """Whether this very code occurs, in any letter case, and not as part of a longer one."""
    key = key_of(code)
    return any(mention.key == key for mention in mentions(text, most_words=len(_WORD.findall(code))))


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_DASHES)
