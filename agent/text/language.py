"""Which language a message is written in."""

import re
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from agent.messages import languages
from agent.text.logs import is_logged
from agent.text.plain import has_words

NAMES = {
    "ar": "Arabic", "bn": "Bengali", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek", "en": "English",
    "es": "Spanish", "fa": "Persian", "fi": "Finnish", "fr": "French", "he": "Hebrew", "hi": "Hindi",
    "hu": "Hungarian", "id": "Indonesian", "it": "Italian", "ja": "Japanese", "ko": "Korean", "nl": "Dutch",
    "no": "Norwegian", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian", "ru": "Russian", "sv": "Swedish",
    "th": "Thai", "tr": "Turkish", "uk": "Ukrainian", "vi": "Vietnamese", "zh": "Chinese",
}  # fmt: skip
"""The candidates. Among all that the identifier knows, a few words too often look like a rare one."""

DEFAULT_PRIOR, TRANSLATED_PRIOR = 16, 4
"""In log odds: the head start of the default, and of the languages that the bot's messages are translated into."""

_SAMPLE = 2000
_NOT_PROSE = re.compile(
    r"```.*?(?:```|$)|`[^`\n]*`|(?<!\S)\S*?(?:[_/\\=@]|[a-z]\.[a-z])\S*"
    r"|(?<![!-~])[!-~]*?\d[!-~]*",  # not up to the next space, which in Japanese would take the sentence
    re.DOTALL | re.ASCII,
)
_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”|«[^»\n]*»')


def detect(text: str, default: str = "en") -> str:
    """An ISO 639-1 code, or `default` when the text is too short to tell."""
    ends = text if len(text) <= _SAMPLE else f"{text[: _SAMPLE // 2]}\n{text[-_SAMPLE // 2 :]}"
    # A message often quotes an error in another language, and a log's lines outnumber the person's own.
    own = "\n".join(line for line in ends.splitlines() if not is_logged(line))
    own = unquoted if has_words(unquoted := _QUOTED.sub(" ", own)) else own
    prose = " ".join(_NOT_PROSE.sub(" ", own).lower().split())
    if not any(map(str.isalpha, prose)):
        return default
    priors = dict.fromkeys(languages(), TRANSLATED_PRIOR) | {default: DEFAULT_PRIOR}
    ranked: list[tuple[str, float]] = identifier().rank(f" {prose} ")  # it learned where words begin and end
    return max(ranked, key=lambda each: each[1] + priors.get(each[0], 0))[0]


def name_of(code: str) -> str:
    return NAMES.get(code.lower(), f'the language "{code}"')


@cache
def identifier() -> LanguageIdentifier:
    """Loading takes over a second, so servers do it as they start."""
    loaded = LanguageIdentifier.from_model_file(MODEL_FILE)
    loaded.set_languages(NAMES)
    kept = (loaded.nb_ptc, loaded.nb_pc, loaded.nb_classes, loaded.tk_nextmove, loaded.tk_output)
    return LanguageIdentifier(*kept, tk_row=loaded.tk_row)  # the first holds on to 28 MB for the other languages
