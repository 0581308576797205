"""Requests for a source in everyday wording, as real turns over stored answers. The wordings are model-labelled."""

import pytest

from agent.citations.claim_lookup import recall
from agent.citations.numbering import cite
from agent.conversations.turn_store import read_thread, store_turn
from agent.conversations.withdrawals import withdraw
from agent.core.errors import FootnoteError
from agent.core.evidence import Claim, Passage, Quote
from agent.core.reply import Reply
from agent.messages import say

REOPEN = (
    "Every run belongs to a period. A closed period can be reopened for 45 days. Reopening creates a new bank file, "
    "and the old one is marked as void. Only an administrator can do it, and two approvers must sign the new run. "
    "Each reopening costs 12 euros, which appears on the next invoice. The export file is rebuilt overnight."
)
CITIES = "Oslo Lima Perth Quito Accra Delhi Seoul Turin Porto Kyoto Miami Cairo Dakar Hanoi Riga Sofia"
THREADS = {
    "two": [
        (
            "answer",
            "How long do I have to ask for a refund?",
            {"Refunds": "A refund can be requested within 45 days of purchase."},
        ),
        ("answer", "Which port does the agent use?", {"Network": "The agent listens on port 8443."}),
    ],
    "passages": [
        ("answer", "can i reopen a closed period", {"Reopening": REOPEN}),
        (
            "answer",
            "whats the mileage rate",
            {
                "Mileage": "Driving your own car is repaid at 0.30 euros per kilometre, "
                "up to 5,000 kilometres a year. "
                "Parking is repaid in full. Claims are due within 30 days."
            },
        ),
        (
            "answer",
            "how much holiday do we get",
            {
                "Vacation": "Everyone gets 20 days of vacation a year. "
                "The allowance grows with service, to a cap of 27 days. "
                "Unused days expire after 30 days of the new year. Your manager approves each request."
            },
        ),
    ],
    "unsure": [
        ("answer", "How long are payslips kept?", {"Payslips": "Payslips are kept for ten years."}),
        (
            "escalation",
            "can I get paid for being on call abroad?",
            {
                "On call": "The on-call stipend is $2,000 per quarter. A rotation lasts 14 days.",
                "Working abroad": "You may work from another country for up to 90 days. Tell the security team first.",
                "Overtime": "Overtime is paid at 150% of the hourly wage.",
            },
        ),
    ],
    "report": [
        (
            "report",
            "research: moving our builds to the new runner",
            {
                "Cache": "The build cache is limited to 10 GB per project.",
                "Timeouts": "A job is cancelled after 60 minutes.",
                "Python": "The runner needs Python 3.11 or later.",
                "Secrets": "Secrets are encrypted at rest and hidden from logs.",
                "Windows": "Windows runners cost twice as much as Linux runners.",
                "Artifacts": "Artifacts are deleted after 7 days.",
                "Lockfile": "The lockfile must be committed to the repository.",
                "Parallel": "Up to 16 jobs run in parallel.",
                **{f"Region {city}": f"Runners in {city} are open to every plan." for city in CITIES.split()},
            },
        ),
        (
            "answer",
            "how do I reset my password?",
            {"Password": "Press Forgot password on the sign-in page. The link works for 15 minutes."},
        ),
    ],
}


async def answer(agent, thread, kind, question, claims, collection="default"):
    """Stores an answer that quotes each of `claims`, by section. Returns its turn's id."""
    passages = [
        Passage(section, "guide.md", "Guide", text, section=section, collection=collection)
        for section, text in claims.items()
    ]
    text, citations = cite([Claim(passage.text, (Quote(passage, passage.text),)) for passage in passages])
    request, reply = await agent.request(question, thread), Reply(kind=kind, text=text, citations=citations)
    await agent.services.db.write(store_turn, request, reply, route="question", gap=kind == "escalation", trace=[])
    return request.id


async def replay(agent, name, thread="t"):
    await agent.ask("hello", thread)  # the graph then knows that the bot has spoken
    return [await answer(agent, thread, *turn) for turn in THREADS[name]]


def outcome(reply):
    if reply.kind != "sources":
        return "searched"
    if reply.citations:
        return ",".join(dict.fromkeys(citation.section for citation in reply.citations))
    denials = (say("receipts.never_said", reply.language), say("receipts.other_words", reply.language))
    return "never" if reply.text.startswith(denials) else "list"


WORDINGS = """
two|where does the 45 days figure come from?|Refunds
two|wheres the 45 days from|Refunds
two|source for the refund thing?|Refunds
two|how do u know its 8443|Network
two|what's the source for your first answer?|Refunds
two|where did the second one come from|Network
two|where does the 60 days figure come from?|never
two|you said port 9000, where's that from?|never
two|ok and where did u find all that|Network
two|hmm interesting, got a source on that?|Network
two|where does the export file come from?|searched
two|what is the source code licence?|searched
two|D'où vient le chiffre de 45 jours ?|Refunds
two|45일은 어디서 나온 거예요?|Refunds
two|where did you get 45 euros from?|never
two|my boss is going to ask, so where did the 45 days come from|Refunds
two|where did you get that the warranty is 45 days|never
two|can I get a refund after 45 days?|searched
passages|where did the 12 euros come from|Reopening
passages|which doc says two approvers?|Reopening
passages|where'd you get 5000 km|Mileage
passages|is the 27 day cap actually written somewhere?|Vacation
passages|where does the 30 days come from?|list
passages|you said claims are due in 30 days, where is that from|Mileage
passages|where did you get the very first thing you told me|Reopening
passages|source for the previous answer, not this one|Mileage
passages|where did you see 25 days of vacation|never
passages|where does the bank file go after that?|searched
passages|back up the part about manager approval|Vacation
passages|where's the stuff about the pension from|never
passages|source for the fifth answer|list
passages|source for what you told me two answers ago|list
unsure|source for [2]?|Working abroad
unsure|show me [3]|Overtime
unsure|where did you get the $2000|On call
unsure|the 10 years, where did that come from?|Payslips
unsure|what's the evidence for 150%|Overtime
unsure|where's the third passage from|Overtime
unsure|source for [7]|never
unsure|quote me the bit about payslips|Payslips
unsure|where did you get that payslips are kept in Paris|never
unsure|source for the second one|list
unsure|[2]|Working abroad
report|where does the 10 GB come from?|Cache
report|what's your source on secrets being encrypted|Secrets
report|got a reference for the lockfile claim?|Lockfile
report|sixteen jobs - where did you find that|Parallel
report|where did the 15 min come from|Password
report|source for what you said about Lima|Region Lima
report|what's your source for the runners?|list
report|where is the cache stored?|searched
report|sources for the report?|list
"""
# Never copy these into the triage examples.
HELD_OUT = """
two|forty-five days? says who|Refunds
two|and the port number, where did you read that|Network
two|not that, the one before. source?|Refunds
two|who told you shipping is free|never
two|can you back up what you said about getting my money back|Refunds
two|where do refunds get paid from?|searched
two|proof for the 45 day window pls|Refunds
two|which doc did the earlier answer come from|Refunds
passages|sorce for the milage rate|Mileage
passages|show me where it says twenty days|Vacation
passages|citation for your second answer please|Mileage
passages|what are you basing the parking bit on|Mileage
passages|where does the 500 error come from?|searched
passages|source of the holiday numbers?|Vacation
unsure|where is [1] from|On call
unsure|where does it say a rotation is two weeks|On call
unsure|where did you get all this?|On call,Working abroad,Overtime
unsure|how do I add a data source for payslips?|searched
report|how do you know it needs python 3.11|Python
report|where is the 7 days number from|Artifacts
report|where did you get 32 jobs|never
report|where do the runner images come from?|searched
report|says who??|Password
"""


async def wrong(agent, wordings):
    """Each wording is asked in a thread of its own."""
    missed = []
    for number, line in enumerate(wordings.strip().splitlines()):
        name, text, expected = line.split("|")
        await replay(agent, name, str(number))
        if (got := outcome(await agent.ask(text, str(number)))) != expected:
            missed.append((text, got))
    return missed


@pytest.fixture
async def agent(start_agent):
    return await start_agent(docs=None)


async def test_a_request_gets_the_claim_that_it_points_at(agent):
    assert await wrong(agent, WORDINGS) == []


async def test_wordings_that_it_was_not_built_from_never_get_another_claims_receipt(agent):
    missed = await wrong(agent, HELD_OUT)
    assert len(missed) <= 3, missed
    assert {got for _, got in missed} <= {"searched", "list"}, missed


async def test_a_long_passage_is_cut_to_the_sentence_with_the_figure_and_a_table_is_not(agent):
    table = "| Plan | Days |\n|---|---|\n| Free | 3 |\n| Team | 60 |"
    await replay(agent, "passages")
    await answer(agent, "t", "answer", "how long are logs kept", {"Logs": table})
    (cited,) = (await agent.ask("where did you get 12 euros?")).citations
    assert cited.quote == "Each reopening costs 12 euros, which appears on the next invoice."
    assert [cited.quote for cited in (await agent.ask("where did you get 60 days?")).citations] == [table]


async def test_a_claim_copied_by_the_model_is_found_whatever_mark_follows_it(agent):
    await replay(agent, "report")
    thread = await agent.services.db.read(read_thread, "terminal:::t")
    for receipt in thread.receipts:
        claim = receipt.citation.claim
        for copied in (claim, f"{claim} [1]", claim.lower()):
            recalled = recall(copied, thread)
            assert (recalled.outcome, {r.citation.section for r in recalled.receipts}) == (
                "found",
                {receipt.citation.section},
            ), copied


async def test_after_a_receipt_a_place_in_the_order_is_enough(each_database, agent):
    await replay(agent, "passages")
    asked = ["source?", "and the one before?", "and the one before that?", "the third one"]
    assert [outcome(await agent.ask(text)) for text in asked] == ["Vacation", "Mileage", "Reopening", "Vacation"]


async def test_after_a_list_the_order_is_the_lists(agent):
    await replay(agent, "passages")
    for asked, chosen, section in [
        ("where does the 30 days come from?", "the second one", "Vacation"),
        ("what's your source for the free coffee?", "the first one", "Reopening"),
    ]:
        assert not (await agent.ask(asked)).citations
        assert outcome(await agent.ask(chosen)) == section


async def test_an_answer_that_cited_nothing_keeps_its_place_in_the_order(agent):
    await answer(agent, "t", "escalation", "is there a charity discount?", {})
    await replay(agent, "two")
    assert outcome(await agent.ask("source for your first answer?")) == "list"
    assert outcome(await agent.ask("source for your second answer?")) == "Refunds"


async def test_the_list_is_short_and_has_every_answer(agent):
    await replay(agent, "report")
    await answer(agent, "t", "answer", "can i reopen a period", {"Reopening": REOPEN})
    listed = await agent.ask("what's your source for the free coffee?")
    assert all(section in listed.text for section in ("Cache", "Password", "Reopening"))
    assert len(listed.text) < 1500


async def test_the_list_leaves_out_what_is_withdrawn_or_out_of_reach(agent):
    refund, _ = await replay(agent, "two")
    await answer(agent, "t", "answer", "how much did we raise", {"Funding": "We raised 9 million."}, collection="board")
    await agent.services.db.write(withdraw, refund, "terminal:::t", "retracted")
    reach = frozenset({"default"})
    listed = await agent.ask("what's your source for the free coffee?", collections=reach)
    assert [word in listed.text for word in ("8443", "45 days", "million", "Funding")] == [True, False, False, False]
    assert "raised" not in (await agent.ask("where did you get 9 million?", collections=reach)).model_dump_json()


async def test_a_failing_embedder_costs_no_receipt(agent, monkeypatch):
    async def fail(texts):
        raise FootnoteError("The embedding server is down.")

    monkeypatch.setattr(agent.services.embedder, "embed_queries", fail)
    await replay(agent, "two")
    asked = ["where does the 45 days figure come from?", "what's your source for the free coffee?"]
    assert [outcome(await agent.ask(text)) for text in asked] == ["Refunds", "never"]


async def test_odd_text_finds_no_claim(agent):
    await replay(agent, "unsure")
    for name in ("terminal:::t", "empty"):
        thread = await agent.services.db.read(read_thread, name)
        for text in (
            "[0]",
            "[999]",
            "step 9",
            "9" * 9000,
            "fifth " * 900,
            "\x00 ² ٣ ½",
            "-.5",
            "one " + "thousand " * 900,
        ):
            assert recall(text, thread).outcome != "found", text


async def test_english_is_not_read_as_another_languages_numbers(agent):
    await answer(agent, "t", "answer", "how long is the trial", {"Trial": "It lasts thirty days — or costs €5."})
    await replay(agent, "two")
    thread = await agent.services.db.read(read_thread, "terminal:::t")
    for text, section in [("source for the 30 days?", "Trial"), ("none of the first answer is sourced", "Trial")]:
        recalled = recall(text, thread, names_a_claim=False)
        assert (recalled.outcome, [each.citation.section for each in recalled.receipts]) == ("found", [section]), text
