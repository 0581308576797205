"""Whether a text still holds a quote."""

import html
import re
import unicodedata

from agent.text.markdown import FORMATTING_TAG, without_addresses
from agent.text.plain import has_words

# A quote may begin within a list or a code block, where it would parse differently, so marks go wherever they stand.
_LINE_MARKUP = re.compile(r"^[ \t>]*(?:#{1,6} |[-*+•] |(?:`{3,}|~{3,})[\w+-]*[ \t]*$|[-|:= \t]{3,}$)?", re.MULTILINE)
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--", "\\*`\u200b\u00ad")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|\d+(?:[.,]\d+)+|[^\W_{_UNSPACED}]+(?:'t\b)?|[^\s_|\[\]]")


def holds(text: str, quote: str) -> bool:
    """True when the quote's words and signs stand in the text, whole and in order, white space and markup aside."""
    wanted = _tokens(quote)
    if not has_words(wanted):
        return False
    return wanted in _tokens(text) or wanted in _tokens(without_addresses(text))


def _tokens(text: str) -> str:
    bare = FORMATTING_TAG.sub(" ", _LINE_MARKUP.sub("", unicodedata.normalize("NFKC", text)))
    return f" {' '.join(_TOKEN.findall(html.unescape(bare).translate(_TYPOGRAPHY)))} "
