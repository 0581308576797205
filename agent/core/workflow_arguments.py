"""A workflow's topic and options as they are typed. Light enough for the gateway and for `--help`."""

import re
from collections.abc import Iterable
from typing import Literal

Workflow = Literal["research", "persona"]
Options = tuple[tuple[str, str], ...]

WORKFLOWS: tuple[Workflow, ...] = ("research", "persona")
MAX_PANEL = 20
NO_GO_AHEAD = ("go-ahead", "given")
"""The option of a caller that cannot be asked, such as `footnote research`. It cannot be typed."""

_NAMES = {"research": "effort", "persona": "mode|language|count"}
_CHOICES = {
    "effort": "quick|normal|deep",
    "mode": "support|shop",
    "language": "[a-z]{2,3}",
    "count": "|".join(map(str, range(1, MAX_PANEL + 1))),
}


def split_options(workflow: Workflow, text: str) -> tuple[str, Options]:
    """`--effort deep payroll law` gives `payroll law` and its options."""
    # Phones turn two hyphens into a dash, and Markdown escapes a hyphen that starts a line.
    option = re.compile(rf"(?:^|\s)(?:\\?-\\?-|[—–])({_NAMES[workflow]})(?:[=\s]+(\S+)|$)", re.IGNORECASE)
    options = {name.lower(): value.lower() for name, value in option.findall(text)}
    return option.sub("", text).strip(), tuple(options.items())


def is_usable(topic: str, options: Iterable[tuple[str, str]]) -> bool:
    """Otherwise the asker gets usage help."""
    return any(map(str.isalnum, topic)) and all(
        re.fullmatch(_CHOICES[name], value) for name, value in options if name in _CHOICES
    )
