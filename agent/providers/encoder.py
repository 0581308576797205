"""A local transformer on ONNX Runtime.

Texts run one at a time, side by side on the cores. Nothing is padded, and a result never depends on its batch.
"""

import asyncio
import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from agent.core.errors import FootnoteError
from agent.providers import hub
from agent.text.plain import storable

T = TypeVar("T")
R = TypeVar("R")

WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "model.safetensors")
CONVERSION = 1
"""Raise this when `bert.convert` changes, so that cached graphs are written again."""

MOST_THREADS = 8
TEXTS_AT_A_TIME = 4
CHARS_PER_TOKEN = 16
"""More than any real text needs; it spares tokenising what would be cut off."""

_loading = threading.Lock()
_in_background = ContextVar("in_background", default=False)


class Encoder:
    def __init__(self, model: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        graph, vocabulary = _graph(model), hub.fetch(model, "tokenizer.json")
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every length of text
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(vocabulary).compile()
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise FootnoteError(f"The model {model} cannot be loaded. Delete {graph} and fetch it again.") from error
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    def run(self, *texts: str, tokens: int) -> NDArray[np.float32]:
        """The model's first output for one text, or for a pair, cut to this many tokens."""
        from tokenizers import Truncation

        parts = [storable(text[: tokens * CHARS_PER_TOKEN]) for text in texts]
        encoded = self._tokenizer.encode(
            parts if len(parts) > 1 else parts[0], padding=None, truncation=Truncation(tokens)
        )
        given = {"input_ids": encoded.ids, "token_type_ids": encoded.type_ids, "attention_mask": encoded.attention_mask}
        outputs = self._session.run(None, {name: np.array([given[name]], np.int64) for name in self._inputs})
        return np.asarray(outputs[0][0], np.float32)


def load(model: str) -> Encoder:
    """Loaded once a process. It blocks."""
    with _loading:
        return _load(model)


_load = cache(Encoder)


@contextmanager
def in_background() -> Iterator[None]:
    """Within it, the models run on threads that no plain question waits for, and on half the cores at most."""
    token = _in_background.set(True)
    try:
        yield
    finally:
        _in_background.reset(token)


async def map_on_threads(work: Callable[[T], R], items: Sequence[T], threads: int | None) -> list[R]:
    """`work` on every item, on the models' threads. Callers take turns, so that an ingest delays no question."""
    threads, name = threads or _cores(), "model"
    if _in_background.get():
        threads, name = max(1, threads // 2), "background"
    size = max(1, min(TEXTS_AT_A_TIME, len(items) // threads))
    starts = iter(range(0, len(items), size))
    done: dict[int, list[R]] = {}

    def run(start: int) -> None:
        done[start] = [work(item) for item in items[start : start + size]]

    async def lane() -> None:
        for start in starts:
            await asyncio.get_running_loop().run_in_executor(_pool(threads, name), run, start)

    await asyncio.gather(*(lane() for _ in range(min(threads, len(items)))))
    return [result for start in sorted(done) for result in done[start]]


@cache
def _pool(threads: int, name: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, name)


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, MOST_THREADS)


def _graph(model: str) -> Path:
    weights = hub.fetch(model, *WEIGHTS)
    if weights.suffix == ".onnx":
        return weights
    status = weights.stat()
    identity = f"{CONVERSION}:{weights.resolve()}:{status.st_size}:{status.st_mtime_ns}"
    target = user_cache_path("footnote") / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.onnx"
    if not target.exists():
        from agent.providers import bert

        try:
            bert.convert(weights, hub.fetch(model, "config.json"), target)
        except OSError as error:
            raise FootnoteError(f"{target.parent} cannot be written ({error.strerror}). Set XDG_CACHE_HOME.") from None
    return target
