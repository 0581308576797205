"""The evidence in the chat model's first request."""

from agent.core.request import Attachment
from tests.standins.model import Error, decides, faithful

OVERFLOW = Error(400, "context_length_exceeded", "This model's maximum context length is exceeded.")


def filler(subject, count):
    return "\n\n".join(f"Remark {n} on {subject} is there to make this page a long one to read." for n in range(count))


async def test_a_section_comes_whole_and_in_order_with_its_heading_and_warning(start_agent, model):
    agent = await start_agent()
    body = f"{filler('tanks', 16)}\n\nTo purge the boiler, open the red valve.\n\n{filler('pipes', 16)}"
    await agent.write(boiler=f"# Boiler\n\n## Upkeep\n\n{body}\n\n> **Warning:** The water is scalding.")
    model.script("Decision", decides("not_found"))
    await agent.ask("how do i purge the boiler")
    (call,) = model.calls
    lines = list(call.evidence.values())
    assert lines[:33] == body.split("\n\n")
    assert "The water is scalding." in lines[33]
    assert "# P1 Boiler\n## Upkeep\nS1: " in call.prompt


async def test_a_hit_deep_in_a_long_section_brings_its_tab_label_and_table_header(start_agent, model):
    agent = await start_agent(docs=None, evidence_chars=3000)
    rows = "\n".join(f"| pump{n} | {n + 100} litres a minute at the rated pressure |" for n in range(120))
    await agent.write(pumps=f"# Pumps\n\n## Flows\n\n**Outdoor range**\n\n| Model | Flow |\n|---|---|\n{rows}")
    await agent.ask("pump90")
    lines = list(model.calls[0].evidence.values())
    assert lines[:2] == ["**Outdoor range**", "| Model | Flow |"]
    assert any("| pump90 |" in line for line in lines)
    assert len(lines) < 100


async def test_the_fix_under_the_next_heading_comes_with_the_symptom_and_copies_do_not(start_agent, model):
    agent = await start_agent(docs=None)
    symptom = "The label printer shows as offline and prints nothing."
    note = f"# Label printer offline\n\n## Symptom\n\n{symptom}\n\n## Solution\n\nRestart the spooler."
    await agent.write(note=note, copy=note)
    await agent.ask("My label printer shows as offline and prints nothing")
    assert list(model.calls[0].evidence.values()) == [symptom, "Restart the spooler."]


async def test_the_model_sees_evidence_however_little_the_search_thinks_of_it(start_agent, model):
    await (await start_agent()).ask("what do i get for driving to a client")
    assert "0.30 euros a kilometre" in model.calls[0].prompt


async def test_an_overflow_is_tried_again_with_less_and_keeps_the_best(start_agent, model):
    model.script("Decision", OVERFLOW, OVERFLOW, faithful)
    reply = await (await start_agent(evidence_chars=5000)).ask("How long are payslips kept?")
    first, second, third = (len(call.evidence) for call in model.calls)
    assert first > second > third
    assert (reply.text, reply.level, reply.model_failure) == ("Payslips are kept for 10 years. [1]", 1, None)


async def test_a_long_attachment_leaves_room_for_the_documents(start_agent, model):
    notes = Attachment("notes.txt", f"{filler('payslips', 400)}\n\nOur payslips are kept in the Orion vault.")
    agent = await start_agent(evidence_chars=4000)
    await agent.ask("How long are payslips kept?", attachments=(notes,))
    evidence = "\n".join(model.calls[0].evidence.values())
    assert "Orion vault" in evidence and "10 years" in evidence
    assert len(evidence) < 4000


async def test_an_earlier_answers_source_is_not_shown_once_it_is_out_of_reach(start_agent, model):
    agent = await start_agent(docs=None)
    await agent.write(collection="board", deal="# Deal\n\nThe merger closes in May. The price is a secret.")
    await agent.ask("When is the merger?", collections=frozenset({"board"}))
    await agent.ask("Are you sure?", collections=frozenset({"default"}))
    assert ["The price" in call.prompt for call in model.calls] == [True, False]
