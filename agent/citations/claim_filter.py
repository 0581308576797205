"""From the model's drafts to claims that may be posted, each with the words that support it."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from types import GenericAlias
from typing import Any

from pydantic import BaseModel, create_model

from agent.citations.evidence import PromptEvidence
from agent.citations.lines import Line, quotes_of
from agent.core.evidence import Claim
from agent.text.markdown import segments, without_addresses
from agent.text.numerals import numbers
from agent.text.plain import one_line
from agent.text.sentences import LIST_MARK
from agent.text.terms import terms
from agent.verification.check import ClaimChecker, Verdict, without_marks
from agent.verification.identifiers import invented

CLAIM_RULES = """A claim is one sentence, one list item with its number or dash, or one code block, in Markdown. Its \
"sources" are all the evidence lines that it rests on. A checker compares each claim with its sources alone, so keep \
close to their words, keep every condition, role and date that limits them, copy numbers, names and commands exactly, \
and add no reasoning or advice of your own. Give a procedure with all its steps. "translation" is "", unless the \
claim is in another language than its sources: then it is the same claim in theirs."""

MAX_REMARK_CHARS = 400
SHORTEST_LABEL = 4
"""A link with a shorter one would come back on any chance use of the word."""

_GAP = re.compile(r"(?<=\S)[ \t]{2,}+(?=\S)")


class DraftClaim(BaseModel):
    """A claim that the model proposes."""

    sources: list[str]
    text: str
    translation: str = ""


@dataclass(frozen=True, slots=True)
class CheckedClaim:
    text: str
    lines: tuple[Line, ...]
    """Those that support it; when it failed, those that it cited."""
    verdict: Verdict

    @property
    def claim(self) -> Claim:
        return Claim(_linked(self.text, self.lines), quotes_of(self.lines))


@dataclass(frozen=True)
class ClaimFilter:
    evidence: PromptEvidence
    checker: ClaimChecker
    language: str
    asked: str
    """What the asker wrote. A condition that they stated need not be said back to them."""

    async def check(self, drafts: Sequence[DraftClaim], *, beside: str = "") -> list[CheckedClaim]:
        """One for each draft, in order. `beside` is what else the reply says."""
        texts = [_closed_up(without_marks(draft.text)) for draft in drafts]
        said = [draft.translation or text for draft, text in zip(drafts, texts, strict=True)]
        return await asyncio.gather(
            *(
                self._check(texts[place], draft, "\n".join([beside, *said[:place], *said[place + 1 :]]))
                for place, draft in enumerate(drafts)
            )
        )

    async def _check(self, text: str, draft: DraftClaim, beside: str) -> CheckedClaim:
        cited = self.evidence.named(draft.sources)
        failure = Verdict(False, 0.0, "it cites nothing")
        for lines in _candidates(draft.translation or text, cited, list(self.evidence.lines.values())):
            verdict = await self._verdict(text, lines, beside, self.language)
            if verdict.supported and verdict.cross_language and draft.translation.strip():
                verdict = await self._verdict(draft.translation, lines, beside, "")
            # Across languages the check cannot tell sentences apart, so only the model's own choice counts.
            if verdict.supported and (lines == cited or not verdict.cross_language):
                return CheckedClaim(text, tuple(lines), verdict)
            if lines == cited:
                failure = verdict
            if verdict.incomplete:  # other lines must not hide a condition that these have
                return CheckedClaim(text, tuple(lines), verdict)
        return CheckedClaim(text, tuple(cited), failure)

    async def _verdict(self, text: str, lines: Sequence[Line], beside: str, language: str) -> Verdict:
        words = "\n\n".join(quote.words for quote in quotes_of(lines))
        places = (part for line in lines for part in (line.passage.title, line.passage.section) if part)
        context = "\n".join(dict.fromkeys([*places, *self._labels(lines)]))
        return await self.checker.check(
            text, words, context=context, language=language, asked=self.asked, beside=beside
        )

    def _labels(self, lines: Sequence[Line]) -> Iterator[str]:
        """The tab or caption above each line, on which a claim may draw as on a heading."""
        label: Line | None = None
        for line in self.evidence.lines.values():
            label = line if line.kind == "heading" else label
            if label and line in lines and label.passage.place == line.passage.place:
                yield label.plain


def drafts_type(evidence: PromptEvidence, **bounds: int) -> Any:
    """`list[DraftClaim]`, with a schema that admits only this evidence's handles."""
    return GenericAlias(
        list, create_model("Claim", __base__=DraftClaim, sources=(list[str], evidence.handles_field(**bounds)))
    )


def unclaimed(text: str, known: str) -> str:
    """The model's words outside any claim; nothing if they are long, or bring in a link, name or figure."""
    line = without_addresses(one_line(without_marks(text[: 2 * MAX_REMARK_CHARS])))
    figures = {number.value for number in numbers(line) if number.unit or not number.spelled}
    is_new = invented(line, known) or (figures and not figures <= {number.value for number in numbers(known)})
    return "" if is_new or len(line) > MAX_REMARK_CHARS else line


def is_numbered(text: str) -> bool:
    mark = LIST_MARK.match(text)
    return bool(mark and mark["number"])


def unfinished_procedure(checked: Sequence[CheckedClaim], evidence: PromptEvidence) -> list[Line]:
    """A procedure of the evidence that numbered claims begin to give and then leave a step out of."""
    used = {line for each in checked for line in each.lines}
    given = {line: mark["number"] for each in checked if (mark := LIST_MARK.match(each.text)) for line in each.lines}
    lines = list(evidence.lines.values())
    for steps in _procedures(lines):
        begun = [step for step in steps if given.get(step)]
        if len(begun) < 2:
            continue
        # Steps that keep their numbers show that they begin midway.
        start = steps.index(begun[0]) if given[begun[0]] == str(begun[0].number) else 0
        if not used.issuperset(steps[start:]):
            last = lines.index(steps[-1])
            has_code = last + 1 < len(lines) and lines[last + 1].kind == "code"
            return lines[lines.index(steps[0]) : last + 1 + has_code]
    return []


def _closed_up(text: str) -> str:
    """Outside code, a run of spaces reads as one, and would only lengthen the post."""
    return "".join(_GAP.sub(" ", each.text) if each.kind == "text" else each.text for each in segments(text))


def _procedures(lines: Sequence[Line]) -> list[list[Line]]:
    procedures: list[list[Line]] = []
    for line in lines:
        if line.number is not None:
            last = procedures[-1][-1] if procedures else None
            if last is None or last.passage.place != line.passage.place or line.number < (last.number or 0):
                procedures.append([])
            procedures[-1].append(line)
    return procedures


def _candidates(claim: str, cited: list[Line], lines: Sequence[Line]) -> Iterator[list[Line]]:
    """The cited lines; with those beside them that the claim draws on; then the best of all, since models miscount."""
    wanted = set(terms(claim))
    passages = [list(own) for _, own in groupby(lines, lambda line: line.passage.id)]

    def options() -> Iterator[set[Line]]:
        needed = {line.passage.document_key for line in _covering(wanted, cited, len(cited))}
        yield {line for line in cited if line.passage.document_key in needed and wanted & set(terms(line.span.text))}
        yield set(cited)
        nearby = [line for line in lines if any(line.passage.place == each.passage.place for each in cited)]
        yield {*cited, *_covering(wanted.difference(*(terms(line.span.text) for line in cited)), nearby, 2)}
        best = max(passages, key=lambda own: len(wanted & set(terms(own[0].passage.text))), default=[])
        yield _covering(wanted, best, 6)

    seen: list[set[Line]] = [set()]
    for option in options():
        if option not in seen:
            seen.append(option)
            yield [line for line in lines if line in option]


def _covering(wanted: set[str], lines: Sequence[Line], most: int) -> set[Line]:
    """The fewest lines that hold the wanted terms which any of them holds."""
    held = {line: wanted.intersection(terms(line.span.text)) for line in lines}
    chosen: set[Line] = set()
    while len(chosen) < most and any(held.values()):
        best = max(held, key=lambda line: len(held[line]))
        chosen.add(best)
        held = {line: own - held[best] for line, own in held.items()}
    return chosen


def _linked(text: str, lines: Sequence[Line]) -> str:
    """The model sees a link's label alone. Where it repeats one, the link comes back."""
    links = (each for line in lines for each in segments(line.span.text) if each.kind == "link")
    for label, url in {" ".join(each.label.split()): each.target for each in links}.items():
        if len(label) < SHORTEST_LABEL or not url.startswith(("http://", "https://")) or url in text:
            continue
        # A label may begin with code, but not within code or within a link that is there already.
        mask = "".join(
            each.text if each.kind == "text" else each.text[0].ljust(len(each.text)) for each in segments(text)
        )
        found = re.finditer(rf"(?<!\S){re.escape(label)}(?![\w-]|\.\w)", text)
        if match := next((each for each in found if mask[each.start()] != " "), None):
            text = f"{text[: match.start()]}[{label}]({url}){text[match.end() :]}"
    return text
