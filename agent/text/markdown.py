"""The one Markdown parser: blocks, code and links with their places in the source, and the words without markup."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

BlockKind = Literal[
    "paragraph", "heading", "fence", "indented", "table", "row", "list", "item", "quote", "html", "rule"
]


class _DocumentParser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Every link is read as one, so that a caller can keep its label and drop its target."""
        return True


# Without references, no quoted text can turn a citation's "[1]" into a link or hide a line.
_DOCUMENTS = _DocumentParser("commonmark").enable(["table", "strikethrough"]).disable("reference")
MESSAGES = MarkdownIt("js-default").disable("reference")
"""For chat, where HTML is text."""

for _parser in (_DOCUMENTS, MESSAGES):
    _parser.parse("ready")  # its first use lists its rules, and a second thread would find the list half made

_KINDS: dict[str, BlockKind] = {
    "paragraph_open": "paragraph",
    "heading_open": "heading",
    "fence": "fence",
    "code_block": "indented",
    "table_open": "table",
    "tr_open": "row",
    "bullet_list_open": "list",
    "ordered_list_open": "list",
    "list_item_open": "item",
    "blockquote_open": "quote",
    "html_block": "html",
    "hr": "rule",
}
_INLINE_SIGNS = frozenset("\\`*_<&")
_INLINE_START = re.compile(r"[\\`]|!?\[")
FORMATTING_TAG = re.compile(
    r"</?(?:a|b|i|u|p|br|hr|em|strong|code|kbd|samp|tt|pre|span|div|sub|sup|ul|ol|li|img|small|mark|font|center|h[1-6]"
    r"|table|thead|tbody|tr|td|th|details|summary|blockquote)(?:\s[^<>]*)?/?>",
    re.IGNORECASE,
)
BARE_URL = re.compile(r"""(https?://(?:[^\s<>()"`]|\([^\s<>()"`]*\))*(?:[\w/=#-]|\([^\s<>()"`]*\)))""")
_SEPARATING_TAGS = {"br", "p", "li", "td", "div"}
_LONGEST_CACHED = 1000


@dataclass(frozen=True, slots=True)
class Block:
    kind: BlockKind
    start: int
    end: int
    """Offsets of whole lines, so with the marks of any item or quote that holds it, and with the last line break."""
    depth: int
    """0 at the top; a list's items are at 1, and their paragraphs at 2."""
    content: str
    """Code without its fences, HTML, or the inline Markdown of a paragraph or heading."""
    markup: str
    """A fence, a bullet, or a heading's marks: `##`, or `=` or `-` if it is underlined."""
    info: str
    """What follows an opening fence."""
    number: int | None
    """A heading's level, or the number of an ordered list or item."""


@dataclass(frozen=True, slots=True)
class Segment:
    kind: Literal["text", "code", "fence", "link", "image"]
    text: str
    """Its source, with its marks."""
    label: str = ""
    target: str = ""
    """A link's or an image's address, as it is written."""


def blocks(markdown: str, *, html: bool = True) -> list[Block]:
    """In order, each before those that it holds. Without `html`, tags are text, and hide no block."""
    parser, tokens = _DOCUMENTS if html else MESSAGES, list[Token]()
    parser.block.parse(markdown.replace("\r\n", "\n"), parser, {}, tokens)
    lines = [*accumulate((len(line) + 1 for line in markdown.split("\n")[:-1]), initial=0), len(markdown)]
    found = []
    for index, token in enumerate(tokens):
        if token.map and (kind := _KINDS.get(token.type)):
            content = tokens[index + 1].content if kind in ("paragraph", "heading") else token.content
            start, end = lines[token.map[0]], lines[token.map[1]]
            found.append(Block(kind, start, end, token.level, content, token.markup, token.info, _number(token)))
    return found


def segments(markdown: str) -> Iterator[Segment]:
    """The source cut into fenced blocks, code spans, links, images and the text between. They add up to it."""
    found = blocks(markdown, html=False) if "\n" in markdown else []
    fences = {block.start for block in found if block.kind == "fence"}
    edges = {0, len(markdown), *(edge for block in found for edge in (block.start, block.end))}
    for start, end in pairwise(sorted(edges)):
        text = markdown[start:end]
        yield from [Segment("fence", text)] if start in fences else inline_segments(text)


def inline_segments(text: str) -> Iterator[Segment]:
    """`segments` of running text, in which no block is looked for."""
    if "`" not in text and "](" not in text:
        yield from [Segment("text", text)] if text else []
        return
    state, done = StateInline(text, _DOCUMENTS, {}, []), 0
    while opening := _INLINE_START.search(text, state.pos):
        start = state.pos = opening.start()
        _DOCUMENTS.inline.skipToken(state)
        source = text[start : state.pos]
        if state.pos > len(text):  # the parser gave up on brackets nested too deeply
            break
        if opening[0] == "\\" or len(source) == 1 or not source.strip("`"):
            continue
        if done < start:
            yield Segment("text", text[done:start])
        done = state.pos
        if opening[0] == "`":
            yield Segment("code", source)
        else:
            label_end = _DOCUMENTS.helpers.parseLinkLabel(state, opening.end() - 1)
            inside = text[label_end + 2 : done - 1].lstrip()
            target = inside[: _DOCUMENTS.helpers.parseLinkDestination(inside, 0, len(inside)).pos]
            yield Segment("link" if opening[0] == "[" else "image", source, text[opening.end() : label_end], target)
    if done < len(text):
        yield Segment("text", text[done:])


def inline_tokens(text: str) -> list[Token]:
    """Of running text. A tag that only formats is gone; any other, such as the placeholder <hostname>, is text."""
    tokens = _DOCUMENTS.parseInline(text)[0].children or []
    for token in tokens:
        if token.type == "html_inline" and FORMATTING_TAG.fullmatch(token.content):
            token.content = " " if token.content.strip("</>").split()[0] in _SEPARATING_TAGS else ""
        elif token.type in ("softbreak", "hardbreak"):
            token.content = " "
        elif token.tag == "s":  # without its marks, struck text would say the opposite
            token.content = token.markup
    return tokens


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_ticks(code) + 1)
    return f"{fence}{language}\n{code}\n{fence}"


def code_span(code: str) -> str:
    ticks = "`" * (_longest_ticks(code) + 1)
    pad = " " if code.strip() and (code[0] in "` " or code[-1] in "` ") else ""
    return f"{ticks}{pad}{code}{pad}{ticks}"


def link(label: str, url: str) -> str:
    return f"[{label}]({url.replace('(', '%28').replace(')', '%29')})"


def quoted(markdown: str) -> str:
    return "> " + markdown.replace("\n", "\n> ")


def language_of(info: str) -> str:
    """Of a code block, from what follows its fence."""
    return re.split(r"[^\w+#.-]", info.strip())[0][:32]


def without_addresses(markdown: str) -> str:
    """Each link and image as its label."""
    if "](" not in markdown:
        return markdown
    return "".join(
        without_addresses(each.label) if each.kind in ("link", "image") else each.text for each in segments(markdown)
    )


def unmarked(markdown: str) -> str:
    """The text as a reader sees it, on one line. Items keep their marks, and rows their bars."""
    return (_unmarked if len(markdown) <= _LONGEST_CACHED else _unmarked.__wrapped__)(markdown)


@lru_cache(maxsize=4096)  # a line of evidence is read again for each claim
def _unmarked(markdown: str) -> str:
    pieces, done = [], 0
    for block in blocks(markdown, html=False) if any(mark in markdown for mark in ("#", "```", "~~~")) else ():
        if block.kind in ("fence", "heading"):
            inner = block.content if block.kind == "fence" else _words(block.content)
            pieces += [_words(markdown[done : block.start]), inner]
            done = block.end
    text = unicodedata.normalize("NFKC", " ".join([*pieces, _words(markdown[done:])]))
    return " ".join(text.replace("’", "'").split())


def _words(text: str) -> str:
    if _INLINE_SIGNS.isdisjoint(text) and "](" not in text:  # most sentences, and parsing one takes far longer
        return text
    return "".join(_words(token.content) if token.type == "image" else token.content for token in inline_tokens(text))


def _longest_ticks(code: str) -> int:
    return max(map(len, re.findall("`+", code)), default=0)


def _number(token: Token) -> int | None:
    if token.type == "heading_open":
        return int(token.tag[1])
    if token.type == "ordered_list_open":
        return int(token.attrs.get("start", 1))
    return int(token.info) if token.type == "list_item_open" and token.info else None
