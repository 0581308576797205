"""The words of a text, in forms that can be compared."""

import re
import threading
import unicodedata
from functools import lru_cache

import tantivy

from agent.text.compounds import joined

_COMMON = """
a an the this that these those it its itself they them their he him his she her we us our you your yours i me my
am is are was were be been being do does did done doing have has had having will would shall should can could may might
must of in on at to for from by with as into onto about via within and or but so then than also too if when while
where which who whom whose what how why there here such any some each other just very well
not no please s t ll re ve d m
le la les un une des du de l au aux et ou est sont ce cette ces il elle ils vous nous je que qui dans sur pour par en
ne n pas se sa son ses votre vos être peut
"""
COMMON = frozenset(_COMMON.split())

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[가-힣]+|\d+(?:[.,]\d+)*|[^\W\d_가-힣\u3040-\u9fff]+")
_CONTRACTION = re.compile(r"\b(?:(ca)n't|(ca)nnot|(wo)n't|(\w+)n't)\b")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*(?: \"[^\"]*\")?\)")
_MARKUP = re.compile(
    r"</?(?:a|b|i|p|br|em|strong|code|kbd|span|div)\b[^<>]*>|^ *#+ |^ *[`~]{3,}.*|[*`]|\\(?=\W|_)", re.M
)

_stemmer = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw()).filter(tantivy.Filter.stemmer("english")).build()
_stemming = threading.Lock()


def unmarked(markdown: str) -> str:
    """The text as a reader sees it, on one line."""
    text = unicodedata.normalize("NFKC", _MARKUP.sub("", _LINK.sub(r"\1", markdown)))
    return " ".join(text.replace("’", "'").split())


def words(text: str) -> list[str]:
    """In lower case, with "isn't" spelled out."""
    return _WORD.findall(_CONTRACTION.sub(_spell_out, text.lower().replace("’", "'")))


def terms(text: str) -> list[str]:
    """The stems of the words that carry its meaning."""
    return [stem(word) for word in words(joined(text)) if word not in COMMON]


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    if "가" <= word[0] <= "힣":
        return word[:2]  # particles and endings follow a root that is mostly two syllables long
    with _stemming:
        return next(iter(_stemmer.analyze(word)), word)


def _spell_out(contraction: re.Match[str]) -> str:
    verb = next(filter(None, contraction.groups()))
    return {"ca": "can", "wo": "will"}.get(verb, verb) + " not"
