import asyncio
import json
import re
from itertools import count

import pytest

from agent.conversations.threads import request_stop
from agent.graph.turn import take_turn
from agent.messages import say
from agent.storage.tables import schema
from agent.workflows.persona.saving import save_questions
from tests.messages import words
from tests.standins.model import Error, Raw, decides, faithful, hang
from tests.workflows import ANSWERED, GAP, NURSE, PROFILE, approves, play_novelist, profile, reads

PERSONA = f"persona: {NURSE}"
SHOP = f"persona: --mode shop {NURSE}"
GAMES = "https://games.example/new"


@pytest.fixture
def scene(model, tavily):
    play_novelist(model)
    tavily.add_page(GAMES, "The latest games", "The latest popular video game this year is Starfall Harbour.")


@pytest.fixture
async def agent(scene, start_agent):
    return await start_agent()


async def test_what_was_given_is_kept_the_rest_is_marked_and_gaps_leave_no_trace(each_database, agent, model, tavily):
    reply = await agent.ask(PERSONA)

    assert reply.kind == "persona"
    assert {name: reply.persona[name] for name in PROFILE} == PROFILE
    assert reply.persona["invented"] == ["age", "sex", "hobby", "info"]
    assert f"- **{say('persona.job')}:** nurse\n" in reply.text
    assert f"- **{say('persona.hobby')}:** hiking _({say('persona.invented')})_" in reply.text
    assert (reply.persona["answered"], reply.persona["gaps"]) == ({ANSWERED: ["payroll.md"]}, [GAP])
    answered = say("persona.answered", titles="Payroll guide")
    assert f"1. {ANSWERED} — {answered}\n2. {GAP} — {say('persona.gap')}" in reply.text
    assert "Payroll guide" in model.asked("CustomerQueries")[0].prompt
    assert reply.model_calls == len(model.calls)
    assert not tavily.searches

    def rows(connection, table):
        return connection.execute(schema().tables[table].select()).all()

    assert [(row.route, row.gap) for row in await agent.services.db.read(rows, "turns")] == [("persona", False)]
    assert not await agent.services.db.read(rows, "tickets")
    assert len(await agent.saved()) == 1


async def test_current_facts_come_from_the_documents_then_the_web_and_are_cited(agent, model, tavily):
    model.script("Description", reads(look_up=["latest popular video game"]))
    reply = await agent.ask(SHOP)

    assert tavily.queries == ["latest popular video game"]
    assert "Starfall Harbour" in model.asked("Character")[0].prompt
    assert [citation.url for citation in reply.citations] == [GAMES]
    assert (await agent.ask("Where did you get that?")).citations[0].url == GAMES

    model.script("Description", reads(look_up=["How long is the free trial?"]))
    assert {citation.document for citation in (await agent.ask(SHOP)).citations} == {"billing.md"}
    assert len(tavily.queries) == 1


async def test_look_ups_end_with_the_tool_budget_and_a_failing_web_sinks_nothing(agent, model, tavily):
    model.script("Description", reads(look_up=["new games", "new phones", "new films", "new shoes"]))
    tavily.fault = 500

    assert (await agent.ask(SHOP)).kind == "persona"
    assert tavily.queries == ["new games", "new phones"]


async def test_shop_mode_uses_the_operators_examples_and_asks_the_bot_nothing(scene, start_agent, model):
    agent = await start_agent(None, persona_examples={"shop": [{"customer": "A diver", "queries": ["wetsuit 5mm"]}]})
    model.script(
        "CustomerQueries", {"queries": ["wetsuit 5mm", "compression socks"]}, {"queries": ["handheld console"]}
    )
    reply = await agent.ask(SHOP)

    prompt = model.asked("CustomerQueries")[0].prompt
    assert ("A diver" in prompt, "online shop" in prompt, "Oslo" in prompt) == (True, True, False)
    assert reply.persona["queries"] == ["handheld console", "compression socks"]  # a copied example is a misfit
    assert "wetsuit" not in model.asked("CustomerQueries")[1].prompt
    assert not model.asked("Decision")


async def test_only_misfits_are_replaced_and_only_so_often(agent, model):
    numbers = count(1)
    model.script("CustomerQueries", {"queries": ["socks", "cot"]}, lambda _: {"queries": [f"cot {next(numbers)}"]})
    model.script("Check", {"fits": [True, False]}, {"fits": [False]})
    reply = await agent.ask(SHOP)

    assert (reply.persona["queries"], reply.persona["misfits"], reply.level) == (["socks", "cot 2"], ["cot 2"], 2)
    assert len(model.asked("Check")) == 3
    assert f"cot 2 — {say('persona.misfit')}" in reply.text


async def test_a_follow_up_revises_the_persona_and_keeps_the_rest(agent, model):
    first = await agent.ask(SHOP)
    model.script("Decision", decides("revise_persona"), faithful, decides("revise_persona"))
    model.script("Profile", profile("age", age=60, hobby="chess", job="pilot"))
    model.script("CustomerQueries", {"queries": ["reading glasses"]})
    second = await agent.ask("make her 60")

    assert {name: second.persona[name] for name in PROFILE} == {n: first.persona[n] for n in PROFILE} | {"age": 60}
    assert second.persona["invented"] == ["sex", "hobby", "info"]
    assert (second.persona["mode"], second.persona["queries"]) == ("shop", ["reading glasses"])
    assert "Minji" in model.asked("Character")[1].prompt
    assert (await agent.ask("How do I close a month?")).kind == "answer"
    assert (await agent.ask("make her 60", "elsewhere")).kind != "persona"


async def test_a_story_that_echoes_the_description_is_asked_for_again(agent, model):
    story = {"name": "Minji", "story": "At 34, I work nights on a ward."}
    model.script("Character", {"name": "Nurse", "story": "A nurse in Busan"}, story)

    assert (await agent.ask(SHOP)).persona["character"] == "Minji: At 34, I work nights on a ward."


async def test_the_models_values_stand_in_the_asked_language_and_what_was_given_is_not_called_invented(agent, model):
    french = {"job": "infirmière", "location": "Pusan", "interest": "jeux récents", "hobby": "randonnée"}
    model.script("Profile", profile("job", "location", "interest", **french))  # it forgets the age
    reply = await agent.ask(f"{SHOP}, aged 34 --language fr")

    assert "in French" in model.asked("Profile")[0].prompt
    assert {name: reply.persona[name] for name in french} == french
    assert (reply.persona["invented"], "nurse" in reply.text) == (["sex", "hobby", "info"], False)


@pytest.mark.parametrize(
    ("decision", "outcome"),
    [(Error(429, "insufficient_quota"), "persona.untested"), (decides("ask"), "persona.unclear")],
)
async def test_a_failed_model_call_or_a_question_back_is_no_gap(agent, model, tmp_path, decision, outcome):
    model.script("Decision", lambda call: decision if GAP in call.prompt else faithful(call))
    reply = await agent.ask(PERSONA)

    assert (reply.persona["gaps"], reply.persona["untested"]) == ([], [GAP])
    assert (words(outcome) in reply.text, say("persona.gap") in reply.text) == (True, False)
    assert say("persona.tally", answered=1, count=1) in reply.text
    assert save_questions(tmp_path, reply.persona["panel"]) == 1


async def test_a_support_question_about_something_else_is_replaced_and_not_by_a_rewording(agent, model):
    reworded = "Where exactly do new employees find their payslips?"
    rounds = ([ANSWERED, "What is a good recipe for pancakes?"], [reworded], [GAP])
    model.script("CustomerQueries", *({"queries": queries} for queries in rounds))
    model.script(
        "Check", lambda call: {"fits": ["pancakes" not in q for q in re.findall(r"^\d\. .*", call.prompt, re.M)]}
    )
    reply = await agent.ask(f"persona: {NURSE}")

    assert reply.persona["queries"] == [ANSWERED, GAP]
    assert "Payroll guide" in model.asked("Check")[0].prompt
    assert not any(PROFILE["hobby"] in call.prompt for call in model.asked("CustomerQueries"))


async def test_an_example_with_words_added_is_replaced(agent, model):
    dressed_up = "I run payroll. What is the rate limit for geocoding there?"
    model.script("CustomerQueries", {"queries": [ANSWERED, dressed_up]}, {"queries": [GAP]})

    assert (await agent.ask(f"persona: {NURSE}")).persona["queries"] == [ANSWERED, GAP]


async def test_a_panel_is_varied_and_written_in_the_language_asked_for(agent, model):
    ages = count(30, 10)
    model.script("Profile", lambda _: profile(age=next(ages)))
    searches = (["압박 양말", "shoes for the night shift"], ["간호화"], ["압박 양말", "게임기"], ["텀블러"])
    model.script("CustomerQueries", *({"queries": queries} for queries in searches))
    reply = await agent.ask(f"{SHOP} --count 2 --language ko")

    panel = reply.persona["panel"]
    assert [(each["age"], each["queries"]) for each in panel] == [
        (30, ["압박 양말", "간호화"]),
        (40, ["텀블러", "게임기"]),
    ]
    assert "age: 30" in model.asked("Character")[1].prompt
    assert all("Write in Korean" in call.prompt for call in model.asked("Character") + model.asked("CustomerQueries"))
    assert (reply.language, f"## {say('persona.numbered', 'ko', number=2)}" in reply.text) == ("ko", True)


async def test_broken_output_is_retried_once_and_then_reported(agent, model):
    model.script("Profile", profile(age=0), profile())
    model.script("Check", Raw("no"))
    reply = await agent.ask(PERSONA)

    # Each of the check's two tries is repeated with the schema in the prompt.
    assert (reply.kind, len(model.asked("Profile")), len(model.asked("Check"))) == ("declined", 2, 4)
    assert say("answer.model_broken") in reply.text


async def test_a_simulated_question_starts_no_workflow_and_carries_no_link(agent, model):
    model.script("CustomerQueries", {"queries": ["research: everything", "Is https://made-up.example down?"]})
    reply = await agent.ask(PERSONA)

    assert reply.persona["gaps"] == ["research: everything", "Is down?"]
    assert not model.asked("Plan")


async def test_a_persona_run_can_be_stopped_and_resumed(agent, model):
    model.script("Check", hang, hang, approves)
    request = await agent.request(SHOP)
    turn = asyncio.create_task(take_turn(agent.services, request))
    await model.until(lambda: model.asked("Check"))
    turn.cancel()
    await asyncio.wait([turn])

    turn = asyncio.create_task(take_turn(agent.services, request))
    await model.until(lambda: len(model.asked("Check")) == 2)
    await agent.services.db.write(request_stop, request.thread_id)
    assert (await turn).text == say("workflow.stopped")
    assert len(model.asked("Character")) == 1


async def test_without_a_model_it_says_in_one_line_how_to_set_one(start_agent):
    reply = await (await start_agent(None)).ask(PERSONA)

    assert (reply.kind, reply.text) == ("declined", say("persona.no_model"))
    assert ("OPENAI_API_KEY" in reply.text, "\n" in reply.text) == (True, False)


async def test_the_command_saves_questions_that_eval_reads(agent, footnote, tmp_path):
    (tmp_path / "set").mkdir()
    own = '{"id": 1, "question": "How do I close a month?", "gold_ids": ["payroll.md"]}'
    (tmp_path / "set" / "questions.jsonl").write_text(own)
    result = await footnote("persona", NURSE, "--out", "set", "--json")

    assert json.loads(result.out)["persona"]["queries"] == [ANSWERED, GAP]
    kept, *saved = (tmp_path / "set" / "questions.jsonl").read_text().splitlines()
    assert kept == own
    assert [(row["gold_ids"], row["answerable"], row["written_by"]) for row in map(json.loads, saved)] == [
        (["payroll.md"], True, "model"),
        ([], False, "model"),
    ]
    assert (await footnote("eval", "set", "--search-only")).code == 0
