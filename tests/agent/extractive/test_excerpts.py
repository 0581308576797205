from dataclasses import replace

import pytest

from agent.core.evidence import Passage
from agent.extractive.excerpts import BUDGET, CUT, answer_from, closest
from agent.knowledge import store
from agent.knowledge.chunking.chunker import chunk_text
from agent.knowledge.document_writer import put_document
from agent.storage import open_database
from bot.settings import load_settings

TROUBLESHOOTING = """# Troubleshooting

## Sync stops

### Symptom

The agent stops syncing and the log shows a handshake error.

### Cause

The computer's clock is more than five minutes wrong.

### Solution

Set the clock, then restart the agent:

```sh
ledgerly agent restart
```

## Exports are empty

### Symptom

The exported file has no rows.

### Solution

Close the month first.
"""


@pytest.fixture
async def database():
    async with open_database(load_settings()) as db:
        yield db


@pytest.fixture
def quoted(database):
    """Stores documents, and quotes them as if the search had found each (text, words of the hit, score)."""

    async def hit(name, text, words, score=0.9):
        where = {"collection": "default", "source": "test", "document": name}
        await database.write(lambda connection: put_document(connection, **where, title=name, text=text, origin="docs"))
        passages = await database.read(store.document_passages, *where.values())
        return replace(next(each for each in passages if words in each.text), score=score)

    async def quoted(*found, by=answer_from):
        claims = await database.read(by, [await hit(f"doc{n}", *each) for n, each in enumerate(found)])
        assert all(quote.words in quote.passage.text for claim in claims for quote in claim.quotes)
        return "\n\n".join(claim.text for claim in claims)

    return quoted


def steps(count):
    return [f"{n}. Turn valve {n} a quarter to the left, and wait until its gauge is at zero." for n in range(1, count)]


def prose(subject, count):
    return "\n\n".join(f"Remark {n} on {subject} is there to make this page a long one to read." for n in range(count))


async def test_each_symptom_on_a_page_gets_its_own_fix(quoted):
    sync, export = [await quoted((TROUBLESHOOTING, words)) for words in ("handshake", "no rows")]
    assert "```sh\nledgerly agent restart\n```" in sync and "Close the month" not in sync
    assert "Close the month first." in export and "clock" not in export


async def test_a_symptom_with_no_fix_does_not_get_the_next_ones(quoted):
    text = "# Help\n\n## Noise\n\nThe fan is loud.\n\n## Jams\n\nIt jams.\n\n### Solution\n\nReplace the roller."
    assert await quoted((text, "fan")) == "**Noise**\n\nThe fan is loud."


async def test_a_procedure_comes_whole_though_it_spans_passages_and_its_middle_matched(quoted):
    assert await quoted(("\n".join(steps(40)), "valve 20")) == "\n".join(steps(40))


async def test_a_procedure_too_long_for_chat_shows_that_it_goes_on(quoted):
    text = await quoted(("\n".join(steps(200)), "valve 1 "))
    assert text.startswith(steps(2)[0]) and text.endswith(f"zero.\n\n{CUT}")


async def test_a_label_between_two_steps_does_not_end_the_procedure(quoted):
    text = "1. Hold the button.\n\n**On older models**\n\nHold it twice.\n\n2. Wait for the light."
    assert await quoted((text, "button")) == text


@pytest.mark.parametrize(("count", "is_whole"), [(60, True), (400, False)])
async def test_a_listing_is_whole_or_shows_that_it_is_not(quoted, count, is_whole):
    listing = "\n".join(f"lane{n} = pass each parcel on to the nearest free belt" for n in range(count))
    text = await quoted((f"This is the whole file:\n\n```ini\n{listing}\n```", "whole file"))
    assert (listing in text, text.endswith(CUT), text.count("```")) == (is_whole, not is_whole, 2)


async def test_a_sign_stands_on_each_side_where_the_section_goes_on(quoted):
    for words, signs in [("Remark 0 ", (False, True)), ("Remark 40 ", (True, True)), ("Remark 79 ", (True, False))]:
        text = await quoted((prose("tanks", 80), words))
        assert (text.startswith(CUT), text.endswith(CUT)) == signs, words


async def test_a_row_far_down_a_long_table_has_its_label_and_column_names(quoted):
    rows = "\n".join(f"| pump{n} | {n + 100} litres a minute at the rated pressure |" for n in range(120))
    text = await quoted((f"## Pumps\n\n**Outdoor range**\n\n| Model | Flow |\n|---|---|\n{rows}", "pump70"))
    assert text.startswith(f"**Pumps**\n\n{CUT}\n\n**Outdoor range**") and text.endswith(CUT)
    assert "- **Model**: pump70 · **Flow**: 170 litres a minute at the rated pressure\n" in text


async def test_a_second_passage_is_added_only_when_it_is_a_close_rival_and_no_copy(quoted):
    best, other = "Payslips are kept for 10 years.", "In Germany, payslips are stored for six years."
    assert other in await quoted((best, "kept"), (other, "stored", 0.89))
    assert await quoted((best, "kept"), (other, "stored", 0.3)) == best
    assert await quoted((best, "kept"), (best, "kept", 0.89)) == best


async def test_the_closest_are_three_short_passages_or_two_long_ones_with_a_sign(quoted):
    short = await quoted(*((f"Fact {n} is short.", "Fact") for n in range(5)), by=closest)
    assert short == "\n\n".join(f"**doc{n}**\n\nFact {n} is short." for n in range(3))
    long = await quoted(*((prose(subject, 17), "Remark 0") for subject in ("tanks", "pipes", "taps")), by=closest)
    assert "on tanks" in long and "on pipes" in long and "on taps" not in long
    assert len(long) < BUDGET + 10 and long.endswith(CUT)


async def test_a_staff_answer_and_a_web_page_are_quoted_as_they_are(database):
    text = "Yes, 40%. Non-profits email sales with their registration number."
    staff = Passage("1", "answer-1", "Is it cheaper for non-profits?", text, "Staff answer by Bo", origin="staff")
    for hits in ([staff], chunk_text("https://example.com/a", "A", text, origin="web")):
        assert [claim.text for claim in await database.read(answer_from, hits)] == [text]
