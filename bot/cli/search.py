"""The work of `footnote search`, and what it prints."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent.core.errors import UsageError
from agent.core.evidence import Passage, SearchResult
from agent.core.request import MAX_QUESTION_CHARS, Access
from agent.knowledge import store
from agent.knowledge.chunking.boundaries import readable
from agent.providers.embeddings import Embedder
from agent.retrieval.glossary import with_glossary
from agent.retrieval.retriever import Retriever, open_retriever
from agent.settings import Settings
from agent.storage.database import Database
from agent.text.logs import error_lines
from agent.text.plain import one_line, storable
from agent.text.secrets import mask
from bot.cli.batch import QuestionRow
from bot.cli.output import print_json, print_lines

DOCUMENTS = 10
PASSAGES = 200


async def search_rows(
    db: Database, settings: Settings, rows: Sequence[QuestionRow], collections: Access, *, as_json: bool
) -> None:
    async with open_retriever(settings, db, Embedder.from_settings(settings)) as retriever:
        counts = await db.read(store.passage_counts)
        if not counts:
            print("Nothing is indexed yet. Add documents with: footnote ingest docs/", file=sys.stderr)
        elif unknown := sorted(set(collections or ()) - counts.keys()):
            raise UsageError(f'No collection is named "{unknown[0]}". `footnote sources` lists them.')
        for row in rows:
            found = await best_documents(retriever, row, settings.instructions, collections)
            if as_json or not sys.stdout.isatty():
                documents = [passage.document for passage in found.passages]
                print_json({"id": row.id, "documents": documents, "confidence": round(found.confidence, 3)})
            else:
                print_lines(*_described(found, settings.answer_threshold))


async def search_row(
    retriever: Retriever, row: QuestionRow, instructions: str, collections: Access, *, limit: int
) -> SearchResult:
    text = error_lines(mask(storable(row.question[:MAX_QUESTION_CHARS])).strip())
    history = [replace(said, text=mask(said.text[:MAX_QUESTION_CHARS])) for said in row.said]
    return await retriever.search(
        with_glossary(text, instructions), history=history, collections=collections, limit=limit
    )


async def best_documents(
    retriever: Retriever, row: QuestionRow, instructions: str, collections: Access
) -> SearchResult:
    """The best passage of each of the best documents."""
    found = await search_row(retriever, row, instructions, collections, limit=PASSAGES)
    best: dict[str, Passage] = {}
    for passage in found.passages:
        best.setdefault(passage.document, passage)
    return replace(found, passages=tuple(best.values())[:DOCUMENTS])


def _described(found: SearchResult, threshold: float) -> Iterator[str]:
    for passage in found.passages:
        place = "  ".join(filter(None, [passage.document, passage.section, passage.edition]))
        yield f"{passage.score:.2f}  {place}"
        yield f"      {one_line(readable(passage.text), 110)}"
    verdict = "enough to answer" if found.confidence >= threshold else f"an answer needs {threshold:.2f}"
    yield f"Confidence {found.confidence:.2f}: {verdict}."
