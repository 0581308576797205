"""A turn's search: the operator's glossary, a local model that fails, and what counts as a gap."""

import uuid

import pytest
import sqlalchemy as sa

from agent.core.request import ConversationRef
from agent.storage.tables.conversations import turns
from tests.saved_answers import save_answer
from tests.standins.embeddings import EmbeddingServer
from tests.standins.model import Error, decides, writes

KEPT = "How long are payslips kept?"
FACT = ("Payslips are kept for 10 years.", "10 years")


async def is_gap(agent, text, **fields):
    turn = uuid.uuid4().hex
    await agent.ask(text, turn, id=turn, **fields)
    return await agent.services.db.read(lambda connection: connection.scalar(sa.select(turns.c.gap).filter_by(id=turn)))


async def test_search_uses_the_glossary_of_the_installation_and_of_its_own_channel(start_agent):
    agent = await start_agent(
        instructions="Be brief. zorp = payslips.", channels={"C1": {"instructions": "klim = free trial"}}
    )

    async def sections(text, channel):
        reply = await agent.ask(text, place=ConversationRef("slack", "T1", channel, text))
        return [citation.section for citation in reply.citations if reply.kind == "answer"][:1]

    assert await sections("Where do I find my zorp?", "C2") == ["Payslips"]
    assert await sections("How long is the KLIM?", "C1") == ["Plans"]
    assert await sections("How long is the KLIM?", "C2") != ["Plans"]


@pytest.mark.parametrize("quote_only", [False, True], ids=["written", "quoted"])
async def test_with_its_embedder_away_a_turn_finds_documents_and_saved_answers_by_their_words(
    start_agent, model, quote_only
):
    async with EmbeddingServer() as server:
        agent = await start_agent(**server.settings())
        saved = "Do you offer a discount for charities?", "Charities get a discount of 40%."
        await agent.services.db.write(save_answer, agent.services.settings, *saved)
        server.refuse = 400
        for question, fact in [(KEPT, FACT[0]), saved]:
            assert fact in (await agent.ask(question, quote_only=quote_only)).text
        assert (await agent.ask("and who told you about charities?", quote_only=quote_only)).text


@pytest.mark.parametrize("quote_only", [False, True], ids=["written", "quoted"])
async def test_a_reranker_that_cannot_load_leaves_the_search_to_the_rest(start_agent, model, tmp_path, quote_only):
    (broken := tmp_path / "reranker").mkdir()
    for name in ("model.onnx", "tokenizer.json"):
        (broken / name).write_text("damaged")
    agent = await start_agent(reranker_model=str(broken))
    assert FACT[0] in (await agent.ask(KEPT, quote_only=quote_only)).text
    assert (await agent.services.retriever.check()).state == "failed"


async def test_a_gap_is_only_what_the_documents_lack(start_agent, model):
    agent = await start_agent()
    for number, (decision, gap) in enumerate(
        [
            (decides("not_found"), True),
            (writes(FACT, coverage="partial"), True),
            (writes(FACT), False),
            (writes(("Payslips are kept for 99 years.", FACT[1])), False),
            (Error(400), False),
            *((decides(action), False) for action in ("hand_over", "person", "ask", "chat", "decline")),
        ]
    ):
        model.script("Decision", decision)
        assert [await is_gap(agent, KEPT, unprompted=quiet) for quiet in (False, True)] == [gap, gap], number


async def test_with_no_model_a_passage_that_it_dared_not_give_is_no_gap(start_agent):
    agent = await start_agent(answer_threshold=0.95)
    assert await is_gap(agent, "How do I set up a pension contribution?")
    for text in ("Can I get my money back on a yearly plan?", "it doesn't work", "write me a poem about cats"):
        assert not await is_gap(agent, text), text
