"""PowerPoint, OpenDocument text, notebooks, AsciiDoc and OpenAPI."""

import datetime
import io
import json
import zipfile

import pytest
import yaml
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from agent.knowledge import readers
from agent.knowledge.chunking.chunker import chunk
from agent.knowledge.document import Document
from agent.knowledge.readers.base import NoDocument, Unreadable
from agent.settings.ingest import IngestSettings


def read(name, data, **limits):
    return readers.read(name, data.encode() if isinstance(data, str) else data, IngestSettings(**limits))


def passages(name, data):
    content = read(name, data)
    return chunk(Document(name, content.title, content.text, content.form, "https://docs.test/page"))


def saved(deck):
    deck.save(buffer := io.BytesIO())
    return buffer.getvalue()


def add_slide(deck, title, layout=5):
    slide = deck.slides.add_slide(deck.slide_layouts[layout if title else 6])
    if title:
        slide.shapes.title.text = title
    return slide


def add_box(shapes, text, left, top, width=8):
    (box := shapes.add_textbox(Cm(left), Cm(top), Cm(width), Cm(2))).text = text
    return box


def test_a_slide_is_a_page_and_what_the_audience_does_not_see_is_left_out():
    deck = Presentation()
    add_slide(deck, "Onboarding", 0).placeholders[1].text = "For support"
    add_slide(deck, "Layoffs").element.set("show", "0")
    slide = add_slide(deck, "Steps", 1)
    slide.placeholders[1].text = "Open it\nClose it"
    slide.notes_slide.notes_text_frame.text = "Skip the price rise"
    add_box(slide.shapes, "Draft", 1, 1).element.xpath(".//p:cNvPr")[0].set("hidden", "1")
    for left, top in [(26, 1), (-9, 1), (1, 20), (1, -3)]:
        add_box(slide.shapes, "Parked", left, top)
    add_box(add_slide(deck, "").shapes, "Untitled", 1, 1)
    add_slide(deck, "Refunds take 30 days")
    assert [(one.title, one.section, one.page, one.text) for one in passages("a.pptx", saved(deck))] == [
        ("Onboarding", "", 1, "For support"),
        ("Onboarding", "Steps", 3, "- Open it\n- Close it"),
        ("Onboarding", "", 4, "Untitled"),
        ("Onboarding", "Refunds take 30 days", 5, "Refunds take 30 days"),
    ]


def test_shapes_are_read_by_column_and_group_whatever_order_they_were_drawn_in():
    shapes = add_slide(deck := Presentation(), "Plans").shapes
    group = shapes.add_group_shape().shapes
    add_box(group, "Last", 5, 16, 20)
    add_box(group, "Both", 1, 14, 20)
    for text, left, top in [("Nine", 14, 7.2), ("Free", 1, 5), ("Pro", 14, 5), ("Nothing", 1, 7.2)]:
        add_box(shapes, text, left, top)
    assert read("a.pptx", saved(deck)).text.split() == ["##", "Plans", "Free", "Nothing", "Pro", "Nine", "Both", "Last"]


@pytest.mark.parametrize(
    ("rows", "step", "expected"),
    [
        (["1h Lead", "4h Manager", "8h Director"], 2.1, "| 1h | Lead |\n| 4h | Manager |\n| 8h | Director |"),
        (["A B C", "1 2 3", "x y z"], 4, "| A | B | C |\n| 1 | 2 | 3 |\n| x | y | z |"),
        (["A B C", "1 2 3", "x y z"], 2.1, "\n\n".join("A1xB2yC3z")),
    ],
    ids=["labels beside values", "close cards", "plain columns"],
)
def test_boxes_in_a_grid_keep_each_value_with_its_label(rows, step, expected):
    shapes = add_slide(deck := Presentation(), "Grid").shapes
    add_box(shapes, "Below", 1, 16.5, 22)
    for down, row in enumerate(rows):
        for across, text in enumerate(row.split()):
            add_box(shapes, text, 1 + 8 * across, 5 + step * down - across / 20, 7)
    assert read("a.pptx", saved(deck)).text.endswith(f"{expected}\n\nBelow")


def test_a_slides_table_repeats_merged_cells_and_its_chart_keeps_its_units():
    shapes = add_slide(deck := Presentation(), "Figures").shapes
    table = shapes.add_table(3, 3, 0, Cm(5), Cm(20), Cm(3)).table
    for cell, text in zip(table.iter_cells(), ["Plan", "EU", "US", "Free", "None", "", "Trial", "", ""], strict=True):
        cell.text = text
    table.cell(1, 1).merge(table.cell(2, 2))
    figures = CategoryChartData(number_format="0.0%")
    figures.categories = [datetime.date(2026, 1, 1)]
    figures.add_series("Uptime", [0.995])
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, Cm(10), Cm(20), Cm(5), figures)
    text = read("a.pptx", saved(deck)).text
    assert "| Free | None | None |\n| Trial | None | None |" in text
    assert "| Uptime |\n| --- | --- |\n| 2026-01-01 | 99.5% |" in text


def odt(body, manifest=""):
    names = ("office", "text", "table", "style", "drawing")
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in names)
    styles = """<style:style style:name="Title" style:family="paragraph"/>
        <style:style style:name="P1" style:family="paragraph" style:parent-style-name="Heading_20_2"/>
        <style:style style:name="H" style:family="text"><style:text-properties text:display="none"/></style:style>
        <text:list-style style:name="L"><text:list-level-style-number text:level="1" style:num-format="1"
        style:num-suffix="."/></text:list-style>"""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.text")
        archive.writestr("META-INF/manifest.xml", f"<manifest>{manifest}</manifest>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles>"
            f"<office:body><office:text>{body}</office:text></office:body></office:document-content>",
        )
    return buffer.getvalue()


def test_opendocument_text_reads_as_its_page_shows():
    cell = "<table:table-cell{}><text:p>{}</text:p></table:table-cell>".format
    rows = [cell("", "Plan") + cell("", "Days"), cell("", "Free") + cell(' table:number-rows-spanned="2"', "30")]
    rows += [cell("", "Pro") + "<table:covered-table-cell/>"]
    document = odt(f"""
        <text:tracked-changes><text:changed-region text:id="c"><text:deletion><text:p>14</text:p></text:deletion>
        </text:changed-region></text:tracked-changes><text:p text:style-name="Title">Policy</text:p>
        <text:table-of-content><text:index-body><text:p>Refunds 1</text:p></text:index-body></text:table-of-content>
        <text:h text:outline-level="1">Refunds</text:h>
        <text:p>Within <text:change text:change-id="c"/>30 days<text:note><text:note-citation>1</text:note-citation>
        <text:note-body><text:p>Not<text:s/>cards</text:p></text:note-body></text:note><office:annotation>
        <text:p>Too long?</text:p></office:annotation><text:span text:style-name="H"> or 60</text:span>.</text:p>
        <text:section text:display="none"><text:p>Draft</text:p></text:section>
        <text:list text:style-name="L"><text:list-item><text:p>Ask</text:p></text:list-item></text:list>
        <text:p text:style-name="P1">Plans</text:p>
        <table:table>{"".join(f"<table:table-row>{row}</table:table-row>" for row in rows)}</table:table>""")
    assert [(one.title, one.section, one.text) for one in passages("a.odt", document)] == [
        ("Policy", "", "Policy"),
        ("Policy", "Refunds", "Within 30 days (Not cards).\n\n1. Ask"),
        ("Policy", "Refunds › Plans", "| Plan | Days |\n| --- | --- |\n| Free | 30 |\n| Pro | 30 |"),
    ]


def test_a_drawn_shapes_words_do_not_run_into_their_paragraph():
    shape = "<drawing:custom-shape><text:p>Room 1</text:p></drawing:custom-shape>"
    assert read("a.odt", odt(f"<text:p>{shape}20 seats</text:p>")).text.split() == ["20", "seats", "Room", "1"]


def notebook(*cells):
    cells = [{"metadata": {}, **cell} for cell in cells]
    return json.dumps({"nbformat": 4, "metadata": {"language_info": {"name": "python"}}, "cells": cells})


def test_a_notebook_keeps_its_words_code_and_short_outputs():
    picture = "iVBORw0KGgo" * 40
    outputs = [
        {"output_type": "stream", "text": ["\x1b[1m10%\r100%\n", "\x1b[32mdone\x1b[0m\n"]},
        {"output_type": "display_data", "data": {"image/png": picture, "text/plain": ["<Figure size 640x480>"]}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'id'", "traceback": ["frames"]},
    ]
    content = read(
        "a.ipynb",
        notebook(
            {"cell_type": "markdown", "source": ["# Export\n", f"![](data:image/png;base64,{picture})\n```\nopen"]},
            {"cell_type": "code", "source": ["# all\n", "run()"], "outputs": outputs},
            {"cell_type": "code", "source": "setup()", "metadata": {"tags": ["remove-cell"]}},
            {"cell_type": "code", "source": "", "outputs": [{"output_type": "stream", "text": "a row\n" * 9000}]},
        ),
    )
    assert content.title == "Export"
    assert "```\n\n```python\n# all\nrun()\n```\n\nOutput:\n\n```\n100%\ndone\nKeyError: 'id'\n```" in content.text
    assert "iVBOR" not in content.text and "setup" not in content.text and len(content.text) < 1300


@pytest.mark.parametrize(
    ("source", "markdown"),
    [
        ("= Guide\nA. Writer\n:name: Ledger\n\n[[pay]]\n== Pay {name}", "# Guide {#_guide}\n\n## Pay Ledger {#pay}"),
        ("a\n// note\nb\n\n////\ndraft\n////\nifdef::staff[]\nsecret\nendif::[]", "a\nb"),
        (":on:\nifdef::on[shown]\nifndef::on[]\nhidden\nendif::[]", "shown"),
        (":u: https://a.test\n\n{u}/b[FAQ^], <<x,Pay>>, xref:o.adoc[Other]", "[FAQ](https://a.test/b), Pay, Other"),
        ("Set `+{a}+`.footnote:[Not `b`.] Press kbd:[F1].", "Set `{a}`. (Not `b`.) Press F1."),
        ("= A\n== B\n[x] is off, see link:c[C]", "# A {#_a}\n\n## B {#_b}\n\n[x] is off, see [C](c)"),
        (":about: one \\\n  two\n= Guide\n\n{about}", "# Guide {#_guide}\n\none two"),
        ("[.line-through]#9# 11 for [.ui]#C++#, [.file]`a`(((index)))", "~~9~~ 11 for C++, `a`"),
        ("[start=5]\n. Five\n.. One\n. Six", "5. Five\n    1. One\n6. Six"),
        ('[cols="1h,3"]\n|===\n|Port |80\n|Host |a\n|===', "- Port: 80\n- Host: a"),
        ("[%noheader]\n|===\n|Port |80\n|Host |a\n|===", "- Port: 80\n- Host: a"),
        ('[%header,cols="h,1"]\n|===\n|Key |Use\n|a |b\n|===', "| Key | Use |\n| --- | --- |\n| a | b |"),
        ("[WARNING]\n====\nBack up.\n====", "> WARNING: Back up."),
        (
            ". Stop:\n+\n[source,sh]\n----\n// a\nstop <1>\n----\n. Start\n.. Wait\n\nDone",
            "1. Stop:\n\n    ```sh\n    // a\n    stop\n    ```\n\n2. Start\n    1. Wait\n\nDone",
        ),
        ("timeout:: Seconds.\nretries::\n\n  Count.", "- **timeout**: Seconds.\n- **retries**:\n\n    Count."),
        (
            '.Plans\n[cols="1,2"]\n|===\n|Plan\n|Days\n\n|Free\n.2+|30\nor so\n// |Old |14\n|Pro\n|===',
            "**Plans**\n\n| Plan | Days |\n| --- | --- |\n| Free | 30 or so |\n| Pro | 30 or so |",
        ),
    ],
)
def test_asciidoc_becomes_markdown(source, markdown):
    assert read("a.adoc", source).text == markdown


def test_no_include_or_reference_reads_a_file(tmp_path):
    (other := tmp_path / "other.json").write_text('{"description": "private"}')
    assert read("a.adoc", f"Before\n\ninclude::{other}[]\n\nAfter").text == "Before\n\nAfter"
    content = read("a.json", json.dumps(api({"responses": {"200": {"$ref": other.as_uri()}}})))
    assert "private" not in content.text and other.as_uri() in content.warnings[0]


def api(operation, **schemas):
    key = {"type": "apiKey", "name": "X-Key", "in": "header"}
    item = {"parameters": [{"name": "id", "in": "path", "required": True}], "post": operation}
    components = {"schemas": schemas, "securitySchemes": {"key": key}}
    root = {"openapi": "3.1.0", "info": {"title": "Pets"}, "security": [{"key": []}]}
    return root | {"paths": {"/pets/{id}": item}, "components": components}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def body(name):
    return {"content": {"application/json": {"schema": ref(name)}}}


@pytest.mark.parametrize(("name", "dump"), [("a.json", json.dumps), ("a.yml", yaml.safe_dump)])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_operation_is_a_passage_with_its_references_resolved(name, dump, encoding):
    description = api(
        {"description": "# Care\nOnce.", "requestBody": body("Pet"), "responses": {"404": {"description": "Unknown"}}},
        Named={"properties": {"name": {"maxLength": 9, "type": "string"}}, "required": ["name"]},
        Pet={"allOf": [ref("Named"), ref("Pet"), {"properties": {"young": {"type": "array", "items": ref("Pet")}}}]},
    )
    [text] = [
        one.text for one in passages(name, dump(description).encode(encoding)) if "POST /pets/{id}" in one.section
    ]
    assert [line for line in text.split("\n") if line] == [
        "`POST /pets/{id}`",
        "**Care**",
        "Once.",
        "Authentication: key (apiKey `X-Key` in header)",
        "**Parameters**",
        "- `id` in path (required)",
        "**Request body**",
        "- Body, application/json (Pet)",
        "  - `name` (string, required, maxLength `9`)",
        "  - `young` (array of Pet)",
        "**Responses**",
        "- **404**: Unknown",
    ]


def test_a_long_operation_is_a_section_and_a_long_reply_is_described_once():
    fields = {f"field{number}": {"description": "What it is for. " * 4} for number in range(40)}
    description = api({"requestBody": body("Big"), "responses": {"200": body("Big")}}, Big={"properties": fields})
    found = passages("a.json", json.dumps(description))
    assert [one.section for one in found if "field39" in one.text] == [
        "POST /pets/{id} › Request body of POST /pets/{id}",
        "Schema Big",
    ]


def test_schemas_that_each_name_the_next_many_times_are_read_in_proportion():
    def schema(number):
        return {"properties": {field: {"allOf": [ref(f"S{number + 1}"), ref("Base")]} for field in "abcd"}}

    schemas = {f"S{number}": schema(number) for number in range(20)} | {"Base": {}, "S20": {"properties": {"end": {}}}}
    assert "`end`" in read("a.json", json.dumps(api({"requestBody": body("S0")}, **schemas))).text


def test_what_a_description_leaves_blank_is_not_shown():
    text = read(
        "a.yaml", "openapi: 3.0.0\nservers: [{}]\npaths: {/a: {get: {summary: ~, description: null}}, /b: }"
    ).text
    assert text.split() == ["#", "GET", "/a", "`GET", "/a`"]


def test_what_is_marked_internal_is_left_out():
    secret = {"x-internal": True, "description": "secret"}
    operation = {"parameters": [{"name": "debug", "in": "query"} | secret], "requestBody": body("Pet")}
    description = api(operation, Pet={"properties": {"name": {}, "cost": ref("Cost")}}, Cost=secret)
    description["paths"] |= {"/a": {"get": secret}, "/b": secret | {"get": {"summary": "secret"}}}
    text = read("a.json", json.dumps(description)).text
    assert "`name`" in text and "secret" not in text


def test_an_example_in_yaml_keeps_its_numbers():
    example = "{kg: 3, tax: -0.5, zip: 01234, at: 16:30, id: '7'}"
    text = read("a.yaml", f"openapi: 3.0.0\npaths:\n /a:\n  put:\n   requestBody:\n    example: {example}").text
    assert '{"kg": 3, "tax": -0.5, "zip": "01234", "at": "16:30", "id": "7"}' in text


def test_swagger_2_is_read_with_its_values_as_written():
    text = read(
        "a.yaml",
        """swagger: "2.0"
info: {title: Shop, version: 1.10}
host: api.test
schemes: [https]
x-common: &common {in: query, type: string}
paths:
  /orders:
    post:
      security: []
      parameters:
        - {<<: *common, name: land, enum: [NO, SE]}
        - {name: order, in: body, required: true, schema: {$ref: '#/definitions/Order'}}
      responses: {200: {description: Made, schema: {type: integer}}}
definitions: {Order: {properties: {sku: {type: string}}}}
""",
    ).text
    assert "`1.10`" in text and "`https://api.test`" in text and "Authentication: none" in text
    assert "- `land` in query (string, one of `NO` `SE`)" in text and "- **200** (integer): Made" in text
    assert "- `order` in body (Order, required)\n  - `sku` (string)" in text


@pytest.mark.parametrize(
    "data",
    ["", "{", "\0\1\2", "a: [", '{"dependencies": {"openapi": "3.0.0"}}', "a:\n  openapi: 3.0.0", "[" * 2000],
    ids=lambda data: repr(data[:20]),
)
def test_other_json_and_yaml_is_no_document_even_if_broken_or_too_large(data):
    with pytest.raises(NoDocument, match="other file type"):
        read("a.yaml", data, max_file_mb=0.001)


def test_json_and_yaml_from_chat_stay_as_written():
    for text in ('{"port": 80', "openapi: 3.0.0\npaths: {}"):
        assert readers.read_attachment("a.yaml", text.encode()).text == text


def bomb(level):
    return "openapi: 3.0.0\na0: &a0 {a: b}\n" + "".join(level.format(n + 1, f"*a{n}, " * 9) for n in range(30))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.yaml", bomb("a{0}: &a{0} [{1}]\n"), "aliases"),
        ("a.yaml", bomb("a{0}: &a{0} {{<<: [{1}]}}\n"), "aliases"),
        ("a.yaml", "openapi: 3.0.0\na: " + "[" * 300 + "]" * 300, "nested too deeply"),
        ("a.yaml", "openapi: 3.0.0\ninfo:\n  a: b: c", "at line 3"),
        ("a.json", '{"openapi": "3.0.0",\n"paths": {', "at line 2"),
        ("a.adoc", ":a: text\n" + ":a: {a}{a}{a}\n" * 40, "attributes"),
        ("a.ipynb", '{"cells": [', "corrupt"),
        ("a.pptx", b"\xd0\xcf\x11\xe0 locked", "encrypted"),
        ("a.pptx", odt(""), "corrupt"),
        ("a.pptx", saved(Presentation()), "empty"),
        ("a.odt", odt("", "<encryption-data/>"), "encrypted"),
        ("a.odt", odt(""), "empty"),
        ("a.odt", odt("<text:p>a</text:p>")[:-40], "corrupt"),
        ("a.odt", odt(" " * 2_000_000), "unpacks to"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_bad_file_is_refused_with_its_cause(name, data, cause):
    with pytest.raises(Unreadable, match=cause) as refusal:
        read(name, data, max_unpacked_mb=1)
    assert not isinstance(refusal.value, NoDocument)
