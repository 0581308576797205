"""What a claim must copy letter for letter: links, commands, flags and identifiers."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

from agent.text.sentences import FENCE
from agent.text.terms import terms

_FLAGS = re.ASCII | re.IGNORECASE  # ASCII, because Korean joins its particles to the word before
_LINK = re.compile(
    r"""(?:\b[a-z][a-z0-9+]{1,15}://|\bmailto:|\bwww\.)(?!\.)[^\s<>"`\]\u3000-\ud7ff]+"""
    r"""|(?<![\w.@+-])(?:[\w.+-]+@)?(?:[\w\u00c0-\u052f-]+\.)+(?-i:[a-z]{2,24}|[A-Z]{2,6}|Com|Net|Org|Io)\b"""
    r"""(?::\d+)?(?:[/?#][^\s<>"`\]\u3000-\ud7ff]*)?""",
    _FLAGS,
)
_TARGET = re.compile(r"\]\(\s*<?([^()\s>]+)")
_CODE = re.compile(r"`+([^`\n]+)`+")
_IDENTIFIER = re.compile(
    r"""(?<![\w-])--?[a-z][\w-]*                       # --dry-run
      | (?<![\w/.:~)])(?:~|\.{1,2})?/[\w.-]+(?:/[\w.-]+)*  # /etc/hosts
      | \b[a-z]:\\[\w\\.-]+                            # C:\Temp
      | (?<![\w.])\.[a-z]{2,}[\w.]*                    # .env
      | (?<!\w)[$@][a-z]\w+                            # $HOME, @channel
      | \b[a-z0-9]+(?:_+[a-z0-9]+)+                    # max_page_size
      | \b(?-i:[a-z]{2,}[A-Z]\w*|[A-Z]+(?:-[A-Z]+)*-\d\w*) # pageSize, ERR-PAY-017
      | \b(?!v\d|step\d)[a-z]+\d\w*                    # sha256
      | \b\w+(?=\(\))                                  # close()
    """,
    _FLAGS | re.VERBOSE,
)
_PART = re.compile(r"[\w./~-]+|[|&;<>]+")
_ESCAPE = re.compile(r"\\(?=[_.*#()\[\]!+-])")


def invented(claim: str, evidence: str) -> str | None:
    """The first link, command or identifier of the claim that the evidence lacks."""
    claim, evidence = _normalised(claim), _normalised(evidence)
    known = {_address(link) for link in _links(evidence)}
    known |= {re.split(r"[/?#]", address)[0] for address in known}
    for link in _links(claim):
        if _address(link) not in known:
            return link
    lines = evidence.replace("\\\n", " ").replace("```", "¶").replace("`", "").replace("**", "")
    running = " ".join(lines.split())
    for literal, is_line in _literals(claim):
        if not (_stands_in(literal, running, is_line=is_line) or _is_composed(literal, running, evidence)):
            return literal
    return None


def misplaced(claim: str, sentences: Sequence[str]) -> str | None:
    """A real flag or identifier, put into the sentence that describes another."""
    said = set(terms(without_literals(claim)))
    names = [name.rstrip(".-") for name in _IDENTIFIER.findall(_LINK.sub(" ", claim))]
    if not names or len(said) < 2:
        return None
    models = [each for each in sentences if said <= set(terms(without_literals(each)))]
    for name in names:
        has_other = (_IDENTIFIER.search(each) and not _stands_in(name, each) for each in models)
        if models and all(has_other) and len(names) == 1:
            return f"the evidence says this of something other than {name}"
    return None


def without_literals(text: str) -> str:
    """What is left to read as language. Digits in a link or an identifier are not numbers."""
    return _IDENTIFIER.sub(" ", _LINK.sub(" ", text))


def _normalised(text: str) -> str:
    visible = re.sub("[\u200b-\u200f\u2060\u00ad]", "", unicodedata.normalize("NFKC", text))
    return _ESCAPE.sub("", visible).replace("\u2011", "-")


def _links(text: str) -> list[str]:
    found = [link[0].split("](")[0] for link in _LINK.finditer(text)] + _TARGET.findall(text)
    return [link.rstrip(".,;:!?*')") for link in found]


def _address(link: str) -> str:
    host, slash, path = re.sub(r"(?i)^(?:https?://|mailto:)?(?:www\.)?", "", link).partition("/")
    return (host.lower() + slash + path).rstrip("/")


def _literals(claim: str) -> Iterator[tuple[str, bool]]:
    """Each, and whether it is a line of a code block."""
    fenced = False
    for line in claim.replace("\\\n", " ").splitlines():
        if FENCE.match(line):
            fenced = not fenced
        elif fenced:
            yield " ".join(line.replace("`", "").split()).removeprefix("$ "), True
        else:
            yield from ((" ".join(code.split()), False) for code in _CODE.findall(line))
            prose = _LINK.sub(" ", _CODE.sub(" ", line))
            yield from ((name.rstrip(".-"), False) for name in _IDENTIFIER.findall(prose))


def _is_composed(code: str, running: str, evidence: str) -> bool:
    """Put together from the evidence's own parts, as `sync --all` is from `sync` and `--all`.

    Plain words keep their order, so no subcommand is swapped. An example's number may become one that the text names.
    """
    parts = [part for part in _PART.findall(code) if not part.endswith("...")]
    if not parts or _stands_in(code, running):  # then it is a command that has lost its flags
        return False
    known = [part.rstrip(".") for part in _PART.findall(running)]
    pairs = set(pairwise(known))
    named = {part.rstrip(".") for part in _PART.findall(re.sub(r"(?s)```.*?```", " ", evidence))}

    def follows(before: str, part: str) -> bool:
        if (before, part) in pairs:
            return True
        if part[0].isdigit():
            return part in named
        return (part in known or part.lstrip(".") in known) and (not before or part[0] == "-")

    return all(follows(before, part) for before, part in pairwise(["", *parts]))


def _stands_in(literal: str, evidence: str, *, is_line: bool = False) -> bool:
    """Whole: `--force` is not in `--force-all`, and a command keeps its flags. Capitals matter in a flag."""
    if not literal:
        return True
    before = r"(?<![\w-])" if re.match(r"[\w-]", literal, re.ASCII) else ""
    after = r"(?!\w|[-.]\w)" if re.match(r"\w", literal[-1], re.ASCII) else ""
    if literal.isalnum():
        before, after = r"(?<!\w)", r"(?!\w)"
    after += r"(?! --?[a-z])" if is_line else ""
    flags = re.ASCII if re.search(r"(?:^| )-", literal) else _FLAGS
    return bool(re.search(before + re.escape(literal) + after, evidence, flags))
