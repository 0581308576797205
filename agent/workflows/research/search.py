"""A round's searches. Each is a step of its own, so that a resumed run repeats none that finished."""

import asyncio
from collections.abc import Iterable
from dataclasses import asdict
from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Command, Send

from agent.core.errors import FootnoteError
from agent.messages import say
from agent.runtime.context import TurnContext
from agent.runtime.model_calls import distinct
from agent.storage.database import DatabaseUnavailable
from agent.text.plain import one_line
from agent.text.terms import terms
from agent.tools import searches as retrieval
from agent.tools.web_query import web_query
from agent.workflows.research.effort import left
from agent.workflows.research.state import Hits, Research, SearchTask, passages_of, remark

KEPT_HITS = 10
BROAD_WORDS = 4


async def search(state: Research, runtime: Runtime[TurnContext]) -> Command[Literal["search_documents", "search_web"]]:
    context, queries, number = runtime.context, state["queries"], state["round"] + 1
    await context.progress(say("research.searching", state["language"], round=number, count=len(queries)))
    # The documents cost nothing to search, and the asker's words are often better than a model's.
    own = distinct([state["question"]], besides=queries) if number == 1 else []
    branches = [_branch("search_documents", state, query, number) for query in (*own, *queries)]
    if context.web:
        branches += [_branch("search_web", state, query, number) for query in await _for_the_web(state, queries)]
    return Command(goto=branches, update=Research(round=number, asked=queries))


async def search_documents(state: SearchTask, runtime: Runtime[TurnContext]) -> Research:
    query = state["query"]
    try:
        found = await retrieval.search_documents(runtime.context, query)
    except DatabaseUnavailable:
        raise
    except FootnoteError as error:
        runtime.context.meter.record("search", where="documents", query=query, failed=str(error))
        return Research(remarks=[remark("documents_failed", query)])
    near = found.passages[:KEPT_HITS] if found.confidence else ()
    passages = [asdict(passage) for passage in near if passage.score >= near[0].score / 2]
    hits = Hits(query=query, round=state["round"], web=False, broader=False, found=passages)
    return Research(hits=[hits], steps=[f'Searched the documents for "{one_line(query, 80)}": {len(passages)} found'])


async def search_web(state: SearchTask, runtime: Runtime[TurnContext]) -> Research:
    from agent.providers.web import WebFailure

    context, query = runtime.context, state["query"]
    hits = Hits(query=query, round=state["round"], web=True, broader=state["broader"], found=[])
    try:
        async with asyncio.timeout(left(state, context).seconds):
            pages = await context.web.search(query) if context.web else []
    except (WebFailure, TimeoutError) as failure:
        cause = str(failure) or "out of time"
        context.meter.record("search", where="web", query=query, failed=cause)
        steps = [f'Web search for "{one_line(query, 80)}" failed: {cause}']
        return Research(hits=[hits], remarks=[remark("web_failed", query, cause)], steps=steps)
    context.meter.record("search", where="web", query=query, pages=[page.url for page in pages])
    hits["found"] = [asdict(page) | {"text": page.text[:4000]} for page in pages]
    return Research(hits=[hits], steps=[f'Searched the web for "{one_line(query, 80)}": {len(pages)} found'])


async def broaden(state: Research, runtime: Runtime[TurnContext]) -> Command[Literal["search_web", "read"]]:
    """A web query that failed or found nothing gets one broader try. After that the documents must do."""
    searched = [hits for hits in state["hits"] if hits["web"] and hits["round"] == state["round"]]
    empty = [hits["query"] for hits in searched if not hits["found"]]
    if not empty:
        return Command(goto="read")
    tried = [hits for hits in searched if hits["broader"]]
    if not tried and left(state, runtime.context).seconds > 0:
        wider = await _for_the_web(state, [broader(query, state["topic"]) for query in empty])
        if wider:
            return Command(goto=[_branch("search_web", state, query, state["round"], broad=True) for query in wider])
    remarks = [remark("broadened", hits["query"]) for hits in tried if hits["found"]]
    remarks = remarks or [remark("fell_back_twice" if tried else "fell_back", empty[0])]
    return Command(goto="read", update=Research(remarks=remarks))


def broader(query: str, topic: str) -> str:
    """Fewer words: without operators, and with the topic's own words before the others and before numbers."""
    plain = (word for word in query.split() if not word.startswith("-") and ":" not in word[1:-1])
    words = [word.strip("\"'“”?,.()") for word in plain if terms(word)]
    central = set(terms(topic))
    ranked = sorted(words, key=lambda word: (any(map(str.isdigit, word)), not central & set(terms(word))))
    kept = ranked[: max(1, min(BROAD_WORDS, len(words) * 2 // 3))]
    return " ".join(dict.fromkeys(word for word in words if word in kept))


async def _for_the_web(state: Research, queries: Iterable[str]) -> list[str]:
    """Without anything taken from the team's documents, and without those that were paid for already."""
    read = (passage for note in state["notes"] for passage in passages_of(note))
    private = [*state["answers_given"], *(f"{p.title}\n{p.text}" for p in read if p.origin != "web")]
    safe = await asyncio.to_thread(lambda: [web_query(q, own_words=state["topic"], private=private) for q in queries])
    return distinct(safe, besides=(hits["query"] for hits in state["hits"] if hits["web"]))


def _branch(node: str, state: Research, query: str, number: int, *, broad: bool = False) -> Send:
    return Send(
        node, SearchTask(query=query, round=number, broader=broad, effort=state["effort"], spent=state["spent"])
    )
