"""OpenAPI 3 and Swagger 2, in JSON or YAML. An operation is a passage, or a section if it is long."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import yaml

from agent.knowledge.chunking.boundaries import LIMIT, size
from agent.knowledge.document import BREAK
from agent.knowledge.readers.base import Content, NoDocument, Unreadable, decode
from agent.knowledge.readers.directives import plain_markdown
from agent.knowledge.readers.openapi_schemas import TOO_LARGE, Schemas, code, name_of
from agent.settings.ingest import IngestSettings
from agent.text.markdown import blocks
from agent.text.plain import escape_inline, one_line

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_RESOLVERS = {first: yaml.SafeLoader.yaml_implicit_resolvers[first][-1:] for first in ("", *"<~nNtTfF")}
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d{0,3}[1-9])?$")  # one that reads back as it was written


class _Yaml(yaml.CSafeLoader):
    """Values stay as written: NO is a country, and 1.10 a version."""

    yaml_implicit_resolvers = _RESOLVERS | {first: [("number", _NUMBER)] for first in "-0123456789"}
    yaml_constructors = yaml.SafeLoader.yaml_constructors | {"number": lambda _, node: json.loads(node.value)}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


def read(name: str, data: bytes, limits: IngestSettings) -> Content:
    text, room = decode(data), 2_000_000 + 30 * len(data)
    try:
        root = json.loads(text, strict=False) if text.lstrip().startswith("{") else _load_yaml(text, room)
    except (ValueError, yaml.YAMLError) as error:
        line = getattr(error, "lineno", 0) or getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise Unreadable(f"it is not valid JSON or YAML, at line {line}. Correct it, or exclude it.") from None
    if not isinstance(root, dict) or not {"openapi", "swagger"} & set(root) or not {"info", "paths"} & set(root):
        raise NoDocument("other file type")
    schemas = Schemas(root, room)
    text = BREAK.join(part.replace(BREAK, " ") for part in _parts(root, schemas))
    warnings = [f"it refers to {ref}, which is not in it. Bundle it into one file." for ref in sorted(schemas.missing)]
    return Content(text, "rows", str(schemas.merged(root.get("info")).get("title") or ""), warnings=(*warnings[:1],))


def _load_yaml(text: str, room: int) -> Any:
    """Measured first: the loader would follow any alias, and crash on deep nesting."""
    total, sizes, opened = 0, dict[str | None, int](), list[tuple[str | None, int]]()
    for event in yaml.parse(text, _Yaml):
        if isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value)
        total += 1 + (sizes.get(event.anchor, 0) if isinstance(event, yaml.AliasEvent) else 0)
        if total > room or len(opened) > 200:
            raise Unreadable(TOO_LARGE) if total > room else RecursionError
    return yaml.load(text, _Yaml)


def _prose(description: Any) -> str:
    """A description is Markdown, but its headings must not end the operation's section."""
    for block in reversed(blocks(text := plain_markdown(str(description or ""), mdx=False))):
        text = f"{text[: block.start]}**{block.content}**\n\n{text[block.end :]}" if block.kind == "heading" else text
    return text.strip()


def _parts(root: dict[str, Any], schemas: Schemas) -> Iterator[str]:
    at = schemas.merged
    info, base = at(root.get("info")), f"{root.get('host', '')}{root.get('basePath', '')}"
    base = f"{root['schemes'][0]}://{base}" if root.get("schemes") and root.get("host") else base
    version = f"API version: {code(info['version'])}" if info.get("version") else ""
    about = plain_markdown(str(info.get("description") or ""), mdx=False)
    yield "\n\n".join([version, _servers(root.get("servers") or [{"url": base}]), about])
    schemes = at(at(root.get("components")).get("securitySchemes") or root.get("securityDefinitions"))
    for key, scheme in ((key, at(scheme)) for key, scheme in schemes.items()):
        lines = [_scheme(key, scheme), _prose(scheme.get("description"))]
        for flow in (scheme, *map(at, at(scheme.get("flows")).values())):
            lines += [f"{field}: {code(value)}" for field, value in flow.items() if field.endswith("Url")]
            lines += ["\n".join(f"- {code(one)}: {one_line(str(use))}" for one, use in at(flow.get("scopes")).items())]
        yield "\n\n".join(["# Authentication", *filter(None, lines)])
    for tag in (tag for tag in map(at, root.get("tags") or ()) if tag.get("description")):
        yield f"# {escape_inline(str(tag.get('name')))}\n\n{_prose(tag['description'])}"
    hooks = {f"webhook {name}": item for name, item in at(root.get("webhooks")).items()}
    for path, item in (at(root.get("paths")) | hooks).items():
        for method, operation in (item := at(item)).items():
            if method in _METHODS and not path.startswith("x-") and not (item | at(operation)).get("x-internal"):
                shared = {"security": root.get("security")} | item | at(operation)
                shared["parameters"] = [*(item.get("parameters") or ()), *(at(operation).get("parameters") or ())]
                yield _operation(f"{method.upper()} {path}", shared, schemes, schemas)
    done: set[str] = set()
    while waiting := [ref for ref in schemas.named if ref not in done]:
        done.update(waiting)
        yield from (f"# Schema {name_of(ref)}\n\n{schemas.outline('Fields', {'$ref': ref}, 0, 1)}" for ref in waiting)


def _operation(call: str, operation: dict[str, Any], schemes: dict[str, Any], schemas: Schemas) -> str:
    at, lists = schemas.merged, {"Parameters": [], "Request body": [], "Responses": list[str]()}

    def bodies(label: str, holder: dict[str, Any], most: int, least: int, **own: Any) -> Iterator[str]:
        forms = {kind: at(form) for kind, form in at(holder.get("content")).items()} or {"": holder}
        for _, same in groupby(forms, lambda kind: forms[kind].get("schema")):
            form = forms[(kinds := list(same))[0]]
            said = {key: form.get(key) or holder.get(key) for key in ("description", "deprecated", "example")} | own
            said["required"] = holder.get("required") is True
            typed = f"{label}, {escape_inline(' or '.join(kinds))}" if kinds[0] else label
            yield schemas.outline(typed, form.get("schema", form), most, least, **said)

    parameters = {(one.get("in"), one.get("name")): one for one in map(at, operation["parameters"])}
    for (place, name), one in (pair for pair in parameters.items() if not pair[1].get("x-internal")):
        label = f"{code(name)} in {place}" if name else name_of(str(one.get("$ref")))
        lists["Request body" if place in ("body", "formData") else "Parameters"] += bodies(label, one, 30, 1)
    if body := at(operation.get("requestBody")):
        lists["Request body"] += bodies("Body", body, 30, 1)
    for status, response in ((key, at(one)) for key, one in at(operation.get("responses")).items() if key[:2] != "x-"):
        headers = ", ".join(map(code, at(response.get("headers"))))
        label = f"**{escape_inline(status)}**" + f" with {headers}" * bool(headers)
        lists["Responses"] += bodies(label, response, 25 if status[0] == "2" else 1, 0, example=None)
    ways = [
        " and ".join(_scheme(key, at(schemes.get(key)), scopes) for key, scopes in way.items()) or "none"
        for way in ([{}] if operation["security"] == [] else operation["security"] or ())
    ]
    name, summary = escape_inline(call), escape_inline(one_line(str(operation.get("summary") or "")))
    facts = [f"operation {code(operation['operationId'])}"] if operation.get("operationId") else []
    facts += ["**deprecated**"] * (operation.get("deprecated") is True)
    head = [f"# {name}: {summary}".removesuffix(": "), ", ".join([code(call), *facts])]
    head += [_prose(operation.get("description")), f"Authentication: {', or '.join(ways)}" * bool(ways)]
    head += [_servers(operation.get("servers") or ())]
    for caption in ("**{}**", "## {} of {}"):
        sections = ("\n".join([caption.format(key, name), "", *lines]) for key, lines in lists.items() if lines)
        if size(text := "\n\n".join([*filter(None, head), *sections])) < LIMIT - 50:
            break
    schemas.spend(len(text))
    return text


def _scheme(name: str, scheme: dict[str, Any], scopes: Any = ()) -> str:
    how = [str(scheme[key]) for key in ("type", "scheme") if key in scheme]
    how += [f"{code(scheme['name'])} in {scheme.get('in')}"] if "name" in scheme else []
    how += [f"with scopes {', '.join(map(code, scopes))}"] if scopes else []
    return escape_inline(name) + f" ({' '.join(how)})" * bool(how)


def _servers(servers: Any) -> str:
    lines = (f"- Base URL: {code(one['url'])} {one.get('description') or ''}" for one in servers if one.get("url"))
    return "\n".join(map(str.strip, lines))
