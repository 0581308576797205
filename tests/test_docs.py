import re
from pathlib import Path

import pytest

from agent.settings import Settings, variable
from docs.generate import refreshed

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_is_current_and_names_only_files_and_settings_that_exist(page):
    text = page.read_text()
    assert text == refreshed(text), "Run: python -m docs.generate"
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
    known = {*map(variable, Settings.model_fields), "FOOTNOTE_CONFIG", "FOOTNOTE_DEBUG"}
    assert set(re.findall(r"\bFOOTNOTE_[A-Z_]*[A-Z]\b", text)) <= known


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []
