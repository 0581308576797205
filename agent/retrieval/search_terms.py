"""What text is indexed and searched by: the stems of its words, and its identifiers whole."""

import re
import unicodedata

from agent.text.plain import storable
from agent.text.terms import COMMON, terms

_LINK_TARGET_OR_ESCAPE = re.compile(r"(?<=\])\([^()\s]*\)|\\(?=[^\w\s]|_)")
_COMPOUND = re.compile(r"(?<![\w-])-{0,2}\w+(?:[.-]\w+)*", re.ASCII)
_CODE_LIKE = re.compile(r"^--|[^\W_]_+[^\W_]|\d.*[.-]|[.-].*\d|[a-zA-Z]\d|^\d{3,}$|[a-z]{2}[A-Z]|\w\w\.\w\w")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][A-Za-z]+\b")

EXACT = "="
"""Marks a term as a whole identifier."""

_ASKING = """
after again all anyone anything because before both else further get gets getting got hello hi know let like many more
most much myself need nor now ok okay once only ours own really same someone something tell thank thanks want whether
yes avec combien comment ma mes mon peux pourquoi puis quand quel quelle quelles quels quoi
"""
FILLER = COMMON.union(_ASKING.split())
"""A claim can turn on "only" or "before". A search cannot, and would count "anyone" as rare and telling."""
_KOREAN_ASKING = re.compile(
    "(?<![가-힣])(?:(?:어떻|어디|언제|무엇|얼마|뭐|알려|있|싶|방법)[가-힣]*|왜|몇|어떤|수|좀|것)(?![가-힣])"
)


def search_terms(text: str) -> list[str]:
    return stems(text) + [EXACT + identifier for identifier in identifiers(text)]


def stems(text: str) -> list[str]:
    return [term for term in terms(_KOREAN_ASKING.sub(" ", _plain(text)), FILLER) if len(term) < 60]


def identifiers(text: str) -> list[str]:
    """Such as `max_wal_size`, `--no-header`, `ERR-PAIE-042`, `8.5.1` and `getUser`, whole and in lower case."""
    found = _COMPOUND.findall(_plain(text))
    return [word.lower().strip("-_") for word in found if 2 < len(word) <= 80 and _CODE_LIKE.search(word)]


def names(text: str) -> list[str]:
    """The terms that no synonym can stand for: identifiers, and words with a capital inside a sentence."""
    capitalised = _NAME.findall(text)
    shouted = len(capitalised) > 2 and 2 * len(capitalised) > len(text.split())
    exact = [EXACT + word for word in identifiers(text) if not word.isdecimal()]
    return stems("" if shouted else " ".join(capitalised)) + exact


def weight(term: str) -> float:
    """Japanese writes its grammar in hiragana."""
    return 0.15 if "ぁ" <= term[0] <= "ゟ" else 1.0


def _plain(text: str) -> str:
    return _LINK_TARGET_OR_ESCAPE.sub("", unicodedata.normalize("NFKC", storable(text)))
