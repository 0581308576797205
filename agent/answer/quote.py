"""Quote mode: answering in the documents' own words. docs/quote-mode.md says how they are chosen."""

import asyncio
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from agent.answer.quoting import asking, markdown
from agent.answer.quoting.choice import Chooser, Excerpt
from agent.answer.quoting.extent import LONGEST, size
from agent.answer.quoting.outline import PATH, Role, Section, Unit, outline
from agent.citations.matching import holds
from agent.evidence import Claim, Found, Passage, Quote
from agent.knowledge import store
from agent.knowledge.chunking import embedded_text
from agent.providers.reranker import Reranker
from agent.request import Said
from agent.storage.database import Database
from agent.text.plain import escape, one_line
from agent.text.terms import terms

BUDGET = 780
"""Characters for one answer. A procedure or a code block is finished even so."""
SECOND_BUDGET = 250

PASSAGES_BEFORE, PASSAGES_AFTER = 5, 16
DOCUMENTS_TRIED = 3
RIVAL = 0.88
"""The share of the best document's score from which another may be the right one."""
RIVAL_LOGITS = 4.5
NEW_WORDS = 0.15
LOGITS_PER_SCORE = 20
ALIKE, ALIKE_LOGITS = 0.8, 1.0
_EXAMPLE = re.compile(r"^\s*(```|1[.)] )", re.MULTILINE)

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
        for hits, following in zip(documents, [*documents[1:], None], strict=False):
            if hits[0].score < 0.6 * documents[0][0].score:
                break
            if hits[0].origin == "staff" and (approved := await self._whole(hits)):
                return approved
            rival = following if following and following[0].score >= RIVAL * hits[0].score else None
            budget = BUDGET - SECOND_BUDGET // 2 if rival else BUDGET
            if not (first := await self._excerpts(asked, hits, budget)):
                continue
            if example := await self._plainest_example(asked, hits, first):
                first = await self._excerpts(asked, [example], budget) or first
            second = await self._excerpts(asked, rival, SECOND_BUDGET) if rival else []
            if rival and second and await self._adds(asked, first, second):
                return [*first, replace(second[0], heading=rival[0].title), *second[1:]]
            same_edition = rival is not None and rival[0].edition == hits[0].edition
            return [_with_twin(excerpt, second) for excerpt in first] if same_edition else first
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

    async def _plainest_example(
        self, asked: asking.Asked, hits: Sequence[Passage], chosen: Sequence[Excerpt]
    ) -> Passage | None:
        """A page goes from the plain way to special cases, so of passages that fit alike the first example is best."""
        best = hits[0]
        if not asked.wants_steps or asked.in_trouble or len(asked.query) > asking.SHORT:
            return None
        shows_how = any(unit.kind in ("code", "step") for excerpt in chosen for unit in excerpt.units)
        covered = asked.terms.intersection(terms(embedded_text(best)))
        examples = [
            hit
            for hit in sorted(hits[1:], key=lambda hit: hit.position)
            if (hit.position < best.position or not shows_how) and hit.score >= ALIKE * best.score
            if _EXAMPLE.search(hit.text) and covered <= set(terms(embedded_text(hit)))
        ]
        if not examples:
            return None
        own, *logits = await self.reranker.score(asked.query, [embedded_text(hit) for hit in (best, *examples)])
        return next((hit for hit, logit in zip(examples, logits, strict=True) if logit >= own - ALIKE_LOGITS), None)

    async def _excerpts(self, asked: asking.Asked, hits: Sequence[Passage], budget: int) -> list[Excerpt]:
        passages = await self._surroundings(hits)
        chooser = await asyncio.to_thread(lambda: Chooser(asked, self._fresh(outline(passages)), self.reranker))
        return await chooser.choose(hits, budget)

    async def _whole(self, hits: Sequence[Passage]) -> list[Excerpt]:
        """Staff approved exactly these words, so none are picked out and none added."""
        sections = self._fresh(outline(await self._surroundings(hits)))
        units = [unit for section in sections if section.role is not Role.PROBLEM for unit in section.units]
        return [Excerpt(units)] if units and size(units) <= LONGEST else []

    async def _surroundings(self, hits: Sequence[Passage]) -> list[Passage]:
        """The passages around the best hit: the one that matches is often the symptom, and the fix follows."""
        best, stored = hits[0], []
        if best.origin in ("docs", "staff"):
            stored = await self.db.read(store.document_passages, best.collection, best.source, best.document)
        if best.id not in {passage.id for passage in stored}:  # not ours, or changed since the search
            stored = sorted(hits, key=lambda hit: hit.position)
        return [each for each in stored if -PASSAGES_BEFORE <= each.position - best.position <= PASSAGES_AFTER]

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
