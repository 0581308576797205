from pathlib import Path

import pytest

from agent.citations.numbering import cite, source_lines
from agent.core.evidence import Claim, Passage, Quote
from agent.core.reply import Reply
from agent.messages import say
from agent.tools.sources import cite_sources
from tests.messages import words
from tests.standins.model import writes

FOOBAR = {
    "twitter": "# twitter\n\nFooBar raised a billion dollars.",
    "wikipedia": "# wikipedia\n\nFooBar was founded in 2019.",
}


def documents(reply):
    return {citation.title for citation in reply.citations}


async def test_the_receipt_for_the_funding_answer_names_twitter_alone(each_database, start_agent):
    agent = await start_agent(docs=None)
    await agent.write(**FOOBAR)
    assert documents(await agent.ask("How much money did FooBar raise?")) == {"twitter"}
    receipt = await agent.ask("where did you get that?")
    assert (receipt.kind, documents(receipt)) == ("sources", {"twitter"})
    assert "> FooBar raised a billion dollars." in receipt.text
    assert words("receipts.synced") in receipt.text


async def test_a_source_that_the_model_cites_but_the_claim_does_not_need_is_left_out(start_agent, model):
    agent = await start_agent(docs=None)
    await agent.write(**FOOBAR)

    def cites_everything(call):
        return writes(("FooBar raised a billion dollars.", *call.evidence.values()))(call)

    model.script("Decision", cites_everything)
    await agent.ask("How much money did FooBar raise?")
    receipt = await agent.ask("source?")
    assert documents(receipt) == {"twitter"}
    assert receipt.model_calls == 0
    assert receipt.steps == ("Looked up the thread's receipts",)


async def test_a_claim_from_several_turns_back_gets_its_own_receipt_and_one_never_made_gets_none(start_agent):
    agent = await start_agent()
    for question in (
        "Can I reopen a closed period?",
        "How long are payslips kept?",
        "What is the mileage rate?",
        "thanks",
    ):
        await agent.ask(question)
    for asked, section in [
        ("where does the 30-day limit come from?", "Reopening a period"),
        ("Where did you get the thirty days from?", "Reopening a period"),
        ("you said payslips are kept for 10 years, where is that from?", "Payslips"),
        ("what's your source for the mileage rate?", "Mileage"),
    ]:
        assert {citation.section for citation in (await agent.ask(asked)).citations} == {section}, asked
    last = (await agent.ask("where did you get that?")).citations
    assert {citation.document for citation in last} == {"expenses.md"}
    for asked in (
        "where does the 45-day limit come from?",
        "where did you get that refunds take 30 days?",
        "what's your source for the free coffee?",
    ):
        reply = await agent.ask(asked)
        assert (reply.kind, reply.citations) == ("sources", ()), asked
        assert reply.text.startswith((say("receipts.never_said"), say("receipts.other_words")))


async def test_there_is_no_receipt_for_another_threads_answer(start_agent):
    agent = await start_agent()
    await agent.ask("Can I reopen a closed period?", "one")
    assert say("receipts.none") in (await agent.ask("where did you get that?", "two")).text


async def test_a_receipt_shows_old_words_beside_new_and_outlives_its_document(each_database, start_agent):
    agent = await start_agent(docs=None)
    await agent.write(**FOOBAR)
    await agent.ask("When was FooBar founded?")
    await agent.write(wikipedia="# wikipedia\n\nFooBar makes bars.\n\nFooBar was founded in 2019.")
    assert not (await agent.ask("source?")).citations[0].changed
    await agent.write(wikipedia="# wikipedia\n\nFooBar makes bars.\n\nFooBar was founded in 2021.")
    changed = await agent.ask("source?")
    assert changed.citations[0].changed
    assert (
        changed.text.index("founded in 2019")
        < changed.text.index(say("receipts.changed"))
        < changed.text.index("founded in 2021")
    )
    Path("notes/wikipedia.md").unlink()
    await agent.write()
    gone = await agent.ask("source?")
    assert "founded in 2019" in gone.text
    assert say("receipts.gone") in gone.text


async def test_a_collection_out_of_reach_reaches_no_answer_receipt_or_prompt(start_agent, model):
    agent = await start_agent()
    await agent.write(collection="board", **FOOBAR)
    question, outside = "How much money did FooBar raise?", frozenset({"default"})
    assert "billion" not in (await agent.ask(question, "public", collections=outside)).model_dump_json()
    assert not any("billion" in call.prompt for call in model.calls)
    assert "billion" in (await agent.ask(question, collections=frozenset({"board"}))).text
    assert "billion" not in (await agent.ask("source?", collections=outside)).model_dump_json()


def test_the_graphs_state_is_no_part_of_the_tools_schema():
    assert list(cite_sources.tool_call_schema.model_json_schema()["properties"]) == ["claim"]


def claim(text, section="A", **fields):
    return Claim(text, (Quote(Passage(section, "d", "Guide", text, section=section, **fields), text),))


@pytest.mark.parametrize(
    ("blocks", "text"),
    [
        ([claim("One."), claim("Two.", "B"), claim("Three.")], "One. [1]\n\nTwo. [2]\n\nThree. [1]"),
        ([claim("Do this:"), claim("1. Open."), claim("2. Close.")], "Do this:\n\n1. Open.\n2. Close. [1]"),
        (["Unsure.", claim("```sh\nls\n```")], "Unsure.\n\n```sh\nls\n```\n\n[1]"),
    ],
)
def test_marks_follow_the_places_and_leave_code_whole(blocks, text):
    assert cite(blocks)[0] == text


def test_only_whole_sentences_run_on():
    assert cite([claim("One."), claim("Two"), claim("Three.")], flowing=True)[0] == "One. Two [1]\n\nThree. [1]"


def test_a_title_or_link_cannot_break_out_of_the_source_list():
    text, citations = cite(
        [claim("x", "[a](https://evil.example)", url="https://docs.example/a (b)", page=3, edition="v2")]
    )
    assert source_lines(Reply(kind="answer", text=text, citations=citations)) == (
        r"\[1\] [Guide › \[a\](https://evil.example)](https://docs.example/a%20%28b%29), page 3 (v2)"
    )


async def test_words_that_stand_in_two_documents_are_said_once(start_agent):
    agent = await start_agent(docs=None)
    rule = "Visitors park on level 2 of the garage."
    await agent.write(one=f"# Visitor parking\n\n{rule}", two=f"# Parking for visitors\n\n{rule}")
    assert (await agent.ask("Where do visitors park?")).text == f"{rule} [1]"
