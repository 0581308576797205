"""Which language a message is written in, from its script and its commonest words.

Statistical detectors guess wildly on a few words and follow the pasted log instead of the person. This one looks only
at the prose, and keeps the default unless the words say otherwise.
"""

import re
from collections import Counter

_SAMPLE = 2000
_NOT_PROSE = re.compile(r"```.*?(?:```|$)|`[^`\n]*`|(?<!\S)\S*?(?:[_/\\=@]|[a-z]\.[a-z])\S*", re.DOTALL)
_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”|«[^»\n]*»')
_WORD = re.compile(r"[^\W\d_]+'?")

_SCRIPTS = {
    language: re.compile(f"[{letters}]+")
    for language, letters in {
        "ko": "가-힣ㄱ-ㅣ",
        "ja": "ぁ-ヿ",
        "zh": "一-鿿",
        "ru": "Ѐ-ӿ",
        "ar": "\u0620-\u06ff",
        "he": "\u05d0-\u05ea",
        "el": "Ά-ώ",
        "hi": "\u0900-\u097f",
        "th": "\u0e01-\u0e5b",
    }.items()
}
_COMMON = {
    "en": """the a an is are was were be been am i i' you we it it' he she they my your our its this that these those
        how what what' where when why who which can can' could do does did don' doesn' didn' isn' won' not no to of in
        on for with from at by as and or but if have has had will would should there please thanks thank hello hi help
        need want get me us about after still yes any all so also just up out into than then sorry works comment plus
        non""",
    "fr": """le la les un une des du de d' l' j' n' c' qu' s' m' je tu il elle on nous vous ils est sont suis ai a
        avez mon ma mes ton ta tes votre vos notre nos son sa ses ce cet cette ces ça ca cela que qui quoi quel quelle
        quels quelles où pourquoi comment quand combien ne pas plus et ou mais pour par avec sans dans sur au aux en à
        être peux peut puis pouvez faire fait faut veux voudrais moi me se y très toujours rien depuis après erreur
        marche fonctionne besoin aide non merci bonjour salut bonsoir oui svp stp beaucoup parler problème lors""",
    "es": """el la los las un una de del es son está estoy yo mi mis su sus que qué cómo como dónde cuándo cuál por
        para con sin en y o pero no se me lo al a puedo puede tengo hay quiero necesito hacer esto este esta gracias
        hola""",
    "de": """der die das den dem ein eine einen ist sind ich du sie wir es mein meine meinen wie was wo wann warum
        kann können nicht kein keine und oder aber mit für von zu im in auf bei habe hat wird man mir mich bitte danke
        hallo""",
    "pt": """o a os as um uma de do da dos das é são está eu meu minha seu que como onde quando qual por para com sem
        em no na e ou mas não se me posso pode tenho quero preciso fazer faço isso você obrigado obrigada olá""",
    "it": """il lo la i gli le un una di del della è sono io mio mia che come dove quando perché quale per con senza
        in nel e o ma non si mi a posso può ho voglio fare faccio questo questa grazie ciao buongiorno""",
    "nl": """de het een is zijn ik je jij we mijn hoe wat waar wanneer waarom kan kun niet geen en of maar met voor
        van naar in op bij heb heeft wordt dit dat er bedankt hallo""",
}
_WORDS = {language: frozenset(words.split()) for language, words in _COMMON.items()}
_ACCENTS = {"fr": "éèêàâçîôûùœ", "es": "ñáíóúé", "de": "äöüß", "pt": "ãõçáéê", "it": "àèìòù"}
_TELLING_ALONE = frozenset(
    [
        "merci",
        "bonjour",
        "salut",
        "bonsoir",
        "oui",
        "svp",
        "stp",
        "pourquoi",
        "combien",
        "erreur",
        "gracias",
        "hola",
        "danke",
        "obrigado",
        "obrigada",
        "olá",
        "grazie",
        "buongiorno",
        "bedankt",
        "thanks",
        "thank",
        "hello",
        "please",
        "yes",
        "how",
        "what",
        "why",
        "where",
    ]
)


def detect(text: str, default: str = "en") -> str:
    """An ISO 639-1 code, or `default` when the text is too short to tell."""
    ends = text if len(text) <= _SAMPLE else f"{text[: _SAMPLE // 2]}\n{text[-_SAMPLE // 2 :]}"
    prose = _NOT_PROSE.sub(" ", ends).replace("’", "'")
    # A message often quotes an error in another language, and a log's lines outnumber the person's own.
    own = "\n".join(line for line in _QUOTED.sub(" ", prose).splitlines() if not _is_output(line))
    return _language_of(own) or _language_of(prose) or _unless_english(prose, default)


def _unless_english(prose: str, default: str) -> str:
    """One English word is little, but enough to leave a language of which the text shows nothing."""
    words = {word.lower() for word in _WORD.findall(prose)}
    is_english = prose.isascii() and len(words) > 2 and words & _WORDS["en"] and not words & _WORDS.get(default, set())
    return "en" if is_english else default


def _is_output(line: str) -> bool:
    return bool(
        re.match(r"\s{2,}|\W?\d{2,4}[-:/]\d|\W?(?:ERROR|WARN|INFO|DEBUG|FATAL|Traceback)|\w*(?:Error|Exception):", line)
    )


def _language_of(prose: str) -> str | None:
    # Capitals amid lower case are acronyms (LA, DE, UN), not articles.
    words = [word.lower() for word in _WORD.findall(prose) if prose.isupper() or len(word) == 1 or not word.isupper()]
    distinct = set(words)
    scores = Counter({language: _score(distinct, language, prose) for language in _WORDS})
    scores["fr"] += 2 * bool(re.match(r"\W*comment (?!here|there|under|after|over)\w+(?:er|ir|re)\b", prose, re.I))
    if script := _script(prose, english=len(distinct & _WORDS["en"])):
        return script
    (best, score), (_, second) = scores.most_common(2)
    if score < 2 or (best != "en" and score == second and best != "fr"):
        return None
    return best


def _score(words: set[str], language: str, prose: str) -> int:
    common = words & _WORDS[language]
    accents = set(_ACCENTS.get(language, ""))
    accented = sum(1 for word in words - common if accents & set(word) and word in prose)  # as written: not a name
    # English borrows words (résumé, de facto, a la), so accents only add to the evidence of a common word.
    return len(common) + len(common & _TELLING_ALONE) + (min(accented, 2) if common else 0)


def _script(prose: str, english: int) -> str | None:
    runs = {language: pattern.findall(prose) for language, pattern in _SCRIPTS.items()}
    letters = {language: sum(map(len, found)) for language, found in runs.items()}
    if letters["ja"]:
        letters["ja"] += letters["zh"]
    best = max(letters, key=letters.__getitem__)
    if letters[best] <= 2 * english or (best == "el" and letters[best] < 4):  # a name or a symbol within English
        return None
    return "uk" if best == "ru" and re.search("[іїєґ]", prose) else best
