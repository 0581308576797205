"""Threads that release 0.1.0 left in mid-work. It wrote the fixture itself, against the stand-in model."""

import pytest

from agent.runtime.services import open_services
from bot.settings import load_settings
from tests.asking import Agent
from tests.fixtures.make_release import FOLDER, unpack
from tests.standins.model import decides
from tests.workflows import NURSE, TOPIC, play_novelist, play_researcher, profile


@pytest.fixture
async def agent(home, model):
    unpack(FOLDER / "unfinished-0.1.0", home)
    play_researcher(model), play_novelist(model)
    async with open_services(load_settings()) as services:
        yield Agent(services)


async def test_a_waiting_plan_goes_ahead(agent, model):
    reply = await agent.ask("go ahead", "plan")

    assert (reply.kind, reply.mode, reply.research["effort"]) == ("report", "written", "deep")
    assert not model.asked("Plan")


async def test_a_persona_is_revised(agent, model):
    model.script("Decision", decides("revise_persona"))
    model.script("Profile", profile("age", age=60, job="pilot"))
    persona = (await agent.ask("make her 60", "persona")).persona

    assert (persona["age"], persona["job"], persona["mode"]) == (60, "nurse", "shop")


@pytest.mark.parametrize(
    ("thread", "text", "kind", "not_again"),
    [
        ("writing", TOPIC, "answer", None),
        ("rewriting", "Do you offer a charity discount?", "escalation", None),
        ("reporting", f"research: --effort quick {TOPIC}", "report", "SourceSummary"),
        ("imagining", f"persona: --mode shop {NURSE}", "persona", "Character"),
    ],
)
async def test_a_turn_that_was_cut_off_is_finished_and_its_thread_goes_on(agent, model, thread, text, kind, not_again):
    reply = await agent.ask(text, thread, id=thread)

    assert (reply.kind, model.asked(not_again)) == (kind, [])
    assert "30 days" in (await agent.ask("Can I reopen a closed period?", thread)).text
    [saved] = await agent.saved(thread)
    assert [said.text for said in saved.checkpoint["channel_values"]["messages"]].count(text) == 1
