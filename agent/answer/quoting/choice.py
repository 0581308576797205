"""Which words of one document answer the question."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from agent.answer.quoting.asking import Asked
from agent.answer.quoting.cases import case_of, continues
from agent.answer.quoting.extent import LONGEST, around, beginnings, instructs, is_cut_short, reading, size
from agent.answer.quoting.outline import PATH, Role, Section, Unit
from agent.evidence import Passage
from agent.providers.reranker import Reranker
from agent.text.terms import terms

SENTENCES_READ = 8
"""The most sentences, and below the most places, that the reranker reads for one quote."""
PLACES_READ = 4
PLACE_CHARS = 400

# In the reranker's logits.
PLAIN_ANSWER = 0.0
AS_GOOD = 1.5
HEAD_START = 2.5
"""How much better the middle of a section must be than its beginnings, to begin there."""

CAUSE_CHARS = 300
CLOSE_HIT = 0.85


@dataclass(frozen=True, slots=True)
class Excerpt:
    units: Sequence[Unit]
    heading: str = ""
    """Shown when the words could be taken for part of the excerpt before."""
    cut_short: bool = False
    twin: Sequence[Unit] = ()
    """The same words in another document."""


class Chooser:
    def __init__(self, asked: Asked, sections: Sequence[Section], reranker: Reranker) -> None:
        self._asked = asked
        self._sections = sections
        self._reranker = reranker
        self._shared = {unit: asked.terms.intersection(terms(unit.plain)) for each in sections for unit in each.units}
        spread = Counter(term for shared in self._shared.values() for term in shared)
        self._worth = {term: math.log(1 + len(self._shared) / count) for term, count in spread.items()}

    async def choose(self, hits: Sequence[Passage], budget: int) -> list[Excerpt]:
        """`hits` are the document's passages that the search found, the best first."""
        matched = next(((hit, met) for hit in hits if (met := self._sections_in(hit))), None)
        if matched is None:
            return []
        hit, met = matched
        section = max(met, key=lambda each: self._fit(_within(each, hit), each.heading))
        if remedy := await self._remedy(section, hits, budget):
            return remedy
        rows = [unit for unit in _within(section, hit) if unit.kind == "row"]
        is_table = size(rows) > 0.7 * size(_within(section, hit))
        wants_fact = self._asked.wants_fact and not (
            self._asked.wants_list and self._is_the_subject(section) and not rows
        )
        if (wants_fact or is_table) and (facts := await self._facts(hits[hits.index(hit) :], budget)):
            return facts
        return await self._read_on(section, hits, budget)

    async def read_from(self, section: Section, at: int, budget: int) -> list[Excerpt]:
        """For a place that was chosen already. A section that fits is quoted from its beginning."""
        return await self._read_on(section, (), budget, start=at if size(section.units) > budget else None)

    def _sections_in(self, passage: Passage) -> list[Section]:
        return [section for section in self._sections if _within(section, passage)]

    def _is_the_subject(self, section: Section) -> bool:
        """Its heading says most of what the question says."""
        return len(self._asked.terms.intersection(terms(section.heading))) > len(self._asked.terms) / 2

    def _fit(self, units: Sequence[Unit], heading: str = "") -> float:
        """How much of the question these words hold. A term that is rare in the document counts for more."""
        shared = self._asked.terms.intersection(terms(heading)).union(*(self._shared[unit] for unit in units))
        return math.fsum(self._worth.get(term, 1.0) for term in shared)

    async def _facts(self, hits: Sequence[Passage], budget: int) -> list[Excerpt]:
        """The sentence or two, or the rows, that answer. Nothing, when none stands out."""
        hit = hits[0]
        close = [each for each in hits[:2] if each.score >= CLOSE_HIT * hit.score]
        home = {
            unit: section
            for section in dict.fromkeys(section for each in close for section in self._sections_in(each))
            for unit in section.units
            if not unit.plain.endswith("?") and (unit.passage.id == hit.id or len(self._shared[unit]) > 1)
        }
        units = sorted(home, key=lambda unit: -self._fit([unit], home[unit].heading))[:SENTENCES_READ]
        if not units:
            return []
        if len(units) == 1:
            logits = {units[0]: PLAIN_ANSWER}
        else:
            texts = [_statement(unit, home[unit].heading) for unit in units]
            logits = dict(zip(units, await self._reranker.score(self._asked.query, texts), strict=True))
        best, *rest = sorted(units, key=lambda unit: -logits[unit])
        section = home[best]
        if best.kind == "row":
            return [Excerpt(self._rows(best, section, logits, budget))]
        if logits[best] < PLAIN_ANSWER and size(list(home)) <= budget:
            return []
        chosen = around(section.units, section.units.index(best), budget)
        if self._asked.wants_list and len(chosen) == 1 and not re.search(r",| and | or |\d", best.plain):
            return []
        for unit in rest[:1]:
            if home[unit] is section and unit.kind != "row" and logits[best] - logits[unit] <= AS_GOOD:
                more = around(section.units, section.units.index(unit), budget)
                chosen += more if size([*{*chosen, *more}]) <= budget else []
        return [Excerpt([unit for unit in section.units if unit in chosen])]

    def _rows(self, best: Unit, section: Section, logits: dict[Unit, float], budget: int) -> list[Unit]:
        """The rows that the question names; failing that the best one; the whole table if it asks about them all."""
        rows = [unit for unit in section.units if unit.kind == "row" and unit.header is best.header]
        for asked in (self._asked.own_terms, self._asked.terms):
            if named := [row for row in rows if (key := set(terms(_cells(row)[0]))) and key <= asked]:
                return reading(named, 0, budget)
        general = set(terms(f"{section.heading} {best.header.plain if best.header else ''}"))
        if not self._shared[best] - general and size(rows) <= budget:
            return rows
        close = [row for row in rows if logits.get(row, -math.inf) >= logits[best] - AS_GOOD]
        return (
            close if size(close) <= budget and all(self._shared[row] >= self._shared[best] for row in close) else [best]
        )

    async def _remedy(self, matched: Section, hits: Sequence[Passage], budget: int) -> list[Excerpt]:
        """The fix that belongs to the matching section, after a little of its cause. Nothing, if it has none."""
        case = case_of(matched, self._sections)
        at = case.index(matched)
        fixes = [each for each in case if each.role is Role.FIX]
        ahead = [each for each in fixes if case.index(each) >= at]
        if matched.role is Role.BODY and (not ahead or (self._asked.wants_fact and matched.heading)):
            return []
        if not fixes:
            later = [each for each in case[at + 1 :] if each.role in (Role.BODY, Role.CAUSE)][:3]
            if not later or not matched.inline or matched.role is Role.CAUSE:
                return []
            return await self._read_on(self._best_of(later, budget), hits, budget)

        fix = ahead[0] if ahead else fixes[-1]
        excerpts = await self._read_on(fix, hits, budget)
        before = list(takewhile(lambda each: each not in fixes, reversed(case[: case.index(fix)])))[::-1]
        causes = [each for each in before if each.role is Role.CAUSE]
        causes = causes or [each for each in before if each.role is Role.BODY and each.inline and each.heading]
        if not causes:
            return excerpts
        room = budget - sum(size(each.units) for each in excerpts)
        allowed = max(room, CAUSE_CHARS)
        why = self._without_echo(self._explanation(causes, allowed))
        if not why or size(why) > allowed:
            return excerpts
        if size(why) > room:
            excerpts = await self._read_on(fix, hits, budget - size(why) // 2)
        return [Excerpt(why), *excerpts]

    def _explanation(self, sections: Sequence[Section], budget: int) -> list[Unit]:
        """A cause from its beginning. Where no section is called one, the paragraph nearest to the question."""
        paragraphs = (
            reading(each.units, at, budget)
            for each in sections
            for at, unit in enumerate(each.units[:100])
            if at == 0 or (each.role is Role.BODY and not unit.shares_block(each.units[at - 1]) and self._shared[unit])
        )
        return max(paragraphs, key=lambda units: (size(units) <= budget, self._fit(units)))

    def _best_of(self, sections: Sequence[Section], budget: int) -> Section:
        return max(sections, key=lambda each: self._fit(reading(each.units, 0, budget), each.heading))

    async def _read_on(
        self, section: Section, hits: Sequence[Passage], budget: int, *, start: int | None = None
    ) -> list[Excerpt]:
        """The section from its best beginnings, and then the sections that continue it."""
        if variants := self._variants(section, budget):
            return [Excerpt(each.units, each.heading) for each in variants]
        if (first := self._first_step(section)) is not section or start is None:
            section, start = first, await self._start(first, hits, budget)
        units = reading(section.units, start, budget)
        may_echo = self._asked.in_trouble and not self._asked.is_how_to
        if may_echo and section.role is Role.BODY and (rest := self._without_echo(units)):
            units = rest
        excerpts = [Excerpt(units, section.heading if section.is_step else "", is_cut_short(section.units, units))]
        last = section
        for following in self._sections[self._sections.index(section) + 1 :]:
            taken = [unit for each in excerpts for unit in each.units]
            is_step = following.is_step and (last.is_step or continues(section, following))
            if not is_step and (taken[-1] is not last.units[-1] or not continues(section, following)):
                break
            more = reading(following.units, 0, budget // 2 if is_step else budget - size(taken))
            wanted = self._asked.wants_steps and instructs(more) and not instructs(taken) and not last.is_step
            owed = is_step or wanted or taken[-1].leads_in or (size(taken) < budget // 5 and not instructs(taken))
            unrelated = last.inline and following.inline and following.role is Role.BODY
            if size(taken) + size(more) > (LONGEST if owed else 0 if unrelated else budget):
                excerpts[-1] = replace(excerpts[-1], cut_short=is_step or excerpts[-1].cut_short)
                break
            excerpts.append(Excerpt(more, following.heading, is_cut_short(following.units, more)))
            last = following
        return excerpts

    def _variants(self, section: Section, budget: int) -> list[Section]:
        """Both "On macOS" and "On Windows", when the question names their parent and neither of them."""
        parent = section.path.rpartition(PATH)[0]
        subject = set(terms(parent.rpartition(PATH)[2]))
        rest = tuple(self._asked.terms - subject)
        if section.inline or any(term.startswith(rest) for term in terms(section.heading)):  # "mac" names macOS
            return []
        if self._asked.in_trouble or not subject or len(subject & self._asked.terms) < 0.6 * len(self._asked.terms):
            return []
        family = [each for each in self._sections if each.path.rpartition(PATH)[0] == parent]
        return family if len(family) > 1 and sum(size(each.units) for each in family) <= budget else []

    def _first_step(self, section: Section) -> Section:
        """Of a procedure whose steps are headings, unless the question is about one step."""
        at = self._sections.index(section)
        if "step" in self._asked.terms and any(map(str.isdigit, self._asked.terms)):
            return section
        while at and all(each.is_step for each in self._sections[at - 1 : at + 1]):
            at -= 1
        return self._sections[at]

    async def _start(self, section: Section, hits: Sequence[Passage], budget: int) -> int:
        units = section.units
        if size(units) <= budget:
            return self._first_on_topic(section)
        if self._is_the_subject(section) or (section.role is Role.FIX and size(units) <= 3 * budget):
            return 0
        found = {hit.id for hit in hits[:2]}
        starts = [at for at in range(1, len(units)) if not units[at].shares_block(units[at - 1])]
        if len(starts) < size(units) / budget:  # one long paragraph
            starts += [at for at, unit in enumerate(units) if self._shared[unit]]
        openings = {at for at in beginnings(units, starts) if units[at].kind != "code" and " " in units[at].plain}
        shown = len(reading(units, 0, budget * 2 // 3))
        heads = {at: _head(units, at) for at in sorted(openings | {0}) if at == 0 or at >= shown}
        ranked = sorted(heads, key=lambda at: -self._fit(heads[at]) * (1.5 if units[at].passage.id in found else 1))
        places = [0]
        for at in ranked:
            if len(places) < PLACES_READ and not any(set(heads[at]) & set(heads[other]) for other in places):
                places.append(at)
        if len(places) == 1:
            return 0
        texts = [" ".join(unit.plain for unit in heads[at])[: PLACE_CHARS * 3 // 2] for at in places]
        logits = await self._reranker.score(self._asked.query, texts)
        logits[0] += HEAD_START * (2 if section.role is Role.FIX else 1)
        for number, at in enumerate(places):
            logits[number] += HEAD_START * (self._asked.wants_steps and instructs(reading(units, at, budget // 2)))
        return places[logits.index(max(logits))]

    def _first_on_topic(self, section: Section) -> int:
        """Past the opening sentences of a short section whose heading is about something else."""
        if section.role is not Role.BODY or not section.heading or self._fit([], section.heading):
            return 0
        at = max(range(len(section.units)), key=lambda at: self._fit([section.units[at]]))
        is_prose = all(unit.kind == "sentence" for unit in section.units[: at + 1])
        return min(beginnings(section.units, [at])) if is_prose and len(self._shared[section.units[at]]) > 1 else 0

    def _without_echo(self, units: list[Unit]) -> list[Unit]:
        """Without opening sentences that only say again what the asker said."""
        for at, unit in enumerate(units):
            said = set(terms(unit.plain))
            if unit.kind != "sentence" or unit.leads_in or len(self._shared[unit]) < 0.7 * len(said):
                return units[at:]
        return []


def _within(section: Section, passage: Passage) -> list[Unit]:
    return [unit for unit in section.units if unit.passage.id == passage.id]


def _head(units: Sequence[Unit], at: int) -> Sequence[Unit]:
    end = at + 1
    while end < len(units) and size(units[at : end + 1]) <= PLACE_CHARS:
        end += 1
    return units[at:end]


def _cells(row: Unit) -> list[str]:
    return [cell.strip() for cell in row.plain.strip("|").split("|")]


def _statement(unit: Unit, heading: str) -> str:
    """What the reranker reads."""
    text = unit.plain
    if unit.header:
        text = ", ".join(f"{name}: {cell}" for name, cell in zip(_cells(unit.header), _cells(unit), strict=False))
    return f"{heading}: {text[:600]}" if heading else text[:600]
