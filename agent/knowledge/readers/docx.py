"""Word documents, by way of HTML."""

import re
from itertools import pairwise
from typing import Any

import mammoth
from bs4 import Tag

from agent.knowledge.readers.base import FIXED_WIDTH_FONT, Content, Unreadable, check_package
from agent.knowledge.readers.docx_markup import LABEL, spelled_out
from agent.knowledge.readers.html import parse, to_markdown
from agent.knowledge.readers.html_tree import HEADINGS, refill
from agent.knowledge.readers.markdown import first_heading
from agent.settings.ingest import IngestSettings
from agent.text.plain import one_line

_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1.title:fresh",
        "p[style-name='Code'] => pre:separator('\\n')",
        "r[style-name='Code'] => code",
        "p[style-name^='toc '] => !",
        "p[style-name='TOC Heading'] => !",
    ]
)
_CODE_STYLE = re.compile(r"\bcode\b|preformatted|verbatim", re.IGNORECASE)
_STEP = re.compile(rf"{LABEL}(\d{{1,8}})[.)]")
_LONGEST_HEADING = 80


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    check_package(data, limits)
    package, unread = spelled_out(data)
    converted = mammoth.convert_to_html(
        package,
        style_map=_STYLES,
        include_embedded_style_map=False,
        convert_image=lambda image: [mammoth.html.element("img", {"alt": image.alt_text or ""})],
        transform_document=mammoth.transforms.paragraph(_mark_code),
    )
    page = parse(converted.value)
    if not page.get_text().strip():
        raise Unreadable("it is empty, or holds only pictures. Add its text, or exclude it.")
    if not page.select(":is(h1, h2, h3, h4, h5, h6):not(.title)"):
        _bold_lines_to_headings(page)
    _notes_in_place(page)
    _show_numbers(page)
    for mark in page.select("a[id]:not([href])"):  # no viewer opens a document at a bookmark
        mark.unwrap()
    title = page.select_one("h1.title")
    text = to_markdown(page)
    warnings = tuple(f"it holds {kind}, which is not read. Put what it says into the text." for kind in unread)
    heading = one_line(title.get_text()) if title else first_heading(text, alone=True)
    return Content(text, "converted", heading, warnings=warnings)


def _notes_in_place(page: Tag) -> None:
    """At the end of the document, a footnote would be filed under the last heading, far from what it qualifies."""
    notes = {f"#{note['id']}": note for note in page.select("li[id]")}
    for mark in page.select("sup > a[id][href]"):
        if (note := notes.pop(str(mark["href"]), None)) and mark.parent:
            for back in note.select("a[href*='note-ref-']"):
                back.decompose()
            for block in [note.extract(), *note.find_all(["p", "ol", "ul", "li", "pre"])]:
                block.name, block.attrs = "span", {}
                block.append(" ")
            _trim(note)
            if heading := mark.find_parent(HEADINGS):
                heading.insert_after(refill(Tag(name="p"), [note]))
                mark.decompose()
            else:
                mark.parent.name = "span"
                mark.replace_with(" (", note, ")")


def _trim(element: Tag) -> None:
    texts = list(element.find_all(string=True))
    worded = [index for index, text in enumerate(texts) if text.strip()] or [0]
    for index, text in enumerate(texts):
        words = text.lstrip() if index <= worded[0] else str(text)
        text.replace_with(words.rstrip() if index >= worded[-1] else words)


def _show_numbers(page: Tag) -> None:
    """Markdown's own lists can only count 1, 2, 3. Any other label becomes text, after a bullet."""
    marks = page.select(f"a[id^='{LABEL}']")
    items = {id(mark.parent): mark for mark in marks}
    for listing in page.find_all(["ol", "ul"]):
        own = listing.find_all("li", recursive=False)
        steps = [_STEP.fullmatch(str(items[id(item)]["id"])) if id(item) in items else None for item in own]
        numbers = [int(step[1]) for step in steps if step]
        is_counted = len(numbers) == len(own) and all(b == a + 1 for a, b in pairwise(numbers))
        listing.name = "ol" if is_counted else "ul"
        for item, number in zip(own, numbers if is_counted else (), strict=False):
            item["value"] = str(number)
            items[id(item)].attrs = {}
        # mammoth puts a list that begins at a deeper level into empty items.
        if own and isinstance(inner := next(own[0].children, None), Tag) and inner.name in ("ol", "ul"):
            listing.insert_before(*own[0].contents)
            own[0].decompose()
    for mark in marks:
        label = str(mark.get("id", "")).removeprefix(LABEL)
        has_words = mark.parent and mark.parent.get_text().strip()
        mark.name, mark.attrs = "span", {}
        mark.string = f"{label} " if label and (has_words or (mark.parent and mark.find_parent("td"))) else ""


def _bold_lines_to_headings(page: Tag) -> None:
    for paragraph in page.select("body > p:has(> strong:only-child)"):
        words = paragraph.get_text().strip()
        is_all_bold = paragraph.strong and paragraph.strong.get_text().strip() == words
        if is_all_bold and len(words) <= _LONGEST_HEADING and not words.endswith((".", "!", ":")):
            paragraph.name = "h2"


def _mark_code(paragraph: Any) -> Any:
    """Word has no code blocks; people choose a style or a fixed-width font."""
    runs = mammoth.transforms.get_descendants_of_type(paragraph, mammoth.documents.Run)
    is_fixed = [bool(FIXED_WIDTH_FONT.search(run.font or "")) for run in runs]
    is_plain = not paragraph.numbering and not (paragraph.style_name or "").lower().startswith("heading")
    if _CODE_STYLE.search(paragraph.style_name or "") or (runs and all(is_fixed) and is_plain):
        return paragraph.copy(style_name="Code")
    return mammoth.transforms.run(_mark_inline_code)(paragraph) if any(is_fixed) else paragraph


def _mark_inline_code(run: Any) -> Any:
    return run.copy(style_name="Code") if FIXED_WIDTH_FONT.search(run.font or "") else run
