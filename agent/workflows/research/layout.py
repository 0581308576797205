"""A run's result as its reader sees it: what it found, then what it must admit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from agent.citations.numbering import cite, source_lines
from agent.core.evidence import Claim, Passage
from agent.core.reply import Reply
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.model_calls import shown
from agent.workflows.research.state import Remark, Research
from agent.workflows.running import needs_a_file

FALLBACKS = ("broadened", "fell_back", "fell_back_twice")
MODEL_STEPS = ("plan_failed", "queries_failed", "summary_failed", "reflection_failed", "report_failed")
SUMMARY_REMARKS = 4

CELLS = " · "

ReportBlock = Claim | str


@dataclass(frozen=True, slots=True)
class ReportSection:
    heading: str
    columns: Sequence[str]
    claims: Sequence[Claim]


def written(
    state: Research,
    context: TurnContext,
    sections: Sequence[ReportSection],
    unknown: Sequence[str],
    doubts: Sequence[str],
) -> Reply:
    """The first section is the answer in brief. `doubts` are the keys of messages that qualify it."""
    language, (first, *others) = state["language"], sections
    opening: list[ReportBlock] = [*_blocks(first), *(say(key, language) for key in doubts)]
    body: list[ReportBlock] = []
    for section in others:
        body += [f"## {section.heading.lstrip('# ') or say('research.findings', language)}", *_blocks(section)]
    body += _section("unknown", language, [f"- {text}" for text in unknown])
    return _report(state, context, opening, body, "written", doubtful=bool(doubts))


def labelled(row: str, columns: Sequence[str]) -> str:
    """A table's row as a claim that can be checked alone: each cell after its column's name."""
    cells = [cell.strip() for cell in row.strip().strip("|").split(" | ")]
    if len(columns) < 2 or len(cells) != len(columns):
        return row
    return CELLS.join(f"{name}: {cell}" for name, cell in zip(columns, cells, strict=True))


def _blocks(section: ReportSection) -> list[ReportBlock]:
    """A row that was replaced by its quote stands beneath the table."""
    rows, others = [], []
    for claim in section.claims:
        cells = claim.text.split(CELLS)
        if len(cells) == len(section.columns) > 1 and "\n" not in claim.text:
            bare = (cell.removeprefix(f"{name}: ") for name, cell in zip(section.columns, cells, strict=True))
            rows.append(replace(claim, text=_row(bare)))
        else:
            others.append(claim)
    header = f"{_row(section.columns)}\n{_row(['---'] * len(section.columns))}"
    return [header, *rows, *others] if rows else list(others)


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def digest(state: Research, context: TurnContext, quotes: Sequence[tuple[Passage, list[Claim]]], cause: str) -> Reply:
    language = state["language"]
    groups: list[list[ReportBlock]] = [
        [f"**{shown(each.title or each.document)}**", *claims] for each, claims in quotes
    ]
    opening = [say("research.digest", language, why=say(f"answer.model_{cause}", language)), *groups[0]]
    body = [block for group in groups[1:] for block in group]
    return _report(state, context, opening, body, "quoted", doubtful=True)


def nothing_found(state: Research, context: TurnContext) -> Reply:
    language = state["language"]
    lead = say("research.nothing", language, queries="; ".join(f'"{shown(query, 80)}"' for query in state["asked"]))
    text, _ = cite([lead, *_admissions(state, context)])
    return Reply(kind="declined", level=3, text=text, research=_facts(state))


def _report(
    state: Research,
    context: TurnContext,
    opening: Sequence[ReportBlock],
    body: Sequence[ReportBlock],
    mode: Literal["written", "quoted"],
    *,
    doubtful: bool,
) -> Reply:
    """The opening comes first in both, so that the summary and the file number their sources alike."""
    language, admissions, facts = state["language"], _admissions(state, context), _facts(state)
    text, citations = cite([*opening, *body, *_section("limits", language, admissions)], flowing=mode == "written")
    level: Literal[1, 2] = 2 if doubtful or facts["fallback"] or facts["failed"] else 1
    whole = Reply(kind="report", level=level, text=text, citations=citations, mode=mode, research=facts)
    if not needs_a_file(text, context):
        return whole
    closing = [*admissions[:SUMMARY_REMARKS], say("research.attached", language)]
    sources = source_lines(whole.model_copy(update={"language": language})).replace("\n", "  \n")
    file = f"# {shown(state['topic'])}\n\n{text}\n\n{_heading('sources', language)}\n\n{sources}\n"
    summary, _ = cite([*opening, *closing], flowing=mode == "written")
    return whole.model_copy(update={"text": summary, "full_text": file})


def _facts(state: Research) -> dict[str, Any]:
    remarks = state["remarks"]
    return {
        "role": state["role"],
        "queries": state["asked"],
        "rounds": state["round"],
        "fallback": any(each["message"] in FALLBACKS for each in remarks),
        "failed": list(dict.fromkeys(_worded(each, "en") for each in remarks if each["message"].endswith("_failed"))),
        "effort": state["effort"],
    }


def _admissions(state: Research, context: TurnContext) -> list[str]:
    """Fallbacks first, since a summary has room for only a few."""
    language = state["language"]
    remarks = sorted(state["remarks"], key=lambda each: each["message"] not in FALLBACKS)
    lines = [_worded(each, language) for each in remarks] + [say("research.no_web", language)] * (not context.web)
    return [f"- {line}" for line in dict.fromkeys(lines)]


def _worded(remark: Remark, language: str) -> str:
    message, cause = remark["message"], remark["cause"]
    cause = say(f"answer.model_{cause}", language) if message in MODEL_STEPS else cause
    return say(f"research.{message}", language, about=shown(remark["about"], 120), cause=cause)


def _section(name: str, language: str, blocks: Sequence[ReportBlock]) -> list[ReportBlock]:
    return [_heading(name, language), *blocks] if blocks else []


def _heading(name: str, language: str) -> str:
    return f"## {say(f'research.{name}', language)}"
