"""Rewrites the parts of the docs that are drawn from the code: `python -m docs.generate`. A test checks them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from agent.graph.builder import turn_graph
from agent.settings.channels import Channel, Collection, Topic
from agent.settings.group import Group
from agent.settings.ingest import Source
from agent.settings.tools import ToolServer
from agent.workflows.persona.graph import persona_graph
from agent.workflows.research.graph import research_graph
from bot.cli import app
from bot.settings import BotSettings, variable

FOLDER = Path(__file__).parent
_GENERATED = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- /generated -->)", re.DOTALL)


def mermaid(graph: Any) -> str:
    """A dotted edge is a choice that its node makes."""
    names = {"__start__": "START([start])", "__end__": "END([end])"}
    edges = sorted(
        f"    {names.get(edge.source, edge.source)} {'-.->' if edge.conditional else '-->'} "
        f"{names.get(edge.target, edge.target)}"
        for edge in graph.get_graph().edges
    )
    return "\n".join(["```mermaid", "flowchart TD", *edges, "```"])


def settings_tables() -> str:
    groups = [group for group in BotSettings.__mro__ if Group in group.__bases__ and issubclass(group, Group)]
    sections = [_table(f"## {group.__doc__}", group, variable) for group in groups]
    tables = (
        ("[channels.ID]", Channel),
        ("[collections.NAME]", Collection),
        ("[[sources]]", Source),
        ("[[tools]]", ToolServer),
        ("[[topics]]", Topic),
    )
    return "\n\n".join(sections + [_table(f"## `{name}` in footnote.toml", table, str) for name, table in tables])


def _table(heading: str, model: type[BaseModel], name_of: Callable[[str], str]) -> str:
    rows = [
        f"| `{name_of(name)}` | {_default(field)} | {_cell(field.description)} |"
        for name, field in model.model_fields.items()
    ]
    return "\n".join([heading, "", "| Setting | Default | Meaning |", "|---|---|---|", *rows])


def _default(field: FieldInfo) -> str:
    if field.is_required() or field.default_factory or field.default in (None, (), ""):
        return ""
    value = ",".join(field.default) if isinstance(field.default, tuple) else field.default
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def _cell(text: str | None) -> str:
    return " ".join((text or "").split()).replace("|", "\\|")


def command_reference() -> str:
    return "\n\n".join(_commands(typer.main.get_command(app), ()))


def _commands(command: Any, path: tuple[str, ...]) -> Iterator[str]:
    if path:
        arguments = [param.name.upper() for param in command.params if param.param_type_name == "argument"]
        rows = [
            f"| `{param.name.upper() if param.param_type_name == 'argument' else ', '.join(param.opts)}` "
            f"| {_cell(param.help)} |"
            for param in command.params
        ]
        yield f"### `{' '.join([*path, *arguments])}`\n\n{_cell(command.help)}"
        if rows:
            yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows])
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, (*path, name))


PARTS: dict[str, Callable[[], str]] = {
    "turn-graph": lambda: mermaid(turn_graph()),
    "research-graph": lambda: mermaid(research_graph()),
    "persona-graph": lambda: mermaid(persona_graph()),
    "settings": settings_tables,
    "commands": command_reference,
}


def refreshed(page: str) -> str:
    return _GENERATED.sub(lambda part: f"{part[1]}{PARTS[part[2]]()}\n{part[3]}", page)


if __name__ == "__main__":
    for path in FOLDER.glob("*.md"):
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
