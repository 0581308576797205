from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import UsageError
from agent.text.plain import escape
from bot.chat.markdown import parse, plain
from bot.settings import load_settings


def test_an_override_beats_the_environment_then_dotenv_then_the_file(monkeypatch):
    Path("footnote.toml").write_text('\ufeffmodel = "file"\r\nopenai_base_url = "http://file"\r\n')
    assert (load_settings().model, load_settings().openai_base_url) == ("file", "http://file")
    Path(".env").write_text(
        '\ufeffexport FOOTNOTE_MODEL="dotenv"\r\nOPENAI_BASE_URL=http://dotenv\r\nDATABASE_URL=\r\n'
    )
    assert (load_settings().model, load_settings().openai_base_url) == ("dotenv", "http://dotenv")
    monkeypatch.setenv("FOOTNOTE_MODEL", "environment")
    assert load_settings().model == "environment"
    assert load_settings(model="override", openai_base_url="http://override").openai_base_url == "http://override"


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("FOOTNOTE_MODEL_TIMEOUT", "soon", "FOOTNOTE_MODEL_TIMEOUT is 'soon'"),
        ("DATABASE_URL", "mysql://me:hunter2@db/x", "DATABASE_URL is wrong: it must start with postgres://"),
        ("OPENAI_BASE_URL", "localhost:11434", "whole URL"),
        ("FOOTNOTE_STEP_MODELS", "answer=big", "step_models"),
        ("FOOTNOTE_LANGUAGE", "klingon", "FOOTNOTE_LANGUAGE"),
    ],
)
def test_a_wrong_variable_is_named(monkeypatch, name, value, said):
    monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=said) as caught:
        load_settings()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("modle = 'x'", 'Did you mean "model"'),
        ("model = ", "not valid TOML"),
        ("[channels.C1]\nwbe = false", "channels.C1.wbe"),
        pytest.param(f"[channels.C1]\ninstructions = '{'x' * 50_000}'", "channels.C1.instructions", id="endless"),
    ],
)
def test_a_mistake_in_the_file_is_named(text, said):
    Path("footnote.toml").write_text(text)
    with pytest.raises(UsageError, match=said):
        load_settings()


@given(st.text("ab1 .)*_`[]()<>#-+=~|&;!\\\n", max_size=30))
def test_escaped_text_reads_back_as_itself(text):
    text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    assert plain(parse(escape(text))).split() == text.split()
