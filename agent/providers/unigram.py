"""SentencePiece's unigram tokeniser. The `tokenizers` package needs 145 MB for DeBERTa's vocabulary; this needs 25."""

import json
import math
import unicodedata
from array import array
from pathlib import Path

WORD_START = "▁"
UNKNOWN_PENALTY = 10


class Unigram:
    def __init__(self, file: Path) -> None:
        model = json.loads(file.read_bytes())["model"]
        if model["type"] != "Unigram":
            raise ValueError("its tokenizer is not a unigram model")
        self._ids: dict[str, int] = {piece: n for n, (piece, _) in enumerate(model["vocab"])}
        self._scores = array("d", (score for _, score in model["vocab"]))
        self._unknown: int = model["unk_id"]
        self._unknown_score = min(self._scores) - UNKNOWN_PENALTY
        self._longest = max(map(len, self._ids))
        # Taken out of the vocabulary, so that no text can spell them.
        self._first, self._separator = self._ids.pop("[CLS]"), self._ids.pop("[SEP]")

    def pair(self, first: str, second: str, limit: int) -> list[int]:
        """At most `limit` tokens. The first text is cut before the second is."""
        tail = self._encode(second)[: limit - 3]
        head = self._encode(first)[: limit - 3 - len(tail)]
        return [self._first, *head, self._separator, *tail, self._separator]

    def _encode(self, text: str) -> list[int]:
        words = unicodedata.normalize("NFKC", text).split()
        return [token for word in words for token in self._likeliest(WORD_START + word)]

    def _likeliest(self, word: str) -> list[int]:
        """Viterbi: for each end, the best score up to there, and the last piece's start and token."""
        best = [(0.0, 0, 0)] + [(-math.inf, 0, 0)] * len(word)
        for start in range(len(word)):
            for end in range(start + 1, min(start + self._longest, len(word)) + 1):
                token = self._ids.get(word[start:end])
                if token is None and end > start + 1:
                    continue
                score = best[start][0] + (self._unknown_score if token is None else self._scores[token])
                if score > best[end][0]:
                    best[end] = (score, start, self._unknown if token is None else token)
        tokens, end = [], len(word)
        while end:
            _, end, last = best[end]
            tokens.append(last)
        return tokens[::-1]
