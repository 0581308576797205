"""Reading a report of trouble: the lines of a log that tell what went wrong."""

import re

from agent.text.code_mentions import codes_in, family_of
from agent.text.plain import one_line

_MOST_LINES = 3
_LINE_LENGTH = 240
_PROSE_LENGTH = 400

_FRAME = re.compile(
    r"""\s*(?:at\ (?:async\ |new\ )?[\w$<>/.\[\]`-]+(?:\ \[as\ \w+\])?\ ?\(.*\)|at\ \S+:\d+   # Java, Node, .NET
    |File\ ".*",\ line\ \d+|Traceback\ \(most\ recent|During\ handling\ of\ the|The\ above\ exception\ was   # Python
    |\.\.\.\ \d+\ (?:more|common\ frames)|goroutine\ \d+\ \[|\S+\.go:\d+(?:\ \+0x|$)|created\ by\ \S+\.\S+   # Go
    |[\w./*()-]+\.[\w*()]+\((?:0x[^)]*|\{0x.*|\.\.\.)?\)$|exit\ status\ \d+$|Node\.js\ v\d
    |from\ \S+:\d+:in\ |\#\d+\ +(?:0x|/|\{main)|Stack\ trace:|stack\ backtrace:|[\^~]+$|---\ End\ of)""",
    re.VERBOSE,
)
_TIME = r"\d{1,2}:\d\d:\d\d(?:[.,:]\d+)?(?:Z|\ ?[+-]\d\d:?\d\d|\ (?:UTC|GMT|[A-Z]{1,2}[SD]?T|[AP]M)\b)?"
_STAMP = re.compile(
    rf"""\s*(?:\[?(?:\d{{1,4}}[-/.]\w{{1,3}}[-/.]\d{{1,4}}[T\ :,]+|[IWEF]\d{{4}}\ )?{_TIME}\]?
    |\[?(?:[A-Z][a-z]{{2}}\ ){{1,2}}\ ?\d{{1,2}}\ {_TIME}(?:\ \d{{4}}\]|\ \S+(?=\ \S+:))?|\[\ *\d+\.\d{{6}}\])""",
    re.VERBOSE,
)
_LEVELS = r"TRACE|DEBUG|INFO|NOTICE|LOG|WARN(?:ING)?|ERR(?:OR)?|SEVERE|CRIT(?:ICAL)?|FATAL|PANIC|EMERG"
# In capitals, or in any case as a field or in brackets. The ERR of ERR-7 is part of a code.
_LEVEL = re.compile(
    rf"""(?P<field>\b(?:level|severity)"?[=:]\ ?"?|\[(?=[a-z]+\]))?
    \b(?P<name>(?(field)(?i:{_LEVELS})|(?:{_LEVELS})))\b(?![-\w]*\d)""",
    re.VERBOSE,
)
_MESSAGE_FIELD = re.compile(r"""\b(?:msg|message|error|err|exception|code)"?[=:] ?"((?:[^"\\]|\\.)*+)\"""")
_RAISED = re.compile(
    r"""\s*(?:Caused\ by:\ |Exception\ in\ thread\ ".*?"\ |Uncaught\ |Unhandled\ exception\.\ )?
    (?:[\w$.]*(?:Error|Exception)(?:\ ?\[\w+\])?(?::|$)|(?:[a-z_]\w*\.)+[A-Z]\w+:\ |panic:|fatal(?:\ error)?:
    |error(?:\[\w+\])?:)""",
    re.VERBOSE,
)
_TROUBLE = re.compile(
    r"error|exception|fail|fatal|denied|refused|timed? ?out|cannot|can't|could not|unable|invalid|not found|no such|"
    r"no space|killed|out of memory|segfault|panic|unreachable|expired",
    re.IGNORECASE,
)
_NOISE = re.compile(
    r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b0x[\da-f]{9,}\b|\b[\da-f]{16,}\b|\b(?:\d{1,3}\.){3}\d{1,3}\b|"
    r"\[\d+\](?=:)|\b\d+ --- |\[(?:main|[\w.-]*(?:thread|exec|worker|pool)[\w.-]*)\]|"
    r"Caused by: |Exception in thread \"[^\"]*\" ",
    re.IGNORECASE,
)
_QUIET = frozenset({"trace", "debug", "info", "notice", "log"})


def has_log(text: str) -> bool:
    """Whether the text holds a stack trace or lines of a log."""
    lines = _lines(text)
    is_unmistakable = any(
        (len(line) > 20 and _FRAME.match(line)) or (_STAMP.match(line) and _level(line)) for line in lines
    )
    return is_unmistakable or sum(map(is_logged, lines)) >= 2


def error_lines(text: str) -> str:
    """What to search for: the person's own words, then the few lines that name the failure. Other text is unchanged."""
    if not has_log(text):
        return text
    prose: list[str] = []
    logged: list[tuple[int, int, str]] = []
    fenced = in_trace = False
    for number, line in enumerate(_lines(text)):
        if line.lstrip().startswith("```"):
            fenced ^= line.count("```") % 2 == 1
            line = line.replace("```", "")
        if not line.strip():
            continue
        if _FRAME.match(line) or (in_trace and line[0].isspace() and not _RAISED.match(line)):
            in_trace = True
            continue
        in_trace = False
        if fenced or is_logged(line) or line[0].isspace():
            # Of equal errors the first is usually the cause; of chained exceptions, the last.
            logged.append((-_weight(line), -number if "Caused by" in line else number, line))
        else:
            prose.append(line.strip())
    return "\n".join(filter(None, [one_line(" ".join(prose), _PROSE_LENGTH), *_worst(sorted(logged))])) or text


def _worst(ranked: list[tuple[int, int, str]]) -> list[str]:
    """Only the lines that may be shown are tidied, since a long log is nearly all others."""
    worst: dict[str, str] = {}
    for weight, _, line in ranked:
        if len(worst) == _MOST_LINES or -weight < min(2, -ranked[0][0]):
            break
        told = _without_noise(line)
        # Lines that differ only in their numbers are one line, unless the numbers are codes.
        worst.setdefault(family_of(told) + "".join(codes_in(told)), told)
    return list(worst.values())


def _lines(text: str) -> list[str]:
    return [line[:1000] for line in re.sub(r"\x1b\[[\d;]*m", "", text).splitlines()]


def _level(line: str) -> str:
    level = _LEVEL.search(line[:200])
    return level["name"].lower() if level and (level["field"] or level.end() <= 100) else ""


def is_logged(line: str) -> bool:
    if _STAMP.match(line) or _RAISED.match(line):
        return True
    return bool(_level(line)) and bool(re.match(r"\s*(?:[\[{]|\w+=|npm |[A-Z]{3,}\b)", line))


def _weight(line: str) -> int:
    level = _level(line)
    if _RAISED.match(line):
        return 5 if "Caused by" in line else 4
    if level in _QUIET:
        return 1 if _TROUBLE.search(line) else 0
    if level.startswith("warn"):
        return 1
    return 3 if level or codes_in(line) else 2 if _TROUBLE.search(line) else 0


def _without_noise(line: str) -> str:
    """Times, addresses and ids differ in every log, so no document holds them."""
    if (level := _LEVEL.search(line)) and level["field"] and (fields := _MESSAGE_FIELD.findall(line)):
        line = " ".join(fields)
    elif stamp := _STAMP.match(line):
        line = line[stamp.end() :]
    line = _NOISE.sub("", line)
    if (level := _LEVEL.search(line)) and not any(map(str.isalpha, line[: level.start("name")])):
        line = line[level.end() :].lstrip("]:!- \t")
    return one_line(line, _LINE_LENGTH)
