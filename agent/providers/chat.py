"""The chat model: any OpenAI-compatible server, asked for structured output only."""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

import httpx2
import openai
from langchain_core.exceptions import ModelRefusalError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, SecretStr

from agent.core.findings import Finding
from agent.core.meter import Meter
from agent.core.retry import Backoff
from agent.providers.address import Address
from agent.providers.dialect import Dialect, Schema
from agent.providers.dialect_notes import DialectNotes
from agent.providers.failures import BadRequest, Breaker, CutOff, FailureReason, ModelFailure, Unseen
from agent.providers.model_output import parse
from agent.providers.proxy import proxy_for
from agent.providers.server_errors import ServerError, raise_for_error
from agent.settings import Settings
from agent.settings.providers import OPENAI_URL, Step

log = logging.getLogger(__name__)
T = TypeVar("T", bound=BaseModel)

USUAL_TOKENS = 1500
"""The output that one time-out is meant for. A report may be longer, and gets as much more time."""
CLOCK_SLACK = 0.05
BACKOFF = Backoff(0.3, 2, tries=2)
INVITED_TRIES = 4
"""When the server says how long to wait."""

BLANK_IMAGE = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQAAAACCEkxzAAAAEklEQVR42mP4DwUMo4xRBukMAOPT/hAC2mzjAAAAAElFTkSuQmCC"
)
BE_READY = 'Reply with the status "ready".'


class Ready(BaseModel):
    status: Literal["ready"]


@dataclass
class _Call(Generic[T]):
    name: str
    schema: type[T]
    messages: Sequence[BaseMessage]
    meter: Meter
    max_tokens: int
    timeout: float
    """Of each request."""
    deadline: float = math.inf
    replies: int = 0
    prompt_tokens: int = 0

    @cached_property
    def function(self) -> Schema:
        return dict(convert_to_openai_tool(self.schema, strict=True)["function"])

    @property
    def has_image(self) -> bool:
        return any(part["type"] == "image" for message in self.messages for part in message.content_blocks)

    @property
    def seconds(self) -> float:
        """For the next request."""
        return min(self.timeout, self.deadline - time.monotonic())


class ChatModel:
    def __init__(self, settings: Settings) -> None:
        self._address = Address.of(settings.openai_base_url or OPENAI_URL)
        if self._address.route == "responses":
            settings = settings.model_copy(update={"model_api": "responses"})
        self._settings = settings
        self._http = httpx2.AsyncClient(
            proxy=proxy_for(self._address.base),
            trust_env=False,
            verify=httpx2.create_ssl_context(),
            limits=httpx2.Limits(),
            event_hooks={"response": [_raise_for_error]},
        )
        self.dialects = DialectNotes(settings)
        self._clients: dict[tuple[str, bool], ChatOpenAI] = {}
        self._breakers: dict[str, Breaker] = defaultdict(lambda: Breaker(settings.model_failures, settings.model_pause))
        self._limited_until: dict[str, float] = defaultdict(float)
        self._settled: set[str] = set()
        """The models for which one way to get JSON has worked, or all have failed."""

    @property
    def sees_images(self) -> bool:
        chosen = self._settings.model_vision
        return "images" not in self.dialects.of(self.name("vision")).without if chosen is None else chosen

    def name(self, step: Step) -> str:
        return self._settings.step_models.get(step, self._settings.model)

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
        """One call, within `seconds`, in a form that the server accepts. Whatever goes wrong is a `ModelFailure`."""
        name = self.name(step)
        breaker = self._breakers[name]
        if not breaker.admit():
            raise ModelFailure(FailureReason.PAUSED)
        timeout = self._settings.model_timeout * max(1, max_tokens / USUAL_TOKENS)
        call = _Call(name, schema, messages, meter, max_tokens, timeout, time.monotonic() + (seconds or math.inf))
        try:
            result = await self._negotiate(call)
        except ModelFailure as failure:
            cut_short = call.seconds < CLOCK_SLACK
            if not (cut_short and failure.reason is FailureReason.TIMEOUT):  # a spent budget is not the model's fault
                breaker.record(failure)
            meter.record("model", step=step, model=name, failed=failure.reason.value)
            log.warning("The model %s failed (%s). %s", name, failure, failure.remedy)
            if isinstance(failure, Unseen) and self._settings.model_vision is None:
                await self._test_sight(call)
            raise
        finally:
            meter.model_calls += max(1, call.replies)
        breaker.record(None)
        meter.record("model", step=step, model=name, prompt_tokens=call.prompt_tokens)
        return result

    async def check(self) -> Finding:
        """Send each configured model a tiny request, which also learns most of its dialect before anyone asks."""
        names = sorted({self._settings.model, *self._settings.step_models.values()})
        for name in names:
            try:
                prompt = [HumanMessage(BE_READY)]
                await self._negotiate(_Call(name, Ready, prompt, Meter(), 50, self._settings.model_timeout))
            except ModelFailure as failure:
                return Finding("Chat model", "failed", f"{name} failed ({failure}). {failure.remedy}")
            self._settled.discard(name)  # a model can get this reply right with no schema
        return Finding("Chat model", "ok", f"{', '.join(names)} answered")

    async def close(self) -> None:
        await self._http.aclose()

    async def _negotiate(self, call: _Call[T]) -> T:
        """Each try gives up a part of the request, so it ends. Only a form that has worked is remembered."""
        known = dialect = self.dialects.of(call.name)
        plainer: Dialect | None
        while True:
            try:
                result = parse(await self._reply(call, dialect), call.schema, was_told=dialect.tells_schema)
            except ServerError as error:
                plainer = dialect.after_refusal(error, call.function)
                if not plainer and call.has_image and error.is_about_images:
                    raise Unseen(str(error)) from error
                if not plainer and error.is_bad_request:
                    plainer = dialect.after_unexplained(call.function)
                if not plainer:
                    raise _failure(error, call) from error
            except CutOff as failure:
                if not (failure.was_thinking(call.max_tokens) and (plainer := dialect.after_thinking())):
                    raise
            except ModelFailure as failure:
                if failure.reason is not FailureReason.BROKEN:
                    raise
                if not (plainer := dialect.after_broken(explore=call.name not in self._settled)):
                    self._settled.add(call.name)
                    raise
            else:
                self._settled.add(call.name)
                if learnt := sorted(dialect.without - known.without):
                    self.dialects.add(call.name, *dialect.without)
                    call.meter.record("dialect", model=call.name, without=learnt)
                return result
            dialect = plainer

    async def _test_sight(self, refused: _Call[Any]) -> None:
        """The image may have been at fault, so a sound one decides."""
        parts: list[Any] = [
            {"type": "text", "text": BE_READY},
            {"type": "image_url", "image_url": {"url": BLANK_IMAGE}},
        ]
        call = _Call(refused.name, Ready, [HumanMessage(parts)], refused.meter, 50, refused.timeout, refused.deadline)
        with suppress(ModelFailure):
            try:
                await self._negotiate(call)
            except Unseen:
                self.dialects.add(call.name, "images")

    async def _reply(self, call: _Call[Any], dialect: Dialect) -> AIMessage:
        """Waits out a passing error, for as long as the server asks if there is the time. Other calls wait too."""
        wait = self._limited_until[call.name] - time.monotonic()
        if wait > max(call.seconds, 0):
            raise ModelFailure(FailureReason.RATE_LIMIT, f"the server asked to be left alone for {wait:.0f} s more")
        tries = 0
        while True:
            await asyncio.sleep(wait)
            try:
                return await self._send(call, dialect)
            except ServerError as error:
                tries += 1
                wait = BACKOFF.delay(tries, error.after)
                if error.after and error.reason is FailureReason.RATE_LIMIT:
                    self._limited_until[call.name] = time.monotonic() + min(wait, self._settings.model_pause)
                most = INVITED_TRIES if error.after else BACKOFF.tries
                if not error.may_pass or tries >= most or wait >= call.seconds:
                    raise

    async def _send(self, call: _Call[Any], dialect: Dialect) -> AIMessage:
        key = call.name, dialect.uses_responses
        client = self._clients.get(key) or self._clients.setdefault(key, await asyncio.to_thread(self._client, *key))
        messages, options = (
            dialect.messages(call.messages, call.function),
            dialect.options(call.function, call.max_tokens),
        )
        try:
            async with asyncio.timeout(call.seconds):
                message = await client.ainvoke(messages, **options)
        except ServerError:
            raise
        except openai.LengthFinishReasonError as error:
            message = _unfinished(error.completion)
        except (TimeoutError, openai.APITimeoutError) as error:
            raise ModelFailure(FailureReason.TIMEOUT) from error
        except openai.APIConnectionError as error:
            raise ModelFailure(FailureReason.UNREACHABLE) from error
        except openai.APIStatusError as error:
            raise ModelFailure(FailureReason.REJECTED, f"{error.status_code}, a redirect") from error
        except (ModelRefusalError, openai.ContentFilterFinishReasonError) as error:
            raise ModelFailure(FailureReason.REFUSAL) from error
        except Exception as error:  # a server that is nearly compatible can make the SDK raise anything
            remedy = "Check that OPENAI_BASE_URL is an OpenAI-compatible API."
            raise ModelFailure(FailureReason.BROKEN, type(error).__name__, remedy) from error
        call.replies += 1
        if usage := message.usage_metadata:
            call.meter.tokens += usage["total_tokens"]
            call.prompt_tokens = usage["input_tokens"]
        return message

    def _client(self, name: str, uses_responses: bool) -> ChatOpenAI:
        key = self._settings.openai_api_key
        return ChatOpenAI(
            model=name,
            base_url=self._address.base,
            default_query=self._address.query,
            default_headers=self._address.headers(key),
            api_key=key or SecretStr("none"),
            timeout=None,  # each call sets its own
            max_retries=0,  # the SDK would retry a spent quota too
            use_responses_api=uses_responses,
            http_async_client=self._http,
            http_socket_options=(),
            openai_proxy=None,
        )


async def _raise_for_error(response: httpx2.Response) -> None:
    await response.aread()
    raise_for_error(response)


def _unfinished(completion: Any) -> AIMessage:
    """The reply that the SDK would not hand over. After nothing but thinking, it may hold no message."""
    content, used = getattr(completion.choices[0].message, "content", None), completion.usage
    message = AIMessage(content if isinstance(content, str) else "", response_metadata={"finish_reason": "length"})
    if used:
        message.usage_metadata = {
            "input_tokens": used.prompt_tokens or 0,
            "output_tokens": used.completion_tokens or 0,
            "total_tokens": used.total_tokens or 0,
            "output_token_details": {"reasoning": getattr(used.completion_tokens_details, "reasoning_tokens", 0) or 0},
        }
    return message


def _failure(error: ServerError, call: _Call[Any]) -> ModelFailure:
    if error.reason is not FailureReason.REJECTED:
        return ModelFailure(error.reason, str(error))
    if error.is_about_key:  # its words may hold a part of the key
        return ModelFailure(error.reason, "the key was refused", "Check OPENAI_API_KEY.")
    if error.is_bad_request:
        return Unseen(str(error)) if call.has_image else BadRequest(str(error))
    if error.status == 403:  # also what a firewall says to one prompt
        return BadRequest(str(error), "Check that OPENAI_API_KEY may use the model in FOOTNOTE_MODEL.")
    return ModelFailure(error.reason, str(error))
