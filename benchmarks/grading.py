"""Fits the weights in agent/answer/grade.py, and checks them on what they were not fitted on.

    python -m benchmarks.grading FOLDER=HOME... [--incomplete NAME]...

Each FOLDER holds questions.jsonl, and HOME is a FOOTNOTE_HOME in which its documents are ingested. Every set weighs
the same. A question counts as right when a gold document comes first, or a close second. The figures are
precision/resolved at a confidence of 0.5, from search alone: `footnote eval` measures whole turns.
"""

import argparse
import asyncio
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agent.answer import grade
from agent.answer.quote import RIVAL
from agent.diagnosis.incident import telling_lines
from agent.knowledge.search import Search, open_library
from agent.providers.embeddings import Embedder
from agent.settings import load_settings
from agent.storage import open_database
from agent.text.secrets import mask
from bot.cli.batch import read_rows
from bot.cli.scoring import LabelledRow

FOLDS = 5
SHRINKAGE = 2.0
SET_WEIGHT = 300
CAUTION = {"bias": 0.4, "report": -0.72}
"""Taken off the fitted weights. It sets the balance of precision and resolved, and was chosen on the same sets."""

Floats = NDArray[np.float64]


class GroupedRow(LabelledRow):
    group: str


@dataclass(frozen=True)
class Case:
    set_name: str
    fold: int
    features: tuple[float, ...]
    penalty: float
    answerable: bool
    right: bool
    target: bool


def is_right(search: Search, gold: Sequence[str]) -> bool:
    scores: dict[str, float] = {}
    for passage in search.found().passages:
        scores.setdefault(passage.document, passage.score)
    return any(name in gold and scores[name] >= RIVAL * max(scores.values()) for name in list(scores)[:2])


async def cases_of(folder: Path, home: Path, *, incomplete: bool) -> list[Case]:
    """Where the gold lists are known to be incomplete, another document is no evidence against answering."""
    settings, cases = load_settings(home=home, database_url=None), []
    async with open_database(settings) as db, open_library(settings, db, Embedder.from_settings(settings)) as library:
        for row in read_rows(folder / "questions.jsonl", GroupedRow):
            search = await library.examine(telling_lines(mask(row.question).strip()), history=row.said)
            if search.signals:
                features = tuple(grade.features(search.signals)[name] for name in grade.WEIGHTS)
                right, answerable = is_right(search, row.gold), bool(row.gold)
                fold = zlib.crc32(row.group.encode()) % FOLDS
                target, penalty = answerable if incomplete else right, grade.penalty(search.signals)
                cases.append(Case(folder.name, fold, features, penalty, answerable, right, target))
    return cases


def fit(cases: Sequence[Case]) -> Floats:
    """Logistic regression by Newton's method."""
    sets = [case.set_name for case in cases]
    share = np.array([SET_WEIGHT / sets.count(name) for name in sets])
    x, y = np.array([case.features for case in cases]), np.array([case.target for case in cases])
    weights = np.zeros(x.shape[1])
    for _ in range(15):
        p = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * (share * p * (1 - p))) @ x + SHRINKAGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, x.T @ (share * (y - p)) - SHRINKAGE * weights)
    return np.asarray(weights - [CAUTION.get(name, 0) for name in grade.WEIGHTS], np.float64)


def figures(cases: Sequence[Case], weights_by_fold: Sequence[Floats]) -> str:
    answered = [case for case in cases if weights_by_fold[case.fold] @ case.features >= case.penalty]
    right = sum(case.right for case in answered)
    return f"{right / max(len(answered), 1):.2f}/{right / max(sum(case.answerable for case in cases), 1):.2f}"


def report(cases: Sequence[Case]) -> None:
    print(json.dumps(dict(zip(grade.WEIGHTS, fit(cases).round(2).tolist(), strict=True))))
    by_group = [fit([case for case in cases if case.fold != fold]) for fold in range(FOLDS)]
    for name in dict.fromkeys(case.set_name for case in cases):
        own, others = ([case for case in cases if (case.set_name == name) == side] for side in (True, False))
        row = {"set": name, "shipped": figures(own, [np.array(list(grade.WEIGHTS.values()))] * FOLDS)}
        row["other groups"] = figures(own, by_group)
        if others:
            row["other sets"] = figures(own, [fit(others)] * FOLDS)
        print(json.dumps(row))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="FOLDER=HOME")
    parser.add_argument("--incomplete", action="append", default=[], help="a set whose gold lists are incomplete")
    given = parser.parse_args()
    cases = []
    for pair in given.sets:
        folder, home = map(Path, pair.split("=", 1))
        cases += asyncio.run(cases_of(folder, home, incomplete=folder.name in given.incomplete))
    report(cases)


if __name__ == "__main__":
    main()
