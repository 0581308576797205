"""The work of `footnote eval`."""

import sys
import uuid
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from agent.citations.evidence import PromptEvidence, fit
from agent.citations.sections import in_context
from agent.core.errors import FootnoteError, UsageError
from agent.core.request import ALL_COLLECTIONS, Request
from agent.evaluation.scoring import EvalRun, Outcome, holds_fact, report
from agent.graph.turn import take_turn
from agent.knowledge.document import digest
from agent.knowledge.store import document_ids
from agent.knowledge.sync import ingest
from agent.runtime.services import Services, open_services
from agent.settings import Settings
from agent.tools.searches import HITS
from bot.cli.batch import QuestionRow, read_rows
from bot.cli.output import print_json, print_lines
from bot.cli.search import best_documents, search_row
from bot.observability.progress import progress
from bot.server.documents import embed_shown
from bot.settings import load_settings


class LabelledRow(QuestionRow):
    gold_ids: list[str | int] | None = None
    must: list[str | list[str]] | None = None
    answerable: bool | None = None

    @property
    def gold(self) -> tuple[str, ...]:
        return () if self.answerable is False else tuple(map(str, self.gold_ids or ()))

    @property
    def facts(self) -> tuple[tuple[str, ...], ...]:
        """Each with its wordings."""
        listed = () if self.answerable is False else self.must or ()
        return tuple((fact,) if isinstance(fact, str) else tuple(fact) for fact in listed)

    @property
    def is_answerable(self) -> bool:
        return bool(self.gold or self.facts)


async def score_folder(
    folder: Path, *, save: Path | None, compare: Path | None, search_only: bool, misses: int, as_json: bool
) -> None:
    rows = _questions(folder)
    before = _saved_run(compare) if compare else None
    if save:
        _check_writable(save)
    corpus = _corpus(folder)
    async with open_services(_isolated(load_settings(), corpus) if corpus else load_settings()) as services:
        if corpus:
            await _index(services, corpus)
        _check_labels(rows, await services.db.read(document_ids))
        run = EvalRun.of(await _outcomes(services, rows, search_only=search_only))
    if as_json:
        print_json(run.model_dump() | ({"before": before.figures} if before else {}))
    else:
        print_lines(report(run, before, misses))
    if save:
        _save(run, save)


async def _outcomes(services: Services, rows: Sequence[LabelledRow], *, search_only: bool) -> list[Outcome]:
    outcomes: list[Outcome] = []
    with progress("Asking") as update:
        for row in rows:
            found = await best_documents(services.retriever, row, services.settings.instructions, ALL_COLLECTIONS)
            outcome = Outcome(
                id=str(row.id),
                question=row.question,
                gold_ids=row.gold,
                must=row.facts,
                reached=holds_fact(await _first_evidence(services, row), row.facts) if row.facts else None,
                documents=tuple(passage.document for passage in found.passages),
                confidence=round(found.confidence, 3),
            )
            if not search_only:  # with no thread, the turn stores nothing and opens no ticket
                request = Request(
                    uuid.uuid4().hex, row.question, history=row.said, collections=ALL_COLLECTIONS, unlimited=True
                )
                outcome = outcome.with_reply(await take_turn(services, request))
            outcomes.append(outcome)
            update(len(outcomes), len(rows))
    return outcomes


async def _first_evidence(services: Services, row: LabelledRow) -> str:
    found = await search_row(services.retriever, row, services.settings.instructions, ALL_COLLECTIONS, limit=HITS)
    chars = services.settings.evidence_chars
    return PromptEvidence.of(fit(await services.db.read(in_context, found.passages, chars), chars)).text


def _questions(folder: Path) -> list[LabelledRow]:
    path = folder if folder.is_file() else folder / "questions.jsonl"
    rows = read_rows(path, LabelledRow)
    if not rows:
        raise UsageError(f"{path} is empty. Write one {{id, question, must}} on each line.")
    seen: set[str] = set()
    for row in rows:
        if str(row.id) in seen:
            raise UsageError(f'{path}: the id "{row.id}" is used twice. Give each question its own.')
        if not row.is_answerable and (row.answerable or (row.answerable is None and row.gold_ids is row.must is None)):
            remedy = 'List its facts or its documents, or set "answerable": false.'
            raise UsageError(f'{path}: "{row.id}" has no gold_ids and no must. {remedy}')
        if not all(fact and all(any(map(str.isalnum, wording)) for wording in fact) for fact in row.facts):
            raise UsageError(f'{path}: "{row.id}" has a must with no letter or digit. Write the words of its fact.')
        seen.add(str(row.id))
    return rows


def _corpus(folder: Path) -> Path | None:
    path = (folder.parent if folder.is_file() else folder) / "corpus.jsonl"
    return path.resolve() if path.exists() else None


def _isolated(settings: Settings, corpus: Path) -> Settings:
    """A test corpus never joins the team's documents. It has a home of its own, so it is embedded only once."""
    home = settings.home / "eval" / digest(str(corpus))[:12]
    return settings.model_copy(update={"home": home, "database_url": None, "chroma_url": None})


async def _index(services: Services, corpus: Path) -> None:
    synced = await ingest(services.db, services.settings, str(corpus))
    if synced.problems:
        raise FootnoteError(synced.problems[0])
    await embed_shown(services.db, services.embedder)
    await services.retriever.refresh()


def _check_labels(rows: Sequence[LabelledRow], indexed: set[str]) -> None:
    if not indexed:
        raise UsageError("Nothing is indexed. Run `footnote ingest` first, or put a corpus.jsonl beside the questions.")
    if unknown := sorted({document for row in rows for document in row.gold} - indexed):
        warning = f'{len(unknown)} of the gold_ids name no indexed document, such as "{unknown[0]}".'
        print(f"{warning} `footnote search` shows how documents are named.", file=sys.stderr)


def _saved_run(path: Path) -> EvalRun:
    try:
        return EvalRun.model_validate_json(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}). Make it with --save.") from None
    except ValidationError:
        raise UsageError(f"{path} is not a saved run. Make one with --save.") from None


def _check_writable(path: Path) -> None:
    """Before the run, which may be long."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise UsageError(f"{path} cannot be written. Give --save a file in a folder that exists.")
    if path.exists() and path.stat().st_size:
        try:
            _saved_run(path)
        except UsageError:
            raise UsageError(f"{path} holds something other than a saved run. Give --save another name.") from None


def _save(run: EvalRun, path: Path) -> None:
    try:
        path.write_text(run.model_dump_json(indent=1), encoding="utf-8")
    except OSError as error:
        raise FootnoteError(f"{path} cannot be written ({error.strerror}). Give --save another file.") from None
