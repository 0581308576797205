"""The usual recipe: an agent that calls a Chroma retriever tool, grades with the model, then answers."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal

import httpx2
from langchain_chroma import Chroma
from langchain_core.embeddings import Embeddings
from langchain_core.messages import HumanMessage
from langchain_core.tools import create_retriever_tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel, SecretStr

from agent.providers.embeddings import Embedder
from tests.standins.model import Raw

CHUNK_CHARS = 1000


class Grade(BaseModel):
    relevant: bool


class SameEmbeddings(Embeddings):
    """Footnote's own embedding model, so that only the recipes differ. Chroma calls it from a worker thread."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self._loop = embedder, asyncio.get_running_loop()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        vectors = asyncio.run_coroutine_threadsafe(self._embedder.embed_passages(texts), self._loop).result()
        return [vector.tolist() for vector in vectors]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


def script(model: Any) -> None:
    """The baseline's best case: the first passages are relevant, and a source is named from memory in one call."""

    def decide(call: Any) -> Any:
        question = call.body["messages"][-1]["content"]
        return Raw("From the handbook.") if question.startswith("Where did") else {"query": question}

    model.script("retrieve", decide)
    model.script("Grade", {"relevant": True})


def _graph(llm: ChatOpenAI, store: Chroma) -> StateGraph[MessagesState]:
    retrieve = create_retriever_tool(store.as_retriever(), "retrieve", "Search the documents.")

    def prompt(task: str, state: MessagesState) -> str:
        question = next(message for message in reversed(state["messages"]) if isinstance(message, HumanMessage))
        return f"{task}\n\n{state['messages'][-1].text}\n\nQuestion: {question.text}"

    async def agent(state: MessagesState) -> MessagesState:
        return {"messages": [await llm.bind_tools([retrieve]).ainvoke(state["messages"])]}

    async def grade(state: MessagesState) -> Literal["answer", "agent"]:
        verdict = await llm.with_structured_output(Grade).ainvoke(prompt("Are these passages relevant?", state))
        return "answer" if Grade.model_validate(verdict).relevant else "agent"

    async def answer(state: MessagesState) -> MessagesState:
        return {"messages": [await llm.ainvoke(prompt("Answer from these passages.", state))]}

    graph = StateGraph(MessagesState)
    graph.add_node(agent).add_node("tools", ToolNode([retrieve])).add_node(answer)
    graph.add_edge(START, "agent").add_conditional_edges("agent", tools_condition)
    return graph.add_conditional_edges("tools", grade).add_edge("answer", END)


@asynccontextmanager
async def open_baseline(
    documents: Path, embedder: Embedder, model_url: str, model_key: str, database_url: str
) -> AsyncIterator[Callable[[str, str], Awaitable[object]]]:
    """A function of a thread's name and a question."""
    texts = await asyncio.to_thread(lambda: [path.read_text() for path in sorted(documents.glob("*.md"))])
    chunks = [text[start : start + CHUNK_CHARS] for text in texts for start in range(0, len(text), CHUNK_CHARS)]
    store = await asyncio.to_thread(Chroma.from_texts, chunks, SameEmbeddings(embedder))
    async with httpx2.AsyncClient(trust_env=False) as http, AsyncPostgresSaver.from_conn_string(database_url) as saver:
        await saver.setup()
        llm = ChatOpenAI(model="gpt-5.4-mini", base_url=model_url, api_key=SecretStr(model_key), http_async_client=http)
        graph = _graph(llm, store).compile(checkpointer=saver)
        yield lambda thread, text: graph.ainvoke(
            {"messages": [HumanMessage(text)]}, {"configurable": {"thread_id": thread}}
        )
