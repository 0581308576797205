"""Sending one request to the chat model's server, and waiting out its passing errors."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import httpx2
import openai
from langchain_core.exceptions import ModelRefusalError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, SecretStr

from agent.core.meter import Meter
from agent.core.retry import Backoff
from agent.providers.address import Address
from agent.providers.dialect import Dialect, Schema
from agent.providers.failures import Clipped, CutOff, FailureReason, ModelFailure
from agent.providers.proxy import proxy_for
from agent.providers.server_errors import ServerError, raise_for_error
from agent.settings.providers import ChatModelSettings

T = TypeVar("T", bound=BaseModel)

BACKOFF = Backoff(0.3, 2, tries=2)
INVITED_TRIES = 4
"""When the server says how long to wait."""
HARMLESS = (SystemMessage("Reply as briefly as you can."), HumanMessage("Hello."))

FULL_CONTEXTS = {2**power + spare for power in range(10, 17) for spare in (-1, 0, 1, 2)}
"""The tokens left of a silently cut prompt: a usual size of context, or half of one."""
MOST_TOKEN_CHARS = 4.4
"""A little over the usual length of a token."""


@dataclass
class Call(Generic[T]):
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


class ChatServer:
    def __init__(self, address: Address, settings: ChatModelSettings) -> None:
        self._address, self._settings = address, settings
        self._http = httpx2.AsyncClient(
            proxy=proxy_for(self._address.base),
            trust_env=False,
            verify=httpx2.create_ssl_context(),
            limits=httpx2.Limits(),
            event_hooks={"response": [_raise_for_error]},
        )
        self._clients: dict[tuple[str, bool], ChatOpenAI] = {}
        self._limited_until: dict[str, float] = defaultdict(float)

    async def close(self) -> None:
        await self._http.aclose()

    async def reply(self, call: Call[Any], dialect: Dialect) -> AIMessage:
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

    async def accepts(self, call: Call[Any], dialect: Dialect) -> bool | None:
        """Tells a refused form from a refused prompt or a passing fault, by harmless words. None if it cannot."""
        try:
            await self._send(replace(call, messages=HARMLESS), dialect)
        except ServerError as error:
            return None if error.may_pass and error.status not in (500, 501) else False
        except ModelFailure:
            return None
        return True

    async def _send(self, call: Call[Any], dialect: Dialect) -> AIMessage:
        key = call.name, dialect.uses_responses
        client = self._clients.get(key) or self._clients.setdefault(key, await asyncio.to_thread(self._client, *key))
        messages = dialect.messages(call.messages, call.function)
        try:
            async with asyncio.timeout(call.seconds):
                message = await client.ainvoke(messages, **dialect.options(call.function, call.max_tokens))
        except ServerError as error:
            if error.is_cut_off:
                raise CutOff("") from error
            raise
        except openai.LengthFinishReasonError as error:
            message = _unfinished(error.completion)
        except (TimeoutError, openai.APITimeoutError) as error:
            raise ModelFailure(FailureReason.TIMEOUT) from error
        except openai.APIConnectionError as error:
            raise ModelFailure(FailureReason.UNREACHABLE) from error
        except openai.APIStatusError as error:
            raise ModelFailure(FailureReason.REJECTED, f"{error.status_code}, a redirect") from error
        except ModelRefusalError as error:
            raise ModelFailure(FailureReason.REFUSAL) from error
        except Exception as error:  # a server that is nearly compatible can make the SDK raise anything
            remedy = "Check that OPENAI_BASE_URL is an OpenAI-compatible API."
            raise ModelFailure(FailureReason.BROKEN, type(error).__name__, remedy) from error
        call.replies += 1
        if usage := message.usage_metadata:
            call.meter.tokens += usage["total_tokens"]
            call.prompt_tokens = usage["input_tokens"]
            chars = sum(len(each.text) for each in messages)
            if call.prompt_tokens in FULL_CONTEXTS and call.prompt_tokens * MOST_TOKEN_CHARS < chars:
                raise Clipped(f"the server silently dropped the prompt's start, and kept {call.prompt_tokens:,} tokens")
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
