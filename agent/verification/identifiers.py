"""What a claim must copy letter for letter: links, commands, flags and identifiers."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise

from markdown_it.common.utils import unescapeAll

from agent.text.markdown import segments, without_addresses
from agent.text.terms import terms

_FLAGS = re.ASCII | re.IGNORECASE  # ASCII, because Korean joins its particles to the word before
_LINK = re.compile(
    r"""(?:\b[a-z][a-z0-9+]{1,15}://|\bmailto:|\bwww\.)(?!\.)[^\s<>"`\]\u3000-\ud7ff]+"""
    r"""|(?<![\w.@+-])(?:[\w.+-]+@)?(?:[\w\u00c0-\u052f-]+\.)+(?-i:[a-z]{2,24}|[A-Z]{2,6}|Com|Net|Org|Io)\b"""
    r"""(?::\d+)?(?:[/?#][^\s<>"`\]\u3000-\ud7ff]*)?""",
    _FLAGS,
)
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


def invented(claim: str, evidence: str) -> str | None:
    """The first link, command or identifier of the claim that the evidence lacks."""
    claim, evidence = _normalised(claim), _normalised(evidence)
    known = {_address(link) for link in _links(evidence)}
    known |= {re.split("[/?#]", address)[0] for address in known}
    for link in _links(claim):
        if _address(link) not in known:
            return link
    running = " ".join(evidence.replace("```", "¶").replace("`", "").replace("**", "").split())
    names = [(name, False) for name in _names(outside(without_addresses(claim), "code", "fence"))]
    for literal, is_line in (*commands(claim), *names):
        literal = " ".join(literal.replace("`", "").split())
        if not (_stands_in(literal, running, is_line=is_line) or _is_composed(literal, running, evidence)):
            return literal
    return None


def misplaced(claim: str, sentences: Sequence[str]) -> str | None:
    """A real flag or identifier, put into the sentence that describes another."""
    said, names = set(terms(without_identifiers(claim))), _names(claim)
    if len(names) != 1 or len(said) < 2:
        return None
    alike = [each for each in sentences if said <= set(terms(without_identifiers(each)))]
    if alike and all(_names(each) and not _stands_in(names[0], each) for each in alike):
        return f"the evidence says this of something other than {names[0]}"
    return None


def without_identifiers(text: str) -> str:
    """What is left to read as language. Digits in a link or an identifier are not numbers."""
    return _IDENTIFIER.sub(" ", _LINK.sub(" ", text))


def commands(markdown: str) -> Iterator[tuple[str, bool]]:
    """Each code span and each line of a fenced block, and whether it is such a line."""
    for each in segments(without_addresses(markdown)):
        if each.kind == "code":
            yield each.text.strip("` "), False
        elif each.kind == "fence":
            lines = (line.strip().removeprefix("$ ") for line in each.text.splitlines()[1:])
            yield from ((line, True) for line in lines if line.strip("`~"))


def outside(markdown: str, *kinds: str) -> str:
    """With a break in place of each segment of these kinds."""
    return "".join("\n\n" if each.kind in kinds else each.text for each in segments(markdown))


def _names(text: str) -> list[str]:
    return [name.rstrip(".-") for name in _IDENTIFIER.findall(_LINK.sub(" ", text))]


def _normalised(text: str) -> str:
    """As it reads: without invisible characters, escapes or continued lines."""
    text = unicodedata.normalize("NFKC", unescapeAll(text.replace("\\\n", " "))).replace("\u2010", "-")
    return text if text.isascii() else "".join(each for each in text if unicodedata.category(each) != "Cf")


def _links(text: str) -> list[str]:
    written = [link[0].split("](")[0] for link in _LINK.finditer(text)]
    targets = [each.target.strip("<>") for each in segments(text) if each.target] if "](" in text else []
    return [link.rstrip(".,;:!?*')") for link in written + targets]


def _address(link: str) -> str:
    host, slash, path = re.sub(r"(?i)^(?:https?://|mailto:)?(?:www\.)?", "", link).partition("/")
    return (host.lower() + slash + path).rstrip("/")


def _is_composed(code: str, running: str, evidence: str) -> bool:
    """Put together from the evidence's own parts, as `sync --all` is from `sync` and `--all`.

    Plain words keep their order, so no subcommand is swapped. An example's number may become one that the text names.
    """
    parts = [part for part in _PART.findall(code) if not part.endswith("...")]
    if not parts or _stands_in(code, running):  # then it is a command that has lost its flags
        return False
    known = [part.rstrip(".") for part in _PART.findall(running)]
    pairs = set(pairwise(known))
    named = {part.rstrip(".") for part in _PART.findall(outside(evidence, "fence"))}

    def follows(before: str, part: str) -> bool:
        if (before, part) in pairs:
            return True
        if part[0].isdigit():
            return part in named
        return (part in known or part.lstrip(".") in known) and (not before or part[0] == "-")

    return all(follows(before, part) for before, part in pairwise(["", *parts]))


def _stands_in(literal: str, evidence: str, *, is_line: bool = False) -> bool:
    """Whole: `--force` is not in `--force-all`, and a command keeps its flags. Capitals matter in a flag."""
    before, after = r"(?<![\w-](?=[\w-]))", r"(?!(?<=\w)[-.]?\w)"  # each binds only where a name could go on
    after += r"(?! --?[a-z])" if is_line else ""
    return bool(re.search(before + re.escape(literal) + after, evidence, re.ASCII if " -" in f" {literal}" else _FLAGS))
