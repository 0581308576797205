"""An OpenAI-compatible chat server that follows a script. It refuses what OpenAI refuses, or plays another server."""

import asyncio
import json
import re
from collections import defaultdict
from dataclasses import dataclass

from aiohttp import web

from tests.standins.server import StandIn


@dataclass
class Call:
    body: dict
    name: str
    schema: dict

    @property
    def prompt(self):
        return "\n".join(text_of(message["content"]) for message in self.body["messages"])

    @property
    def evidence(self):
        """The sentences on offer, by handle."""
        return dict(re.findall(r"^(S\d+): (.*)$", text_of(self.body["messages"][-1]["content"]), re.MULTILINE))

    def handle(self, words):
        return next(handle for handle, sentence in self.evidence.items() if words in sentence)


@dataclass
class Error:
    status: int
    code: str | None = None
    message: str = "Something went wrong."
    retry_after: float = 0
    wrapping: str = "openai"

    def response(self):
        error = {"message": self.message, "type": "error", "param": None, "code": self.code}
        relayed = {"code": self.status, "message": "Provider returned error", "metadata": {"raw": json.dumps(error)}}
        status, body = {
            "openai": (self.status, {"error": error}),
            "list": (self.status, [{"error": error | {"code": self.status}}]),
            "flat": (self.status, {"object": "error"} | error),
            "detail": (self.status, {"detail": [{"loc": ["body"], "msg": self.message}]}),
            "relayed": (self.status, {"error": relayed}),
            "ok": (200, {"error": error | {"code": self.code or self.status}}),
            "choice": (200, {"choices": [{"finish_reason": "error", "message": {"content": ""}, "error": relayed}]}),
        }[self.wrapping]
        return web.json_response(body, status=status, headers={"Retry-After": str(self.retry_after)})


@dataclass
class Raw:
    content: str | None
    finish_reason: str = "stop"
    refusal: str | None = None


async def hang(_call):
    await asyncio.Event().wait()


def text_of(content):
    return content if isinstance(content, str) else " ".join(part.get("text", "") for part in content or ())


def decides(action, *inputs, **fields):
    blank = {"claims": [], "coverage": "full", "message": "", "summary": "", "relation": "new", "language": ""}
    return blank | {"action": action, "inputs": list(inputs)} | fields


def drafts(call, *claims):
    """From (text, words of a cited line, ...)."""
    return [{"sources": [call.handle(words) for words in cited], "text": text} for text, *cited in claims]


def writes(*claims, action="answer", **fields):
    return lambda call: decides(action, claims=drafts(call, *claims), **fields)


def faithful(call):
    """Answers with the offered line that shares most words with the message, if it shares any."""
    asked = set(re.findall(r"\w{4,}", re.split("Message:|Question:", call.prompt)[-1].lower()))
    shared = {line: len(asked & set(re.findall(r"\w{4,}", line.lower()))) for line in call.evidence.values()}
    best = max(shared, key=shared.get, default=None)
    return writes((best, best))(call) if best and shared[best] else decides("not_found")


def example(schema):
    """The plainest value that fits a schema."""
    if "anyOf" in schema:
        return example(schema["anyOf"][0])
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    if schema["type"] == "object":
        return {name: example(field) for name, field in schema["properties"].items()}
    if schema["type"] == "array":
        return [example(schema["items"])] * schema.get("minItems", 0)
    return {"string": "", "integer": 0, "number": 0, "boolean": False, "null": None}[schema["type"]]


def is_strict(schema):
    if isinstance(schema, list):
        return all(map(is_strict, schema))
    if not isinstance(schema, dict):
        return True
    if "default" in schema:
        return False
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False or set(schema.get("required", ())) != set(schema["properties"])
    ):
        return False
    return all(map(is_strict, schema.values()))


def refuses(word, message=None, status=400, wrapping="openai"):
    """A rule against requests that hold this key or value."""
    error = Error(status, None, message or f"`{word}` is not supported here.", wrapping=wrapping)
    return lambda body: error if f'"{word}"' in json.dumps(body) else None


def one_system_message(body):
    if any(message["role"] == "system" for message in body["messages"][1:]):
        return Error(400, None, "System message must be at the beginning.")
    return None


def cap_of(body):
    return body.get("max_tokens") or body.get("max_completion_tokens") or body.get("max_output_tokens")


def shape_of(body):
    """The schema that the model knows of: one that is enforced, or else one in its prompt."""
    if shape := body.get("response_format", {}).get("json_schema") or body.get("tools", [{}])[0].get("function"):
        return shape
    told = re.search(r'^.*schema: (\{"title".*)$', text_of(body["messages"][0]["content"]), re.MULTILINE)
    return {"name": json.loads(told[1])["title"], "schema": json.loads(told[1])} if told else {}


class ModelStandIn(StandIn):
    def __init__(self, delay=0):
        super().__init__()
        self.delay = delay
        self.calls = []
        self.scripts = defaultdict(list, Decision=[faithful])
        self.rules = []
        """Functions from a request's body to an `Error`, or to None."""
        self.refused = []
        """The bodies that were refused before the model saw them. They are not among the calls."""
        self.ignored = set()
        """Parameters that it takes and does not obey."""
        self.thinks = 0
        """Tokens of each reply's cap that go to thinking."""
        self.context = None
        """Tokens. The start of a longer prompt is silently dropped."""
        self.counts_tokens = True
        self.app.router.add_post("/v1/chat/completions", self._complete)
        self.app.router.add_post("/openai/deployments/{name}/chat/completions", self._complete)
        self.app.router.add_post("/v1/responses", self._respond)

    @property
    def environment(self):
        return {"OPENAI_BASE_URL": f"{self.origin}/v1", "OPENAI_API_KEY": "sk-stand-in"}

    def script(self, name, *replies):
        """Replies to the calls for the schema `name` ("text" for none), in order; the last one repeats.

        A reply is a dict, an `Error`, a `Raw`, or a function (async or not) from the `Call` to one of those.
        """
        self.scripts[name] = list(replies)

    def asked(self, name):
        return [call for call in self.calls if call.name == name]

    async def _complete(self, request):
        call, reply = await self._take(request, await request.json())
        if isinstance(reply, Error):
            return reply.response()
        raw = self._written(call, reply)
        message = {"role": "assistant", "content": raw.content, "refusal": raw.refusal}
        if "tools" in call.body and not isinstance(reply, Raw):
            function = {"name": call.name, "arguments": raw.content}
            message |= {
                "content": None,
                "tool_calls": [{"id": f"call_{len(self.calls)}", "type": "function", "function": function}],
            }
        used = {"prompt_tokens": len(call.prompt) // 4, "completion_tokens": len(raw.content or "") // 4}
        return web.json_response(
            {
                "id": f"chatcmpl-{len(self.calls)}",
                "object": "chat.completion",
                "created": 0,
                "model": call.body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": raw.finish_reason}],
                "usage": used | {"total_tokens": sum(used.values())} if self.counts_tokens else None,
            }
        )

    async def _respond(self, request):
        body = await request.json()
        shape = body.get("text", {}).get("format", {})
        as_chat = {"messages": body["input"], "response_format": {"json_schema": shape if "schema" in shape else None}}
        call, reply = await self._take(request, body | as_chat)
        if isinstance(reply, Error):
            return reply.response()
        raw = self._written(call, reply)
        is_cut = raw.finish_reason == "length"
        content = [{"type": "output_text", "text": raw.content, "annotations": []}]
        return web.json_response(
            {
                "id": f"resp_{len(self.calls)}",
                "object": "response",
                "created_at": 0,
                "model": body["model"],
                "error": None,
                "status": "incomplete" if is_cut else "completed",
                "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
                "output": [{"type": "message", "id": "msg_1", "role": "assistant", "content": content}],
            }
        )

    async def _take(self, request, body):
        if refusal := self._refusal(request, body):
            self.refused.append(body)
            return None, refusal
        body = {key: value for key, value in body.items() if key not in self.ignored}
        shape = shape_of(body)
        call = Call(body, shape.get("name", "text"), shape.get("schema") or shape.get("parameters") or {})
        if self.context and len(call.prompt) > 4 * self.context:
            body["messages"] = [{"role": "user", "content": call.prompt[-4 * self.context :]}]
        self.calls.append(call)
        self.changed()
        return call, await self._reply(call)

    async def _reply(self, call):
        script = self.scripts[call.name] or [example(call.schema) if call.schema else Raw("Fine.")]
        reply = script.pop(0) if len(script) > 1 else script[0]
        if self.delay:
            await asyncio.sleep(self.delay)
        reply = reply(call) if callable(reply) else reply
        return await reply if asyncio.iscoroutine(reply) else reply

    def _written(self, call, reply):
        raw = reply if isinstance(reply, Raw) else Raw(json.dumps(reply))
        if self.thinks and (cap := cap_of(call.body)) and len(raw.content) > (room := 4 * (cap - self.thinks)):
            return Raw(raw.content[: max(room, 0)], "length")
        return raw

    def _refusal(self, request, body):
        is_classic_azure = "name" in request.match_info
        if is_classic_azure and "api-version" not in request.query:
            return Error(404, "404", "Resource not found")
        header, key = ("api-key", "sk-stand-in") if is_classic_azure else ("Authorization", "Bearer sk-stand-in")
        if request.headers.get(header) != key:
            return Error(401, "invalid_api_key", "Incorrect API key provided.")
        called = {call["id"] for message in body["messages"] for call in message.get("tool_calls") or ()}
        if called != {message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"}:
            return Error(400, None, "Each tool call must be followed by its tool message.")
        if (shape := shape_of(body)).get("strict") and not is_strict(shape):
            return Error(400, None, "A strict schema must require every property and allow no others.")
        if re.search(r"(^|/)(gpt-[5-9]|o\d)", body["model"]):
            if refused := {"temperature", "max_tokens", "stop", "top_p"} & body.keys():
                return Error(400, "unsupported_parameter", f"Unsupported parameter: {min(refused)}.")
            if body["model"].startswith("gpt-5.6") and "tools" in body and body.get("reasoning_effort") != "none":
                return Error(400, None, "Function tools with reasoning_effort are not supported in chat completions.")
        return next(filter(None, (rule(body) for rule in self.rules)), None)
