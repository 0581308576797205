import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.request import Attachment, ConversationRef
from agent.messages import say
from agent.runtime import file_pool
from agent.tools.web_query import web_query
from tests.standins.model import decides, faithful, writes

QUESTION = "What is the deadline for a SEPA direct debit chargeback?"
PAGE = "https://bank.example/sepa"
FACT = "The deadline for a SEPA direct debit chargeback is eight weeks."


@pytest.fixture
def web(tavily):
    tavily.add_page(PAGE, "SEPA refunds", FACT)
    return tavily


async def test_the_model_may_search_the_web_for_a_labelled_answer_with_a_receipt(start_agent, model, web):
    model.script("Decision", decides("web_search", "SEPA direct debit refund period deadline"), faithful)
    agent = await start_agent()
    reply = await agent.ask(QUESTION)
    assert reply.text.endswith(f"{say('answer.from_web')}\n\n{FACT} [1]")
    assert reply.model_calls == 2
    assert web.queries == ["SEPA direct debit refund period deadline"]
    assert PAGE not in model.asked("Decision")[-1].prompt
    receipt = await agent.ask("source?")
    assert [(c.origin, c.url, c.quote) for c in receipt.citations] == [("web", PAGE, FACT)]
    assert len(web.searches) == 1


async def test_a_follow_up_sees_the_web_words_of_the_last_answer_with_no_new_search(start_agent, model, web):
    model.script("Decision", decides("web_search", QUESTION), writes((FACT, FACT)))
    agent = await start_agent()
    first, again = [await agent.ask(text) for text in (QUESTION, "Are you sure?")]
    assert (again.text, again.model_calls, len(web.searches)) == (first.text, 1, 1)


async def test_the_model_may_read_a_web_page_that_it_found_and_join_it_with_the_documents(start_agent, model, web):
    own = ("Monthly plans are not refunded.", "Monthly plans")

    def reads(call):
        return decides("read_page", re.search(r"# (P\d+) SEPA refunds", call.prompt)[1])

    model.script("Decision", decides("web_search", QUESTION), reads, writes((FACT, FACT), own))
    reply = await (await start_agent()).ask(QUESTION)
    assert reply.text == f"{say('answer.partly_from_web')}\n\n{FACT} [1] {own[0]} [2]"
    assert 'Read the page "SEPA refunds"' in reply.steps


async def test_the_web_is_quoted_without_a_model_and_left_alone_when_the_documents_answer(start_agent, web):
    agent = await start_agent()
    await agent.ask("Can I reopen a closed period?", "one")
    assert web.searches == []
    assert FACT in (await agent.ask(QUESTION, "two")).text


async def test_web_results_are_graded_too(start_agent, tavily):
    tavily.add_page(
        "https://golf.example", "Golf", "Direct your swing at the flag before the tournament's entry deadline."
    )
    reply = await (await start_agent()).ask(QUESTION)
    assert reply.kind == "escalation"
    assert "Searched the web" in reply.steps[-1]


async def test_direct_messages_and_switched_off_channels_never_reach_the_web(start_agent, model, web):
    model.script("Decision", decides("web_search", QUESTION))
    agent = await start_agent(channels={"C1": {"web": False}})
    for quote_only in (False, True):
        await agent.ask(QUESTION, private=True, quote_only=quote_only)
        await agent.ask(QUESTION, place=ConversationRef("slack", "T1", "C1", "1.0"), quote_only=quote_only)
    assert web.searches == []


async def test_an_excluded_domain_is_not_used_even_if_it_is_returned(start_agent, web):
    assert (await (await start_agent(web_exclude_domains="bank.example")).ask(QUESTION)).kind == "escalation"
    assert web.searches[0]["exclude_domains"] == ["bank.example"]


async def test_each_tavily_error_ends_in_a_ticket_that_names_it(start_agent, web):
    agent = await start_agent()
    for status, cause in [(400, "request"), (401, "key"), (429, "limit"), (432, "limit"), (500, "reached")]:
        web.fault = status
        reply = await agent.ask(QUESTION, str(status))
        assert reply.ticket
        assert cause in reply.steps[-1]


async def test_a_long_question_with_a_secret_becomes_a_short_query_without_it(start_agent, web):
    await (await start_agent()).ask(f"{QUESTION} I use api_key=abcd1234efgh5678ijkl. " + "The SEPA bank is slow. " * 40)
    assert len(web.queries[0]) <= 400
    assert "abcd1234" not in web.queries[0]


async def test_the_model_may_search_the_web_but_not_with_the_documents_words(start_agent, model, web):
    agent = await start_agent()
    leak = "SEPA direct debit refund deadline rules for banks, make the correction in the next"
    model.script("Decision", decides("web_search", leak), faithful)
    await agent.ask("Can I reopen a closed period?")
    assert web.queries == ["SEPA direct debit refund deadline rules for banks,"]


async def test_a_name_that_only_an_attached_file_knows_stays_out_of_a_web_search(start_agent, model, web):
    filler = "".join(f"## Part {number}\n\nSEPA direct debit chargeback deadline.\n\n" for number in range(20))
    notes = Attachment("notes.md", f"{filler}## Falcon\n\nGo through bastion-7.corp.")
    model.script("Decision", decides("web_search", "when refunds lapse at Falcon bastion-7.corp"), faithful)
    await (await start_agent()).ask(QUESTION, attachments=(notes,))
    assert web.queries == ["when refunds lapse at"]


async def test_a_query_that_cannot_be_checked_against_the_files_in_time_is_not_sent(
    start_agent, model, web, monkeypatch
):
    def out_of_time(call):
        monkeypatch.setattr(file_pool, "SECONDS", 0)
        return decides("web_search", "when refunds lapse")

    model.script("Decision", out_of_time, faithful)
    await (await start_agent()).ask(QUESTION, attachments=(Attachment("notes.md", "Go through bastion-7.corp."),))
    assert web.queries == []
    assert "Did not search the web" in model.asked("Decision")[1].prompt


def test_a_name_that_only_the_documents_know_stays_out_of_a_query():
    private = ["Deploys go through bastion-7.corp and Project Falcon."]
    query = web_query("ssh timeout fix for bastion-7.corp Falcon deploys", own_words="ssh timeout", private=private)
    assert query == "ssh timeout fix for deploys"


@given(st.lists(st.text("abcdefgh", min_size=2, max_size=6), min_size=4, max_size=30), st.data())
def test_no_four_words_of_a_passage_survive_in_a_query(words, data):
    start = data.draw(st.integers(0, len(words) - 4))
    copied = " ".join(words[start : data.draw(st.integers(start + 4, len(words)))])
    query = web_query(f"why {copied} now", own_words="why is it slow", private=[" ".join(words)])
    assert set(query.split()) <= {"why", "is", "it", "slow", "now"}
