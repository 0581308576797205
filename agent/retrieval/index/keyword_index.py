"""The keyword index: BM25 in tantivy. Every method blocks."""

import json
import math
import re
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import islice, product
from pathlib import Path

import tantivy
from spellchecker import SpellChecker
from tantivy import Occur, Query

from agent.core.evidence import Passage
from agent.retrieval.search_terms import search_terms, stems

WRITER_BYTES = 24_000_000

USUAL, FEWEST_USES, MOST_NAMES = 3, 10, 8
MOST_WORDS, MOST_SPELLINGS = 200, 16
CORRECTED_CHARS = 200
"""A longer text has enough words that are spelled right."""
_PLAIN_WORD = re.compile(r"(?<!\S)[a-z]{6,14}(?=[,.?!]*(?!\S))")
_NAME_WORD = re.compile(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])")
_DIGRAPHS = {"ae": "ä", "oe": "ö", "ue": "ü", "aa": "å", "ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"}
_DIGRAPH = re.compile(f"({'|'.join(_DIGRAPHS)})")
_SHORT_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]{4,}(?![\w-]|\.\w)")


class KeywordIndex:
    def __init__(self, folder: Path | None) -> None:
        """Without a folder it lives in memory."""
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
        builder.add_text_field("collection", tokenizer_name="raw", index_option="basic")
        builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
        self._schema = builder.build()
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._index = tantivy.Index(self._schema, str(folder) if folder else None)
        self._index.config_reader("manual")
        self._writer: tantivy.IndexWriter | None = None

    def __len__(self) -> int:
        return self._index.searcher().num_docs

    def is_intact(self) -> bool:
        """Tantivy ends each file with a checksum, and searches on without looking at it."""
        if not self._folder:
            return True
        try:
            segments = json.loads((self._folder / "meta.json").read_bytes())["segments"]
            files = [list(self._folder.glob(one["segment_id"].replace("-", "") + ".*")) for one in segments]
            return all(own and all(map(_matches_its_checksum, own)) for own in files)
        except (OSError, ValueError, LookupError, TypeError):
            return False

    def write(self, added: Sequence[Passage], removed: Collection[str]) -> None:
        """Safe to repeat. Searches see it after `commit`."""
        writer = self._writer = self._writer or self._index.writer(WRITER_BYTES, 1)
        for passage_id in (*removed, *(passage.id for passage in added)):
            writer.delete_documents_by_term("id", passage_id)
        for passage in added:
            words = " ".join(passage_terms(passage))
            writer.add_document(tantivy.Document(id=passage.id, collection=passage.collection, terms=words))

    def commit(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.commit()
            writer.wait_merging_threads()
            self._index.reload()

    def search(self, weights: Mapping[str, float], collections: Collection[str] | None, limit: int) -> list[str]:
        """Passage ids, the best first."""
        return list(self._scored(weights, "collection", collections, limit))

    def scores(self, weights: Mapping[str, float], ids: Collection[str]) -> dict[str, float]:
        """For those of these passages that match at all. One mention of a term scores about its weight times rarity."""
        return self._scored(weights, "id", ids, len(ids))

    def members(self, collections: Collection[str] | None, limit: int) -> list[str]:
        searcher = self._index.searcher()
        query = (
            Query.term_set_query(self._schema, "collection", list(collections)) if collections else Query.all_query()
        )
        return [searcher.doc(address)["id"][0] for _, address in searcher.search(query, limit).hits]

    def rarity(self, wanted: Iterable[str]) -> dict[str, float]:
        """For each term, from near 0 when every passage has it to 1 when none has."""
        searcher = self._index.searcher()
        return {term: rarity(searcher.doc_freq("terms", term), searcher.num_docs) for term in wanted}

    def spelled_out(self, text: str) -> str:
        """With each short name as the documents mostly write it: "Postgres" becomes "Postgresql"."""

        def full(name: re.Match[str]) -> str:
            searcher, short = self._index.searcher(), name[0].lower()
            own = sum(searcher.doc_freq("terms", term) for term in search_terms(short))
            longer = searcher.terms_with_prefix("terms", short, limit=1)
            is_usual = longer and longer[0][0] != short and longer[0][1] >= max(USUAL * own, FEWEST_USES)
            return name[0] + longer[0][0][len(short) :] if is_usual else name[0]

        return _SHORT_NAME.sub(full, text, count=MOST_NAMES)

    def transliterated(self, text: str) -> str:
        """With umlauts as the documents write them: "Kuendigung" becomes "Kündigung", or the other way round."""

        def meant(word: re.Match[str]) -> str:
            parts = _DIGRAPH.split(lower := word[0].lower())
            if len(parts) == 1 or self._uses(lower):
                return word[0]
            spellings = product(*((part, _DIGRAPHS[part]) if n % 2 else (part,) for n, part in enumerate(parts)))
            best = max(map("".join, islice(spellings, MOST_SPELLINGS)), key=self._uses)
            if best == lower or (lower.isascii() and lower in _dictionary()):  # a guest is no gust
                return word[0]
            return best.capitalize() if word[0].istitle() else best

        return _NAME_WORD.sub(meant, text, count=MOST_WORDS)

    def corrected(self, text: str) -> str:
        """With each misspelled English word as the word, one slip away, that most passages hold."""

        def meant(word: re.Match[str]) -> str:
            near = () if self._uses(word[0]) else _dictionary().candidates(word[0]) or ()
            return max((word[0], *sorted(each for each in near if each[0] == word[0][0])), key=self._uses)

        return _PLAIN_WORD.sub(meant, text) if len(text) <= CORRECTED_CHARS else text

    def _uses(self, word: str) -> int:
        searcher = self._index.searcher()
        return min((searcher.doc_freq("terms", term) for term in stems(word)), default=0)

    def _scored(
        self, weights: Mapping[str, float], field: str, allowed: Collection[str] | None, limit: int
    ) -> dict[str, float]:
        if not weights or not limit:
            return {}
        wanted = (Query.boost_query(self._term(term), weight) for term, weight in weights.items())
        query = Query.boolean_query([(Occur.Should, part) for part in wanted])
        if allowed is not None:
            among = Query.const_score_query(Query.term_set_query(self._schema, field, list(allowed)), 0)
            query = Query.boolean_query([(Occur.Must, query), (Occur.Must, among)])
        searcher = self._index.searcher()
        hits = searcher.search(query, limit, count=False).hits
        rarest = math.log((searcher.num_docs + 1) / 0.5)
        return {searcher.doc(address)["id"][0]: score / rarest for score, address in hits}

    def _term(self, term: str) -> Query:
        return Query.term_query(self._schema, "terms", term, index_option="freq")


def _matches_its_checksum(file: Path) -> bool:
    """The file is the data, a JSON footer, the footer's length and a four-byte mark."""
    content = memoryview(file.read_bytes())
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    return bool(zlib.crc32(content[:footer]) == json.loads(bytes(content[footer:-8]))["crc"])


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker("en", distance=1)


def passage_terms(passage: Passage) -> list[str]:
    said = search_terms(passage.searched_text)
    return said + sorted(set(search_terms(name_of_file(passage))).difference(said))


def name_of_file(passage: Passage) -> str:
    """Its words count too: `backup-dump.html` may never say "backup"."""
    return " ".join(_NAME_WORD.findall(passage.document.rpartition("/")[2].rsplit(".", 1)[0]))


def rarity(holders: int, passages: int) -> float:
    passages = max(passages, holders, 1)  # removed passages are counted as holders until their segment is merged
    return math.log((passages + 1) / (holders + 0.5)) / math.log((passages + 1) / 0.5)
