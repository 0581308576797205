"""Fits agent/retrieval/confidence.json, and tries it on sets that it was not fitted on.

    python -m benchmarks.confidence FOLDER=HOME... [--write]

Each FOLDER holds questions.jsonl, and HOME is a FOOTNOTE_HOME in which its documents are ingested. Every set weighs
the same. A question counts as right when what would be quoted holds its `must`, or without one, cites a gold document.
The figures are precision/resolved at a confidence of 0.5, from search alone: `footnote eval` measures whole turns.
"""

import argparse
import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from agent.core.request import ALL_COLLECTIONS
from agent.evaluation.scoring import holds_fact
from agent.extractive.excerpts import answer_from
from agent.providers.embeddings import Embedder
from agent.retrieval import confidence
from agent.retrieval.retriever import open_retriever
from agent.storage import open_database
from agent.text.logs import error_lines
from agent.text.secrets import mask
from bot.cli.batch import read_rows
from bot.cli.evaluate import LabelledRow
from bot.settings import load_settings

SET_WEIGHT = 100
LENIENCY = 0.37
"""Added to the fitted bias. It sets the balance of precision and resolved, and was chosen on the same sets."""

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Case:
    set_name: str
    signals: confidence.Signals
    answerable: bool
    right: bool


async def cases_of(folder: Path, home: Path) -> list[Case]:
    settings, cases = load_settings(home=home, database_url=None), []
    async with (
        open_database(settings) as db,
        open_retriever(settings, db, Embedder.from_settings(settings)) as retriever,
    ):
        for row in read_rows(folder / "questions.jsonl", LabelledRow):
            search = await retriever.examine(
                error_lines(mask(row.question).strip()), history=row.said, collections=ALL_COLLECTIONS
            )
            if search.signals:
                claims = await db.read(answer_from, search.found().passages)
                cited = {quote.passage.document for claim in claims for quote in claim.quotes}
                text = "\n".join(claim.text for claim in claims)
                right = holds_fact(text, row.facts) if row.facts else not cited.isdisjoint(row.gold)
                cases.append(Case(folder.name, search.signals, row.is_answerable, right))
    return cases


def fit(x: Floats, y: Floats, shares: Floats) -> Floats:
    """Logistic regression with a ridge, by Newton's method."""
    weights = np.zeros(x.shape[1])
    for _ in range(15):
        p = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * (shares * p * (1 - p))) @ x + np.eye(len(weights))
        weights += np.linalg.solve(curvature, x.T @ (shares * (y - p)) - weights)
    weights[-1] += LENIENCY
    return weights


def report(cases: Sequence[Case]) -> dict[str, object]:
    """Prints each set's figures, and returns the model that is fitted on them all."""
    names = list(cases[0].signals)
    raw = np.array([[case.signals[name] for name in names] for case in cases], np.float64)
    means, spreads = np.nanmean(raw, axis=0), np.nanstd(raw, axis=0)
    x = np.column_stack([np.nan_to_num((raw - means) / spreads), np.ones(len(cases))])
    y, answerable = np.array([case.right for case in cases], np.float64), np.array([c.answerable for c in cases])
    sets = np.array([case.set_name for case in cases])
    shares = np.array([SET_WEIGHT / (sets == name).sum() for name in sets])
    weights = fit(x, y, shares)
    for name in dict.fromkeys(sets.tolist()):
        own, row = sets == name, {"set": name}
        for label, fitted in (("all sets", weights), ("other sets", fit(x[~own], y[~own], shares[~own]))):
            answered = own & (x @ fitted >= 0)
            right = y[answered].sum()
            row[label] = f"{right / max(answered.sum(), 1):.2f}/{right / answerable[own].sum():.2f}"
        print(json.dumps(row))
    return {
        "bias": round(weights[-1], 3),
        "weights": dict(zip(names, (weights[:-1] / spreads).round(3).tolist(), strict=True)),
        "means": dict(zip(names, means.round(3).tolist(), strict=True)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", metavar="FOLDER=HOME")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    given = parser.parse_args()
    cases = [case for pair in given.sets for case in asyncio.run(cases_of(*map(Path, pair.split("=", 1))))]
    model = json.dumps(report(cases), indent=2)
    print(model)
    if given.write:
        Path(confidence.__file__).with_suffix(".json").write_text(f"{model}\n")


if __name__ == "__main__":
    main()
