import re
from pathlib import Path

import pytest

from agent.core.evidence import Passage
from agent.graph.builder import turn_graph
from agent.tools import web
from agent.tools.registry import TOOLS
from bot.settings import BotSettings, variable
from docs.generate import refreshed
from tests.standins.model import decides, writes

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def without_code_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", without_code_blocks(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_the_generated_parts_are_current(page):
    assert page.read_text() == refreshed(page.read_text()), "Run: python -m docs.generate"


@each_page
def test_links_lead_to_files_and_headings_that_exist(page):
    prose = re.sub(r"`[^`\n]*`", "", without_code_blocks(page))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@each_page
def test_a_page_names_only_paths_and_settings_that_exist(page):
    text = page.read_text()
    paths = re.findall(r"`((?:agent|bot|tests|benchmarks|examples)/[\w./-]*)`", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []
    known = {*map(variable, BotSettings.model_fields), "FOOTNOTE_CONFIG", "FOOTNOTE_DEBUG"}
    assert set(re.findall(r"\bFOOTNOTE_[A-Z_]*[A-Z]\b", text)) <= known


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


async def test_the_example_tool_gives_a_cited_answer(start_agent, model, monkeypatch, request):
    fact, url = "The payroll service is down for maintenance.", "https://status.example/"

    async def read_status(service):
        return fact

    example = re.search(r"## A tool.*?```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)[1]
    names = vars(web) | {"Passage": Passage, "URL": url, "read_status": read_status}
    exec(example, names)
    monkeypatch.setitem(TOOLS, "status", names["STATUS"])
    turn_graph.cache_clear()
    request.addfinalizer(turn_graph.cache_clear)
    model.script("Decision", decides("status", "payroll"), writes((fact, fact)))

    reply = await (await start_agent()).ask("Is payroll down?")

    assert [(citation.url, citation.quote) for citation in reply.citations] == [(url, fact)]
