"""Whole turns with no chat model."""

import re
from pathlib import Path

import pytest

from agent.core.request import ConversationRef
from agent.messages import say

REOPEN = "Can I reopen a closed period?"
GUIDE = f"""# Skipping tests

{"You can skip a test that cannot run, so that the test suite stays green. " * 12}

## With a marker

To skip a test, mark the test with `skip`:

```python
@mark.skip
def test_it(): ...
```
"""


async def test_the_best_passage_is_quoted_whole(start_agent):
    agent = await start_agent()
    leave = "Staff get 20 days each year. Unused days carry over. Nobody may hold more than 27 vacation days."
    await agent.write(leave=f"# Leave\n\n## Vacation\n\n{leave}")
    reply = await agent.ask("How many vacation days?")
    assert reply.kind == "answer" and f"{leave} [1]" in reply.text
    assert reply.citations[0].quote == leave


async def test_a_row_comes_with_every_label_that_picks_it_out(start_agent):
    Path("docs").mkdir()
    rows = [(city, grade) for city in ("Oslo", "Porto", "Graz") for grade in ("Trainee", "Lead", "Partner")]
    lines = (f"{city},{grade},{40 + n} EUR" for n, (city, grade) in enumerate(rows))
    Path("docs/meals.csv").write_text("\n".join(["City,Grade,Meal allowance per day", *lines]))
    reply = await (await start_agent(Path("docs").absolute())).ask("meal allowance per day for a lead in Porto")
    assert re.search(r"\n\n. City: Porto\n. Grade: Lead\n. Meal allowance per day: 44 EUR", reply.text)
    assert [citation.section for citation in reply.citations] == ["Porto, Lead"]


async def test_a_file_that_spans_passages_comes_whole(start_agent):
    agent = await start_agent()
    listing = "\n".join(f"lane{n:03} = pass each parcel on to the nearest free belt" for n in range(60))
    await agent.write(sorter=f"# Sorter\n\nThis is the full sorter configuration file:\n\n```ini\n{listing}\n```")
    assert f"```ini\n{listing}\n```" in (await agent.ask("What is the full sorter configuration file?")).text


async def test_steps_that_are_headings_come_in_their_order(start_agent):
    agent, steps = await start_agent(), ["Open the box.", "Plug the kettle in.", "Add water."]
    await agent.write(kettle="# Kettle setup" + "".join(f"\n\n## Step {n}\n\n{s}" for n, s in enumerate(steps, 1)))
    assert [citation.quote for citation in (await agent.ask("How do I set up the kettle?")).citations][:3] == steps


async def test_each_variant_and_each_of_two_questions_gets_its_passage(start_agent):
    agent = await start_agent()
    for text, facts in [
        ("How do I install the desktop agent?", ("brew install", ".msi")),
        ("How long are payslips kept, and how long is the free trial?", ("10 years", "14 days")),
    ]:
        reply = await agent.ask(text, text)
        assert all(fact in reply.text for fact in facts), text


async def test_a_terse_entry_is_found_under_its_name_and_a_how_to_gets_its_example(start_agent):
    agent = await start_agent()
    await agent.write(flags="# Flags\n\n## --no-banner\n\nDisable it.\n\n## --quiet\n\nSay less.", guide=GUIDE)
    reply = await agent.ask("What does --no-banner do?")
    assert (reply.level, reply.citations[0].quote, "--no-banner" in reply.text) == (1, "Disable it.", True)
    assert (await agent.ask("What does --no-footer do?", "unknown")).level > 1
    assert "@mark.skip" in (await agent.ask("How do I skip a test?", "how")).text


async def test_a_typo_or_chatter_changes_nothing(start_agent):
    agent = await start_agent()
    for text, fact in [
        ("how long are payslips kept lol", "10 years"),
        ("how long are paylsips kept", "10 years"),
        ("hey all, how do i reset my pasword?? thx", "Forgot password"),
        ("Do you support DATEV?", "DATEV and Xero"),
        ("Hi, what does error ERR-AUTH-014 mean in Ledgerly?", "Create a new key"),
    ]:
        reply = await agent.ask(text, text)
        assert (reply.kind, fact in reply.text) == ("answer", True), text


async def test_when_unsure_it_shows_the_closest_passages_as_such_and_hands_over(start_agent):
    reply = await (await start_agent(answer_threshold=0.95)).ask("what do i get for driving to a client")
    assert (reply.kind, reply.level, reply.ticket) == ("escalation", 3, 1)
    assert reply.text.startswith(say("handover.unsure")) and say("handover.no_answer") not in reply.text
    assert reply.text.index("0.30 euros") < reply.text.index(say("handover.opened", number=1))
    assert len({citation.n for citation in reply.citations}) in (2, 3)


async def test_it_says_that_it_found_nothing_when_nothing_is_related(start_agent):
    agent = await start_agent(docs=None)
    await agent.write(parking="Visitors park on level 2 of the garage.")
    reply = await agent.ask("Why was my invoice debited twice?")
    assert (reply.text.startswith(say("handover.no_answer")), reply.citations) == (True, ())


@pytest.mark.parametrize(
    "error", ['It says "flux capacitor quota exceeded"', "KeyError: 'flux'", "2026-03-01 10:01:00 ERROR flux is cold"]
)
async def test_it_never_asks_for_the_error_that_was_just_pasted(start_agent, error):
    agent = await start_agent()
    assert (await agent.ask(f"it doesn't work\n{error}", "together")).kind != "clarify"
    assert [(await agent.ask(text)).kind == "clarify" for text in (error, "it doesn't work")] == [False, False]


async def test_the_note_about_a_missing_model_is_for_the_terminal_alone(start_agent):
    agent = await start_agent()
    assert say("answer.model_none") in (await agent.ask(REOPEN)).note
    for platform in ("slack", "discord"):
        reply = await agent.ask(REOPEN, place=ConversationRef(platform, "W1", "C1", "1"))
        assert (reply.kind, reply.note, "model" in reply.text) == ("answer", None, False)
