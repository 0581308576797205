from contextlib import closing
from types import SimpleNamespace

import numpy as np

from agent.retrieval.index.vector_index import VectorIndex
from agent.settings.search import SearchSettings

VECTORS = np.random.default_rng(1).normal(size=(1100, 16)).astype(np.float32)


def changes(numbers):
    return [SimpleNamespace(id=str(n), passage=SimpleNamespace(collection="c"), vector=VECTORS[n]) for n in numbers]


def test_no_freed_memory_stays_in_the_files_and_no_saved_vector_is_lost(tmp_path):
    def opened():
        return closing(VectorIndex("footnote-test", tmp_path, SearchSettings()))

    def is_blank():
        [graph], [lengths] = tmp_path.glob("*/data_level0.bin"), tmp_path.glob("*/length.bin")
        return not any(graph.read_bytes() + lengths.read_bytes())

    with opened() as index:
        index.write(changes(range(3)))
        assert is_blank()
    with opened() as index:
        assert index.search(VECTORS[1], None, 1) == ["1"]
        assert is_blank()
        index.write(changes(range(3, 1100)))
    with opened() as index:
        assert not is_blank()
        assert [index.search(VECTORS[n], None, 1) for n in (1, 50, 1099)] == [["1"], ["50"], ["1099"]]
