"""The two things that the gateway must recognise at once, with no model."""

import re

from agent.core.workflow_arguments import Workflow

_STOP = re.compile(
    r"""(?:(?:please|pls|ok|okay|no|wait|just|non)\W+){0,2}
    (?:(?:stop|cancel|abort|halt)(?:\W+(?:stop|it|that|this|now|(?:the|this|that|my)\ (?:research|search|run
    |report)|research(?:ing)?|searching)){0,2}
    |(?:arr[êe]te[zr]?|annule[zr]?|stoppe[zr]?)(?:\ (?:tout|ça|la\ recherche))?
    |(?:(?:조사|검색|리서치)\ ?)?(?:그만|중지|중단|취소|멈춰|스톱)(?:\ ?(?:해|하세요|요))?(?:\ ?(?:줘|주세요|요))?)
    (?:\W+(?:please|pls|thanks|svp|stp|merci|s['’]il\ (?:te|vous)\ pla[îi]t))?""",
    re.VERBOSE | re.IGNORECASE,
)
_PREFIX = re.compile(
    r"\s*[*_]{0,2}(research|persona)[*_]{0,2}\s?[:：](?:\*{1,2}(?=\s))?(.*)", re.IGNORECASE | re.DOTALL
)


def is_stop(text: str) -> bool:
    """The whole message asks the bot to stop. "How do I stop the agent?" and "cancel my plan" do not."""
    return len(text) < 80 and _STOP.fullmatch(text.strip(" \t\r\n.!*_`")) is not None


def workflow_prefix(text: str) -> tuple[Workflow, str] | None:
    """`("research", topic)` for "research: topic", and likewise for "persona:"."""
    match = _PREFIX.match(text)
    return ("research" if match[1].lower() == "research" else "persona", match[2].strip()) if match else None
