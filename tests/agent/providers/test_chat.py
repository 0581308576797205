import os
from typing import Literal

import pytest
from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, Field

from agent.core.meter import Meter
from agent.providers.chat import BLANK_IMAGE, ChatModel, Ready
from agent.providers.failures import Breaker, FailureReason, ModelFailure, Unseen
from bot.settings import load_settings
from tests.postgres import free_port
from tests.standins.model import Error, Raw, cap_of, one_system_message, refuses

READY = {"status": "ready"}


@pytest.fixture
async def connect(model, home):
    home.mkdir()
    opened = []

    def connect(**overrides):
        opened.append(ChatModel(load_settings(**overrides)))
        return opened[-1]

    yield connect
    for chat in opened:
        await chat.close()


class Picks(BaseModel):
    picks: list[Literal["red", "green"]] = Field(json_schema_extra={"minItems": 1, "maxItems": 3})


async def ask(chat, meter=None, schema=Ready, messages=None):
    return await chat.ask("answer", schema, messages or [SystemMessage("Help."), HumanMessage("Go.")], meter or Meter())


async def failure_of(chat, **options):
    with pytest.raises(ModelFailure) as caught:
        await ask(chat, **options)
    return caught.value


def at_most(tokens, message):
    return lambda body: Error(400, None, message) if (cap_of(body) or 0) > tokens else None


VAGUE = "Request contains an invalid argument."
SERVERS = {
    "no temperature": [refuses("temperature", "`temperature` is deprecated for this model.")],
    "another name for the cap": [refuses("max_tokens", "Use 'max_completion_tokens' instead of 'max_tokens'.")],
    "no cap": [refuses("max_tokens", status=422, wrapping="detail"), refuses("max_completion_tokens")],
    "a low cap": [at_most(512, "Input validation error: maxOutputTokens exceeds 512")],
    "no bounds": [refuses("maxItems", "response_format: 'maxItems' is not permitted"), refuses("minItems")],
    "no enum": [refuses("enum", wrapping="list")],
    "no closed objects": [refuses("additionalProperties", 'Unknown name "additional_properties"', wrapping="list")],
    "not strict": [refuses("strict", wrapping="flat")],
    "no schema": [refuses("json_schema", "This response_format type is unavailable now", wrapping="relayed")],
    "JSON mode alone": [refuses("json_schema"), refuses("tool_choice", status=404), one_system_message],
    "text alone": [refuses("response_format", wrapping="ok"), refuses("tools", status=500)],
    "no system message": [refuses("system", "System role not supported", status=500)],
    **{
        f"no {word}, and no reason": [refuses(word, VAGUE)]
        for word in ("temperature", "max_tokens", "maxItems", "enum", "response_format", "system")
    },
    "no reasons at all": [refuses(word, "请求无效") for word in ("temperature", "max_tokens", "json_schema", "tools")],
    "no route for a schema": [refuses("json_schema", "No endpoints can handle the requested parameters.", status=404)],
    "a crash at a schema": [refuses("json_schema", "Failed to initialize samplers", status=500)],
    "a misleading reason": [refuses("minItems", "Invalid request. See the docs on temperature and tools.")],
}


@pytest.mark.parametrize("server", SERVERS)
async def test_what_a_server_accepts_is_learnt_in_one_call_and_known_to_the_next_process(connect, model, server):
    model.rules, meter = SERVERS[server], Meter()
    model.script("Picks", {"picks": ["red"]})
    first = connect(model="ours")
    assert (await ask(first, meter, Picks)).picks == ["red"]
    assert model.refused and meter.model_calls == 1
    model.refused.clear()
    for chat in (first, connect(model="ours")):
        await ask(chat, schema=Picks)
    assert (model.refused, len(model.calls)) == ([], 3)


async def test_only_what_was_refused_is_given_up_and_only_for_that_model(connect, model):
    model.rules = SERVERS["no bounds"][:1]
    await ask(connect(model="ours"), schema=Picks)
    (call,) = model.calls
    assert (call.body["temperature"], call.body["max_tokens"]) == (0, 700)
    assert call.body["response_format"]["json_schema"]["strict"]
    assert call.schema["properties"]["picks"].keys() == {"type", "items", "minItems"}
    model.rules = []
    await ask(connect(model="gpt-4o"), schema=Picks)
    assert "maxItems" in model.calls[-1].schema["properties"]["picks"]


async def test_what_was_learnt_lapses_so_that_a_mended_server_is_used_in_full(connect, model, home):
    model.rules = SERVERS["no schema"]
    await ask(connect(model="ours"))
    model.rules = []
    (note,) = home.glob("dialects/*")
    os.utime(note, (0, 0))
    await ask(connect(model="ours"))
    assert ["response_format" in call.body for call in model.calls] == [False, True]


async def test_a_lapsed_lesson_is_learnt_again_by_the_same_process(connect, model):
    chat, model.rules = connect(model="ours"), SERVERS["no route for a schema"]
    await ask(chat)
    chat.dialects.forget("ours")
    assert (await ask(chat)).status == "ready"


@pytest.mark.parametrize("unguided", [Raw("I pick red."), {"colour": "red"}])
async def test_a_server_that_ignores_the_schema_is_told_it_in_the_prompt(connect, model, unguided):
    class Lenient(BaseModel):
        picks: list[str] = []

    model.ignored = {"response_format", "tools"}
    model.script("text", unguided)
    model.script("Lenient", {"picks": ["red"]})
    chat = connect()
    for _ in range(2):
        assert (await ask(chat, schema=Lenient)).picks == ["red"]
    assert [call.name for call in model.calls] == ["text", "Lenient", "Lenient"]


async def test_other_outputs_are_tried_for_a_model_that_writes_no_json_but_not_at_every_call(connect, model):
    model.script("Ready", lambda call: READY if "tools" in call.body else Raw("Ready!"))
    await ask(connect())
    model.script("Ready", Raw("Ready!"))
    hopeless = connect(model="hopeless")
    await failure_of(hopeless)
    model.calls.clear()
    assert (await failure_of(hopeless)).reason is FailureReason.BROKEN
    assert len(model.calls) == 2


@pytest.mark.parametrize("settings", [{}, {"model_output": "function_calling"}, {"model_api": "responses"}])
@pytest.mark.parametrize("thinks", [698, 9000])
async def test_a_model_that_thinks_within_the_cap_is_given_room(connect, model, thinks, settings):
    model.thinks, chat = thinks, connect(model="ours", **settings)
    await ask(chat)
    model.calls.clear()
    await ask(chat)
    assert len(model.calls) == 1


@pytest.mark.parametrize("message", ["This model's maximum context length is 4096 tokens.", VAGUE])
async def test_room_to_think_yields_to_a_small_context(connect, model, message):
    model.thinks, model.rules = 900, [at_most(2000, message)]
    await ask(connect(model="ours"))
    assert "response_format" in model.calls[-1].body


async def test_a_spent_cap_that_comes_as_an_error_is_raised_and_not_given_up(connect, model):
    spent = Error(400, None, "Could not finish the message because max_tokens or model output limit was reached.")
    model.rules = [lambda body: spent if (cap_of(body) or 9000) < 1000 else None]
    await ask(connect(model="ours"))
    assert [call.body.get("max_tokens") for call in model.calls] == [4700]


@pytest.mark.parametrize("context", [2050, 4096])
async def test_a_reply_to_a_silently_cut_prompt_is_an_overflow(connect, model, context):
    chat, model.context = connect(), context
    failure = await failure_of(chat, messages=[HumanMessage("word " * 4500)])
    assert (failure.reason, "OLLAMA_CONTEXT_LENGTH" in failure.remedy) == ("overflow", True)
    await ask(chat, messages=[HumanMessage("x" * 4 * context)])


@pytest.mark.parametrize("opening", ["<think>", ""])
async def test_thinking_that_is_cut_off_in_the_reply_is_given_room_too(connect, model, opening):
    thoughts = opening + "Is it {" + " ".join(str(n**3) for n in range(400))
    model.script("Ready", lambda call: READY if cap_of(call.body) > 700 else Raw(thoughts, "length"))
    assert (await ask(connect())).status == "ready"


async def test_a_model_that_only_rambles_gets_no_more_room(connect, model):
    model.script("Ready", Raw('{"status": "' + " ".join(str(n**3) for n in range(400)), "length"))
    assert (await failure_of(connect())).reason is FailureReason.TRUNCATED
    assert len(model.calls) == 1


@pytest.mark.parametrize(
    "reply",
    [
        '```json\n{"text": "a </think> b"}\n```',
        '<think>The shape is {text}, so {"text": "draft"} or {"text": "</think>\n{"text": "a </think> b"}',
        'The template opened it. {"text": "draft"}</think>{"text": "a </think> b"}',
        '[THINK]A set {1, 2 and {"text": "draft"}[/THINK] {"text": "a </think> b"} Ask me {more}.',
    ],
)
async def test_the_reply_is_found_among_thoughts_and_remarks(connect, model, reply):
    class Said(BaseModel):
        text: str

    model.script("Said", Raw(reply))
    assert (await ask(connect(), schema=Said)).text == "a </think> b"


async def test_a_draft_in_the_thinking_is_never_the_reply(connect, model):
    model.script("Ready", Raw('<think>Perhaps {"status": "ready"}.</think> I cannot say.'))
    assert (await failure_of(connect())).reason is FailureReason.BROKEN


async def test_the_settings_are_what_is_sent_first(connect, model):
    model.rules, meter = [one_system_message], Meter()
    await ask(connect(model="ours", model_output="json_mode", model_reasoning_effort="low"), meter)
    (call,) = model.calls
    assert (call.body["response_format"], call.body["reasoning_effort"]) == ({"type": "json_object"}, "low")
    assert meter.tokens > 0 and not model.refused


async def test_the_responses_api_is_told_to_store_nothing_even_when_the_server_sent_us_there(connect, model):
    await ask(connect(model_api="responses"))
    await ask(connect(openai_base_url=f"{model.origin}/v1/responses"))
    elsewhere = Error(404, None, "This model is only supported in v1/responses and not in v1/chat/completions.")
    model.rules = [lambda body: None if "input" in body else elsewhere]
    await ask(connect(model="ours"))
    assert [call.body["store"] for call in model.calls] == [False] * 3


@pytest.mark.parametrize("end", ["", "/", "/chat/completions"])
async def test_an_address_keeps_its_api_version(connect, model, end):
    address = f"{model.origin}/openai/deployments/ours{end}?api-version=2024-10-21"
    assert (await ask(connect(openai_base_url=address))).status == "ready"


@pytest.mark.parametrize("wrapping", ["openai", "list", "flat", "detail", "relayed", "ok", "choice"])
async def test_an_error_keeps_its_cause_however_it_is_wrapped(connect, model, wrapping):
    chat = connect(model="ours", model_pause=0)
    for status, message, reason, remedy in [
        (402, "Pay first.", "quota", "credit"),
        (400, "Your credit balance is too low.", "quota", "credit"),
        (429, "You exceeded your current quota.", "rate_limit", "rate limit"),
        (404, "No such model.", "rejected", "FOOTNOTE_MODEL"),
        (400, "The input token count (9) exceeds the maximum allowed (8).", "overflow", "FOOTNOTE_EVIDENCE_CHARS"),
        (400, "API key not valid.", "rejected", "OPENAI_API_KEY"),
    ]:
        model.script("Ready", Error(status, None, message, retry_after=900, wrapping=wrapping))
        failure = await failure_of(chat)
        assert (failure.reason, remedy in failure.remedy) == (reason, True)
        assert message in failure.detail or remedy == "OPENAI_API_KEY"
    assert len(model.calls) == 7  # the 404 is tried without the schema too


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (Error(400, "content_filter", "The response was filtered."), "refusal"),
        (Error(403, None, "Your input was flagged by moderation."), "refusal"),
        (Error(400, None, "We do not like this."), "rejected"),
        (Error(429), "rate_limit"),
    ],
)
async def test_refused_prompts_pause_the_model_for_nobody_and_teach_nothing(connect, model, error, reason):
    chat = connect(model="ours", model_failures=1)
    model.script("Ready", error)
    assert (await failure_of(chat)).reason == reason
    model.script("Ready", READY)
    await ask(chat)
    assert model.calls[-1].body == model.calls[0].body


async def test_a_filter_in_unknown_words_is_sent_the_prompt_only_twice_and_named_in_the_remedy(connect, model):
    model.rules = [refuses("Go.", "Content Exists Risk")]
    assert "filter" in (await failure_of(connect(model="ours"))).remedy
    assert len(model.refused) == 2


async def test_a_filter_is_known_by_the_reason_for_finishing(connect, model):
    model.script("Ready", Raw(None, "content_filter: PROHIBITED_CONTENT"))
    assert (await failure_of(connect())).reason is FailureReason.REFUSAL


@pytest.mark.parametrize("lasts", [1, 2, 7])
async def test_a_passing_fault_teaches_nothing(connect, model, lasts):
    chat = connect(model="ours")
    model.rules = [lambda _: Error(400, None, "Provider returned error") if len(model.refused) < lasts else None]
    await ask(chat)
    assert not chat.dialects.of("ours").without


async def test_a_prompt_that_one_output_cannot_serve_is_answered_and_teaches_nothing(connect, model):
    chat, failed = connect(model="ours"), Error(400, None, "Generated JSON does not match the expected schema.")
    model.rules = [lambda body: failed if "Odd." in str(body) and "response_format" in body else None]
    await ask(chat)
    await ask(chat, messages=[HumanMessage("Odd.")])
    assert not chat.dialects.of("ours").without


async def test_a_rate_limit_is_waited_out_if_there_is_time_and_the_server_left_alone_if_not(connect, model):
    chat = connect()
    model.script("Ready", *[Error(429, retry_after=0.01)] * 3, READY, Error(429, retry_after=50))
    await ask(chat)
    for _ in range(2):
        assert (await failure_of(chat)).reason is FailureReason.RATE_LIMIT
    assert len(model.calls) == 5


async def test_whether_a_model_sees_is_learnt_and_one_bad_image_does_not_decide_it(connect, model):
    chat, image = connect(model="ours", model_failures=1), "data:image/png;base64,AAAA"
    shown = [HumanMessage([{"type": "image_url", "image_url": {"url": image}}])]
    for rule, sees in [(refuses(image, "Invalid image."), True), (refuses("image_url", status=500), False)]:
        model.rules = [rule]
        assert isinstance(await failure_of(chat, messages=shown), Unseen)
        assert chat.sees_images == sees
    assert connect(model="ours", model_vision=True).sees_images
    await ask(chat)


async def test_a_screenshot_that_crashes_the_server_pauses_nobody(connect, model):
    chat, model.rules = connect(model_failures=1), [refuses("image_url", "Oops.", status=500)]
    await failure_of(chat, messages=[HumanMessage([{"type": "image_url", "image_url": {"url": BLANK_IMAGE}}])])
    assert (await ask(chat)).status == "ready"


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
        breaker.record(ModelFailure(failure))
    assert breaker.admit()
    breaker.record(ModelFailure(FailureReason.TIMEOUT))
    assert not breaker.admit()
    now[0] = 61
    assert [breaker.admit(), breaker.admit()] == [True, False]
    breaker.record(None)
    assert breaker.admit()
