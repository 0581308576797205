"""Quote mode: answering in the documents' own words. docs/quote-mode.md says how they are chosen."""

import asyncio
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from agent.answer.quoting import asking, markdown
from agent.answer.quoting.choice import Chooser, Excerpt
from agent.answer.quoting.extent import LONGEST, instructs, size
from agent.answer.quoting.openings import Opening, Page, openings
from agent.answer.quoting.outline import PATH, Role, Section, Unit, outline
from agent.citations.matching import holds
from agent.evidence import Claim, Found, Passage, Quote
from agent.knowledge import store
from agent.providers.reranker import Reranker
from agent.request import Said
from agent.storage.database import Database
from agent.text.plain import escape, one_line
from agent.text.terms import terms

BUDGET = 780
"""Characters for one answer. A procedure or a code block is finished even so."""
SECOND_BUDGET = 250

PASSAGES_BEFORE, PASSAGES_AFTER = 5, 16
DOCUMENTS_TRIED = HITS_READ = 3
RIVAL = 0.88
"""The share of the best document's score from which another may be the right one."""
RIVAL_LOGITS = 4.5
NEW_WORDS = 0.15
LOGITS_PER_SCORE = 20
CONTENDER = 0.8
"""The share of the best document's score from which another is searched for the way to do a thing."""
RIVAL_OPENING = 0.8

_OPTION = re.compile(r"--?[A-Za-z][\w-]*|[A-Za-z]\w*(?:[_.][A-Za-z]\w+)+")


async def quote(
    question: str,
    history: Sequence[Said],
    found: Found,
    *,
    db: Database,
    reranker: Reranker,
    avoid: Collection[str] = (),
) -> list[Claim]:
    """The words that answer, block by block; nothing when none are worth quoting. `avoid` holds quotes given before."""
    quoter = _Quoter(db, reranker, avoid)
    first, *second = asking.parts(question)
    if second and len(found.passages) > 1:
        earlier = [*history, Said("user", first)]
        excerpts = await quoter.answer_parts([asking.read(first, history), asking.read(second[0], earlier)], found)
    else:
        excerpts = await quoter.answer(asking.read(question, history), found)
    return [claim for excerpt in excerpts if (claim := _claim(excerpt))]


@dataclass(frozen=True, slots=True)
class _Quoter:
    db: Database
    reranker: Reranker
    avoid: Collection[str]

    async def answer(self, asked: asking.Asked, found: Found) -> list[Excerpt]:
        documents = _by_document(found.passages)[:DOCUMENTS_TRIED]
        if documents and asked.is_how_to and (steps := await self._how_to(asked, documents)):
            return steps
        for hits, following in zip(documents, [*documents[1:], None], strict=False):
            if hits[0].score < 0.6 * documents[0][0].score:
                break
            if hits[0].origin == "staff" and (approved := await self._whole(hits)):
                return approved
            rival = following if following and following[0].score >= RIVAL * hits[0].score else None
            budget = BUDGET - SECOND_BUDGET // 2 if rival else BUDGET
            if not (first := await self._excerpts(asked, hits, budget)):
                continue
            second = await self._excerpts(asked, rival, SECOND_BUDGET) if rival else []
            return await self._with_rival(asked, first, second)
        return []

    async def answer_parts(self, parts: Sequence[asking.Asked], found: Found) -> list[Excerpt]:
        """Each question of the message from the passage that suits it best."""
        passages = found.passages[:4]
        excerpts: list[Excerpt] = []
        for asked in parts:
            logits = await self.reranker.score(asked.query, [f"{p.section}: {p.text}" for p in passages])
            if excerpts and max(logits) < -2:
                continue
            logits = [logit + LOGITS_PER_SCORE * each.score for logit, each in zip(logits, passages, strict=True)]
            given = {_place(unit) for excerpt in excerpts for unit in excerpt.units}
            for excerpt in await self._excerpts(asked, [passages[logits.index(max(logits))]], BUDGET * 2 // 3):
                if units := [unit for unit in excerpt.units if _place(unit) not in given]:
                    excerpts.append(replace(excerpt, units=units))
        return excerpts

    async def _how_to(self, asked: asking.Asked, documents: Sequence[Sequence[Passage]]) -> list[Excerpt]:
        """Nothing when the best page is about a problem and its fix, or a saved answer contends."""
        close = [hits for hits in documents if hits[0].score >= CONTENDER * documents[0][0].score]
        if not close[0][0].score or any(hits[0].origin == "staff" for hits in close):
            return []
        pages = [Page(hits, await self._sections(hits, of=HITS_READ)) for hits in close]
        if any(section.role is Role.FIX for section in pages[0].sections):
            return []
        if not (found := await openings(asked, pages, self.reranker)):
            return []

        async def read(opening: Opening, budget: int) -> list[Excerpt]:
            chooser = await asyncio.to_thread(Chooser, asked, opening.page.sections, self.reranker)
            return await chooser.read_from(opening.section, opening.at, budget)

        best = found[0]
        rival = next((o for o in found if o.page is not best.page and o.score >= best.score - RIVAL_OPENING), None)
        first = await read(best, BUDGET - SECOND_BUDGET // 2 if rival else BUDGET)
        told = [unit for excerpt in first for unit in excerpt.units]
        shows = (each for each in found if each.page is best.page and each.signs["instructs"])
        if not instructs(told) and size(told) < BUDGET and (example := next(shows, None)):  # it only said what it is
            more = await read(example, BUDGET // 2)
            if set(told).isdisjoint(unit for excerpt in more for unit in excerpt.units):
                heading = "" if example.section is best.section else example.section.heading
                return [*first, replace(more[0], heading=heading), *more[1:]]
        second = await read(rival, SECOND_BUDGET) if rival else []
        return await self._with_rival(asked, first, second)

    async def _with_rival(
        self, asked: asking.Asked, first: Sequence[Excerpt], second: Sequence[Excerpt]
    ) -> list[Excerpt]:
        if not first or not second:
            return list(first)
        ours, theirs = first[0].units[0].passage, second[0].units[0].passage
        if await self._adds(asked, first, second):
            return [*first, replace(second[0], heading=theirs.title), *second[1:]]
        return [_with_twin(excerpt, second) for excerpt in first] if ours.edition == theirs.edition else list(first)

    async def _excerpts(self, asked: asking.Asked, hits: Sequence[Passage], budget: int) -> list[Excerpt]:
        chooser = await asyncio.to_thread(Chooser, asked, await self._sections(hits), self.reranker)
        return await chooser.choose(hits, budget)

    async def _whole(self, hits: Sequence[Passage]) -> list[Excerpt]:
        """Staff approved exactly these words, so none are picked out and none added."""
        sections = await self._sections(hits)
        units = [unit for section in sections if section.role is not Role.PROBLEM for unit in section.units]
        return [Excerpt(units)] if units and size(units) <= LONGEST else []

    async def _sections(self, hits: Sequence[Passage], *, of: int = 1) -> list[Section]:
        """Around the best hit, or that many: the passage that matches is often the symptom, and the fix follows."""
        best, stored = hits[0], []
        if best.origin in ("docs", "staff"):
            stored = await self.db.read(store.document_passages, best.collection, best.source, best.document)
        if best.id not in {passage.id for passage in stored}:  # not ours, or changed since the search
            stored = sorted(hits, key=lambda hit: hit.position)
        near = [
            each
            for each in stored
            if any(-PASSAGES_BEFORE <= each.position - hit.position <= PASSAGES_AFTER for hit in hits[:of])
        ]
        return await asyncio.to_thread(lambda: self._fresh(outline(near)))

    def _fresh(self, sections: list[Section]) -> list[Section]:
        if not self.avoid:
            return sections
        given = "\n\n".join(self.avoid)
        kept = (replace(each, units=[u for u in each.units if not holds(given, u.span.text)]) for each in sections)
        return [section for section in kept if section.units]

    async def _adds(self, asked: asking.Asked, first: Sequence[Excerpt], second: Sequence[Excerpt]) -> bool:
        """Whether a rival's words are short, new, and as much an answer as the first document's."""
        both = [[unit for excerpt in each for unit in excerpt.units] for each in (first, second)]
        ours, theirs = (set(terms(" ".join(unit.plain for unit in units))) for units in both)
        if size(both[1]) > BUDGET or len(theirs - ours) <= NEW_WORDS * len(theirs):
            return False
        texts = [f"{units[0].passage.title}: {' '.join(unit.plain for unit in units)}"[:600] for units in both]
        own, other = await self.reranker.score(asked.query, texts)
        return other >= own - RIVAL_LOGITS


def _with_twin(excerpt: Excerpt, rivals: Sequence[Excerpt]) -> Excerpt:
    """Where a rival document says the very same, either may be the one that the asker needs, so both are cited."""
    said = " ".join(unit.plain for unit in excerpt.units)
    twin = next((rival.units for rival in rivals if all(holds(said, unit.plain) for unit in rival.units)), ())
    return replace(excerpt, twin=twin)


def _by_document(passages: Sequence[Passage]) -> list[list[Passage]]:
    documents: dict[tuple[str, ...], list[Passage]] = {}
    for passage in passages:
        documents.setdefault((passage.origin, passage.collection, passage.source, passage.document), []).append(passage)
    return list(documents.values())


def _place(unit: Unit) -> tuple[str, int]:
    return unit.passage.id, unit.span.start


def _claim(excerpt: Excerpt) -> Claim | None:
    if not (text := markdown.render(excerpt.units)):
        return None
    name = excerpt.heading.strip(": ") or _unnamed_subject(excerpt.units)
    heading = f"**{escape(one_line(name, 120))}**\n\n" if name else ""
    shown = dict.fromkeys(each for unit in excerpt.units for each in (unit.header, unit) if each)
    quotes = list(_quotes(list(shown)))
    # In plain text, a passage that spans two headings names neither. One excerpt is still one place.
    section = next((each.passage.section for each in quotes if each.passage.section), "")
    placed = (Quote(replace(each.passage, section=each.passage.section or section), each.words) for each in quotes)
    twins = _quotes(excerpt.twin) if excerpt.twin else ()
    return Claim(heading + text + "\n\n…" * excerpt.cut_short, (*placed, *twins))


def _unnamed_subject(units: Sequence[Unit]) -> str:
    """On a reference page, only the heading says which option "The default is 1 GB." is about."""
    heading = units[0].passage.section.rpartition(PATH)[2]
    option = _OPTION.match(heading)
    return heading if option and not any(option[0] in unit.plain for unit in units) else ""


def _quotes(units: Sequence[Unit]) -> Iterator[Quote]:
    """One for each unbroken stretch."""
    passage, start, end = units[0].passage, units[0].span.start, units[0].span.end
    for unit in units[1:]:
        skipped = passage.text[end : unit.span.start]
        if unit.passage is not passage or unit.span.start < end or any(map(str.isalnum, skipped)):
            yield Quote(passage, passage.text[start:end])
            passage, start = unit.passage, unit.span.start
        end = unit.span.end
    yield Quote(passage, passage.text[start:end])
