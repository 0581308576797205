"""python -m benchmarks.standins SPECS

Calls the stand-ins of knowledge services and help desks, and compares their replies with schemas and recordings.
SPECS is a folder, kept outside the repository, with:

    github/openapi.json, github/graphql/schema.graphql    octokit/openapi, octokit/graphql-schema
    google-drive/drive.v3.json                            Google's discovery document
    jira/openapi-v3.json, jira/adf-schema.json            Atlassian's; @atlaskit/adf-schema
    notion/openapi.json, notion/recorded-VERSION/*.json   makenotion/notion-mcp-server; exchanges of Notion's clients
    zendesk/recorded-gpl/{article,not-found}.json         exchanges of zenpy; also {create,update}-ticket.json

A recording is a list of `{"response": ...}`. Exits 1 on a mismatch.
"""

import argparse
import asyncio
import json
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import graphql
from jsonschema import Draft4Validator, Draft202012Validator

from agent.support.helpdesks.jira import document as adf
from tests.standins import confluence, gdrive, gdrive_syntax, github, github_graphql, notion
from tests.standins.clients import connected, connected_desk

UNRECORDED = {"request_status", "file", "data_source_id"}
"""Notion's fields and types that no recording has. They follow its reference pages, and are reported as unchecked."""


@dataclass
class Report:
    checked: int = 0
    mismatched: int = 0
    unchecked: int = 0

    def check(self, what: str, against: str, faults: Iterable[str]) -> None:
        found = sorted(set(faults))
        self.checked += 1
        self.mismatched += bool(found)
        print(f"{'MISMATCH' if found else 'ok':10}{what}  <-  {against}", *found, sep="\n" + " " * 12)

    def skip(self, what: str) -> None:
        self.unchecked += 1
        print(f"{'unchecked':10}{what}")


def load(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def recorded(specs: Path, pattern: str) -> list[Any]:
    paths = sorted(specs.glob(pattern)) or [specs / pattern]
    return [exchange["response"] for path in paths for exchange in load(path)]


async def call(client: Any, path: str, status: int = 200, body: Any = None, **query: Any) -> Any:
    """An empty reply would agree with anything, and so would an error with the wrong schema."""
    reply = await client.http.request("GET" if body is None else "POST", path, json=body, params=query or None)
    if reply.status_code != status or not reply.content:
        sys.exit(f"{path} gave {reply.status_code}, not {status}: {reply.text}")
    return reply.json() if reply.headers["Content-Type"].startswith("application/json") else reply.content


def strict(schema: Any) -> Any:
    """OpenAPI or discovery as JSON Schema, in which a field that is not declared is a fault."""
    if isinstance(schema, list):
        return [strict(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    made = {key: strict(part) for key, part in schema.items() if key not in ("properties", "id", "example")}
    if "properties" in schema:
        made["properties"] = {name: strict(part) for name, part in schema["properties"].items()}
        made.setdefault("additionalProperties", not schema["properties"])
    if isinstance(made.get("$ref"), str) and not made["$ref"].startswith("#"):
        made["$ref"] = f"#/schemas/{made['$ref']}"
    return {"anyOf": [made, {"type": "null"}]} if made.get("nullable") is True else made


def violations(value: Any, schema: Any, document: Any) -> Iterator[str]:
    """`document` is the strict spec that the schema's references point into."""
    shared = {key: document[key] for key in ("components", "schemas") if key in document}
    for error in Draft202012Validator(schema | shared).iter_errors(value):
        cause = error.context[0] if error.context else error
        yield f"{cause.json_path}: {cause.message[:160]}"


def response_schema(document: Any, path: str, status: int = 200, method: str = "get") -> Any:
    response = document["paths"][path][method]["responses"][str(status)]
    if "$ref" in response:
        response = document["components"]["responses"][response["$ref"].rpartition("/")[2]]
    return response["content"]["application/json"]["schema"]


def differences(value: Any, samples: list[Any], path: str = "$") -> Iterator[str]:
    """A value may have only what some sample of its sort has, and must have what all of them have."""
    alike = [sample for sample in samples if type(sample) is type(value)]
    if not alike:
        yield f"{path}: is {type(value).__name__}, recorded as {sorted({type(sample).__name__ for sample in samples})}"
    elif isinstance(value, list):
        for item in value:
            yield from differences(item, [each for sample in alike for each in sample], f"{path}[]")
    elif isinstance(value, dict) and path.endswith(".properties"):  # their names are the user's own
        yield from differences(list(value.values()), [list(sample.values()) for sample in alike], path)
    elif isinstance(value, dict) and value.get("type") not in UNRECORDED:
        sort = value.get("object"), value.get("type")
        if not (alike := [sample for sample in alike if (sample.get("object"), sample.get("type")) == sort]):
            yield f"{path}: nothing of the sort {sort} is recorded"
            return
        for name in set.intersection(*map(set, alike)) - value.keys():
            yield f"{path}.{name}: is missing"
        for name in value.keys() - UNRECORDED:
            if seen := [sample[name] for sample in alike if name in sample]:
                yield from differences(value[name], seen, f"{path}.{name}")
            else:
                yield f"{path}.{name}: is in no recording"


async def check_confluence(report: Report, specs: Path, scratch: Path) -> None:
    async with connected("confluence", scratch, scoped=True) as client:
        folder = client.service.add_folder("Guides")
        page = client.service.add("Refunds", "Within 30 days.", parent=folder)
        client.service.attach(page, "terms.txt", b"Terms")
        space, v2, v1 = f"spaces/{confluence.SPACE_ID}", "/wiki/api/v2", "/wiki/rest/api"
        for path in (
            *(f"{v2}/{end}" for end in ("spaces", f"{space}/pages", f"{space}/permissions", f"folders/{folder.id}")),
            *(f"{v2}/pages/{page.id}{end}" for end in ("?body-format=storage", "/ancestors", "/attachments")),
            f"{v1}/content/{page.id}/restriction/byOperation/read",
            f"{v1}/group/by-id?id={confluence.EVERYONE}",
        ):
            await call(client, path)
            report.skip(f"Confluence {path}: it answers, but SPECS has no spec or recording of this API")
    report.skip("Confluence's errors, downloads and tenant_info")


async def check_notion(report: Report, specs: Path, scratch: Path) -> None:
    document = strict(load(specs / "notion/openapi.json"))
    async with connected("notion", scratch) as client:
        service = client.service
        page, database = service.add("Refunds", "Within 30 days."), service.add_database("Plans")
        toggle = service.add_toggle(page, "More", "Ask support.", truncated=True)
        source = database.children[0]
        service.attach(page, "terms.txt", b"Terms")
        rows = [service.add(name, parent=database) for name in ("Basic", "Pro")]
        service.row_cap = 1
        calls: dict[str, tuple[str, Any]] = {
            "a page": (f"pages/{page.id}", None),
            "a page at the top": (f"pages/{service.root.id}", None),
            "a row": (f"pages/{rows[0].id}", None),
            "a database": (f"databases/{database.id}", None),
            "a data source": (f"data_sources/{source.id}", None),
            "a query": (f"data_sources/{source.id}/query", {}),
            "search": ("search", {"query": "Refunds"}),
            "child pages and databases": (f"blocks/{service.root.id}/children", None),
            "blocks": (f"blocks/{page.id}/children", None),
            "blocks in a block": (f"blocks/{toggle.id}/children", None),
        }
        everything = recorded(specs, "notion/recorded-*/*.json")
        everything += [item for reply in everything for item in reply.get("results", [])]
        for version in notion.VERSIONS:
            client.http.headers["Notion-Version"] = version
            # Either version's recordings will do, once they are given this version's `archived`.
            samples = [_in_version(sample, version) for sample in everything]
            for what, (path, body) in calls.items():
                reply = await call(client, f"/v1/{path}", body=body)
                del reply["request_id"]  # a whole reply has one, and an item of a list does not
                parts = [reply | {"results": []}, *reply["results"]] if "results" in reply else [reply]
                faults = [fault for part in parts for fault in differences(part, samples)]
                report.check(f"Notion {version}, {what}", "recordings", faults)
        markdown = f"/v1/pages/{rows[0].id}/markdown"
        report.check("Notion Markdown", "recordings", differences(await call(client, markdown), everything))
        for what, path, template in (
            ("truncated Markdown", f"/v1/pages/{page.id}/markdown", "/v1/pages/{page_id}/markdown"),
            ("users/me", "/v1/users/me", "/v1/users/me"),
        ):
            reply = await call(client, path)
            del reply["request_id"]  # in every recording, but not in the spec
            reply |= {"bot": {"owner": {"type": reply["bot"]["owner"]["type"]}}} if "bot" in reply else {}
            report.check(f"Notion {what}", "OpenAPI", violations(reply, response_schema(document, template), document))
        errors = [await call(client, "/v1/invalid", 400)]
        service.throttle(2)
        errors += [await call(client, markdown, status) for status in (429, 529)]
        service.revoke()
        errors.append(await call(client, markdown, 401))
        report.check("Notion errors 400, 401, 429, 529", "recorded 400 and 401", differences(errors, [everything]))
    report.skip("Notion's file blocks, a row's parent, request_status, the bot's workspace, Markdown's tags")


def _in_version(sample: dict[str, Any], version: str) -> dict[str, Any]:
    sample = {name: value for name, value in sample.items() if name not in ("archived", "request_id")}
    return sample | ({"archived": False} if "in_trash" in sample and version < "2026-03-11" else {})


async def check_gdrive(report: Report, specs: Path, scratch: Path) -> None:
    document = strict(load(specs / "google-drive/drive.v3.json"))
    for shared_drive in (False, True):
        async with connected("gdrive", scratch, shared_drive=shared_drive) as client:
            service = client.service
            page, folder = service.add("Refunds", "Within 30 days."), service.add_folder("Private")
            service.restrict(folder, to=[gdrive.GROUP, gdrive.ANYONE_WITH_LINK])
            service.upload("terms.txt", b"Terms")
            service.add_shortcut(service.add("Linked", parent=service.outside, resource_key="0-key"))
            calls = {
                "files": "FileList",
                f"files/{page.id}": "File",
                f"files/{folder.id}/permissions": "PermissionList",
            }
            calls |= {"drives": "DriveList", f"drives/{service.root.id}": "Drive"} if shared_drive else {}
            flags: dict[str, Any] = {"supportsAllDrives": "true", "includeItemsFromAllDrives": "true"}
            for path, name in calls.items():
                replies = [await call(client, f"/drive/v3/{path}", **flags, fields="*")]
                replies.append(await call(client, f"/drive/v3/{path}", **flags, pageSize=1))
                faults = violations(replies, {"items": {"$ref": f"#/schemas/{name}"}}, document)
                report.check(f"Drive {name}{' in a shared drive' * shared_drive}", "discovery document", faults)

    def undeclared(names: Any, schema: Any) -> Iterator[str]:
        schema = schema.get("items", schema)
        schema = document["schemas"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        for name, inner in (names or {}).items():
            yield from undeclared(inner, schema["properties"][name]) if name in schema["properties"] else [name]

    for kind, names in gdrive_syntax.KNOWN.items():
        name = kind[6].upper() + kind[7:]
        report.check(f"Drive's `fields` of {name}", "discovery document", undeclared(names, {"$ref": name}))
    report.skip("Drive's errors, token endpoint, exports and downloads")


async def check_zendesk(report: Report, specs: Path, scratch: Path) -> None:
    [sample] = recorded(specs, "zendesk/recorded-gpl/article.json")
    async with connected("zendesk", scratch) as client:
        page, base = client.service.add("Refunds", "Within 30 days."), "/api/v2/help_center/en-us"
        client.service.restrict(page)
        reply = await call(client, f"{base}/articles/{page.id}")
        report.check("Zendesk, an article", "a recording", differences(reply, [sample]))
        for path in (
            f"{base}/articles",
            f"{base}/sections/{client.service.section.id}/articles?page[size]=10",
            f"{base}/categories/{client.service.category.id}/articles.json",
            "/api/v2/help_center/incremental/articles?start_time=0",
        ):
            [article] = (await call(client, path))["articles"]
            report.check(f"Zendesk, the article in {path}", "a recording", differences(article, [sample["article"]]))
        missing = recorded(specs, "zendesk/recorded-gpl/not-found.json")
        report.check("Zendesk 404", "a recording", differences(await call(client, f"{base}/articles/1", 404), missing))
    report.skip("Zendesk's paging, OAuth, attachments, sections, null bodies and segments, and errors but 404")


async def check_zendesk_support(report: Report, specs: Path, scratch: Path) -> None:
    replies = recorded(specs, "zendesk/recorded-gpl/*ate-ticket.json")
    samples = [reply["ticket"] for reply in replies if isinstance(reply, dict) and "ticket" in reply]
    samples.append(samples[0] | {"external_id": "", "tags": [""]})  # no recorded ticket has either
    comments = load(specs / "zendesk/fixtures/GET-ticket_comments.json")["comments"]

    def faults(value: Any, samples: list[Any]) -> list[str]:
        return [fault for fault in differences(value, samples) if not fault.endswith("is missing")]

    async with connected_desk("zendesk") as client:
        fields = {"subject": "Stuck", "external_id": "a", "tags": ["b"], "comment": {"html_body": "<p>Why?</p>"}}
        made = (await call(client, "/api/v2/tickets", 201, {"ticket": fields}))["ticket"]
        path = f"/api/v2/tickets/{made['id']}"
        for what, ticket in {
            "a new ticket": made,
            "a ticket": (await call(client, path))["ticket"],
            "show_many": (await call(client, "/api/v2/tickets/show_many", ids=made["id"]))["tickets"][0],
            "by external_id": (await call(client, "/api/v2/tickets", external_id="a"))["tickets"][0],
        }.items():
            report.check(f"Zendesk Support, {what}", "recordings", faults(ticket, samples))
        shown = (await call(client, f"{path}/comments"))["comments"]
        report.check("Zendesk Support, comments", "a client's fixture", faults(shown, [comments]))
    report.skip("Zendesk Support's idempotency keys, sideloaded users, 422, and the fields that the stand-in omits")


async def check_jira(report: Report, specs: Path, scratch: Path) -> None:
    document, text = strict(load(specs / "jira/openapi-v3.json")), adf("Why?\n\nhttps://a.example", "https://a.example")
    errors = Draft4Validator(load(specs / "jira/adf-schema.json")).iter_errors(text)
    report.check("Jira, the text that Footnote sends", "ADF's schema", (error.message[:160] for error in errors))
    async with connected_desk("jira") as client:
        jira, issue, types = client.service, "/issue/{issueIdOrKey}", "/issue/createmeta/{projectIdOrKey}/issuetypes"
        fields = {"project": {"key": jira.PROJECT}, "issuetype": {"id": jira.TYPE}, "summary": "Stuck", "labels": ["a"]}
        jira.indexed = 1
        for template, query, status, body in (
            ("/issue", "", 201, {"fields": fields | {"description": text}}),
            ("/issue", "", 400, {"fields": fields | {"summary": ""}}),
            (f"{issue}/comment", "", 201, {"body": text}),
            (f"{issue}/comment", "?expand=renderedBody", 200, None),
            (f"{issue}/transitions", "", 200, None),
            (issue, "?fields=status,project,updated", 200, None),
            ("/issue/bulkfetch", "", 200, {"issueIdsOrKeys": [f"{jira.PROJECT}-1"], "fields": ["labels"]}),
            ("/search/jql", '?fields=labels&jql=labels = "a" ORDER BY created ASC', 200, None),
            *((path, "", 200, None) for path in (types, types + "/{issueTypeId}", "/myself")),
        ):
            template, id_ = f"/rest/api/3{template}", jira.tickets[0].id if jira.tickets else None
            path = template.format(issueIdOrKey=id_, projectIdOrKey=jira.PROJECT, issueTypeId=jira.TYPE) + query
            schema = response_schema(document, template, status, "post" if body else "get")
            reply = await call(client, path, status, body)
            report.check(f"Jira {status} {path}", "OpenAPI", violations(reply, schema, document))
            if status == 201:
                jira.reply(jira.tickets[0], "A note", role="Managers")
    report.skip("Jira's project, the inside of an issue's fields, the sd.public.comment property, and errors but 400")


async def check_github(report: Report, specs: Path, scratch: Path) -> None:
    document = strict(load(specs / "github/openapi.json"))
    async with connected("github", scratch) as client:
        service = client.service
        issue, gone, moved = (service.add_issue(title, "Restart it.") for title in ("Stuck", "Gone", "Moved"))
        service.add_issue("Mend it", pull_request=True, question=None)
        service.comment(issue, "Stale.", login="tidy[bot]")
        service.restrict(service.comment(issue, "Me too.", login=None))
        service.delete(gone)
        moved.transferred = True
        for template, path, status in (
            ("", "", 200),
            ("/issues", "/issues?state=all", 200),
            ("/issues/{issue_number}/comments", f"/issues/{issue.id}/comments", 200),
            ("/issues/{issue_number}/comments", "/issues/comments", 200),
            *(
                ("/issues/{issue_number}", f"/issues/{number}", status)
                for number, status in ((issue.id, 200), (moved.id, 301), (999, 404), (gone.id, 410))
            ),
        ):
            reply = await call(client, f"/repos/{github.OWNER}/{github.NAME}{path}", status)
            schema = response_schema(document, "/repos/{owner}/{repo}" + template, status)
            report.check(f"GitHub {status} /repos/OWNER/REPO{path}", "OpenAPI", violations(reply, schema, document))

        # Execution keeps each reply to the stand-in's schema, so it is that schema which must be part of GitHub's.
        real = graphql.build_schema((specs / "github/graphql/schema.graphql").read_text("utf-8"), assume_valid=True)
        report.check("GitHub's GraphQL types, fields, arguments and defaults", "its schema", _outside(real))
        service.add("Why?", "Because.")
        comment = "id body url author { login } authorAssociation createdAt updatedAt isAnswer isMinimized"
        fields = f"id number title body url createdAt updatedAt answerChosenAt answer {{ {comment} }}"
        query = f"""{{ repository(owner: "{github.OWNER}", name: "{github.NAME}") {{ isPrivate
            discussions(first: 1, answered: true, orderBy: {{field: UPDATED_AT, direction: DESC}}) {{
                pageInfo {{ hasNextPage endCursor }} nodes {{ {fields} }} }} }} }}"""
        reply = await call(client, "/graphql", body={"query": query})
        errors = [*graphql.validate(real, graphql.parse(query)), *reply.get("errors", [])]
        report.check("GitHub, a query for discussions", "its schema", map(str, errors))
    report.skip("GitHub's rate limits, 401, 403, 422 and GraphQL errors")


def _outside(real: graphql.GraphQLSchema) -> Iterator[str]:
    def described(schema: graphql.GraphQLSchema, name: str) -> set[str]:
        declared = schema.type_map.get(name)
        lines = {f"{name} is a {type(declared).__name__}"}
        if isinstance(declared, graphql.GraphQLEnumType):
            lines.add(f"{name} is one of {sorted(declared.values)}")
        for field_name, field in getattr(declared, "fields", {}).items():
            lines.add(f"{name}.{field_name}: {field.type}")
            for argument_name, argument in getattr(field, "args", {}).items():
                default = argument.ast_node and argument.ast_node.default_value
                said = f" = {graphql.print_ast(default)}" if default else ""
                lines.add(f"{name}.{field_name}({argument_name}: {argument.type}{said})")
        return lines

    for name in github_graphql.SCHEMA.type_map:
        yield from described(github_graphql.SCHEMA, name) - described(real, name)


async def main(specs: Path) -> int:
    report = Report()
    with tempfile.TemporaryDirectory() as scratch:
        desks = check_zendesk_support, check_jira
        for check in (check_confluence, check_notion, check_gdrive, check_zendesk, check_github, *desks):
            await check(report, specs, Path(scratch))
    print(f"\n{report.checked} checks, {report.mismatched} mismatched; {report.unchecked} lines unchecked")
    return int(report.mismatched > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("specs", type=Path)
    try:
        sys.exit(asyncio.run(main(parser.parse_args().specs)))
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing.")
