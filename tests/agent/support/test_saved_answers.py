import pytest

from agent.conversations.threads import terminal_place
from agent.core.identity import Actor
from agent.knowledge.access import own_collection
from agent.messages import say
from agent.support.saved_answers import store as answer_store
from agent.support.saved_answers.drafts import FaqEntry
from tests.saved_answers import save_answer

QUESTION, ANSWER = "Do you offer a discount for charities?", "Yes, 40%. Email sales with your registration number."
OWN = frozenset({"default", own_collection(terminal_place(""))})


@pytest.fixture
async def agent(start_agent):
    agent = await start_agent(docs=None)
    await agent.write(prices="# Prices\n\nThe Team plan costs 12 euros for each user. Annual billing takes 10% off.")
    await agent.services.db.write(save_answer, agent.services.settings, QUESTION, ANSWER)
    return agent


async def cited(agent, question, collections=OWN):
    reply = await agent.ask(question, thread_id=None, collections=collections)
    return {citation.document for citation in reply.citations}


async def test_it_serves_other_words_and_not_a_question_that_only_looks_alike(agent):
    assert await cited(agent, "Is it cheaper for non-profits?") == {"staff-answer-1"}
    assert "staff-answer-1" not in await cited(agent, "Do you offer a discount for students?")
    assert await cited(agent, "How much does the Team plan cost?") == {"prices.md"}


async def test_it_is_read_elsewhere_only_once_widened_and_nowhere_once_removed(agent):
    db, settings, elsewhere = agent.services.db, agent.services.settings, frozenset({"default"})
    assert "staff-answer-1" not in await cited(agent, QUESTION, elsewhere)
    await db.write(answer_store.widen, settings, 1, "default")
    assert await cited(agent, QUESTION, elsewhere) == {"staff-answer-1"}
    assert await cited(agent, QUESTION, OWN - elsewhere) == {"staff-answer-1"}
    await db.write(answer_store.remove, 1)
    assert "staff-answer-1" not in await cited(agent, QUESTION, None)


async def test_an_edited_answer_serves_its_new_question_under_its_new_author(agent):
    await cited(agent, QUESTION)
    entry = FaqEntry("Where can I park my bike?", "In the basement.")
    await agent.services.db.write(answer_store.revise, agent.services.settings, 1, entry, Actor("terminal", "Bo"))
    [citation] = (await agent.ask("Is there somewhere to leave a bicycle?")).citations
    assert citation.quote == "In the basement."
    assert citation.section.startswith(say("learning.byline", author="Bo", date="2"))
