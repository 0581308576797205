"""LangSmith reads its own variables from the environment, and knows nothing of `.env`."""

import os
from contextlib import suppress
from pathlib import Path


def adopt_variables() -> None:
    """Call it before LangSmith is imported, since that remembers what it first reads."""
    if not Path(".env").is_file():
        return
    from dotenv import dotenv_values

    with suppress(OSError, UnicodeDecodeError):  # loading the settings reports it
        for name, value in dotenv_values(".env", encoding="utf-8-sig").items():
            if value and name.startswith(("LANGSMITH_", "LANGCHAIN_")) and not os.environ.get(name):
                os.environ[name] = value


def is_on() -> bool:
    from langsmith.utils import tracing_is_enabled

    return bool(tracing_is_enabled())
