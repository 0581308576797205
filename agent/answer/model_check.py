"""`doctor`'s check of the chat models: the request that answers use, with short evidence and then with the longest."""

import random
from dataclasses import dataclass
from typing import get_args

from langchain_core.messages import HumanMessage

from agent.answer.prompt import ACTIONS, is_small, most_tokens, rules, schema
from agent.citations.evidence import PromptEvidence
from agent.core.evidence import Passage
from agent.core.findings import Finding
from agent.core.meter import Meter
from agent.providers.chat import ChatModel
from agent.providers.failures import REMEDIES, Clipped, FailureReason, ModelFailure
from agent.settings import Settings
from agent.settings.providers import Step

SUBJECT = "Chat model"
CODE = "7391"
FACT = f"The door code of the harbour office is {CODE}."
QUESTION = "What is the door code of the harbour office?"

FILLER = ("old", "new", "red", "big", "cat", "dog", "sun", "sea", "map", "box", "saw", "had", "and", "the", "one")
"""Each is one token, of as many characters as a token of prose has."""
CONVERSATION_CHARS = 4000
"""What a thread's earlier messages may well add to the evidence."""


@dataclass(frozen=True)
class Trial:
    found_code: bool
    words: int
    tokens: int
    """Of the prompt, as the server counted them; 0 if it did not."""


async def check_models(model: ChatModel, settings: Settings) -> list[Finding]:
    steps: dict[str, Step] = {model.name("answer"): "answer"}
    for step in get_args(Step):
        steps.setdefault(model.name(step), step)
    return [await _check(model, step, settings) for step in steps.values()]


async def _check(model: ChatModel, step: Step, settings: Settings) -> Finding:
    name = model.name(step)
    model.dialects.forget(name)  # the server may have been mended since
    try:
        short = await _try(model, step, settings, 0)
    except ModelFailure as failure:
        return Finding(SUBJECT, "failed", f"{name} failed ({failure}). {failure.remedy}")
    if step == "answer" and (finding := await _check_context(model, settings, short)):
        return finding
    dialect = model.dialects.of(name)
    overruled = {
        "FOOTNOTE_MODEL_OUTPUT": "model_output" in settings.model_fields_set
        and dialect.output != settings.model_output,
        "FOOTNOTE_MODEL_REASONING_EFFORT": "reasoning_effort" in dialect.without,
    }
    if names := " and ".join(variable for variable, is_overruled in overruled.items() if is_overruled):
        return Finding(SUBJECT, "warning", f"{name} answered, but only without your {names}. Correct or unset that.")
    return Finding(SUBJECT, "ok", f"{name} answered a test question (output: {dialect.output or 'plain text'}).")


async def _check_context(model: ChatModel, settings: Settings, short: Trial) -> Finding | None:
    name = model.name("answer")
    try:
        long = await _try(model, "answer", settings, settings.evidence_chars + CONVERSATION_CHARS)
    except ModelFailure as failure:
        detail = f"{name} answered a short prompt, but failed on one of full length ({failure}). {failure.remedy}"
        still_answers = failure.reason in (FailureReason.OVERFLOW, FailureReason.RATE_LIMIT)
        return Finding(SUBJECT, "warning" if still_answers and not isinstance(failure, Clipped) else "failed", detail)
    # The short trial shows which signs can be trusted: the model's reading, and the server's count.
    lost_code = short.found_code and not long.found_code
    lost_tokens = 0 < short.tokens < long.tokens < 0.9 * long.words
    if not (lost_code or lost_tokens):
        return None
    counted = f" It counted {long.tokens:,} tokens in {long.words:,} words." if lost_tokens else ""
    return Finding(
        SUBJECT,
        "failed" if lost_tokens else "warning",
        f"The server of {name} {'drops' if lost_tokens else 'seems to drop'} the start of a long prompt, and does not "
        f"say so.{counted} {REMEDIES[FailureReason.OVERFLOW]}",
    )


async def _try(model: ChatModel, step: Step, settings: Settings, filler_chars: int) -> Trial:
    evidence, meter = _evidence(filler_chars), Meter()
    actions = {action.value: description for action, description in ACTIONS.items()}
    messages = [
        rules(actions, settings.instructions),
        HumanMessage(f"Evidence:\n{evidence.text}\n\nMessage: {QUESTION}"),
    ]
    shape = schema(evidence, actions, small=is_small(settings))
    decision = await model.ask(step, shape, messages, meter, max_tokens=most_tokens(settings))
    return Trial(
        found_code=any(CODE in claim.text for claim in decision.claims),
        words=sum(len(message.text.split()) for message in messages),
        tokens=meter.events[-1]["prompt_tokens"],
    )


def _evidence(filler_chars: int) -> PromptEvidence:
    chance = random.Random(0)
    filler = [" ".join(chance.choices(FILLER, k=50)).capitalize() + "." for _ in range(filler_chars // 200)]
    texts = enumerate([FACT, *filler])
    return PromptEvidence.of([Passage(str(n), "notes", "Notes", text, position=n) for n, text in texts])
