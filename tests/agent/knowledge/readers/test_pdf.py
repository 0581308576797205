"""Forms, annotations and reading order in PDFs."""

import io
import random
import textwrap
from itertools import zip_longest

import pytest
from reportlab.pdfbase.pdfdoc import PDFArray, PDFDictionary, PDFName, PDFStream, PDFString
from reportlab.pdfgen.canvas import Canvas

from agent.knowledge import readers
from agent.knowledge.readers.base import Unreadable
from agent.settings.ingest import IngestSettings

GARAGE = (
    "The east garage closes for repairs on the third of May and stays shut for six weeks, so drivers should use the "
    "river car park until the ramp is dry."
)
CANTEEN = (
    "The canteen starts a breakfast service in June, which opens at seven and offers porridge, fruit and filter coffee "
    "to everyone with a staff badge."
)
LIBRARY = (
    "The library moves to the second floor in August, where it will have twelve desks, a quiet room and a printer "
    "that takes the same badge as the doors."
)


class Page(Canvas):
    def __init__(self):
        self.file = io.BytesIO()
        super().__init__(self.file, pagesize=(800, 800))
        self.setFont("Helvetica", 10)

    def say(self, y, *placed):
        for x, text in zip(placed[::2], placed[1::2], strict=True):
            self.drawString(x, y, text)

    def seen(self, x, y, text):
        """Any letters, from left to right, each 5 points wide."""
        system = PDFDictionary({"Registry": PDFString("Adobe"), "Ordering": PDFString("Identity")})
        face = entry(Type="Font", Subtype="CIDFontType2", BaseFont="Any", DW=500, CIDSystemInfo=system)
        self._doc.idToObject["BasicFonts"].dict["Any"] = entry(
            Type="Font", Subtype="Type0", Encoding="Identity-H", ToUnicode="Identity-H", DescendantFonts=[face]
        )
        self.addLiteral(f"BT /Any 10 Tf {x} {y} Td <{text.encode('utf-16-be').hex()}> Tj ET")

    def field(self, x, y, value, name=None, **options):
        options = {"width": 100, "height": 16} | options
        self.acroForm.textfield(name=name or f"field{x}{y}", value=value, x=x, y=y - 4, **options)

    def box(self, x, y, checked):
        self.acroForm.checkbox(name=f"box{x}{y}", checked=checked, x=x, y=y - 2, size=12)

    def annotate(self, kind, box, **facts):
        self._addAnnotation(entry(Type="Annot", Subtype=kind, Rect=box, **facts))

    def across(self, top, *columns, width=42):
        """Columns drawn a row at a time."""
        for row, parts in enumerate(zip_longest(*(textwrap.wrap(one, width) for one in columns), fillvalue="")):
            for column, part in enumerate(parts):
                self.drawString(50 + 240 * column, top - 13 * row, part)

    def content(self):
        self.showPage()
        self.save()
        return readers.read("a.pdf", self.file.getvalue(), IngestSettings())

    def blocks(self):
        return self.content().text.split("\n\n")


def entry(**facts):
    def typed(value):
        return PDFName(value) if isinstance(value, str) else PDFArray(value) if isinstance(value, list) else value

    return PDFDictionary({key: typed(value) for key, value in facts.items()})


@pytest.fixture
def page():
    return Page()


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_fields_value_follows_its_own_label(page, rotation):
    page.setPageRotation(rotation)
    page.say(700, 50, "Spending limit:", 330, "Currency")
    page.say(680, 50, "Approved by:")
    page.say(660, 50, "Order number:")
    page.say(640, 50, "Notice is ____________ days from signature.")
    page.field(200, 680, "Facilities desk")
    page.field(400, 700, "EUR")
    page.field(200, 700, "7350")
    page.field(200, 660, "")
    page.field(92, 640, "45", width=66)
    assert page.blocks() == [
        "Spending limit: 7350; Currency: EUR",
        "Approved by: Facilities desk",
        "Order number: (blank)",
        "Notice is 45 days from signature.",
    ]


@pytest.mark.parametrize("offset", [17, -14], ids=["above", "beneath"])
def test_a_label_may_stand_above_its_field_or_beneath_it(page, offset):
    page.say(700 + offset, 50, "Cost centre", 200, "Floor")
    page.say(660 + offset, 50, "Building", 200, "Room")
    for x, y, value in [(50, 700, "CC-41"), (200, 700, "3"), (50, 660, "East"), (200, 660, "12")]:
        page.field(x, y, value)
    assert page.blocks() == ["Cost centre: CC-41; Floor: 3", "Building: East; Room: 12"]


def test_fields_in_a_grid_take_their_rows_label_and_their_columns(page):
    page.say(700, 200, "Quantity", 330, "Price", 460, "Yes", 500, "No")
    for y, item, quantity, price in [(680, "Chair", "2", "80"), (660, "Desk", "", "300")]:
        page.say(y, 50, item)
        page.field(200, y, quantity)
        page.field(330, y, price)
        page.box(460, y, item == "Chair")
        page.box(500, y, item == "Desk")
    assert page.blocks() == [
        "Chair: Quantity: 2; Price: 80; ☑ Yes; ☐ No",
        "Desk: Quantity: (blank); Price: 300; ☐ Yes; ☑ No",
    ]


def test_boxes_radio_buttons_and_choices_show_what_was_chosen(page):
    page.say(700, 66, "Laptop", 166, "Monitor")
    page.box(50, 700, False)
    page.box(150, 700, True)
    page.say(680, 50, "Urgent", 166, "Insured")
    page.box(150, 680, True)
    page.box(266, 680, False)
    page.say(660, 50, "Shipping:", 112, "Standard", 173, "Express")
    for x, name in [(95, "a"), (156, "b")]:
        page.acroForm.radio(name="shipping", value=name, selected=name == "b", x=x, y=658, size=12)
    page.say(640, 50, "Office")
    page.acroForm.choice(value="LIS", options=[("Porto", "OPO"), ("Lisbon", "LIS")], x=150, y=636, height=16)
    assert page.blocks() == [
        "☐ Laptop; ☑ Monitor",
        "Urgent ☑; Insured ☐",
        "Shipping: ☐ Standard; ☑ Express",
        "Office: Lisbon",
    ]


def test_a_field_reads_as_it_is_shown(page):
    for y, label in [(700, "Discount:"), (680, "Password:"), (660, "Old limit:")]:
        page.say(y, 50, label)
    font = entry(Type="Font", Subtype="Type1", BaseFont="Helvetica")
    shown = PDFStream(entry(Resources=entry(Font=entry(F=font))), "BT /F 10 Tf (15%) Tj ET")
    formatted = {"AA": entry(F=entry()), "AP": entry(N=page._doc.Reference(shown))}
    page.annotate("Widget", [150, 696, 250, 712], FT="Tx", V=PDFString("0.15"), **formatted)
    page.field(150, 680, "hunter2", fieldFlags="password")
    page.field(150, 660, "900", annotationFlags="hidden")
    page.field(150, 500, "Lisbon", tooltip="Office")
    assert page.blocks() == ["Discount: 15%", "Password: (hidden)", "Old limit:", "Office: Lisbon"]


def test_a_flattened_form_keeps_its_values_beside_their_labels(page):
    page.say(700, 50, "Spending limit:", 330, "Currency:")
    page.say(687, 50, "Approved by: ______________________")
    page.say(674, 50, "Notice is ____________ days from signature.")
    page.say(640, 66, "Dental", 166, "Vision")
    page.say(700, 150, "7350", 400, "EUR")
    page.say(688, 120, "Facilities desk")
    page.say(675, 100, "45")
    page.rect(50, 638, 10, 10)
    page.rect(150, 638, 10, 10)
    page.lines([(151, 639, 159, 647), (151, 647, 159, 639)])
    assert page.blocks() == [
        "Spending limit: 7350; Currency: EUR",
        "Approved by: Facilities desk",
        "Notice is 45 days from signature.",
        "☐ Dental; ☑ Vision",
    ]


def test_a_flattened_field_that_kept_its_mark_needs_no_colon(page):
    page.beginForm("value", 0, 0, 100, 16)
    page.addLiteral("/Tx BMC")
    page.drawString(2, 4, "Facilities desk")
    page.addLiteral("EMC")
    page.endForm()
    page.say(700, 50, "Approved by")
    page.say(660, 50, "Keep this copy.")
    page.translate(50, 680)
    page.doForm("value")
    assert page.blocks() == ["Approved by: Facilities desk", "Keep this copy."]


def test_labels_with_their_values_are_no_table_with_a_header(page):
    page.say(700, 50, "Spending limit:", 200, "7350 EUR")
    page.say(686, 50, "Approved by:", 200, "Facilities desk")
    assert page.blocks() == ["Spending limit: 7350 EUR", "Approved by: Facilities desk"]


def test_a_row_whose_first_cell_is_empty_does_not_join_the_one_above(page):
    page.say(700, 50, "Country", 150, "Grade", 250, "Limit")
    page.say(686, 50, "Portugal", 150, "Staff", 250, "85 EUR")
    page.say(672, 150, "Manager", 250, "115 EUR")
    assert page.blocks()[0].split("\n")[2:] == ["| Portugal | Staff | 85 EUR |", "|  | Manager | 115 EUR |"]


def test_a_form_that_has_no_pages_of_its_own_is_refused(page):
    page.say(700, 50, "Please wait while the form loads.")
    page._doc.Catalog.__NoDefault__ = [*page._doc.Catalog.__NoDefault__, "NeedsRendering"]
    page._doc.Catalog.NeedsRendering = "true"
    with pytest.raises(Unreadable, match="XFA form"):
        page.content()


def test_a_typed_note_fills_a_blank_or_follows_its_sentence(page):
    page.say(700, 50, "Spending limit:")
    page.across(660, GARAGE)
    page.across(580, CANTEEN)
    page.annotate("FreeText", [150, 696, 250, 712], Contents=PDFString("7350 €"))
    page.annotate("FreeText", [300, 644, 450, 658], Contents=PDFString("Put off until July."))
    page.annotate("FreeText", [300, 400, 450, 414], Contents=PDFString("Hidden."), F=2)
    assert page.blocks() == ["Spending limit: 7350 €", GARAGE, "Put off until July.", CANTEEN]


@pytest.mark.parametrize("how", ["annotation", "stroke", "bar"])
def test_struck_words_are_left_out_and_underlined_ones_stay(page, how):
    page.say(700, 50, "The rate is 30 cents 42 cents a kilometre.")
    left, right = (50 + page.stringWidth(text) for text in ("The rate is ", "The rate is 30 cents"))
    page.line(50, 699, left, 699)
    if how == "annotation":
        page.annotate("StrikeOut", [0, 0, 800, 800], QuadPoints=[left, 709, right, 709, left, 697, right, 697])
    elif how == "stroke":
        page.line(left, 703, right, 703)
    else:
        page.rect(left, 702.5, right - left, 0.6, stroke=0, fill=1)
    assert page.blocks() == ["The rate is 42 cents a kilometre."]


def test_a_replacement_takes_the_place_of_the_struck_words(page):
    page.say(700, 50, "The rate is 30 cents.")
    left, right = (50 + page.stringWidth(text) for text in ("The rate is ", "The rate is 30"))
    page.annotate("StrikeOut", [left, 697, right, 709])
    page.annotate("Caret", [right - 3, 696, right + 3, 702], Contents=PDFString("42"))
    page.line(0, 703, 800, 703)  # a chart's grid line strikes nothing
    assert page.blocks() == ["The rate is 42 cents."]


def backwards(*pieces):
    """A right-to-left line as it is seen. Every second piece keeps its own order."""
    return "".join(piece if at % 2 else piece[::-1] for at, piece in reversed(list(enumerate(pieces))))


@pytest.mark.parametrize(
    "pieces",
    [
        ["כל עובד זכאי לעשרים ימי חופשה."],
        ["זכאי ל-", "20", " ימים, ", "1,250.50", " ₪ או ", "15%", " עד ", "15.03.2026", "."],
        ["התקינו ", "Microsoft Office 365", " בשעות ", "08:30-17:00"],
        ["", "Slack", " פתוח לכל העובדים (גם בחגים) ", "24/7"],
        ["כתבו אל ", "help@acme.test", " או ", "Help Desk (IT)", " היום"],
        ["خلال ", "10", "-", "20", " يوما أو ", "15", "% قبل ", "١٥", " مارس ", "٢٠٢٦"],
    ],
)
def test_a_right_to_left_line_is_read_from_the_right_but_for_its_numbers_and_latin_words(page, pieces):
    page.seen(50, 700, backwards(*pieces))
    assert page.blocks() == ["".join(pieces)]


def test_arabic_shapes_become_letters_and_mirrored_brackets_face_their_words(page):
    page.seen(50, 700, "(\ufefb) \ufe94\ufee8\ufeb3")
    assert page.blocks() == ["سنة (لا)"]


def test_a_cluster_is_read_as_the_file_spells_it(page):
    page.seen(50, 700, "\ufe96\ufeb4")
    page.addLiteral("/Span <</ActualText <FEFF06CC>>> BDC")
    page.seen(60, 700, "\ufef4")
    page.addLiteral("EMC")
    page.seen(65, 700, "\ufe91")
    assert page.blocks() == ["بیست"]


def test_hebrew_words_in_an_english_line_leave_it_in_order(page):
    page.seen(50, 700, f"The term is {'חופשה שנתית'[::-1]} (leave), for 20 days.")
    assert page.blocks() == ["The term is חופשה שנתית (leave), for 20 days."]


def test_a_right_to_left_table_and_form_start_at_the_right(page):
    for y, role, days in [(700, "תפקיד", "םימי"), (686, "מנהל", "25"), (672, "עובד", "20")]:
        page.seen(400, y, days)
        page.seen(500, y, role[::-1])
    page.seen(500, 600, "תקציב:"[::-1])
    page.seen(300, 600, "קומה:"[::-1])
    page.field(390, 600, "7350")
    page.field(190, 600, "3")
    assert page.blocks() == ["| תפקיד | ימים |\n| --- | --- |\n| מנהל | 25 |\n| עובד | 20 |", "תקציב: 7350; קומה: 3"]


def test_right_to_left_columns_start_at_the_right(page):
    first = ["החניון המזרחי נסגר לתיקונים", "בשלושה במאי ויישאר סגור", "במשך שישה שבועות."]
    second = ["המזנון מתחיל להגיש ארוחת", "בוקר בחודש יוני לכל מי", "שנושא תג עובד."]
    for row, (right, left) in enumerate(zip(first, second, strict=True)):
        page.seen(300 - 5 * len(left), 700 - 13 * row, left[::-1])
        page.seen(500 - 5 * len(right), 700 - 13 * row, right[::-1])
    assert page.blocks() == [" ".join(first), " ".join(second)]


@pytest.mark.parametrize("columns", [[GARAGE, CANTEEN], [GARAGE, f"{CANTEEN} {GARAGE}", LIBRARY]], ids=["2", "3"])
def test_columns_drawn_across_are_read_down_between_a_heading_and_a_table(page, columns):
    page.setFontSize(18)
    page.say(725, 50, "Staff news for the spring and the summer")
    page.setFontSize(10)
    page.across(705, *columns)
    for row, (plan, fee) in enumerate([("Plan", "Fee"), ("Team", "40")]):
        page.say(570 - 13 * row, 50, plan, 290, fee)
    table = "| Plan | Fee |\n| --- | --- |\n| Team | 40 |"
    assert page.blocks() == ["# Staff news for the spring and the summer", *columns, table]


def test_each_paragraph_stays_under_its_columns_heading(page):
    page.setFont("Helvetica-Bold", 10)
    page.say(710, 50, "Now", 290, "Later")
    page.setFont("Helvetica", 10)
    page.across(690, GARAGE, CANTEEN)
    page.across(620, LIBRARY, GARAGE)
    assert page.blocks() == ["# Now", GARAGE, "# Later", CANTEEN, "# Now", LIBRARY, "# Later", GARAGE]


def test_the_order_of_drawing_does_not_decide_the_order_of_reading(page):
    page.across(690, "", CANTEEN)
    page.across(690, GARAGE)
    page.setFontSize(18)
    page.say(715, 50, "Staff news for the spring and the summer")
    assert page.blocks() == ["# Staff news for the spring and the summer", GARAGE, CANTEEN]


TABLES = {
    "sentences": [
        ("The printer shows a red light.", "Open the tray and remove the paper."),
        ("The screen stays black at start.", "Hold the power button for ten seconds."),
        ("The badge is refused at the door.", "Ask the front desk for a new one."),
    ],
    "phrases": [
        ("printer shows a red light", "open the tray and remove the paper"),
        ("screen stays black at start", "hold the power button for ten seconds"),
        ("badge is refused at the door", "ask the front desk for a new one"),
    ],
    "figures": [("Plan", "Fee"), ("Team", "40 EUR"), ("Solo", "12 EUR")],
}


@pytest.mark.parametrize(("kind", "by_column"), [*((kind, False) for kind in TABLES), ("figures", True)])
def test_a_table_stays_a_table(page, kind, by_column):
    cells = [(x, y, text) for y, row in enumerate(TABLES[kind]) for x, text in enumerate(row)]
    for x, y, text in sorted(cells) if by_column else cells:
        page.say(700 - 13 * y, 50 + 240 * x, text)
    header, *rows = (f"| {one} | {two} |" for one, two in TABLES[kind])
    content = page.content()
    assert (content.text, content.warnings) == ("\n".join([header, "| --- | --- |", *rows]), ())


def test_text_that_could_be_columns_or_a_table_is_named(page):
    page.across(700, GARAGE, "Monday Tuesday Wednesday Thursday".replace(" ", " " * 40))
    [warning] = page.content().warnings
    assert "(page 1) could be columns or a table" in warning


def test_code_with_comments_beside_it_stays_code(page):
    page.say(720, 50, "Run these:")
    page.setFont("Courier", 10)
    lines = [("pay reopen last month", "opens the period that was"), ("pay close last month", "closed, and shuts it.")]
    for row, (command, comment) in enumerate(lines):
        page.say(700 - 12 * row, 50, command, 290, comment)
    assert page.blocks()[1] == "\n".join(["```", *map(" ".join, lines), "```"])


@pytest.mark.parametrize(("shown", "drawn"), [(90, 0), (180, 0), (270, 0), (0, 90), (0, 270), (90, 90)])
def test_a_turned_page_is_read_like_a_level_one(page, shown, drawn):
    page.setPageRotation(shown)
    page.translate(400, 400)
    page.rotate(drawn)
    page.translate(-400, -400)
    page.across(700, GARAGE, CANTEEN)
    page.rotate(45)
    page.setFontSize(60)
    page.say(0, 300, "DRAFT")
    assert page.blocks() == [GARAGE, CANTEEN, "DRAFT"]


def test_a_label_that_stands_on_the_next_field_is_not_the_caption_of_the_one_above(page):
    page.say(730, 50, "Office")
    page.say(683, 50, "Floor")
    page.field(50, 700, "Lisbon")
    page.field(50, 669, "3")
    assert page.blocks() == ["Office: Lisbon", "Floor: 3"]


def test_words_printed_in_a_field_are_its_unit_or_are_covered_by_it(page):
    page.say(717, 50, "Spending limit")
    page.say(700, 52, "Up to 5000", 128, "EUR")
    page.field(50, 700, "7350")
    assert page.blocks() == ["Spending limit: 7350 EUR"]


def test_options_drawn_afterwards_stay_under_their_own_question(page):
    page.say(700, 50, "Is a permit needed?")
    page.say(640, 50, "Is it refundable?")
    for y, checked in [(680, True), (620, False)]:
        page.say(y, 66, "Yes")
        page.box(50, y, checked)
    assert page.blocks() == ["Is a permit needed?", "☑ Yes", "Is it refundable?", "☐ Yes"]


def test_a_square_in_a_drawing_is_no_tick_box(page):
    page.say(700, 80, "Tighten the nut.")
    page.rect(50, 698, 10, 10)
    page.line(54, 700, 70, 716)
    assert page.blocks() == ["Tighten the nut."]


def test_a_page_of_countless_fields_is_refused(page):
    for y in range(1001):
        page.annotate("Widget", [50, y, 150, y + 1], FT="Tx")
    with pytest.raises(Unreadable, match="over 1,000 fields"):
        page.content()


def test_a_label_of_two_lines_stays_whole(page):
    page.say(700, 50, "Most that may be")
    page.say(688, 50, "spent in a month")
    page.field(200, 700, "77")
    assert page.blocks() == ["Most that may be spent in a month: 77"]


def test_columns_whose_lines_start_with_capitals_are_prose_too(page):
    left = ["Die Garage im Osten wird ab dem dritten", "Mai für sechs Wochen wegen einer", "Reparatur geschlossen."]
    right = ["Die Kantine bietet ab Juni ein neues", "Frühstück an, zu dem es Kaffee und", "Obst gibt."]
    for row, (one, two) in enumerate(zip(left, right, strict=True)):
        page.say(700 - 13 * row, 50, one, 290, two)
    assert page.blocks() == [" ".join(left), " ".join(right)]


def test_a_table_whose_cells_wrap_side_by_side_keeps_its_pairs(page):
    page.say(713, 50, "Problem", 290, "Fix")
    page.across(
        700, "The printer shows a red light and will not print anything", "Open the tray and take out all of the paper."
    )
    page.across(
        674,
        "The screen stays black when the laptop is started up",
        "Hold the power button down for ten seconds, then let go.",
    )
    [table] = page.blocks()
    assert "| The screen stays black when the laptop is | Hold the power button down for ten |" in table


@pytest.mark.parametrize("seed", range(5))
def test_however_a_page_is_strewn_each_value_is_read_once(page, seed):
    chance = random.Random(seed)
    for number in range(60):
        x, y = chance.randrange(50, 600, 10), chance.randrange(100, 700, 7)
        if number % 3:
            page.say(y, x, chance.choice(["Limit:", "Yes", "the rest of a long sentence", "Name ______", "40", "End."]))
        else:
            kind, key = chance.choice([("Widget", "V"), ("FreeText", "Contents")])
            box = [x, y, x + chance.choice([0, 12, 90]), y + chance.choice([0, 16, 60])]
            page.annotate(kind, box, FT="Tx", **{key: PDFString(f"v{number}v")})
            page.annotate("Widget", [x - 30, y, x - 18, y + 12], FT="Btn", AS="Yes")
    text = page.content().text
    assert [text.count(f"v{number}v") for number in range(0, 60, 3)] == [1] * 20
    assert text.count("☑") == 20


def test_a_ticked_number_at_the_foot_of_a_form_is_no_page_number(page):
    page.say(700, 50, "Hours a week")
    page.say(680, 66, "40")
    page.box(50, 680, True)
    assert page.blocks() == ["Hours a week", "☑ 40"]
