"""What is being asked: a message's own terms, and what its thread adds."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from agent.core.request import ChatMessage
from agent.retrieval.search_terms import names, search_terms, stems, weight
from agent.text.courtesies import without_courtesies

MESSAGES = 6
EARLIER_CHARS = 600
RERANKED_CHARS = 400
MOST_TERMS = 120

_CONTINUES = re.compile(
    r"^\W*(?:(?:ok|okay|thanks|so|but)\W+)*"
    r"(?:(?:and|or|also|then|(?:what|how) about|what if|same|even|on|in|for|with|et|ou|pour|sur)\b"
    r"|그럼|그러면|그리고|では|じゃあ)"
    r"|\b(?:its?|they|them|their|those|these|ones?|instead|else|too|ça|cela)\b"
    r"|\b(?:that|this|there)\b(?=\s*(?:[?.,!]|$)|\s+(?:mean|work|cost|take|apply|happen|be|is|to|for|in|on)\b)"
    r"|\b(?:is|does|will|would|can) (?:that|this)\b|그거|그것|그건|それ|その",
    re.IGNORECASE,
)
_DEFINITE = re.compile(r"\b(?:the|that|this) (\w+)", re.IGNORECASE)
_LONGEST_FOLLOW_UP = 25

Rarities = Callable[[Iterable[str]], Mapping[str, float]]


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    weights: Mapping[str, float]
    """The message's terms, for BM25. Scaled so that long and short messages score alike."""
    importance: Mapping[str, float]
    """How telling each of those terms is, 0 to 1."""
    names: frozenset[str]
    earlier: tuple[tuple[str, float], ...]
    """The thread's last messages, each with its weight."""
    thread_weights: Mapping[str, float]
    in_thread: str | None
    """The message behind the questions that it follows up. None when it stands alone."""

    @property
    def detail(self) -> float:
        """About 1 for a short question, and over 5 for a report with product names and an error message."""
        return sum(self.importance.values())


def parse_query(text: str, history: Sequence[ChatMessage], rarities: Rarities) -> Query:
    text = without_courtesies(text)
    spoken = [said for said in history if said.text.strip()][-MESSAGES:][::-1]
    recent = [replace(said, text=without_courtesies(said.text)) if said.role == "user" else said for said in spoken]
    # The bot's answers name the subject more surely than the questions before them, which depend on each other.
    earlier = tuple(
        (said.text[:EARLIER_CHARS], (0.5 if said.role == "user" else 1.0) * 0.5 ** (age // 2))
        for age, said in enumerate(recent)
    )
    weights, importance = _weigh(text, rarities)
    thread_weights: Counter[str] = Counter()
    for words, share in earlier:
        for term, value in _weigh(words, rarities)[0].items():
            thread_weights[term] += value * share / sum(other for _, other in earlier)  # type: ignore[assignment]
    in_thread = _behind_its_questions(text, recent) if recent and is_follow_up(text, recent) else None
    named = frozenset(names(text)).intersection(importance)
    return Query(text, weights, importance, named, earlier, dict(thread_weights.most_common(60)), in_thread)


def is_follow_up(text: str, recent: Sequence[ChatMessage]) -> bool:
    """Whether the message needs its thread to be understood. `recent` has the latest message first."""
    if recent and recent[0].role == "assistant" and recent[0].text.rstrip().endswith("?") and "?" not in text:
        return True
    if len(text.split()) > _LONGEST_FOLLOW_UP:
        return False
    if _CONTINUES.search(text) or len(stems(text)) <= 1:
        return True
    mentioned = set(stems(" ".join(said.text[:EARLIER_CHARS] for said in recent[:2])))
    return bool(mentioned.intersection(stems(" ".join(_DEFINITE.findall(text)))))


def _behind_its_questions(text: str, recent: Sequence[ChatMessage]) -> str:
    """Back to the last question that stood alone."""
    chain = []
    for age, said in enumerate(recent):
        if said.role == "user":
            chain.append(said.text[: RERANKED_CHARS // 2])
            if not is_follow_up(said.text, recent[age + 1 :]):
                break
    subject = chain[-1] if chain else recent[0].text[: RERANKED_CHARS // 2]
    return f"{subject} {text[: RERANKED_CHARS // 2]}"


def _weigh(text: str, rarities: Rarities) -> tuple[dict[str, float], dict[str, float]]:
    counts = Counter(search_terms(text))
    rarity = rarities(counts)
    # A pasted log has hundreds of terms. Those that no passage holds cannot find one, so they are dropped first.
    kept = sorted(counts, key=lambda term: (rarity[term] == 1, -rarity[term]))[:MOST_TERMS]
    emphasis = {term: weight(term) * min(counts[term], 4) ** 0.5 for term in kept}
    length = 0.3 + math.hypot(*(emphasis[term] * rarity[term] for term in kept if rarity[term] < 1))
    return {term: emphasis[term] / length for term in kept}, {term: weight(term) * rarity[term] for term in kept}
