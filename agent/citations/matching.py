"""Whether a text still holds a quote."""

import html
import re
import unicodedata

_LINK_TARGET = re.compile(r"\]\([^()]*\)")
_TAG = re.compile(r"</?(?:a|b|i|u|p|br|em|strong|code|kbd|span|div|sub|sup|li|ul|ol)\b[^<>\n]*>")
_LINE_MARKUP = re.compile(r"^[ \t>]*(?:#{1,6} |[-*+•] |(?:`{3,}|~{3,})[\w+-]*[ \t]*$|[-|:= \t]{3,}$)?", re.MULTILINE)
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--", "\\*`\u200b\u00ad")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|\d+(?:[.,]\d+)+|[^\W_{_UNSPACED}]+(?:'t\b)?|[^\s_|\[\]]")


def holds(text: str, quote: str) -> bool:
    """True when the quote's words and signs stand in the text, whole and in order, white space and markup aside."""
    wanted = _tokens(quote)
    if not re.search(r"[^\W_]", wanted):
        return False
    return wanted in _tokens(text) or wanted in _tokens(_LINK_TARGET.sub("]", text))


def _tokens(text: str) -> str:
    bare = _TAG.sub(" ", _LINE_MARKUP.sub("", unicodedata.normalize("NFKC", text)))
    return f" {' '.join(_TOKEN.findall(html.unescape(bare).translate(_TYPOGRAPHY)))} "
