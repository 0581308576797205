import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

from agent.knowledge import readers
from agent.knowledge.chunking.chunker import chunk
from agent.knowledge.document import Document
from agent.knowledge.readers.base import Unreadable
from agent.knowledge.readers.tables import sheets
from agent.settings.ingest import IngestSettings
from agent.text.markdown import unmarked

LIMITS = IngestSettings()


def grid(drawing):
    """Rows are parted by "|" and cells by commas."""
    return [row.split(",") for row in drawing.split("|")]


def as_csv(rows, delimiter=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    return "a.csv", buffer.getvalue().encode()


def as_xlsx(rows, *changes, merged=(), bold=(), struck=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    for area in merged:
        book.active.merge_cells(area)
    for areas, font in ((bold, Font(b=True)), (struck, Font(strike=True))):
        for cell in (cell for area in areas for row in book.active[area] for cell in row):
            cell.font = font
    for change in changes:
        change(book.active)
    buffer = io.BytesIO()
    book.save(buffer)
    return "a.xlsx", buffer.getvalue()


def passages(file):
    content = readers.read(*file, LIMITS)
    return chunk(Document("a", "", content.text, content.form))


def records(file):
    return [one.text.removeprefix("- ").replace("\n- ", "; ") for one in passages(file)]


def sections(file):
    return [one.section for one in passages(file)]


def warnings(file):
    return " ".join(readers.read(*file, LIMITS).warnings)


HOTELS = "Country,Grade,Limit|Norway,Staff,140|,Manager,190|Portugal,Staff,85|,Manager,115"
MANAGER = "Country: Portugal; Grade: Manager; Limit: 115"

LAYOUTS = {
    "a label written once": (HOTELS, MANAGER),
    "an empty row within a group": (HOTELS.replace("85|", "85||"), MANAGER),
    "one unit": ("Item,Fee,Cover|,$|Fan,15,24", "Item: Fan; Fee, $: 15; Cover: 24"),
    "ditto marks": (HOTELS.replace("|,", '|",'), MANAGER),
    "groups within groups": (
        "Land,City,Grade,Max|Norway,Oslo,A,1|,,B,2|Spain,Vigo,A,3|,,B,4|,Leon,A,5|,,B,6",
        "Land: Spain; City: Leon; Grade: B; Max: 6",
    ),
    "a total apart": (f"{HOTELS}||,Mean,133", "Grade: Mean; Limit: 133"),
    "an empty value": ("Item,Colour,Fee|Fig,Red,1|Pear,,2", "Item: Pear; Fee: 2"),
    "a table below": ("Region,Fee|Asia,9|||Product,Repair|Kettle,15", "Product: Kettle; Repair: 15"),
    "a table of words below": ("Region,Fee|Asia,9||Name,Team|Ana,Pay", "Name: Ana; Team: Pay"),
    "years as names": ("Region,Days,Fee|Asia,4,9||Grade,2024,2025|A,100,110", "Grade: A; 2024: 100; 2025: 110"),
    "amounts as names": ("Zone,1 kg,5 kg|A,9 EUR,12 EUR", "Zone: A; 1 kg: 9 EUR; 5 kg: 12 EUR"),
    "a narrow table first": (
        "Plan,Fee|Team,4||Item,A,B,C,D|Fig,1,2,3,4|Pear,5,6,7,8",
        "Item: Pear; A: 5; B: 6; C: 7; D: 8",
    ),
    "an empty row within": (
        "Region,Days,Fee|Asia,4,9||Peru,n/a,on request|Mali,8,30",
        "Region: Mali; Days: 8; Fee: 30",
    ),
    "a table beside": ("Region,Fee,,Item,Repair|Asia,9,,Fan,15|,,,Iron,7", "Item: Iron; Repair: 7"),
    "a spacer column": ("Item,Fee,,Months,Repair|Fan,9,,24,15", "Item: Fan; Fee: 9; Months: 24; Repair: 15"),
    "two header rows": (
        "Land,Hotel,,Meals,|,A,B,A,B|Peru,1,2,3,4",
        "Land: Peru; Hotel, A: 1; Hotel, B: 2; Meals, A: 3; Meals, B: 4",
    ),
    "a row of units": ("Item,Fee,Cover|,EUR,months|Fan,15,24", "Item: Fan; Fee, EUR: 15; Cover, months: 24"),
    "settings and values": ("Check-in,15:00|Check-out,11:00", "Check-out: 11:00"),
    "facts of many kinds": ("Firm,Acme|Phone,555 1234|Street,High Road|Staff,40", "Staff: 40"),
    "a remark below": ("Plan,Fee|Team,40||Valid until May.", "Valid until May."),
    "a caption": ("Exported:,1 May|Plan,Fee,Term|Team,40,Year", "Plan: Team; Fee: 40; Term: Year"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("save", [as_csv, as_xlsx])
def test_a_value_keeps_its_own_labels(layout, save):
    drawing, last = LAYOUTS[layout]
    file = save(grid(drawing))
    assert (records(file)[-1], warnings(file)) == (last, "")


@pytest.mark.parametrize(
    ("drawing", "last"),
    [
        (HOTELS, "Portugal, Manager"),
        ("Grade,Limit|Norway|Staff,140|Manager,190|Portugal|Staff,85|Manager,115", "Portugal › Manager"),
        ("Norway|Grade,Limit|Staff,140||Portugal||Grade,Limit|Staff,85", "Portugal › Staff"),
        ("Prices in thousands,|,|Plan,Fee|Team,40", "Prices in thousands › Team"),
        ("# Exported: 1 May|Fee,Plan|40 EUR,Team", "Team"),
        ("Grade,Limit|Staff,140|Intern|Manager,190", "Manager"),
    ],
)
def test_a_row_is_headed_by_its_titles_and_what_tells_it_from_the_others(drawing, last):
    assert sections(as_csv(grid(drawing)))[-1] == last


@pytest.mark.parametrize(
    ("drawing", "record", "cause"),
    [
        ("SKU,Item,Fee|A1,Fig,1|,Pear,2|A3,Leek,3|A4,Kale,4", "Item: Pear; Fee: 2", "row 3 has no label"),
        ("Name,Role|Ana,Chef||Office,City|North,Oslo", "North: Oslo", "row 4 could begin another table"),
        ("Plan,Fee|Team,40||Item,Repair|Fan,5", "Item: Fan; Repair: 5", "row 4 is read as the header of another"),
        ("Kettle,24,15|Toaster,36,18", "Toaster; 36; 18", "row 1 is read as values"),
        ("Region,Fee,,Item,Repair|Asia,9,,Fan,15", "Item: Fan; Repair: 15", '"Item" follows an empty column'),
    ],
)
def test_an_unclear_layout_borrows_no_label_and_says_why(drawing, record, cause):
    file = as_csv(grid(drawing))
    assert record in records(file)
    assert cause in warnings(file)


@pytest.mark.parametrize(
    "drawing",
    [
        "Flag,Part,Stock|Recalled,Hose,4|,Blade,30|,Filter,12|Retired,Belt,2|,Plug,80",
        "Flag,State,Part|Recalled,Sold,Hose|,Sold,Blade|,Sold,Filter|Retired,Sold,Belt|,Held,Plug",
    ],
)
def test_a_cell_that_may_really_be_empty_is_not_given_the_value_above(drawing):
    file = as_csv(grid(drawing))
    assert records(file)[2].startswith("Flag: (empty cell below Recalled); ")
    assert "Recalled" not in sections(file)[2]
    assert "row 3 has no label" in warnings(file)


def test_a_total_is_not_the_last_groups():
    rows = grid(f"{HOTELS}|,Total,530")
    assert records(as_csv(rows))[-2:] == [MANAGER, "Grade: Total; Limit: 530"]
    assert records(as_xlsx(grid(f"{HOTELS}|,Mean,133"), bold=["A1:C1", "A6:C6"]))[-1] == "Grade: Mean; Limit: 133"


def test_the_first_item_of_a_plain_list_does_not_name_the_others():
    assert records(as_csv(grid("Firefox|Inkscape|Blender"))) == ["Firefox\n\nInkscape\n\nBlender"]
    assert records(as_xlsx(grid("Allowed|Inkscape"), bold=["A1:A1"])) == ["Allowed: Inkscape"]
    assert records(as_csv(grid("Port|8080"))) == ["Port: 8080"]


def test_a_merged_cell_belongs_to_each_of_its_rows_and_columns():
    rows = grid("Limits|Land,Hotel,,Note|,Staff,Chief|Peru,1,2,Receipts|Mali,3|,|Chad,4,5")
    file = as_xlsx(rows, merged=["A1:D1", "A2:A3", "B2:C2", "D2:D3", "D4:D6", "A5:A6", "B5:C6"])
    assert records(file) == [
        "Land: Peru; Hotel, Staff: 1; Hotel, Chief: 2; Note: Receipts",
        "Land: Mali; Hotel, Staff: 3; Hotel, Chief: 3; Note: Receipts",
        "Land: Chad; Hotel, Staff: 4; Hotel, Chief: 5",
    ]
    assert sections(file)[0] == "Limits › Peru"
    assert sheets(*file, LIMITS)["Sheet"][0] == (1, ["Limits", "", "", ""])


def test_a_hidden_or_merged_column_does_not_part_a_table():
    rows = grid("Item,Fee,,Maker,Days|Fan,9,,Acme,3")
    hidden = as_xlsx(rows, lambda sheet: setattr(sheet.column_dimensions["C"], "hidden", True))
    for file in (hidden, as_xlsx(rows, merged=["B1:C1", "B2:C2"])):
        assert records(file) == ["Item: Fan; Fee: 9; Maker: Acme; Days: 3"]


def test_a_merge_over_the_whole_sheet_costs_only_the_cells_in_use():
    file = as_xlsx(grid("Plan,Fee|Team,40|Ask us."), lambda sheet: sheet.merged_cells.add("A3:XFD1048576"))
    assert records(file) == ["Plan: Team; Fee: 40", "Ask us."]


def test_labels_that_repeat_past_the_limit_are_refused():
    name, data = as_csv([["Name " * 2000, "Fee"], *[["Team", "40"]] * 200])
    with pytest.raises(Unreadable, match="over the limit of 1 MB"):
        readers.read(name, data, IngestSettings(max_unpacked_mb=1))


def test_bold_or_a_declared_table_tells_names_from_values():
    rows = grid("Name,Role|Ana,Chef||Office,City|North,Oslo")
    declared = as_xlsx(rows, lambda sheet: sheet.add_table(Table(displayName="Offices", ref="A4:B5")))
    for file in (as_xlsx(rows, bold=["A1:B1", "A4:B4"]), declared):
        assert (records(file)[-1], warnings(file)) == ("Office: North; City: Oslo", "")
    assert records(as_xlsx(rows, bold=["A1:B1"]))[-1] == "Name: North; Role: Oslo"
    total = as_xlsx(grid("Item,Fee|Fig,1||Total,1||Plan,Seats|Team,5"), bold=["A1:B1", "A4:B4", "A6:B6"])
    assert records(total)[1:] == ["Item: Total; Fee: 1", "Plan: Team; Seats: 5"]


def test_a_row_that_is_only_stressed_does_not_name_those_below():
    file = as_xlsx(grid("Team,Lead|Pay,Ana|Ops,Bo|Web,Cy"), bold=["A1:B1", "A3:B3"])
    assert records(file)[1:] == ["Team: Ops; Lead: Bo", "Team: Web; Lead: Cy"]
    assert "row 3 is bold" in warnings(file)
    below = as_xlsx(grid("Vehicle,Rent|Van,80|Trailer,Deposit|Flatbed,300"), bold=["A1:B1", "A3:B3"])
    assert (records(below)[-1], warnings(below)) == ("Trailer: Flatbed; Deposit: 300", "")


def test_a_struck_row_is_left_out_and_a_struck_value_is_shown_struck():
    corrected = CellRichText(TextBlock(InlineFont(strike=True), "8"), " 10")
    rows = [*grid("Vehicle,Rate|Car,30|Van,42|Moped,20"), ["Bicycle", corrected]]
    file = as_xlsx(rows, struck=["A2:B2", "B4:B4"])
    assert records(file) == [
        "Vehicle: Van; Rate: 42",
        "Vehicle: Moped; Rate: ~~20~~",
        "Vehicle: Bicycle; Rate: ~~8~~ 10",
    ]
    assert [cells for _, cells in sheets(*file, LIMITS)["Sheet"][1:]] == [
        ["Van", "42"],
        ["Moped", ""],
        ["Bicycle", "10"],
    ]


def test_what_is_hidden_is_left_out_unless_a_filter_or_an_outline_hides_it():
    def hide(sheet):
        sheet.row_dimensions[4].hidden = sheet.column_dimensions["D"].hidden = True

    def filter_out(sheet):
        sheet.auto_filter.ref = "A1:C5"
        sheet.auto_filter.add_filter_column(2, ["140", "190", "115"])

    rows = grid(HOTELS.replace("Limit", "Limit,Old").replace("115", "115,99"))
    assert records(as_xlsx(rows, hide))[1:] == ["Country: Norway; Grade: Manager; Limit: 190", MANAGER]
    assert len(records(as_xlsx(rows, hide, filter_out))) == 4
    assert len(records(as_xlsx(rows, lambda sheet: sheet.row_dimensions.group(3, 4, hidden=True)))) == 4


def test_links_and_ticks_are_read_and_a_formula_with_no_result_is_named():
    def decorate(sheet):
        sheet["A2"].hyperlink = "https://docs.test/team"
        sheet["B2"].font = sheet["C2"].font = Font(name="Wingdings")

    file = as_xlsx(grid("Plan,Chat,Phone,Fee|Team,ü,û,=4*10"), decorate)
    assert records(file) == ["Plan: [Team](https://docs.test/team); Chat: ✓; Phone: ✗"]
    assert "no saved result are not read, such as D2" in warnings(file)


FORMATS = [
    (0.655, '"$"0.000', "$0.655"),
    (24, '0 "months"', "24 months"),
    (1.5, r"General\ \k\g", "1.5 kg"),
    (1234.5, "[$CHF-807] #,##0.00", "CHF 1234.50"),
    (-5, '#,##0.00 "€";[Red]-#,##0.00 "€"', "-5.00 €"),
    (-5, "0;[Red]0", "-5"),
    (-5, "0_);(0)", "(5)"),
    (0, '0;-0;"free"', "free"),
    (0, '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)', "$0.00"),
    (1, '[=1]"yes";[=0]"no"', "yes"),
    (2_500_000, '0.0,,"M"', "2.5M"),
    (0.125, "0.0%;-0.0%", "12.5%"),
    (15, '0"%"', "15%"),
    (2.675, "0.00", "2.68"),
    (42, "00000", "00042"),
    (5551234, "000-0000", "555-1234"),
    (1.75, "# ?/?", "1 3/4"),
    (1.5e-9, "0.00E+00", "1.5e-09"),
    (datetime.timedelta(hours=37.5), "[h]:mm", "37:30"),
    (datetime.time(9, 30), "h:mm AM/PM", "09:30"),
    (datetime.date(2026, 5, 1), "mmm-yy", "2026-05"),
]


def test_a_number_is_read_with_the_unit_and_scale_of_its_format():
    def format_(sheet):
        for number, (_, number_format, _) in enumerate(FORMATS, 1):
            sheet.cell(number, 1).number_format = number_format

    rows = sheets(*as_xlsx([[value] for value, _, _ in FORMATS], format_), LIMITS)["Sheet"]
    assert [cells[0] for _, cells in rows] == [shown for _, _, shown in FORMATS]


@st.composite
def sheets_of_tables(draw):
    """Rows, their merges, and the record that each row of values should give. No two values are the same."""
    rows, merges, expected = [], [], []
    margin = [""] * draw(st.integers(0, 2))
    amounts = iter(range(100, 1000))
    for letter in "ABC"[: draw(st.integers(1, 3))]:
        rows += [[]] * draw(st.integers(2 * bool(rows), 3))
        rows += draw(st.sampled_from([[], [[*margin, f"Title {letter}"]], [[*margin, f"Title {letter}"], []]]))
        names = [f"{word} {letter}" for word in ["Land", "Grade", "Fee", "Rate", "Limit"][: draw(st.integers(3, 5))]]
        rows.append(margin + names)
        unit, is_repeated = draw(st.sampled_from(["{}", "{} EUR", "${}.50"])), draw(st.booleans())
        for land in ["Peru", "Mali", "Chad"][: draw(st.integers(2, 3))]:
            grades = ["Staff", "Chief", "Guest"][: draw(st.integers(2, 3))]
            column = "ABC"[len(margin)]
            merges += [] if is_repeated else [f"{column}{len(rows) + 1}:{column}{len(rows) + len(grades)}"]
            for grade in grades:
                values = [land, grade, *(unit.format(next(amounts)) for _ in names[2:])]
                expected.append("; ".join(f"{name}: {value}" for name, value in zip(names, values, strict=True)))
                rows.append([*margin, land if is_repeated or grade == grades[0] else "", *values[1:]])
    return rows, merges, expected


@settings(derandomize=True, max_examples=25, deadline=None)
@given(sheets_of_tables(), st.sampled_from(",;\t"))
def test_every_value_is_read_under_its_own_labels_however_the_sheet_is_saved(sheet, delimiter):
    rows, merges, expected = sheet
    for file in (as_csv(rows, delimiter), as_xlsx(rows, merged=merges)):
        assert (records(file), warnings(file)) == (expected, "")


CELLS = [
    "",
    "",
    "",
    "Plan",
    "Fee",
    "free",
    "Total:",
    "Ask us now.",
    "12",
    "2025",
    "9 EUR",
    "a*b_",
    "# x",
    "<i>",
    "1. y",
]


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=6), min_size=1, max_size=9))
def test_no_layout_breaks_the_reader_or_loses_the_last_rows_values(rows):
    file = as_csv([*rows, ["Zed", "77 kg"]])
    read = " ".join(f"{one.section} {unmarked(one.text)}" for one in passages(file))
    assert "Zed" in read and "77 kg" in read


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "商品,单价\n风扇,120元"),
        ("big5", "商品,單價\n風扇,120元"),
        ("cp932", "品名,単価\n扇風機,120円"),
        ("cp1251", "Товар,Цена\nЧайник,120"),
    ],
)
def test_a_short_export_in_a_legacy_encoding_reads_like_utf_8(encoding, text):
    assert records(("a.csv", text.encode(encoding))) == records(("a.csv", text.encode()))


def test_a_terminals_colour_codes_do_not_make_text_binary():
    assert readers.read_attachment("app.log", b"\x1b[1;31mERROR\x1b[0m disk full\x1b[K").text == "ERROR disk full"


def test_an_encoding_that_is_a_guess_is_named():
    text = "País;Límite\nEspaña;85\n"
    assert "its encoding is unclear" in warnings(("a.csv", text.encode("cp1252")))
    assert warnings(("a.csv", text.encode())) == ""
