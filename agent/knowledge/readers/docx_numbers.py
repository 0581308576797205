"""The numbers that Word puts before headings, clauses and steps. The file holds only the rules for counting them."""

import re

from agent.knowledge.readers.docx_styles import Element, Styles, W, find, is_on, value
from agent.knowledge.readers.html_lists import label
from agent.knowledge.readers.symbols import as_drawn

_KINDS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_ALPHABETS = {
    "ganada": "가나다라마바사아자차카타파하",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    **dict.fromkeys(["chineseCounting", "chineseCountingThousand", "japaneseCounting"], "一二三四五六七八九十"),
}
_MEANINGFUL_BULLETS = frozenset("☐☑☒✓✔✗✘✕")


class Numbering:
    def __init__(self, root: Element | None, styles: Styles) -> None:
        self._styles = styles
        parts = [] if root is None else list(root)
        self._lists = {one.get(W + "numId"): one for one in parts if one.tag == W + "num"}
        self._schemes = {one.get(W + "abstractNumId"): one for one in parts if one.tag == W + "abstractNum"}
        self._linked = {value(one, "styleLink"): one for one in self._schemes.values()}
        self._counts: dict[Element, dict[int, int]] = {}
        self._begun: set[tuple[Element, int]] = set()

    def next_label(self, paragraph: Element) -> str:
        """Counts the paragraph. Empty for one with no number, or with a bullet that says nothing."""
        listing = self._lists.get(self._styles.of_paragraph(paragraph, "numPr/numId") or "")
        scheme = self._schemes.get(value(listing, "abstractNumId") or "")
        if listing is None or scheme is None:
            return ""
        if link := value(scheme, "numStyleLink"):
            scheme = self._linked.get(link, scheme)
        overrides = {_integer(one.get(W + "ilvl")): one for one in listing.iter(W + "lvlOverride")}
        levels = {_integer(one.get(W + "ilvl")): one for part in (scheme, listing) for one in part.iter(W + "lvl")}
        depth = self._depth(paragraph, levels)
        if (level := levels.get(depth)) is None:
            return ""

        # Lists of one scheme count on from each other, unless one is told to start again.
        counts = self._counts.setdefault(scheme, {})
        restart = value(overrides.get(depth), "startOverride")
        if restart is not None and (listing, depth) not in self._begun:
            counts[depth] = _integer(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else _integer(restart or value(level, "start"))
        self._begun.add((listing, depth))
        for other, rules in levels.items():
            if other < depth:
                counts.setdefault(other, _integer(value(rules, "start")))
            elif other > depth and depth < _integer(value(rules, "lvlRestart") or str(other)):
                counts.pop(other, None)

        pattern = value(level, "lvlText") or ""
        if value(level, "numFmt") == "bullet":
            sign = as_drawn(pattern, value(level, "rPr/rFonts", "ascii"))
            return sign if sign in _MEANINGFUL_BULLETS else ""

        def written(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            return _written(counts.get(at, 1), "" if is_on(find(level, "isLgl")) else value(levels.get(at), "numFmt"))

        return re.sub(r"%(\d)", written, pattern[:100]).strip()

    def _depth(self, paragraph: Element, levels: dict[int, Element]) -> int:
        if (own := value(paragraph, "pPr/numPr/ilvl")) is not None:
            return _integer(own)
        by_style = {value(level, "pStyle"): depth for depth, level in levels.items()}
        names = (style.get(W + "styleId") for style in self._styles.chain(value(paragraph, "pPr/pStyle")))
        inherited = _integer(self._styles.of_paragraph(paragraph, "numPr/ilvl"))
        return next((by_style[name] for name in names if name in by_style), inherited)


def _integer(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 9 else 0


def _written(number: int, number_format: str | None) -> str:
    if number_format == "none":
        return ""
    if 0 < number <= len(alphabet := _ALPHABETS.get(number_format or "", "")):
        return alphabet[number - 1]
    kind = _KINDS.get(number_format or "", "1")
    if kind in "aA" and 0 < number < 800:  # after z come aa and bb
        return label((number - 1) % 26 + 1, kind) * ((number - 1) // 26 + 1)
    return label(number, kind).zfill(2 if number_format == "decimalZero" else 1)
