"""What the tuned weights earn on the example questions. The bounds are close, so that zeroing a weight breaks one."""

import math
from statistics import mean

import pytest

from agent.core.request import ALL_COLLECTIONS
from bot.cli.batch import read_rows
from bot.cli.evaluate import LabelledRow
from tests.agent.retrieval.test_retriever import HANDBOOK, retriever_of


@pytest.mark.parametrize(("models", "most_loss"), [({}, 0.215), ({"reranker_model": "."}, 0.33)])
async def test_the_right_page_comes_first_and_the_confidence_says_when(models, most_loss):
    """Also with a reranker that cannot be loaded, since it hides what the keywords add."""
    rows = read_rows(HANDBOOK.with_name("handbook-questions") / "questions.jsonl", LabelledRow)
    firsts, losses = [], []
    async with retriever_of(str(HANDBOOK), **models) as retriever:
        for row in rows:
            found = await retriever.search(row.question, history=row.said, collections=ALL_COLLECTIONS)
            right = any(passage.document in row.gold for passage in found.passages[:1])
            firsts += [right] if row.gold else []
            losses.append(-math.log(found.confidence if right else 1 - found.confidence))
    assert mean(firsts) >= 0.92
    assert mean(losses) <= most_loss
