"""A documented command, with the asker's own argument in place of the example's."""

import re

# Grammar cannot tell the last word of `cache clean` from that of `add requests`. What follows an action is its
# argument; with an action that is not listed, only placeholders and versions can be replaced.
_ACTIONS = """add build check checkout clean clone create delete disable download enable export find get import init
install list lock login logout pin prune publish pull push remove reset restart run search set show start status stop
switch sync test uninstall update upgrade use"""
ACTIONS = frozenset(_ACTIONS.split())

MOST_COMMANDS = 100
"""Each of the claim's is compared with each of the evidence's."""

_COMMAND = re.compile(r"(?<!`)`([^`\n]+)`(?!`)|^[ \t]*(?:\$ )?([^`\n]+)$", re.MULTILINE)
_TOKEN = re.compile(r"""<[^<>]+>|[=@"']+|[^\s=@"']+""")
_PLAIN = re.compile(r"(?<![\w./-])(?:\d+(?:\.\d+)+|[^\W_][\w-]*)(?![\w/-]|[.:]\S)")


def as_documented(claim: str, evidence: str, asked: str) -> str:
    """The claim with the example's arguments put back, so that it can be checked like any other."""
    given = set(_PLAIN.findall(asked.lower())) - ACTIONS
    examples = _commands(evidence) if given else []
    prose = _COMMAND.sub(lambda found: found[2] or " ", re.sub(r"(?s)```.*?```", " ", evidence))
    for command in _commands(claim) if examples else []:
        if command in examples:
            continue
        swaps = next(filter(None, (_swaps(command, example, given, evidence) for example in examples)), {})
        for own, documented in swaps.items():
            word = rf"(?<![\w.-]){re.escape(own)}(?![\w-]|\.\w)"
            # What the evidence says of the example's version is not true of the asker's.
            everywhere = not (documented[0].isdigit() and documented in prose)
            within = r"(?s).+" if everywhere else r"(?s)```.*?```|`[^`\n]+`"
            for found in set(re.findall(within, claim)):
                claim = claim.replace(found, documented.join(re.split(word, found)))
    return claim


def _commands(text: str) -> list[list[str]]:
    distinct = dict.fromkeys(inline or line for inline, line in _COMMAND.findall(text))
    return [_TOKEN.findall(command) for command in list(distinct)[:MOST_COMMANDS]]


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
    if not _PLAIN.fullmatch(token) or token in ACTIONS:
        return False
    return token[0].isdigit() or f"`{token}`" in evidence or not ACTIONS.isdisjoint(example[:at])
