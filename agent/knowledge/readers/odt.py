"""OpenDocument text through anydoc, once what a reader of the page would not see is taken out."""

import io
import zipfile
from itertools import chain, islice
from typing import Any, Literal

import anydoc
from lxml import etree

from agent.knowledge.readers.base import Content, Unreadable, check_package
from agent.knowledge.readers.markdown import first_heading
from agent.settings.ingest import IngestSettings

NO_TEXT = "it is empty, or holds only pictures or hidden parts. Add its text, or exclude it."

_NAMES = {name: f"urn:oasis:names:tc:opendocument:xmlns:{name}:1.0" for name in ("office", "style", "table", "text")}
_TEXT, _TABLE = (f"{{{_NAMES[name]}}}" for name in ("text", "table"))
_UNSEEN = "//office:annotation | //text:table-of-content | //text:section[@text:display='none'] | //text:note-citation"
_UNSEEN += " | //text:bookmark | //text:bookmark-start | //text:hidden-text | //text:p[*/@text:is-hidden='true']"
_LONGEST_REPEAT = 200


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    check_package(data, limits)
    with zipfile.ZipFile(io.BytesIO(data)) as given, zipfile.ZipFile(package := io.BytesIO(), "w") as shown:
        if any(b"encryption-data" in given.read(part) for part in given.namelist() if part.endswith("manifest.xml")):
            raise Unreadable("it is encrypted. Save it without a password.")
        parser = etree.XMLParser(resolve_entities=False)
        parts = {part: given.read(part) for part in ("mimetype", "styles.xml") if part in given.namelist()}
        content = etree.fromstring(given.read("content.xml"), parser)
        title = _tidy(content, etree.fromstring(parts.get("styles.xml", b"<none/>"), parser))
        for part, body in (parts | {"content.xml": etree.tostring(content)}).items():
            shown.writestr(part, body)
    if not (text := converted(package, "odt")).strip():
        raise Unreadable(NO_TEXT)
    return Content(text, "converted", title or first_heading(text, alone=True))


def converted(package: io.BytesIO, kind: Literal["odt", "pptx"]) -> str:
    try:
        return anydoc.to_markdown_bytes(package.getvalue(), kind)
    except anydoc.ResourceLimitError:
        raise Unreadable("it is too large or too deeply nested to read. Split it.") from None


def _tidy(content: Any, styles: Any) -> str:
    """Returns the title."""

    def find(path: str, root: Any = content) -> Any:
        return root.xpath(path, namespaces=_NAMES)

    def styled(test: str) -> list[Any]:
        names = {name for root in (content, styles) for name in find(f"//style:style[{test}]/@style:name", root)}
        return [element for element in content.iter(f"{_TEXT}*") if element.get(f"{_TEXT}style-name") in names]

    for element in [*find(_UNSEEN), *styled("*/@text:display='none'")]:
        element.tag = "unseen"
    etree.strip_elements(content, "unseen", with_tail=False)
    for raised in styled("*[starts-with(@style:text-position, 'super')]"):  # 10³ must not read as 103
        raised.text = f"^{raised.text}" if (raised.text or "").lstrip("-−").isdecimal() else raised.text
    for shape in find("//text:p/*[text:p][contains(namespace-uri(), ':drawing:')]"):  # or its words join the line's
        shape.getparent().addnext(section := etree.Element(f"{_TEXT}section"))
        section.extend(shape.findall(f"{_TEXT}*"))
    for note in find("//text:note"):  # at the end, it would be filed under the last heading
        words = " ".join(map(_words, note.iter(f"{_TEXT}p")))
        note.clear(keep_tail=True)
        note.tag, note.text = f"{_TEXT}span", f" ({words})"
    for cell in find("//table:table-cell[@table:number-rows-spanned > 1 or @table:number-columns-spanned > 1]"):
        down, across = (int(cell.attrib.pop(f"{_TABLE}number-{way}-spanned", 1)) for way in ("rows", "columns"))
        row, column = cell.getparent(), cell.getparent().index(cell)
        lines = islice(chain([row], row.itersiblings()), down)
        for covered in (one for line in lines for one in line[column:][:across]):
            if covered.tag == f"{_TABLE}covered-table-cell":  # a row is read alone, so it repeats a merged cell
                covered.tag = cell.tag
                etree.SubElement(covered, f"{_TEXT}p").text = " ".join(map(_words, cell))[:_LONGEST_REPEAT]
    for level in "123456":  # converters often give a plain paragraph a heading's style
        for heading in styled(f"(@style:name | @style:parent-style-name) = 'Heading_20_{level}'"):
            heading.tag, heading.attrib[f"{_TEXT}outline-level"] = f"{_TEXT}h", level
    titles = styled("@style:name='Title' or @style:parent-style-name='Title'")
    return _words(titles[0]) if titles else ""


def _words(paragraph: Any) -> str:
    parts = paragraph.xpath(".//text() | .//text:s | .//text:tab | .//text:line-break", namespaces=_NAMES)
    return "".join(part if isinstance(part, str) else " " for part in parts).strip()
