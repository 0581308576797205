"""Rewriting what Word shows and mammoth would miss, as markup that mammoth reads."""

import io
import re
import zipfile

from lxml import etree

from agent.knowledge.readers.docx_numbers import Numbering
from agent.knowledge.readers.docx_styles import WORD, Element, Styles, W, child, find, is_on, value
from agent.knowledge.readers.symbols import as_drawn

LABEL = "label:"
"""Begins the name of a bookmark that holds its paragraph's number."""

_PARTS = re.compile(r"word/(document|footnotes|endnotes|styles|numbering)\d*\.xml")
_STRICT = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
_CHOICE = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Choice"
_UNREAD = {"altChunk": "an embedded document", "relIds": "a SmartArt diagram", "chart": "a chart"}
_OPERATORS = {"den": "/", "sup": "^", "sub": "_"}
_DEEPEST_HEADING = 6
_MOST_COLUMNS = 63


def spelled_out(data: bytes) -> tuple[io.BytesIO, list[str]]:
    """The rewritten package, and the kinds of part in it whose words cannot be read."""
    parser = etree.XMLParser(resolve_entities=False)
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(result := io.BytesIO(), "w") as target:
        names = {match[1]: name for name in source.namelist() if (match := _PARTS.fullmatch(name))}
        parts = {
            kind: etree.fromstring(source.read(name).replace(_STRICT, WORD.encode()), parser)
            for kind, name in names.items()
        }
        styles = Styles(parts.pop("styles", None))
        numbering = Numbering(parts.pop("numbering", None), styles)
        unread = [kind for tag, kind in _UNREAD.items() for x in parts.values() if x.find(f".//{{*}}{tag}") is not None]
        for root in parts.values():
            _rewrite(root, styles, numbering)
        rewritten = {names[kind]: etree.tostring(root) for kind, root in parts.items()}
        for name in dict.fromkeys(source.namelist()):
            if name.endswith((".xml", ".rels")):
                target.writestr(name, rewritten.get(name) or source.read(name))
    return result, list(dict.fromkeys(unread))


def _rewrite(root: Element, styles: Styles, numbering: Numbering) -> None:
    etree.strip_elements(root, _CHOICE)  # a text box is stored twice, and would be counted twice
    for row in list(root.iter(W + "tr")):
        _align(row)
    etree.strip_tags(root, W + "fldSimple", W + "dir", W + "bdo", W + "ruby", W + "rubyBase")
    for control in list(root.iter(W + "sdt")):
        if is_on(find(control, "sdtPr/showingPlcHdr")):
            _empty(control)
    for formula in list(root.iter("{*}oMathPara", "{*}oMath")):
        if (parent := formula.getparent()) is not None:
            parent.replace(formula, run := etree.Element(W + "r"))
            child(run, "t").text = _linear(formula)
    for paragraph in list(root.iter(W + "p")):
        _mark_paragraph(paragraph, styles, numbering)
    for run in list(root.iter(W + "r")):
        if (holder := next(run.iterancestors(W + "p"), None)) is not None:
            _mark_run(run, styles.of_run(run, holder))


def _align(row: Element) -> None:
    """A row may begin some columns in, and old programs merge cells without a span."""
    skipped = value(row, "trPr/gridBefore") or ""
    for _ in range(min(int(skipped), _MOST_COLUMNS) if skipped.isdecimal() else 0):
        row.insert(0, etree.Element(W + "tc"))
    for cell in row.findall(W + "tc"):
        merge, before = find(cell, "tcPr/hMerge"), cell.getprevious()
        if merge is not None and merge.get(W + "val") != "restart" and before is not None:
            span = sum(int(value(one, "tcPr/gridSpan") or 1) for one in (before, cell))
            child(child(before, "tcPr"), "gridSpan", val=str(span))
            row.remove(cell)


def _empty(control: Element) -> None:
    """A field that nobody filled in shows a prompt or a sample, which is not its value."""
    for number, text in enumerate(control.iter(W + "t")):
        text.text = "" if number else "…"


def _linear(formula: Element) -> str:
    """An equation on one line, such as "salary/(12×h)"."""
    name = etree.QName(formula).localname
    text = (formula.text or "") if name == "t" else "".join(map(_linear, formula.iterfind("*")))
    is_grouped = name in ("d", "rad") or (name in ("num", *_OPERATORS) and not text.isalnum())
    return text and {**_OPERATORS, "rad": "√"}.get(name, "") + (f"({text})" if is_grouped else text)


def _mark_paragraph(paragraph: Element, styles: Styles, numbering: Numbering) -> None:
    if find(paragraph, "pPr/rPr/del") is not None or find(paragraph, "pPr/rPr/moveFrom") is not None:
        return
    is_hidden = is_on(find(paragraph, "pPr/rPr/vanish")) and find(paragraph, "pPr/rPr/specVanish") is None
    if not is_hidden and (label := numbering.next_label(paragraph)):
        paragraph.insert(0, etree.Element(W + "bookmarkStart", {W + "name": LABEL + label}))
    level = styles.of_paragraph(paragraph, "outlineLvl") or ""
    name = value(next(styles.chain(value(paragraph, "pPr/pStyle")), None), "name") or ""
    is_short = sum(len(text.text or "") for text in paragraph.iter(W + "t")) <= 120  # clauses have levels too
    if level.isdecimal() and int(level) < _DEEPEST_HEADING and is_short and name not in ("Title", "TOC Heading"):
        child(child(paragraph, "pPr"), "pStyle", val=f"Heading{int(level) + 1}")


def _mark_run(run: Element, properties: dict[str, Element]) -> None:
    if (choices := find(run, "fldChar/ffData/ddList")) is not None:
        chosen = int(value(choices, "result") or value(choices, "default") or 0)
        for entry in choices.findall(W + "listEntry")[chosen : chosen + 1]:
            child(run, "t").text = entry.get(W + "val")
    if is_on(properties.get("vanish")):
        etree.strip_elements(run, W + "t", W + "sym", W + "drawing")
    if is_on(properties.get("strike")) or is_on(properties.get("dstrike")):
        child(child(run, "rPr"), "strike", val="1")
    font = properties["rFonts"].get(W + "ascii") if "rFonts" in properties else None
    for part in run.iterchildren(W + "t", W + "sym"):
        if part.tag == W + "sym":
            part.tag, part.text = W + "t", as_drawn(chr(int(part.get(W + "char", "20"), 16)), part.get(W + "font"))
        else:
            part.text = as_drawn(part.text or "", font)
