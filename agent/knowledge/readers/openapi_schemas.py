"""An API's references and schemas, as nested lists of fields. Nothing outside the file is ever opened."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote

from jsonpointer import JsonPointerException, resolve_pointer

from agent.knowledge.readers.base import Unreadable
from agent.text.markdown import code_span
from agent.text.plain import escape_inline, one_line

TOO_LARGE = "its aliases or references expand to far more than its own size. Simplify them, or exclude it."

_FLAGS = ("required", "deprecated", "nullable", "readOnly", "writeOnly")
_FACT = re.compile(r"format|const|default|pattern|example|(?:min|max|exclusive)\w+")


def code(value: Any) -> str:
    text = value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)
    return code_span(one_line(text, 300))


def name_of(ref: str) -> str:
    return escape_inline(unquote(ref.rpartition("/")[2]))


class Schemas:
    def __init__(self, root: dict[str, Any], room: int) -> None:
        self._root, self._room = root, room
        self.named: dict[str, None] = {}
        """Those that were not spelled out where they are used."""
        self.missing: set[str] = set()

    def spend(self, work: int) -> None:
        self._room -= work
        if self._room < 0:
            raise Unreadable(TOO_LARGE)

    def merged(self, node: Any, refs: dict[str, None] | None = None) -> dict[str, Any]:
        """With what its `$ref` and `allOf` say. `refs` gathers the references that were followed."""
        if not isinstance(node, dict):
            return {}
        refs, bases, whole = {} if refs is None else refs, node.get("allOf") or [], dict[str, Any]()
        if isinstance(ref := node.get("$ref"), str) and ref not in refs:
            refs[ref] = None
            try:
                bases = [resolve_pointer(self._root, unquote(ref[1:]) if ref.startswith("#") else "?"), *bases]
            except JsonPointerException:
                self.missing.add(ref)
        for part in [*(self.merged(base, refs) for base in bases), node]:
            both = {key: (whole[key], part[key]) for key in ("properties", "required") if key in whole and key in part}
            whole |= part | {key: a | b for key, (a, b) in both.items() if type(a) is type(b) is dict}
            whole |= {key: a + b for key, (a, b) in both.items() if type(a) is type(b) is list}
            self.spend(5 + len(part) + sum(len(a) for a, _ in both.values() if isinstance(a, dict | list)))
        return whole

    def outline(self, label: str, node: Any, most: int, least: int = 0, **own: Any) -> str:
        """References are followed as deep as fits in `most` lines, and at least `least` deep."""
        for hops in range(3, least, -1):
            if len(lines := list(islice(self._lines(label, node, hops, frozenset(), own), most + 1))) <= most:
                return "\n".join(lines)
        return "\n".join(self._lines(label, node, least, frozenset(), own))

    def _lines(self, label: str, node: Any, hops: int, within: frozenset[str], own: dict[str, Any]) -> Iterator[str]:
        refs, kinds = dict[str, None](), list[str]()
        schema = facts = self.merged(node, refs)
        while isinstance(schema.get("items"), dict) and len(kinds) < 5:
            node, kinds, refs = schema["items"], [*kinds, "array of"], {}
            facts = (schema := self.merged(node, refs)) | facts
        if facts.get("x-internal") and "description" not in own:  # a field; a public operation still needs its body
            return
        kind, facts = schema.get("type") or [], facts | {key: value for key, value in own.items() if value}
        name = next(iter(refs)) if refs and ("$ref" in node or len(node["allOf"]) == 1) else ""
        kinds += [name_of(name), escape_inline(" or ".join(map(str, kind)) if isinstance(kind, list) else str(kind))]
        notes = [" ".join(filter(None, kinds)).removesuffix(" of"), *(key for key in _FLAGS if facts.get(key) is True)]
        notes += [f"{key} {code(value)}" for key, value in facts.items() if _FACT.fullmatch(key) and value is not None]
        notes += ["one of " + " ".join(map(code, facts["enum"]))] if facts.get("enum") else []
        said = ", ".join(filter(None, notes))
        words = one_line(str(facts.get("description") or facts.get("title") or ""))
        line = f"- {label}{f' ({said})' * bool(said)}{f': {words}' * bool(words)}"
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        parts = [(code(key), part, key in required) for key, part in (schema.get("properties") or {}).items()]
        parts += [("either", part, False) for key in ("oneOf", "anyOf") for part in schema.get(key) or ()]
        parts += [("any key", part, False)] if isinstance(part := schema.get("additionalProperties"), dict) else []
        self.spend(len(line) + len(parts))
        if parts and refs and (hops <= (0 if name else -1) or within.issuperset(refs)):
            self.named |= {name: None} if name else refs
            parts = []
        yield line
        for key, part, is_required in parts:
            below = self._lines(key, part, hops - bool(refs), within.union(refs), {"required": is_required})
            yield from (f"  {one}" for one in below)
