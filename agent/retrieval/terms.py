"""The terms by which text is indexed and searched: word stems, pairs of CJK characters, and whole identifiers."""

import re
import unicodedata

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from agent.text.compounds import joined
from agent.text.plain import storable

_CJK = re.compile("[ぁ-ゟ]+|[ァ-ヺー]+|[\u3400-\u9fff々]+|[가-힣]+")
_HIRAGANA = re.compile("[ぁ-ゟ]+")
_KOREAN_ENDING = re.compile(
    "(?:(?:하|되|인|이)?(?:나요|가요|려면|는데|세요|어요|아요)|(?:합|됩|입|습)니[다까]|[할될을]까요|[해돼예에]요|[하되][는고면기지]"
    "|(?<=..)(?:에서|으로|에게|부터|까지)?[은는이가을를에의도로와과할한]|에서|으로|부터|까지)$"
)
_KOREAN_FILLER = re.compile("(?:어떻|어디|언제|무엇|얼마|뭐|알려|있|싶).*|왜|몇|어떤|수|좀|것|방법|[은는이가을를에의]")
_LINK_TARGET = re.compile(r"\]\([^()\s]*\)")
_ESCAPE = re.compile(r"\\(?=[^\w\s]|_)")
_COMPOUND = re.compile(r"(?<![\w-])-{0,2}\w+(?:[.-]\w+)*", re.ASCII)
_CODE_LIKE = re.compile(r"^--|[^\W_]_+[^\W_]|\d.*[.-]|[.-].*\d|[a-zA-Z]\d|^\d{3,}$|[a-z]{2}[A-Z]|\w\w\.\w\w")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][A-Za-z]+\b")
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|re|ve|ll|d|m)\b|\b\w+n['’]t\b|\b(?:[cdjlmnst]|qu)['’](?=\w)", re.I)

EXACT = "="
"""Marks a term as a whole identifier."""

FILLER = """
a about after again all also am an and any anyone anything are as at be because been before being both but by can
cannot could did do does doing done each else for from further get gets getting got had has have having he hello her
here hi him his how i if in into is it its itself just know let like many may me might more most much must my myself
need no nor not now of ok okay on once only or other our ours own please really same shall she should so some someone
something such tell than thank thanks that the their them then there these they this those to too us very want was we
were what when where whether which while who whom whose why will with would yes you your yours
au aux avec ce ces cette combien comment dans de des du elle en est et il je la le les ma mes mon ne nous ou pas peut
peux pour pourquoi puis quand que quel quelle quelles quels qui quoi sont sur un une vos votre vous
""".split()  # noqa: SIM905

_STEMS = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(60))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.custom_stopword(FILLER))
    .filter(Filter.stemmer("english"))
    .build()
)


def terms(text: str) -> list[str]:
    return stems(text) + [EXACT + identifier for identifier in identifiers(text)]


def stems(text: str) -> list[str]:
    """Without case, accents and filler. Chinese, Japanese and Korean run words together, so they count by pairs."""
    return _STEMS.analyze(_CJK.sub(_pairs, _CONTRACTION.sub(" ", joined(_plain(text)))))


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
    return 0.15 if _HIRAGANA.fullmatch(term) else 1.0


def _plain(text: str) -> str:
    return _ESCAPE.sub("", _LINK_TARGET.sub("]", unicodedata.normalize("NFKC", storable(text))))


def _pairs(run: re.Match[str]) -> str:
    letters = run[0]
    if letters[0] >= "가":
        letters = _KOREAN_ENDING.sub("", letters)
        letters = "" if _KOREAN_FILLER.fullmatch(letters) else letters
    return f" {' '.join(letters[i : i + 2] for i in range(max(1, len(letters) - 1)))} "
