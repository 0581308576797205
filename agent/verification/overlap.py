"""How much of a claim's wording its evidence holds, and which sentences hold it."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from agent.text.markdown import unmarked
from agent.text.sentences import sentence_bounds, split, without_list_mark
from agent.text.terms import terms

PREMISE_CHARS = 800
"""What the entailment model reads. Its cost grows with this, and its accuracy does not."""

LONGEST_PIECE = 500
"""A longer sentence is cut, so that a part of it can be chosen."""

_NAME = re.compile(r"(?:(?<=[\w,;>] )|\b(?=[a-zA-Z]+[A-Z]))[a-z]*[A-Z][^\W\d_]+(?![\w'’])")


@dataclass(frozen=True, slots=True)
class Overlap:
    premise: str
    """The evidence, or the sentences of it that bear on the claim."""
    whole: bool
    """The premise is all of the evidence."""
    anywhere: float
    """The share of the claim's terms that the evidence has."""
    nearby: float
    """The share that the premise has."""
    together: float
    """The share that its best sentence has."""
    pairs: float
    """The share of its pairs of neighbouring terms that the evidence has."""
    missing_names: int


def statements(evidence: str) -> list[str]:
    """Its sentences without markup. A table row becomes a sentence that names its columns."""
    result: list[str] = []
    header: list[str] = []
    table = -1
    for span in split(evidence):
        text = unmarked(without_list_mark(span.text) if span.kind == "step" else span.text)
        if span.kind == "row":
            cells = [cell.strip() for cell in text.strip("|").split("|")]
            if span.block == table and len(cells) == len(header):
                text = " | ".join(f"{name}: {cell}" for name, cell in zip(header, cells, strict=True))
            else:
                header, table, text = cells, span.block, " | ".join(cells)
            result.append(text)
            continue
        for start, end in sentence_bounds(text):
            result += textwrap.wrap(text[start:end], LONGEST_PIECE + 1, break_long_words=False, break_on_hyphens=False)
    return list(dict.fromkeys(result))


def measure(claim: str, sentences: Sequence[str], context: str) -> Overlap:
    said = terms(claim)
    wanted, given = set(said), set(terms(context))
    held = [terms(sentence) for sentence in sentences]
    whole = sum(map(len, sentences)) <= PREMISE_CHARS
    chosen = range(len(sentences)) if whole else _bearing(sentences, [wanted & set(each) for each in held])
    known = given.union(*held)
    pairs = set(pairwise(said))
    return Overlap(
        premise=" ".join(_closed(text) for text in (context, *(sentences[n] for n in chosen)) if text),
        whole=whole,
        anywhere=len(wanted & known) / max(1, len(wanted)),
        nearby=len(wanted & given.union(*(held[n] for n in chosen))) / max(1, len(wanted)),
        together=max((len(wanted & given.union(each)) for each in held), default=0) / max(1, len(wanted)),
        pairs=len(pairs & {pair for each in held for pair in pairwise(each)}) / max(1, len(pairs)),
        missing_names=len(names(claim).difference(terms(" ".join([context, *sentences]), without=()))),
    )


def names(text: str) -> set[str]:
    """The terms of its capitalised words, but for a sentence's first. Common words too: "May" is a month."""
    return set(terms(" ".join(_NAME.findall(text)), without=()))


def _bearing(sentences: Sequence[str], shared: Sequence[set[str]]) -> list[int]:
    """Greedily, the sentences that add most of what the claim says. Rare terms count for more."""
    spread = Counter(term for each in shared for term in each)
    worth = {term: math.log(1 + len(sentences) / count) for term, count in spread.items()}
    left = {n for n, each in enumerate(shared) if each}
    chosen: list[int] = []
    room = PREMISE_CHARS
    while len(chosen) < 5 and (left := {n for n in left if len(sentences[n]) <= room}):
        best = max(sorted(left), key=lambda n: math.fsum(worth[term] for term in shared[n]))
        chosen.append(best)
        left.remove(best)
        room -= len(sentences[best])
        worth |= {term: worth[term] / 5 for term in shared[best]}
    return sorted(chosen)


def _closed(sentence: str) -> str:
    text = sentence.replace(" | ", ", ")
    return text if text.endswith((".", "!", "?", ":")) else text + "."
