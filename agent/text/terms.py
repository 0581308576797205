"""The one tokeniser: the words of a text, and their stems for comparing it with another."""

import re
import threading
import unicodedata
from collections.abc import Container
from functools import lru_cache

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from agent.text.compounds import joined

_COMMON = """
a an the this that these those it its itself they them their he him his she her we us our you your yours i me my
am is are was were be been being do does did done doing have has had having will would shall should can could may might
must of in on at to for from by with as into onto about via within and or but so then than also too if when while
where which who whom whose what how why there here such any some each other just very well
not no please s t ll re ve d m
le la les un une des du de l au aux et ou est sont ce cette ces il elle ils vous nous je que qui dans sur pour par en
ne n pas se sa son ses votre vos être peut j qu
"""
COMMON = frozenset(_COMMON.split())

_CJK = "ぁ-ゟァ-ヺー\u3400-\u9fff々가-힣"
_MARKS = "".join(sign for sign in map(chr, range(0x300, 0x2000)) if unicodedata.category(sign).startswith("M"))
"""Such as the vowels of Hindi and Thai, which `re` does not count as letters."""
_WORD = re.compile(rf"[ぁ-ゟ]+|[ァ-ヺー]+|[\u3400-\u9fff々]+|[가-힣]+|\d+(?:[.,]\d+)*|(?:[^\W_{_CJK}]+[{_MARKS}]*)+")
_KOREAN_ENDING = re.compile(
    "(?:(?:하|되|인|이)?(?:나요|가요|려면|는데|세요|어요|아요)|(?:합|됩|입|습)니[다까]|[할될을]까요|[해돼예에]요|[하되][는고면기지]"
    "|(?<=..)(?:에서|으로|에게|부터|까지)?[은는이가을를에의도로와과할한]|에서|으로|부터|까지|^[은는이가을를에의])$"
)
_NEGATIONS = (("can't", "can not"), ("cannot", "can not"), ("won't", "will not"), ("n't", " not"))
_LONGEST_CACHED = 40

_stemmer = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.ascii_fold()).filter(Filter.stemmer("english")).build()
_stemming = threading.Lock()


def words(text: str) -> list[str]:
    """In lower case, with "isn't" spelled out. Where a script has no spaces, each run of it is a word."""
    text = unicodedata.normalize("NFKC", text).replace("İ", "i").lower().replace("’", "'")
    for short, spelled_out in _NEGATIONS:
        text = text.replace(short, spelled_out)
    return _WORD.findall(text)


def terms(text: str, without: Container[str] = COMMON) -> list[str]:
    """The stems of the words that carry its meaning."""
    return [term for word in words(joined(text)) if word not in without for term in _stems(word)]


def stem(word: str) -> str:
    return next(iter(_stems(word)), word)


def _stems(word: str) -> tuple[str, ...]:
    """Chinese, Japanese and Korean run words together, so they count by pairs of characters."""
    if word[0] >= "々":
        letters = _KOREAN_ENDING.sub("", word)
        return tuple(letters[i : i + 2] for i in range(len(letters) - 1 or 1))
    return (_stemmed if len(word) <= _LONGEST_CACHED else _stemmed.__wrapped__)(word)


@lru_cache(maxsize=50_000)
def _stemmed(word: str) -> tuple[str, ...]:
    with _stemming:
        return tuple(_stemmer.analyze(word))
