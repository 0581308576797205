"""Numbering a reply's sources. The marks in the text and the list beneath it come from one pass."""

from collections.abc import Sequence
from urllib.parse import quote as percent_encode

from agent.core.evidence import Claim, Quote
from agent.core.reply import Citation, Reply
from agent.messages import say
from agent.text import markdown
from agent.text.plain import escape, one_line

_SENTENCE_ENDS = (".", "!", "?", "。")


def cite(blocks: Sequence[Claim | str], *, flowing: bool = False) -> tuple[str, tuple[Citation, ...]]:
    """The text with its marks, and a citation for each quote. A string is a block that claims nothing.

    With `flowing`, one-line claims run on as a paragraph.
    """
    numbers: dict[tuple[object, ...], int] = {}
    citations: list[Citation] = []
    marks: list[str] = []
    claims = [block if isinstance(block, Claim) else Claim(block, ()) for block in blocks]
    for block in claims:
        own = [_citation(numbers.setdefault(_place(q), len(numbers) + 1), block.text, q) for q in block.quotes]
        citations += own
        marks.append("".join(f"[{n}]" for n in sorted({citation.n for citation in own})))

    texts = [block.text.strip("\n").rstrip() for block in claims]
    parts = []
    for index, (text, mark) in enumerate(zip(texts, marks, strict=True)):
        following, next_mark = (texts[index + 1], marks[index + 1]) if index + 1 < len(texts) else ("", "")
        joint = _joint(text, following, flowing=flowing and bool(mark and next_mark))
        runs_on = mark == next_mark and (joint != "\n\n" or text.endswith(":"))
        if mark and _is_row(text):
            text = f"{text.removesuffix(' |')} {mark} |"
        elif mark and not runs_on:
            text += ("\n\n" if _ends_in_code_or_table(text) else " ") + mark
        parts.append(text + joint)
    return "".join(parts).rstrip(), tuple(dict.fromkeys(citations))


def source_lines(reply: Reply) -> str:
    """What stands beneath a reply, as Markdown: its sources, the nearest pages and its note."""
    numbered = {citation.n: citation for citation in reversed(reply.citations)} if reply.kind != "sources" else {}
    lines = [f"\\[{n}\\] {place_of(numbered[n], reply.language)}" for n in sorted(numbered)]
    if reply.nearest:
        pages = ", ".join(linked(page.title or page.document, page.url) for page in reply.nearest)
        lines.append(say("answer.nearest", reply.language, pages=pages))
    if reply.note:
        lines.append(reply.note)
    return "\n".join(lines)


def place_of(citation: Citation, language: str) -> str:
    """Where a quote stands, as Markdown: title, section, page, edition and date, linked where it can be."""
    path = [citation.title or citation.document, *filter(None, citation.section.split(" › "))]
    place = linked(" › ".join(one_line(part, 90) for part in dict.fromkeys(path)), citation.url)
    if citation.page:
        place += say("receipts.page", language, page=citation.page)
    labels = [escape(citation.edition), say("receipts.web", language) if citation.origin == "web" else ""]
    labels.append(citation.edited and say("receipts.edited", language, day=citation.edited))
    return place + "".join(f" ({label})" for label in labels if label)


def linked(label: str, url: str | None) -> str:
    text = escape(one_line(label, 200))
    if not url or not url.startswith(("http://", "https://")):
        return text
    return f"[{text}]({percent_encode(url, safe=':/?#@!$&*+,;=%~')})"


def _place(quote: Quote) -> tuple[object, ...]:
    return *quote.passage.place, quote.passage.page


def _citation(n: int, claim: str, quote: Quote) -> Citation:
    passage = quote.passage
    return Citation(
        n=n,
        document=passage.document,
        title=passage.title,
        section=passage.section,
        url=passage.url,
        quote=quote.words,
        origin=passage.origin,
        source=passage.source,
        collection=passage.collection,
        page=passage.page,
        edition=passage.edition,
        edited=passage.edited,
        claim=claim,
        passage=passage.id,
    )


def _is_row(text: str) -> bool:
    return text.startswith("| ") and text.endswith(" |") and "\n" not in text


def _ends_in_code_or_table(text: str) -> bool:
    kinds = _kinds(text)
    return bool(kinds) and (kinds[-1] in ("fence", "row") or text.rpartition("\n")[2].lstrip().startswith("|"))


def _joint(text: str, following: str, *, flowing: bool) -> str:
    if text.endswith(" |") and _is_row(following):
        return "\n"
    ours, theirs = _kinds(text), _kinds(following)
    if ours[:1] == theirs[:1] == ["list"] and not _ends_in_code_or_table(text):
        return "\n"
    is_prose = ours == theirs == ["paragraph"] and "\n" not in text + following and not following.startswith("|")
    return " " if flowing and is_prose and text.endswith(_SENTENCE_ENDS) else "\n\n"


def _kinds(text: str) -> list[markdown.BlockKind]:
    return [block.kind for block in markdown.blocks(text, html=False)]
