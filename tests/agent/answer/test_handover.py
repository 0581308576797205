import pytest

from agent.core.request import ChatMessage, ConversationRef
from agent.error_codes import catalogue as codes
from agent.error_codes.catalogue import CodeEntry
from agent.messages import say
from agent.support.tickets.store import find_tickets
from tests.messages import words
from tests.standins.model import Error, decides, writes

UNKNOWN = "Can Ledgerly file my VAT return in Portugal?"
CHANNEL = ConversationRef("slack", "T1", "C1", "1.0")


async def tickets(agent):
    return await agent.services.db.read(find_tickets)


async def test_an_unanswered_question_opens_one_ticket_with_its_trail(each_database, start_agent):
    agent = await start_agent()
    reply = await agent.ask(UNKNOWN, place=CHANNEL)
    assert (reply.kind, reply.level, reply.ticket) == ("escalation", 3, 1)
    assert say("handover.unnotified_channel") in reply.text
    assert (await agent.ask("I need a human", place=CHANNEL)).ticket == 1
    (ticket,) = await tickets(agent)
    assert ticket.question == UNKNOWN
    assert "Searched the documents" in ticket.steps[0]


async def test_asking_for_a_person_hands_over_the_question_and_what_was_tried(start_agent):
    agent = await start_agent()
    await agent.ask("Can I reopen a closed period?")
    assert (await agent.ask("can I talk to a real person please")).ticket == 1
    (ticket,) = await tickets(agent)
    assert ticket.question.startswith("Can I reopen a closed period?")
    assert any(step.startswith("Answered from Payroll guide › Reopening a period") for step in ticket.steps)


@pytest.mark.parametrize(("answer", "opened"), [("yes please", 1), ("no thanks", 0)])
async def test_a_private_question_gets_a_ticket_only_when_the_asker_agrees(start_agent, answer, opened):
    agent = await start_agent(slack_staff_channel="C9")
    offer = await agent.ask(UNKNOWN, place=CHANNEL, private=True)
    assert (offer.ticket, offer.awaits) == (None, "ticket")
    assert say("handover.offer_private") in offer.text
    await agent.ask(answer, place=CHANNEL, private=True)
    assert [ticket.question for ticket in await tickets(agent)] == [UNKNOWN] * opened


async def test_the_model_cannot_send_a_private_question_to_staff_until_the_asker_has_had_the_offer(start_agent, model):
    model.script("Decision", decides("person"))
    agent = await start_agent(slack_staff_channel="C9")
    offer = await agent.ask(UNKNOWN, place=CHANNEL, private=True)
    assert (offer.ticket, offer.awaits) == (None, "ticket")
    assert (await agent.ask("fine by me, pass it on to them", place=CHANNEL, private=True)).ticket == 1
    assert (await tickets(agent))[0].question.startswith(UNKNOWN)


async def test_small_talk_and_off_topic_requests_get_one_line_and_no_ticket(start_agent):
    agent = await start_agent()
    for text, kind in [("hello there", "chat"), ("thanks a lot!", "chat"), ("write me a poem about cats", "declined")]:
        reply = await agent.ask(text)
        assert (reply.kind, "\n" in reply.text) == (kind, False)
    assert await tickets(agent) == []


async def test_a_vague_message_gets_one_question_and_its_answer_continues_the_case(start_agent):
    agent = await start_agent()
    for thread in ("helped", "not"):
        assert (await agent.ask("it doesn't work", thread)).kind == "clarify"
    assert "Forgot password" in (await agent.ask("I'm trying to reset my password", "helped")).text
    assert (await agent.ask("the thing", "not")).kind == "escalation"
    assert (await tickets(agent))[0].question == "it doesn't work\nthe thing"


async def test_that_did_not_help_tries_something_else_once_and_then_hands_over(start_agent):
    agent = await start_agent(docs=None, answer_threshold=0.1)
    parts = ("cable", "spooler", "driver", "tray", "toner", "switch", "queue")
    await agent.write(**{part: f"# Printer offline\n\nIf the printer is offline, check its {part}." for part in parts})
    first, second, third = [
        await agent.ask(text)
        for text in ("My printer is offline, what can I do?", "that didn't help", "still not working")
    ]
    assert (second.kind, second.level) == ("answer", 2)
    assert not {c.quote for c in first.citations} & {c.quote for c in second.citations}
    assert third.kind == "escalation"
    assert sum(step.startswith("Answered from") for step in (await tickets(agent))[0].steps) == 2


async def test_a_copy_of_what_did_not_help_is_not_something_else_to_try(start_agent):
    agent, page = await start_agent(docs=None), "# Jams\n\nTo stop paper jams, replace the roller."
    await agent.write(jams=page, copy=page)
    replies = [await agent.ask(text) for text in ("How do I stop paper jams?", "that didn't help")]
    assert ["roller" in reply.text for reply in replies] == [True, False]
    assert replies[1].ticket


async def test_an_incident_is_searched_by_the_telling_lines_of_its_log(start_agent):
    noise = "\n".join(f"2026-03-01 10:00:{second:02} INFO payslip email sent" for second in range(40))
    reply = await (await start_agent()).ask(
        f"sync broke:\n{noise}\n2026-03-01 10:01:00 ERROR the desktop agent cannot reach Ledgerly"
    )
    assert reply.kind == "answer"
    assert "port 443" in reply.text


async def test_an_unprompted_question_is_answered_only_when_sure(start_agent):
    agent = await start_agent()
    assert (await agent.ask("Can I reopen a closed period?", "a", unprompted=True)).kind == "answer"
    for text in (UNKNOWN, "good morning"):
        assert (await agent.ask(text, text, unprompted=True)).text == ""
    assert await tickets(agent) == []
    assert (await agent.ask("I need a human", "b", unprompted=True)).ticket == 1


async def test_an_empty_index_names_its_remedy(start_agent):
    assert say("handover.empty_index") in (await (await start_agent(docs=None)).ask("How do I reset my password?")).note


async def test_a_summary_holds_what_others_said_and_nothing_the_model_made_up(start_agent, model):
    model.script("Decision", decides("summarise"))
    model.script("Summary", {"points": ["The refund of 900 euros was approved."]})
    reply = await (await start_agent(docs=None)).ask(
        "summarise this thread", history=(ChatMessage("user", "Exports fail since Monday.", "Ada"),)
    )
    assert "Ada: Exports fail since Monday." in reply.text
    assert "900" not in reply.text


async def test_a_model_that_has_just_failed_is_not_asked_for_the_summary(start_agent, model):
    model.script("Decision", Error(400))
    reply = await (await start_agent(docs=None)).ask(
        "summarise this thread", history=(ChatMessage("user", "Exports fail."),)
    )
    assert ("Exports fail." in reply.text, reply.model_calls) == (True, 1)


@pytest.fixture
async def with_codes(start_agent, model):
    agent = await start_agent()
    entries = [
        CodeEntry("ERR-COMP-001", "The company number is missing.", "Enter it under Settings."),
        CodeEntry("ERR-COMP-002", "The ledger is out of balance.", escalate=True),
        CodeEntry("ERR-COMP-003", "The flux capacitor is cold."),
        CodeEntry("ERR-SYNC-008", "The desktop agent cannot reach Ledgerly."),
    ]
    await agent.services.db.write(codes.put, entries)
    return agent


async def test_a_known_code_is_answered_from_the_catalogue_with_a_receipt_and_no_model(with_codes, model):
    reply = await with_codes.ask("I keep getting err-comp-001")
    assert (reply.kind, reply.level, model.calls) == ("known_error", 1, [])
    assert "Enter it under Settings." in reply.text
    receipt = await with_codes.ask("source?")
    assert {(c.origin, c.changed) for c in receipt.citations} == {("catalogue", False)}


@pytest.mark.parametrize("quote_only", [False, True], ids=["written", "quoted"])
async def test_a_known_fix_that_failed_is_not_given_again(with_codes, model, quote_only):
    model.script("Decision", decides("hand_over", relation="did_not_help"))
    await with_codes.ask("I keep getting err-comp-001")
    reply = await with_codes.ask("I did that and still get ERR-COMP-001", quote_only=quote_only)
    assert (reply.kind, "Enter it under" in reply.text) == ("escalation", False)
    assert [ticket.reason for ticket in await tickets(with_codes)] == ["not_helped"]


async def test_unprompted_a_known_code_gets_its_fix_or_silence_and_never_a_ticket(with_codes, model):
    model.script("Decision", decides("not_found"))
    for quote_only in (False, True):
        texts = ("ERR-COMP-001", "I did that and still get ERR-COMP-001", "ERR-COMP-002", "ERR-COMP-003")
        replies = [await with_codes.ask(t, str(quote_only), unprompted=True, quote_only=quote_only) for t in texts]
        assert [bool(reply.text) for reply in replies] == [True, False, False, False]
    assert await tickets(with_codes) == []


async def test_a_code_marked_escalate_opens_a_ticket(with_codes):
    reply = await with_codes.ask("ERR-COMP-002")
    assert (reply.kind, reply.ticket) == ("escalation", 1)
    assert "out of balance" in reply.text


async def test_a_code_with_no_fix_goes_on_to_the_documents(with_codes, model):
    model.script("Decision", writes(("Allow outgoing connections on port 443.", "port 443")), decides("not_found"))
    assert "port 443" in (await with_codes.ask("ERR-SYNC-008", "written")).text
    assert "port 443" in (await with_codes.ask("ERR-SYNC-008", quote_only=True)).text
    reply = await with_codes.ask("What is ERR-COMP-003?", "other")
    assert (reply.kind, reply.level) == ("known_error", 2)
    assert words("answer.no_fix") in reply.text


async def test_an_unknown_code_never_gets_its_neighbours_fix(with_codes, model):
    for text in ("ERR-COMP-0011", "How do I fix ERR-PAY-043?", "The bank refused the file with ERR-PAY-0420"):
        for quote_only in (True, False):
            reply = await with_codes.ask(text, f"{text}{quote_only}", quote_only=quote_only)
            assert "Correct the IBAN" not in reply.text and "Enter it under" not in reply.text, text
            assert reply.kind == "escalation" or not quote_only, text
    assert not any("Correct the IBAN" in call.prompt for call in model.calls[1:])


async def test_a_code_in_the_documents_needs_no_catalogue(start_agent):
    agent = await start_agent()
    reply = await agent.ask("I get err-pay-042")
    assert not any(citation.changed for citation in (await agent.ask("source?")).citations)
    assert "Correct the IBAN" in reply.text
    assert "ERR-PAY-017" not in reply.text
