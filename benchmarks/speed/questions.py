"""Questions that the handbook answers, in enough wordings that no cache is of help."""

import json
import random
from collections.abc import Iterator
from itertools import cycle, product

from tests.drill.stage import HANDBOOK

OPENERS = ("", "Hi, ", "Hello. ", "Quick one: ", "Good morning. ", "Sorry, ")
CLOSERS = ("", " Thanks.", " Thank you!", " Cheers.", " Many thanks.", " Thanks in advance.")


def questions() -> Iterator[str]:
    lines = (HANDBOOK.parent / "handbook-questions" / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    asked = [row["question"] for row in map(json.loads, lines) if row["answerable"] and not row.get("history")]
    wordings = ["".join(parts) for parts in product(OPENERS, asked, CLOSERS)]
    random.Random(1).shuffle(wordings)
    return cycle(wordings)
