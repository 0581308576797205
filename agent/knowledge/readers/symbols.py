"""Ticks, crosses and boxes that Office stores as letters of a symbol font."""

from mammoth.docx.dingbats import dingbats

_FONTS = {font for font, _ in dingbats}
_PRIVATE_USE = 0xF000
_FAMILIAR = str.maketrans("🗸🗴🗶🗹🗷🗵⮽⌧🗆□🞏🞎🞐❑❒", "✓✗✗☑☒☒☒☒☐☐☐☐☐☐☐")
"""The exact equivalents are missing from most fonts."""


def as_drawn(text: str, font: str | None) -> str:
    """In Wingdings, "ü" is a tick."""
    if font not in _FONTS:
        return text
    drawn = (dingbats.get((font, ord(sign) & ~_PRIVATE_USE if ord(sign) >> 8 == 0xF0 else ord(sign))) for sign in text)
    return "".join(chr(code) if code else sign for code, sign in zip(drawn, text, strict=True)).translate(_FAMILIAR)
