"""A documented command, with the asker's own argument in place of the example's."""

import re
import string

from agent.verification.identifiers import commands, outside

# Grammar cannot tell the last word of `cache clean` from that of `add requests`. What follows an action is its
# argument; with an action that is not listed, only placeholders and versions can be replaced.
_ACTIONS = """add build check checkout clean clone create delete disable download enable export find get import init
install list lock login logout pin prune publish pull push remove reset restart run search set show start status stop
switch sync test uninstall update upgrade use"""
ACTIONS = frozenset(_ACTIONS.split())

MOST_COMMANDS = 100
"""Each of the claim's is compared with each of the evidence's."""

_TOKEN = re.compile(r"""<[^<>]+>|[=@"']+|[^\s=@"']+""")


def as_documented(claim: str, evidence: str, asked: str) -> str:
    """The claim with the example's arguments put back, so that it can be checked like any other."""
    given = {word.rstrip(string.punctuation).lstrip("`(") for word in _TOKEN.findall(asked.lower())}
    given = set(filter(_is_plain, given))
    written = _commands(claim) if given else {}
    examples = _commands(evidence) if written else {}
    for command in (each for each in written if each not in examples):
        for example, tokens in examples.items():
            if swaps := _swaps(written[command], tokens, given, evidence):
                claim = claim.replace(command, example)
                for own, documented in swaps.items():
                    # What the evidence says of the example's version is not true of the asker's.
                    if not (documented[0].isdigit() and documented in outside(evidence, "code", "fence")):
                        claim = documented.join(re.split(rf"(?<![\w.-]){re.escape(own)}(?![\w-]|\.\w)", claim))
                break
    return claim


def _commands(text: str) -> dict[str, list[str]]:
    distinct = dict.fromkeys(command for command, _ in commands(text))
    return {command: _TOKEN.findall(command) for command in list(distinct)[:MOST_COMMANDS]}


def _swaps(command: list[str], example: list[str], given: set[str], evidence: str) -> dict[str, str]:
    """The asker's words and what each replaces, or nothing if the command differs in any other way."""
    if len(command) != len(example):
        return {}
    changed = [at for at, token in enumerate(command) if token != example[at]]
    if all(at and command[at].lower() in given and _is_argument(example, at, evidence) for at in changed):
        return {command[at]: example[at] for at in changed}
    return {}


def _is_argument(example: list[str], at: int, evidence: str) -> bool:
    token = example[at]
    if token.startswith("<"):
        return "command" not in token.lower()
    return _is_plain(token) and (token[0].isdigit() or f"`{token}`" in evidence or not ACTIONS.isdisjoint(example[:at]))


def _is_plain(token: str) -> bool:
    """A name or a version: no action, flag, path or address."""
    is_name = token[:1].isalnum() and token.replace("-", "").replace("_", "").isalnum()
    return (is_name and token not in ACTIONS) or token.replace(".", "").isdigit()
