import pytest
from langchain_core.messages import HumanMessage

from agent.core.meter import Meter
from agent.providers.chat import ChatModel, Ready
from agent.providers.failures import Breaker, FailureReason, ModelFailure
from bot.settings import load_settings
from tests.postgres import free_port
from tests.standins.model import Error, Raw

READY = {"status": "ready"}


@pytest.fixture
async def connect(model):
    opened = []

    def connect(**overrides):
        opened.append(ChatModel(load_settings(**overrides)))
        return opened[-1]

    yield connect
    for chat in opened:
        await chat.close()


async def ask(chat, meter=None):
    return await chat.ask("answer", Ready, [HumanMessage("Ready?")], meter or Meter())


@pytest.mark.parametrize("name", ["gpt-5.4-mini", "gpt-5.6-luna", "gpt-6-luna", "openai/o3", "smollm2:1.7b"])
async def test_every_model_gets_a_request_that_it_accepts(connect, name):
    assert (await connect(model=name).check()).state == "ok"


async def test_the_check_sends_the_real_shape_and_names_the_remedy(connect):
    finding = await connect(model="gpt-5.6-luna", model_output="function_calling").check()
    assert finding.state == "failed"
    assert "FOOTNOTE_MODEL_REASONING_EFFORT" in finding.detail
    mended = connect(model="gpt-5.6-luna", model_output="function_calling", model_reasoning_effort="none")
    assert (await mended.check()).state == "ok"


async def test_json_mode_describes_the_schema_and_a_fenced_reply_is_read(connect, model):
    model.script("text", Raw('```json\n{"status": "ready"}\n```'))
    meter = Meter()
    assert (await ask(connect(model_output="json_mode"), meter)).status == "ready"
    assert '"status"' in model.calls[0].prompt
    assert meter.tokens > 0


async def test_a_passing_error_is_retried_once_and_a_spent_quota_never(connect, model):
    chat = connect()
    model.script("Ready", Error(429, "rate_limit_exceeded"), READY, Error(429, "insufficient_quota"))
    await ask(chat)
    for reason in (FailureReason.QUOTA, FailureReason.PAUSED):
        with pytest.raises(ModelFailure) as caught:
            await ask(chat)
        assert caught.value.reason is reason
    assert len(model.calls) == 3


async def test_a_refused_key_is_named_but_not_shown(connect):
    finding = await connect(openai_api_key="sk-wrong-key").check()
    assert "OPENAI_API_KEY" in finding.detail
    assert "sk-wrong" not in finding.detail


async def test_a_loopback_server_bypasses_the_proxy(connect, monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    assert (await connect().check()).state == "ok"


def test_a_failing_model_is_tried_by_one_call_after_each_pause():
    now = [0]
    breaker = Breaker(2, 60, lambda: now[0])
    for failure in (FailureReason.TIMEOUT, FailureReason.BROKEN, FailureReason.TIMEOUT):
        breaker.record(failure)
    assert breaker.admit()
    breaker.record(FailureReason.TIMEOUT)
    assert not breaker.admit()
    now[0] = 61
    assert [breaker.admit(), breaker.admit()] == [True, False]
    breaker.record(None)
    assert breaker.admit()
