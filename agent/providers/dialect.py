"""The form of request that one model accepts: the fullest one, less what its server has refused."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from agent.providers.failures import FailureReason
from agent.providers.server_errors import ServerError
from agent.settings.providers import ChatModelSettings

Schema = dict[str, Any]

OUTPUTS = {
    "json_schema": "response.?format|json.mode|schema|structured|grammar",
    "function_calling": "tool|function",
    "json_mode": "response.?format|json",
}
"""The ways to get JSON, the surest first, with what a refusal may call each. After them, only the prompt asks."""

STRUCTURE = {"type", "properties", "items", "required", "anyOf"}
"""A schema says nothing without these keywords. Any other can be given up."""
CHOICES = {"enum", "const"}
STRICTNESS = {"strict", "additionalProperties"}

THINKING = {"tight_cap": 4000, "modest_cap": 25_000}
"""The cap counts a model's thinking too. These tokens are added to it as each part is given up."""


@dataclass(frozen=True)
class Dialect:
    settings: ChatModelSettings
    without: frozenset[str] = frozenset()
    """What has been given up: parameters and schema keywords by their names, and the other parts named below."""

    def dropping(self, *parts: str) -> "Dialect":
        return replace(self, without=self.without.union(parts))

    @property
    def uses_responses(self) -> bool:
        return self.settings.model_api == "responses" or "chat" in self.without

    @property
    def output(self) -> str | None:
        return next((way for way in (self.settings.model_output, *OUTPUTS) if way not in self.without), None)

    @property
    def tells_schema(self) -> bool:
        """The prompt holds the schema, since the server does not hold the model to it."""
        return self.output in ("json_mode", None) or bool(self.without & {"bare_prompt", *CHOICES})

    @property
    def cap(self) -> str | None:
        """The name of the output limit. The older one is first because Ollama silently ignores the newer."""
        names = ("max_output_tokens",) if self.uses_responses else ("max_tokens", "max_completion_tokens")
        return next((name for name in names if name not in self.without), None)

    @property
    def thinking_tokens(self) -> int:
        return max((tokens for part, tokens in THINKING.items() if part in self.without), default=0)

    def messages(self, messages: Sequence[BaseMessage], function: Schema) -> list[BaseMessage]:
        """With one system message at most: some chat templates refuse a second."""
        rules: list[str] = [message.text for message in messages if isinstance(message, SystemMessage)]
        first, *rest = (message for message in messages if not isinstance(message, SystemMessage))
        if self.tells_schema:
            schema = {"title": function["name"]} | _pruned(function["parameters"], self.without - CHOICES)
            rules.append(f"Reply with one JSON object of this schema: {json.dumps(schema, ensure_ascii=False)}")
        if not (text := "\n\n".join(rules)):
            return [first, *rest]
        if "system" not in self.without:
            return [SystemMessage(text), first, *rest]
        if isinstance(first.content, str):
            return [HumanMessage(f"{text}\n\n{first.content}"), *rest]
        return [HumanMessage([{"type": "text", "text": text}, *first.content]), *rest]

    def options(self, function: Schema, max_tokens: int) -> dict[str, Any]:
        wanted: dict[str, Any] = {
            "temperature": 0,
            "reasoning_effort": self.settings.model_reasoning_effort,
            "store": False if self.uses_responses else None,  # it would keep the words where `forget` cannot reach
        }
        options = {name: value for name, value in wanted.items() if value is not None and name not in self.without}
        if self.cap:  # beside the options, or LangChain would rename it
            options["extra_body"] = {self.cap: max_tokens + self.thinking_tokens}
        return options | self._output_options(function)

    def after_refusal(self, error: ServerError, function: Schema) -> "Dialect | None":
        """Without the part that the server names, if it names one."""
        if error.reason is FailureReason.OVERFLOW:  # some count the cap as part of the prompt
            return self.dropping(self.cap) if self.cap and self.thinking_tokens else None
        if error.is_about_key or not (error.reason is FailureReason.REJECTED or error.status in (500, 501)):
            return None
        for part, name in self._parts(function):
            if part not in self.without and re.search(rf"(?<![a-z])({name})", error.said, re.IGNORECASE):
                return self.dropping(part)
        return None

    def after_unexplained(self, function: Schema) -> "Dialect | None":
        """Without the next of the parts that servers most often refuse."""
        enforced = self._enforced(function)
        suspects = [
            {self.cap} if self.cap and self.thinking_tokens else set(),
            {"temperature"},
            set() if self.uses_responses else {"max_tokens"},
            enforced - CHOICES - STRICTNESS,
            enforced,
            {self.output} if self.output else set(),
            {"system"},
            {self.cap} if self.cap else set(),
        ]
        return next((self.dropping(*parts) for parts in suspects if parts - self.without), None)

    def unguided(self) -> "Dialect | None":
        """One last form, in which only the prompt asks for JSON and no room to think is set aside."""
        parts = {*OUTPUTS, self.cap} if self.cap and self.thinking_tokens else {*OUTPUTS}
        return self.dropping(*parts) if parts - self.without else None

    def after_thinking(self) -> "Dialect | None":
        """With more room. Also with the model's own temperature, since at 0 thinking goes round in circles."""
        larger = next((part for part, tokens in THINKING.items() if tokens > self.thinking_tokens), None)
        return self.dropping(larger, "temperature") if larger and self.cap else None

    def after_broken(self, *, explore: bool) -> "Dialect | None":
        """The server may have taken the schema and ignored it."""
        if not self.tells_schema:
            return self.dropping("bare_prompt")
        return self.dropping(self.output) if explore and self.output and self.output != "json_mode" else None

    def _enforced(self, function: Schema) -> set[str]:
        """What the server is asked to hold the model to, beyond the schema's structure."""
        if self.output not in ("json_schema", "function_calling"):
            return set()
        return {*_keywords(function["parameters"]), "strict"} - STRUCTURE

    def _parts(self, function: Schema) -> Iterator[tuple[str, str]]:
        """What can be given up, the least loss first, each with a pattern for its name."""
        yield "temperature", "temperature"
        if self.cap:
            yield self.cap, r"max\w*.?tokens"
        for keyword in sorted(self._enforced(function)):
            yield keyword, re.sub("(?=[A-Z])", ".?", keyword) + r"\b"
        yield ("store", r"store\b") if self.uses_responses else ("chat", "v1/responses|responses api")
        yield "system", r"(system|developer)\W+(role|message|prompt|instruction)|roles?\b"
        if self.output:
            yield self.output, OUTPUTS[self.output]
        if self.settings.model_reasoning_effort:
            yield "reasoning_effort", "reasoning|thinking"

    def _output_options(self, function: Schema) -> dict[str, Any]:
        name, schema = function["name"], _pruned(function["parameters"], self.without)
        strict = {} if self.without & STRICTNESS else {"strict": True}
        match self.output:
            case "json_schema":
                shape = {"name": name, "schema": schema, **strict}
                return {"response_format": {"type": "json_schema", "json_schema": shape}}
            case "function_calling":
                tool = {"name": name, "description": function["description"], "parameters": schema, **strict}
                choice = {"type": "function", "function": {"name": name}}
                return {"tools": [{"type": "function", "function": tool}], "tool_choice": choice}
            case "json_mode":
                return {"response_format": {"type": "json_object"}}
        return {}


def _pruned(schema: Schema, keywords: frozenset[str]) -> Schema:
    """Also without defaults, which strict schemas may not have. They serve the parsing, when a field is skipped."""
    kept = {key: value for key, value in schema.items() if key not in keywords and key != "default"}
    if "properties" in kept:
        kept["properties"] = {name: _pruned(field, keywords) for name, field in kept["properties"].items()}
    if "items" in kept:
        kept["items"] = _pruned(kept["items"], keywords)
    if "anyOf" in kept:
        kept["anyOf"] = [_pruned(each, keywords) for each in kept["anyOf"]]
    return kept


def _keywords(schema: Schema) -> Iterator[str]:
    yield from schema.keys() - {"default"}
    for inner in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")):
        if inner:
            yield from _keywords(inner)
