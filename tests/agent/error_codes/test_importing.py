import json
from pathlib import Path

import openpyxl
import pytest

from agent.core.errors import FootnoteError
from agent.error_codes.catalogue import CodeEntry, list_entries
from agent.error_codes.importing import Imported, import_catalogue, read_catalogue
from bot.settings import load_settings

EXAMPLES = Path(__file__).parents[3] / "examples"
CLEAN = [CodeEntry("007", "Clé expirée", "Créez-en une, puis réessayez.", escalate=True), CodeEntry("ERR-7", "Locked")]


def read(content, name="codes.csv", encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))
    return read_catalogue(Path(name), load_settings())


@pytest.mark.parametrize(
    ("name", "encoding", "content"),
    [
        ("a.csv", "utf-8-sig", 'code,description,solution,escalate\n007,Clé expirée,"{fix}",yes\nERR-7,Locked\n'),
        (
            "a.csv",
            "cp1252",
            "Error codes;;;\r\n;;;\r\nERROR CODE;Description;Solution;Escalate\r\n007;Clé expirée;{fix};VRAI\r\n;;;\r\n"
            "ERR-7;Locked;;\r\nerr-7;Locked;;\r\nExported on 3 May;;;\r\n",
        ),
        ("a.tsv", "utf-16", "Escalate\tFix\tCode\tMessage\nx\t{fix}\t007\tClé expirée\nno\tN/A\tERR-7\tLocked"),
        (
            "a.jsonl",
            "utf-8",
            '{"code": "007", "description": "Clé expirée", "solution": "{fix}", "escalate": true}\n\n'
            '{"Code": "ERR-7", "description": "Locked", "url": null, "aliases": []}',
        ),
    ],
)
def test_a_catalogue_as_people_save_it_reads_like_the_clean_one(name, encoding, content):
    assert [row.entry for row in read(content.replace("{fix}", CLEAN[0].solution), name, encoding)] == CLEAN


def test_a_workbook_keeps_leading_zeros_and_gives_every_sheet_of_codes():
    book = openpyxl.Workbook()
    book.active.append(["Our error codes"])
    first, second = book.create_sheet("Keys"), book.create_sheet("Accounts")
    for sheet in (first, second):
        sheet.append(["Code", "Description", "Solution", "Escalate"])
    first.append([7, "Clé expirée", CLEAN[0].solution, True])
    first["A2"].number_format = "000"
    second.append(["ERR-7", "Locked"])
    book.save("codes.xlsx")
    assert [row.entry for row in read_catalogue(Path("codes.xlsx"), load_settings())] == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.csv", "Title\n\ncode,solution\nA1,Retry", 'row 3: there is no "description" column'),
        ("a.csv", "id,description\nA1,Locked", 'row 1: there is no "code" column'),
        ("a.csv", "code,description\nERR-7,Locked\n\nerr-7,Open", 'row 4: "err-7" is already defined in row 2'),
        ("a.csv", "code,description\nA1,Locked\n,Open", "row 3: it has no code"),
        ("a.csv", "code,description\nA1,Locked\nA2,", 'row 3: "A2" has no description'),
        ("a.csv", "code,description\nA1,Locked\nA2,Open\nA3,Wait, then retry", "row 4: it has more cells"),
        ("a.csv", "code,description,escalate\nA1,Locked,maybe", 'row 2: escalate is "maybe"'),
        ("a.csv", "code,description,url\nA1,Locked,see wiki", 'row 2: "see wiki" is not a link'),
        ("a.csv", "code,description", "it holds no codes"),
        ("a.jsonl", '{"code": "A1", "description": "Locked"}\n{"code"', "row 2: it is not a JSON object"),
    ],
)
def test_a_bad_catalogue_is_refused_by_row(name, content, complaint):
    with pytest.raises(FootnoteError, match=f"{complaint}.* Nothing was imported"):
        read(content, name)


async def test_imports_add_and_update_and_a_refused_one_changes_nothing(db):
    async def take(rows, replacing=False):
        defined = read("code,description,aliases\n" + rows)
        return await db.write(import_catalogue, Path("codes.csv"), defined, replacing=replacing)

    assert await take("A1,One,OLD1\nA2,Two,") == Imported(2, 0, 0, 0)
    assert await take("A2,Second,\nA3,Three,") == Imported(1, 1, 0, 0)
    with pytest.raises(FootnoteError, match='row 3: "old1" already stands for A1'):
        await take("A4,Four,\nA5,Five,old1")
    assert [entry.description for entry in await db.read(list_entries)] == ["One", "Second", "Three"]
    assert await take("A3,Three,\nA5,Five,old1", replacing=True) == Imported(1, 0, 1, 2)


async def test_the_example_catalogue_is_imported_listed_and_trimmed_by_command(footnote):
    imported = await footnote("codes", "import", EXAMPLES / "error-codes.csv")
    assert imported.out == "Imported 7 codes from error-codes.csv: 7 added.\n"
    assert (await footnote("codes", "remove", "err-pay-900")).out == "Removed 1 code.\n"
    rows = json.loads((await footnote("codes", "list", "--json")).out)
    handbook = (EXAMPLES / "handbook" / "error-codes.md").read_text(encoding="utf-8")
    assert [row.entry.code for row in read(json.dumps(rows), "listed.json")] == [row["code"] for row in rows]
    assert len(rows) == 6
    assert all("| {code} | {description} | {solution} |".format(**row) in handbook for row in rows)
