"""Simulated ratings on real replies: does a badly set answer threshold recover, and can one person move it?

    FOOTNOTE_ANSWER_THRESHOLD=0 footnote ask --batch DATA/questions.jsonl > replies.jsonl
    python -m benchmarks.threshold DATA replies.jsonl

Ask with no chat model, since the threshold governs only quoted answers. At 0 every question is answered, so each has a
confidence and is known to be right or wrong. Simulated people then ask these questions at random and rate what they
get, and the product's own rule moves the threshold.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median

from agent.evaluation.scoring import holds_fact
from agent.settings import Settings
from bot.cli.batch import read_rows
from bot.cli.evaluate import LabelledRow
from tests.raters import QUESTIONS, Outcome, Scenario, simulate

RUNS = 20


SCENARIOS = (
    Scenario("Set too low", 0.05),
    Scenario("Set too high", 0.99),
    Scenario("Set high", 0.9),
    Scenario("The default", 0.5),
    Scenario("The default, and one person rates everything down", 0.5, zealot=False),
    Scenario("The default, and one person rates everything up", 0.5, zealot=True),
    Scenario("Only that person, down", 0.5, crowd=False, zealot=False),
    Scenario("Only that person, up", 0.5, crowd=False, zealot=True),
)


def read_outcomes(data: Path, replies: Path) -> list[Outcome]:
    """An answer is right when it holds the question's `must` or, with none, cites a gold document first or second."""
    rows = {row.id: row for row in read_rows(data / "questions.jsonl", LabelledRow)}
    outcomes = []
    for reply in map(json.loads, replies.open("rb")):
        row, cited = rows[reply["id"]], list(dict.fromkeys(citation["document"] for citation in reply["citations"]))
        right = holds_fact(reply["text"], row.facts) if row.facts else not set(row.gold).isdisjoint(cited[:2])
        outcomes.append(Outcome(reply["confidence"] if reply["kind"] == "answer" else None, right))
    return outcomes


def net(outcomes: Sequence[Outcome], threshold: float) -> float:
    """Right answers less wrong ones, for each 100 questions."""
    return 100 * fmean((1 if outcome.right else -1) * outcome.passes(threshold) for outcome in outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with questions.jsonl")
    parser.add_argument("replies", type=Path, help="what `footnote ask --batch` printed")
    arguments = parser.parse_args()
    outcomes, settings = read_outcomes(arguments.data, arguments.replies), Settings.model_construct()

    best = max((step / 20 for step in range(21)), key=lambda threshold: net(outcomes, threshold))
    print(
        f"{len(outcomes)} questions. The best fixed threshold is {best:.2f}, at a net of {net(outcomes, best):.1f}.\n"
    )
    print(f"| Scenario | Start | After 1,000 | After {QUESTIONS:,} (range) | Net before | Net after |")
    print("|---|---|---|---|---|---|")
    for scenario in SCENARIOS:
        paths = [simulate(outcomes, scenario, settings, seed) for seed in range(RUNS)]
        early, ends = median(path[999] for path in paths), [path[-1] for path in paths]
        print(
            f"| {scenario.name} | {scenario.start:.2f} | {early:.2f} "
            f"| {median(ends):.2f} ({min(ends):.2f} to {max(ends):.2f}) "
            f"| {net(outcomes, scenario.start):.1f} | {fmean(net(outcomes, end) for end in ends):.1f} |"
        )


if __name__ == "__main__":
    main()
