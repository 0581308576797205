import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from agent.error_codes.catalogue import CodeEntry, get_entry, list_entries, look_up, put, remove
from agent.messages import say
from agent.storage.tables import schema
from agent.text.code_mentions import codes_in, mentions_code

ENTRIES = [
    CodeEntry("ERR-COMP-001", "The company is locked.", "Unlock it.", aliases=("COMPANY_LOCKED", "E1001")),
    CodeEntry("ERR-PAY-042", "Bad IBAN."),
    CodeEntry("PAY-7001", "Declined."),
    CodeEntry("23505", "unique_violation"),
    CodeEntry("23503", "foreign_key_violation"),
    CodeEntry("42P01", "undefined_table"),
    CodeEntry("50013", "Missing permissions"),
    CodeEntry("00123", "Padded."),
    CodeEntry("0", "General error."),
    CodeEntry("-204", "Undefined name."),
    CodeEntry("TIMEOUT", "Too slow."),
    CodeEntry("auth/invalid-email", "Bad address."),
]


@pytest.fixture(scope="module")
def catalogue():
    engine = sa.create_engine("sqlite://")
    schema().create_all(engine)
    with engine.begin() as connection:
        put(connection, ENTRIES)
        yield connection
    engine.dispose()


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("what is err-comp-001?", "ERR-COMP-001"),
        ("ERR_COMP_001 and `Err-Pay-042`.Help", "ERR-COMP-001 ERR-PAY-042"),
        ("ERR‑PAY‑042가 떠요", "ERR-PAY-042"),
        ("err pay 042", "ERR-PAY-042"),
        ("2026-01-05 10:00:01 ERROR [pay] code=ERR-PAY-042,retry=0", "ERR-PAY-042"),
        ("company_locked, then e1001", "ERR-COMP-001"),
        ("relation missing (42p01)", "42P01"),
        ("23505", "23505"),
        ("I keep getting 23505 when I save", "23505"),
        ("what does 23505 mean?", "23505"),
        ("my insert failed with 23505", "23505"),
        ("SQLSTATE[23505]: Unique violation", "23505"),
        ("ERROR:  23505: duplicate key", "23505"),
        ("errors 23505 and 23503", "23505 23503"),
        ("erreur n° 23505", "23505"),
        ("23505 오류가 나요", "23505"),
        ('{"message": "No", "code": 50013}', "50013"),
        ("DiscordAPIError[50013]", "50013"),
        ("Missing Permissions (50013)", "50013"),
        ("SQLCODE=-204", "-204"),
        ("error 00123", "00123"),
        ("it fails with TIMEOUT", "TIMEOUT"),
        ("FirebaseError (auth/invalid-email).", "auth/invalid-email"),
        ("ERR-COMP-0011 ERR-COMP-001-B XERR-COMP-001 ERR-COMP-001.5", ""),
        ("I imported 23505 rows", ""),
        ("I get 23505 rows back", ""),
        ("error: 23505 rows were skipped", ""),
        ("my zip code is 23505", ""),
        ("invoice 23505 costs 1.23505 or $23,505", ""),
        ("I see 0 errors", ""),
        ("the script ends with exit code 0", ""),
        ("error 123, error 204", ""),
        ("how do I change the timeout?", ""),
        ("how do I get timeout settings?", ""),
    ],
)
def test_a_code_is_found_only_where_it_is_meant(catalogue, text, codes):
    assert [entry.code for entry in look_up(catalogue, text).entries] == codes.split()


@pytest.mark.parametrize(
    ("text", "unknown"),
    [
        ("ERR-COMP-0011 after ERR-PAY-042", ("ERR-COMP-0011",)),
        ("about pay-7002", ("pay-7002",)),
        ("SQLSTATE 23506", ("23506",)),
        ("23506 rows in UTF-8 with SHA-256 on a DS8000", ()),
        ("what is SHA-256?", ()),
        ("2026-01-05 10:00:01.120 ERROR 23506 --- [main] no pool", ()),
    ],
)
def test_a_code_that_the_catalogue_lacks_is_reported_as_unknown(catalogue, text, unknown):
    assert look_up(catalogue, text).unknown == unknown


@given(st.from_regex(r"[0-9]{1,5}", fullmatch=True).filter(lambda digits: digits != "001"))
def test_no_neighbour_gets_a_codes_fix(catalogue, digits):
    assert look_up(catalogue, f"error ERR-COMP-{digits}").entries == ()


def test_codes_are_known_by_shape_without_a_catalogue():
    assert codes_in("CWSXM0100E on RHEL7, then 0x80070005, ORA-00942 and error 1603 in v8.5") == [
        "CWSXM0100E",
        "0x80070005",
        "ORA-00942",
        "1603",
    ]
    assert mentions_code("| err-7 | Locked |", "ERR-7")
    assert not mentions_code("| ERR-70 | Locked |", "ERR-7")


def test_claims_show_a_cell_as_typed_and_quote_it_verbatim():
    entry = CodeEntry("E_1", "No <name> in *.tmp", "1. Run `a_b <x>`.\n2. Retry.")
    meaning, fix = entry.claims("en")
    assert meaning.text == say("codes.meaning", "en", code="E_1", description=r"No \<name\> in \*.tmp")
    assert fix.text == say("codes.steps", "en", solution=entry.solution)
    assert all(claim.quotes[0].words in entry.passage().text for claim in (meaning, fix))


async def test_the_catalogue_is_kept_searched_and_trimmed_on_each_database(db):
    await db.write(put, ENTRIES)
    long_log = "\n".join(f"INFO job{number} done" for number in range(2000)) + "\nERROR ERR-COMP-001"
    assert (await db.read(look_up, long_log)).entries == (ENTRIES[0],)
    assert await db.read(get_entry, "e1001") == ENTRIES[0]
    await db.write(remove, ["err-comp-001"])
    assert await db.read(get_entry, "e1001") is None
    assert len(await db.read(list_entries)) == len(ENTRIES) - 1
