"""The chat model: any OpenAI-compatible server, asked for structured output only."""

import asyncio
import json
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import httpx2
import openai
from langchain_core.exceptions import ContextOverflowError, ModelRefusalError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, SecretStr

from agent.core.findings import Finding
from agent.core.meter import Meter
from agent.core.retry import Backoff, Transient, retry_after
from agent.providers.failures import Breaker, CutOff, FailureReason, ModelFailure
from agent.providers.proxy import proxy_for
from agent.settings.providers import OPENAI_URL, ChatModelSettings, Step
from agent.text.plain import one_line, storable
from agent.text.secrets import mask

log = logging.getLogger(__name__)
T = TypeVar("T", bound=BaseModel)

REASONING_MODEL = re.compile(r"(^|/)(gpt-[5-9]|o\d)")
VISION_MODEL = re.compile(r"(^|/)(gpt-(4o|4\.|[5-9])|o[3-9])")
REASONING_TOKENS = 4000
"""Added to a reasoning model's output limit, which counts its thinking too."""
USUAL_TOKENS = 1500
"""The output that one time-out is meant for. A report may be longer, and gets as much more time."""
BACKOFF = Backoff(0.3, 2, tries=2)
MAX_OUTPUT_CHARS = 100_000
"""Far more than any step asks for. Not every server obeys the token limit."""

REMEDIES = {
    FailureReason.TIMEOUT: "Raise FOOTNOTE_MODEL_TIMEOUT, or use a faster model.",
    FailureReason.UNREACHABLE: "Check OPENAI_BASE_URL and that the server is running.",
    FailureReason.RATE_LIMIT: "Wait, or raise the account's rate limit.",
    FailureReason.QUOTA: "Add credit to the account, or raise its spending limit.",
    FailureReason.REJECTED: "Check OPENAI_API_KEY and FOOTNOTE_MODEL; for a refused request, FOOTNOTE_MODEL_OUTPUT, "
    "FOOTNOTE_MODEL_API and FOOTNOTE_MODEL_REASONING_EFFORT.",
    FailureReason.OVERFLOW: "Lower FOOTNOTE_EVIDENCE_CHARS, or give the model a longer context.",
}
OUTPUT_REMEDY = "Try another FOOTNOTE_MODEL_OUTPUT, or a stronger model."


class Ready(BaseModel):
    status: Literal["ready"]


class ChatModel:
    def __init__(self, settings: ChatModelSettings) -> None:
        self._settings = settings
        self._url = settings.openai_base_url or OPENAI_URL
        self._http = httpx2.AsyncClient(
            proxy=proxy_for(self._url), trust_env=False, verify=httpx2.create_ssl_context(), limits=httpx2.Limits()
        )
        self._clients: dict[str, ChatOpenAI] = {}
        self._breakers: dict[str, Breaker] = defaultdict(lambda: Breaker(settings.model_failures, settings.model_pause))

    @property
    def sees_images(self) -> bool:
        chosen = self._settings.model_vision
        return bool(VISION_MODEL.search(self._name("vision"))) if chosen is None else chosen

    async def ask(
        self,
        step: Step,
        schema: type[T],
        messages: Sequence[BaseMessage],
        meter: Meter,
        *,
        max_tokens: int = 700,
        seconds: float | None = None,
    ) -> T:
        """One call, within the model's time-out and `seconds`. Whatever goes wrong is a `ModelFailure`."""
        name = self._name(step)
        breaker = self._breakers[name]
        if not breaker.admit():
            raise ModelFailure(FailureReason.PAUSED)
        timeout = self._settings.model_timeout * max(1, max_tokens / USUAL_TOKENS)
        cut_short = seconds is not None and seconds < timeout
        meter.model_calls += 1
        try:
            result = await self._call(name, schema, messages, meter, max_tokens, min(timeout, seconds or timeout))
        except ModelFailure as failure:
            if not (cut_short and failure.reason is FailureReason.TIMEOUT):  # a spent budget is not the model's fault
                breaker.record(failure.reason)
            meter.record("model", step=step, model=name, failed=failure.reason.value)
            log.warning("The model %s failed (%s). %s", name, failure, REMEDIES.get(failure.reason, OUTPUT_REMEDY))
            raise
        breaker.record(None)
        meter.record("model", step=step, model=name)
        return result

    async def check(self) -> Finding:
        """Send each configured model a request of the shape that answers use."""
        names = sorted({self._settings.model, *self._settings.step_models.values()})
        for name in names:
            try:
                prompt = [HumanMessage('Reply with the status "ready".')]
                await self._call(name, Ready, prompt, Meter(), 50, self._settings.model_timeout)
            except ModelFailure as failure:
                remedy = REMEDIES.get(failure.reason, OUTPUT_REMEDY)
                return Finding("Chat model", "failed", f"{name} failed ({failure}). {remedy}")
        return Finding("Chat model", "ok", f"{', '.join(names)} answered")

    async def close(self) -> None:
        await self._http.aclose()

    def _name(self, step: Step) -> str:
        return self._settings.step_models.get(step, self._settings.model)

    async def _call(
        self, name: str, schema: type[T], messages: Sequence[BaseMessage], meter: Meter, max_tokens: int, seconds: float
    ) -> T:
        function = _without_defaults(convert_to_openai_tool(schema, strict=True)["function"])
        if self._settings.model_output == "json_mode":
            messages = [SystemMessage(f"Reply in JSON of this schema: {json.dumps(function['parameters'])}"), *messages]
        options = self._output_options(function) | self._sampling_options(name, max_tokens)
        try:
            async with asyncio.timeout(seconds):
                message = await BACKOFF.retry(lambda: self._send(name, messages, options))
        except openai.LengthFinishReasonError as error:
            meter.tokens += error.completion.usage.total_tokens if error.completion.usage else 0
            raise CutOff(error.completion.choices[0].message.content or "") from error
        except Exception as error:  # a server that is nearly compatible can make the SDK raise anything
            raise _classify(error) from error
        meter.tokens += message.usage_metadata["total_tokens"] if message.usage_metadata else 0
        return _parse(message, schema)

    async def _send(self, name: str, messages: Sequence[BaseMessage], options: dict[str, Any]) -> AIMessage:
        client = self._clients.get(name) or self._clients.setdefault(name, await asyncio.to_thread(self._client, name))
        try:
            return await client.ainvoke(messages, **options)
        except (openai.RateLimitError, openai.InternalServerError) as error:
            if _classify(error).reason is FailureReason.QUOTA:
                raise
            raise Transient(str(error.status_code), retry_after(error.response.headers)) from error

    def _client(self, name: str) -> ChatOpenAI:
        return ChatOpenAI(
            model=name,
            base_url=self._url,
            api_key=self._settings.openai_api_key or SecretStr("none"),
            timeout=None,  # each call sets its own
            max_retries=0,  # the SDK would retry a spent quota too
            use_responses_api=self._settings.model_api == "responses",
            reasoning_effort=self._settings.model_reasoning_effort,
            http_async_client=self._http,
            http_socket_options=(),
            openai_proxy=None,
        )

    def _output_options(self, function: dict[str, Any]) -> dict[str, Any]:
        match self._settings.model_output:
            case "function_calling":
                choice = {"type": "function", "function": {"name": function["name"]}}
                return {"tools": [{"type": "function", "function": function}], "tool_choice": choice}
            case "json_mode":
                return {"response_format": {"type": "json_object"}}
            case "json_schema":
                shape = {"name": function["name"], "schema": function["parameters"], "strict": True}
                return {"response_format": {"type": "json_schema", "json_schema": shape}}

    def _sampling_options(self, name: str, max_tokens: int) -> dict[str, Any]:
        if REASONING_MODEL.search(name) or self._settings.model_api == "responses":
            return {"max_completion_tokens": max_tokens + REASONING_TOKENS}  # these refuse a temperature
        # LangChain would rename max_tokens to a name that Ollama ignores.
        return {"temperature": 0, "extra_body": {"max_tokens": max_tokens}}


def _without_defaults(schema: Any) -> Any:
    """Strict schemas may have none. They serve the parsing, when a server lets the model skip a field."""
    if isinstance(schema, dict):
        return {key: _without_defaults(value) for key, value in schema.items() if key != "default"}
    return schema


def _parse(message: AIMessage, schema: type[T]) -> T:
    if message.additional_kwargs.get("refusal"):
        raise ModelFailure(FailureReason.REFUSAL)
    if message.response_metadata.get("finish_reason") == "length":
        raise CutOff(message.text)
    try:
        text = message.text  # some servers wrap the object in a code fence
        if len(text) + len(json.dumps(message.tool_calls)) > MAX_OUTPUT_CHARS:
            raise ModelFailure(FailureReason.BROKEN, "its reply is enormous")
        value = (
            message.tool_calls[0]["args"]
            if message.tool_calls
            else json.loads(text[text.index("{") : text.rindex("}") + 1], strict=False)
        )
        return schema.model_validate(_storable(value))
    except (ValueError, RecursionError):
        raise ModelFailure(FailureReason.BROKEN) from None


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item) for item in value]
    return storable(value) if isinstance(value, str) else value


def _classify(error: Exception) -> ModelFailure:
    match error:
        case Transient(__cause__=Exception() as cause):
            return _classify(cause)
        case TimeoutError() | openai.APITimeoutError():
            return ModelFailure(FailureReason.TIMEOUT)
        case ContextOverflowError():
            return ModelFailure(FailureReason.OVERFLOW)
        case openai.BadRequestError() if re.search(r"context[_ ](length|size|window)", f"{error.code} {error}"):
            return ModelFailure(FailureReason.OVERFLOW)  # each server words it differently
        case ModelRefusalError() | openai.ContentFilterFinishReasonError():
            return ModelFailure(FailureReason.REFUSAL)
        case openai.APIStatusError() if re.search("quota|credit_balance|spend_limit", str(error.code)):
            return ModelFailure(FailureReason.QUOTA)
        case openai.RateLimitError():
            return ModelFailure(FailureReason.RATE_LIMIT)
        case openai.APIConnectionError() | openai.InternalServerError():
            return ModelFailure(FailureReason.UNREACHABLE)
        case openai.AuthenticationError():
            return ModelFailure(FailureReason.REJECTED, "the key was refused")
        case openai.APIStatusError():
            said = error.body.get("message", "") if isinstance(error.body, dict) else ""
            return ModelFailure(FailureReason.REJECTED, one_line(mask(f"{error.status_code} {said}"), 200))
    return ModelFailure(FailureReason.BROKEN, type(error).__name__)
