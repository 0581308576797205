"""The chat model: any OpenAI-compatible server, asked for structured output only."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, TypeVar

from langchain_core.messages import BaseMessage, HumanMessage
from pydantic import BaseModel

from agent.core.findings import Finding
from agent.core.meter import Meter
from agent.providers.address import Address
from agent.providers.chat_server import Call, ChatServer
from agent.providers.dialect import Dialect
from agent.providers.dialect_notes import DialectNotes
from agent.providers.failures import BadRequest, Breaker, CutOff, FailureReason, ModelFailure, Unseen
from agent.providers.model_output import parse
from agent.providers.server_errors import ServerError
from agent.settings import Settings
from agent.settings.providers import OPENAI_URL, Step

log = logging.getLogger(__name__)
T = TypeVar("T", bound=BaseModel)

USUAL_TOKENS = 1500
"""The output that one time-out is meant for. A report may be longer, and gets as much more time."""
CLOCK_SLACK = 0.05

BLANK_IMAGE = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQAAAACCEkxzAAAAEklEQVR42mP4DwUMo4xRBukMAOPT/hAC2mzjAAAAAElFTkSuQmCC"
)
BE_READY = 'Reply with the status "ready".'
THIS_PROMPT = "It takes other prompts. Check the provider's content filter, or lower FOOTNOTE_EVIDENCE_CHARS."


class Ready(BaseModel):
    status: Literal["ready"]


class ChatModel:
    def __init__(self, settings: Settings) -> None:
        address = Address.of(settings.openai_base_url or OPENAI_URL)
        if address.route == "responses":
            settings = settings.model_copy(update={"model_api": "responses"})
        self._settings = settings
        self._server = ChatServer(address, settings)
        self.dialects = DialectNotes(settings)
        self._breakers: dict[str, Breaker] = defaultdict(lambda: Breaker(settings.model_failures, settings.model_pause))
        self._settled: set[tuple[str, frozenset[str]]] = set()
        """Each model's forms that have worked, or after which every way to get JSON has failed."""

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
        call = Call(name, schema, messages, meter, max_tokens, timeout, time.monotonic() + (seconds or math.inf))
        try:
            result = await self._negotiate(call)
        except ModelFailure as failure:
            cut_short = failure.reason is FailureReason.TIMEOUT and call.seconds < CLOCK_SLACK
            if not (cut_short or call.has_image):  # a spent budget or an image says nothing of the next call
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
                await self._negotiate(Call(name, Ready, prompt, Meter(), 50, self._settings.model_timeout))
            except ModelFailure as failure:
                return Finding("Chat model", "failed", f"{name} failed ({failure}). {failure.remedy}")
            self._settled.clear()  # a model can get this reply right with no schema
        return Finding("Chat model", "ok", f"{', '.join(names)} answered")

    async def close(self) -> None:
        await self._server.close()

    async def _negotiate(self, call: Call[T]) -> T:
        """Each try gives up a part of the request, so it ends. Only a form that has worked is remembered."""
        known = dialect = self.dialects.of(call.name)
        is_new = (call.name, known.without) not in self._settled
        plainer: Dialect | None
        doubted: Dialect | None = None
        """The last form that was refused, if the prompt or a passing fault may have been the cause."""
        is_form_sound: bool | None = None
        while True:
            try:
                result = parse(await self._server.reply(call, dialect), call.schema, was_told=dialect.tells_schema)
            except ServerError as error:
                plainer = dialect.after_refusal(error, call.function)
                if error.reason is not FailureReason.OVERFLOW and not (plainer and is_new):
                    doubted = dialect
                if not plainer and call.has_image and error.is_about_images:
                    raise Unseen(str(error)) from error
                if not plainer and error.is_bad_request:
                    if is_form_sound is None:
                        is_form_sound = await self._server.accepts(call, dialect)
                    plainer = dialect.unguided() if is_form_sound else dialect.after_unexplained(call.function)
                elif not plainer and is_new and error.may_hide_refusal:
                    plainer = dialect.unguided()
                if not plainer:
                    raise _failure(error, call, is_form_sound=bool(is_form_sound)) from error
            except CutOff as failure:
                if not (failure.was_thinking(call.max_tokens) and (plainer := dialect.after_thinking())):
                    raise
            except ModelFailure as failure:
                if failure.reason is not FailureReason.BROKEN:
                    raise
                if not (plainer := dialect.after_broken(explore=is_new)):
                    self._settled.add((call.name, known.without))
                    raise
            else:
                self._settled.add((call.name, dialect.without))
                learnt = sorted(dialect.without - known.without)
                if learnt and not is_form_sound and (not doubted or await self._server.accepts(call, doubted) is False):
                    self.dialects.add(call.name, *dialect.without)
                    call.meter.record("dialect", model=call.name, without=learnt)
                return result
            dialect = plainer

    async def _test_sight(self, refused: Call[Any]) -> None:
        """The image may have been at fault, so a sound one decides."""
        parts: list[Any] = [
            {"type": "text", "text": BE_READY},
            {"type": "image_url", "image_url": {"url": BLANK_IMAGE}},
        ]
        call = Call(refused.name, Ready, [HumanMessage(parts)], refused.meter, 50, refused.timeout, refused.deadline)
        with suppress(ModelFailure):
            try:
                await self._negotiate(call)
            except Unseen:
                self.dialects.add(call.name, "images")


def _failure(error: ServerError, call: Call[Any], *, is_form_sound: bool) -> ModelFailure:
    if error.reason is not FailureReason.REJECTED:
        return ModelFailure(error.reason, str(error))
    if error.is_about_key:  # its words may hold a part of the key
        return ModelFailure(error.reason, "the key was refused", "Check OPENAI_API_KEY.")
    if error.is_bad_request:
        return Unseen(str(error)) if call.has_image else BadRequest(str(error), THIS_PROMPT if is_form_sound else "")
    if error.status == 403:  # also what a firewall says to one prompt
        return BadRequest(str(error), "Check that OPENAI_API_KEY may use the model in FOOTNOTE_MODEL.")
    return ModelFailure(error.reason, str(error))
