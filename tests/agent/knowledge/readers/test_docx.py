import io

import docx
import PIL.Image
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from agent.knowledge import readers
from agent.settings.ingest import IngestSettings

NAMESPACES = nsdecls("w", "w14", "m", "r")


def xml(markup):
    return list(parse_xml(f"<w:body {NAMESPACES}>{markup}</w:body>"))


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, style="Normal", listed=None, depth=0):
    number = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{listed}"/></w:numPr>' if listed else ""
    inside = "".join(one if one.startswith("<") else run(one) for one in runs)
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{number}</w:pPr>{inside}</w:p>'


def scheme(*levels, more=""):
    """List 90 follows it. Each level is a format and a pattern."""
    rules = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (kind, text) in enumerate(levels)
    )
    return f'<w:abstractNum w:abstractNumId="90">{rules}</w:abstractNum>{listing(90)}{more}'


def listing(number, override=""):
    return f'<w:num w:numId="{number}"><w:abstractNumId w:val="90"/>{override}</w:num>'


def content(*body, numbering="", styles="", change=None):
    document = docx.Document()
    document.element.body[:0] = xml("".join(body))
    document.part.numbering_part.element[:] = xml(numbering)
    # The template's own styles take most of the time to read.
    document.styles.element[:] = xml(styles)
    if change:
        change(document)
    buffer = io.BytesIO()
    document.save(buffer)
    return readers.read("a.docx", buffer.getvalue(), IngestSettings())


def lines(*body, **parts):
    return [line for line in content(*body, **parts).text.split("\n") if line.strip()]


def test_headings_carry_the_numbers_of_their_styles():
    styles = (
        '<w:style w:type="paragraph" w:styleId="Part"><w:name w:val="Part"/>'
        '<w:pPr><w:numPr><w:numId w:val="90"/></w:numPr><w:outlineLvl w:val="0"/></w:pPr></w:style>'
        '<w:style w:type="paragraph" w:styleId="Rule"><w:name w:val="Rule"/><w:basedOn w:val="Part"/>'
        '<w:pPr><w:numPr><w:ilvl w:val="1"/></w:numPr><w:outlineLvl w:val="1"/></w:pPr></w:style>'
    )
    outline = [("Time", "Part"), ("Hours", "Rule"), ("Pay", "Part"), ("Day", "Rule"), ("Supplements", "Rule")]
    body = [*(paragraph(text, style=style) for text, style in outline), paragraph("Annex", style="Part", listed="0")]
    assert lines(*body, styles=styles, numbering=scheme(("decimal", "Article %1"), ("decimal", "%1.%2"))) == [
        *("# Article 1 Time", "## 1.1 Hours", "# Article 2 Pay", "## 2.1 Day", "## 2.2 Supplements", "# Annex")
    ]


def test_steps_count_on_after_an_interruption_and_start_again_when_told():
    again = listing(91, '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>')
    deleted = paragraph("", listed=90).replace("</w:pPr>", "<w:rPr><w:del/></w:rPr></w:pPr>")
    body = [paragraph("Ask.", listed=90), paragraph("Note."), deleted, paragraph("Wait.", listed=90), paragraph("Or:")]
    body += [paragraph("Call.", listed=91), paragraph("Hold.", listed=91)]
    assert lines(*body, numbering=scheme(("decimal", "%1."), more=again)) == [
        *("1. Ask.", "Note.", "2. Wait.", "Or:", "1. Call.", "2. Hold.")
    ]


def test_clauses_keep_their_own_labels_and_their_nesting():
    numbering = scheme(("upperRoman", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)"))
    body = [paragraph("Pay", style="Heading1", listed=90)]
    body += [
        paragraph(text, listed=90, depth=depth) for text, depth in [("Due:", 1), ("May", 2), ("June", 2), ("Late", 1)]
    ]
    assert lines(*body, numbering=numbering) == ["# I. Pay", "- I.1 Due:", "  - (a) May", "  - (b) June", "- I.2 Late"]


def field(data, code):
    marks = [f'<w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar>']
    marks += [f"<w:instrText>{code}</w:instrText>", '<w:fldChar w:fldCharType="end"/>']
    return "".join(f"<w:r>{mark}</w:r>" for mark in marks)


def control(properties, text):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{run(text)}</w:sdtContent></w:sdt>"


CHOICES = '<w:ddList><w:result w:val="1"/><w:listEntry w:val="none"/><w:listEntry w:val="full"/></w:ddList>'
FRACTION = "<m:f><m:num><m:r><m:t>pay</m:t></m:r></m:num><m:den><m:r><m:t>12×h</m:t></m:r></m:den></m:f>"
SHOWN = {
    "a box": (control('<w14:checkbox><w14:checked w14:val="0"/></w14:checkbox>', "☐"), "☐"),
    "an old form's box": (field("<w:checkBox><w:checked/></w:checkBox>", "FORMCHECKBOX"), "☑"),
    "a symbol": ('<w:r><w:sym w:font="Wingdings" w:char="F0A8"/></w:r>', "☐"),
    "a symbol font": (run("ü", '<w:rFonts w:ascii="Wingdings"/>'), "✓"),
    "a list to choose from": (field(CHOICES, "FORMDROPDOWN"), "full"),
    "a field's result": (f'<w:fldSimple w:instr="DOCPROPERTY Limit">{run("500")}</w:fldSimple>', "500"),
    "a field left empty": (control("<w:showingPlcHdr/>", "500 EUR"), "…"),
    "a strike": (run("30", "<w:strike/>"), "~~30~~"),
    "a double strike": (run("30", "<w:dstrike/>"), "~~30~~"),
    "a style's strike": (run("30", '<w:rStyle w:val="Old"/>'), "~~30~~"),
    "hidden text": (run("not ", "<w:vanish/>") + run("paid"), "paid"),
    "a tracked change": (f"<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{run('42')}</w:ins>", "42"),
    "an equation": (f"<m:oMath>{FRACTION}</m:oMath>", "pay/(12×h)"),
}


def test_what_word_shows_without_plain_text_is_spelled_out():
    style = '<w:style w:type="character" w:styleId="Old"><w:name w:val="Old"/><w:rPr><w:strike/></w:rPr></w:style>'
    body = [paragraph(f"For {kind}: ", markup) for kind, (markup, _) in SHOWN.items()]
    assert lines(*body, styles=style) == [f"For {kind}: {shown}" for kind, (_, shown) in SHOWN.items()]


@pytest.mark.parametrize(("bullet", "shown"), [("☐", "- ☐ Dental"), ("•", "- Dental")])
def test_a_bullet_is_kept_when_it_is_a_box(bullet, shown):
    assert lines(paragraph("Dental", listed=90), numbering=scheme(("bullet", bullet))) == [shown]


def test_a_picture_gives_its_label():
    def add_picture(document):
        PIL.Image.new("L", (8, 8)).save(picture := io.BytesIO(), "PNG")
        document.paragraphs[0].add_run().add_picture(picture)._inline.docPr.set("descr", "Not included")

    assert lines(paragraph("Dental: "), change=add_picture) == ["Dental: (Not included)"]


def test_a_footnote_stands_beside_what_it_qualifies():
    def add_note(document):
        words = paragraph(" Not for interns.")
        note = f'<w:footnotes {NAMESPACES}><w:footnote w:id="1">{words}</w:footnote></w:footnotes>'
        part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, note.encode(), document.part.package)
        document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)

    body = [paragraph("Lunch is free", '<w:r><w:footnoteReference w:id="1"/></w:r>', "."), paragraph("Ask us.")]
    assert lines(*body, change=add_note) == ["Lunch is free (Not for interns.).", "Ask us."]


def test_merged_and_missing_cells_leave_each_value_under_its_own_labels():
    def row(*cells, properties=""):
        pairs = (cell if isinstance(cell, tuple) else (cell, "") for cell in cells)
        inside = "".join(f"<w:tc><w:tcPr>{own}</w:tcPr>{paragraph(text)}</w:tc>" for text, own in pairs)
        return f"<w:tr><w:trPr>{properties}</w:trPr>{inside}</w:tr>"

    rows = [
        row("Staff", "Chief", properties='<w:gridBefore w:val="2"/>'),
        row(("Peru", '<w:vMerge w:val="restart"/>'), "Hotel", "85", "115"),
        row(("", "<w:vMerge/>"), "Meals", ("20", '<w:gridSpan w:val="2"/>')),
        row("Mali", "Hotel", ("70", '<w:hMerge w:val="restart"/>'), ("", "<w:hMerge/>")),
    ]
    header, _, *body = lines(f"<w:tbl>{''.join(rows)}</w:tbl>")
    assert header == "|  |  | Staff | Chief |"
    assert body == ["| Peru | Hotel | 85 | 115 |", "| Peru | Meals | 20 | 20 |", "| Mali | Hotel | 70 | 70 |"]


def test_a_part_that_cannot_be_read_is_named():
    (warning,) = content(paragraph("See below."), '<w:altChunk r:id="rId99"/>').warnings
    assert "an embedded document, which is not read" in warning
