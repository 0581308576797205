import pytest

from agent.answer.model_check import check_models
from agent.providers.chat import ChatModel
from bot.settings import load_settings
from tests.standins.model import Error, decides, refuses


@pytest.fixture
def check(model):
    async def check(**overrides):
        settings = load_settings(**{"model": "ours"} | overrides)
        chat = ChatModel(settings)
        try:
            return await check_models(chat, settings)
        finally:
            await chat.close()

    return check


async def test_each_model_gets_the_request_that_answers_use(check, model):
    model.rules, model.thinks = [refuses("temperature"), refuses("maxItems")], 490
    found = await check(evidence_chars=2000, step_models={"report": "other"})
    assert [(finding.state, finding.detail.split()[0]) for finding in found] == [("ok", "ours"), ("ok", "other")]
    assert {call.name for call in model.calls} == {"Decision"}


@pytest.mark.parametrize(("counts", "reads"), [(True, True), (True, False), (False, True)])
async def test_a_server_that_drops_the_start_of_a_prompt_is_found_out(check, model, counts, reads):
    model.context, model.counts_tokens = 4096, counts
    if not reads:
        model.script("Decision", decides("not_found"))
    (finding,) = await check()
    assert finding.state == ("failed" if counts else "warning")
    assert "OLLAMA_CONTEXT_LENGTH" in finding.detail
    assert (await check(evidence_chars=6000))[0].state == "ok"


async def test_a_server_that_refuses_a_long_prompt_is_a_warning(check, model):
    model.rules = [lambda body: Error(400, None, "prompt is too long") if len(str(body)) > 16_000 else None]
    (finding,) = await check()
    assert (finding.state, "FOOTNOTE_EVIDENCE_CHARS" in finding.detail) == ("warning", True)


@pytest.mark.parametrize(
    ("setting", "value", "word"),
    [("model_output", "function_calling", "tools"), ("model_reasoning_effort", "low", "reasoning_effort")],
)
async def test_a_setting_that_the_server_refuses_is_named(check, model, setting, value, word):
    model.rules = [refuses(word)]
    (finding,) = await check(**{setting: value})
    assert (finding.state, f"FOOTNOTE_{setting.upper()}" in finding.detail) == ("warning", True)
