import json
from pathlib import Path

import pytest

from agent.core.errors import UsageError
from agent.evaluation.scoring import EvalRun, Outcome, report
from agent.knowledge import store
from agent.knowledge.sync import ingest
from agent.knowledge.vectors import embed_missing
from agent.providers.embeddings import Embedder
from agent.storage import open_database
from bot.cli.evaluate import score_folder
from bot.settings import load_settings
from tests.standins.model import decides, writes

EXAMPLES = Path(__file__).parents[3] / "examples"
CORPUS = [
    {"id": "wifi", "title": "Wifi", "text": "The guest wifi password is tulip42."},
    {"id": "parking", "title": "Parking", "text": "Visitors park on level 3."},
]
QUESTIONS = [
    {"id": "right", "question": "What is the guest wifi password?", "gold_ids": ["wifi"], "answerable": True},
    {"id": "mislabelled", "question": "Where do visitors park?", "gold_ids": ["wifi"]},
    {"id": "unanswerable", "question": "How do I renew my passport?", "gold_ids": [], "answerable": False},
]


def write(name, rows):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


async def evaluate(folder="set", **options):
    defaults = {"save": None, "compare": None, "search_only": False, "misses": 10, "as_json": False}
    await score_folder(Path(folder), **defaults | options)


async def ingest_at_start(source):
    settings = load_settings()
    async with open_database(settings) as db:
        await ingest(db, settings, str(source))
        await embed_missing(db, Embedder.from_settings(settings))


async def test_search_prints_the_best_documents_of_each_row(footnote):
    write("corpus.jsonl", CORPUS)
    await ingest_at_start("corpus.jsonl")
    history = [{"role": "user", "text": "Where do visitors park?"}]
    write("rows.jsonl", [{"id": 7, "question": "wifi password"}, {"id": "b", "question": "where?", "history": history}])
    result = await footnote("search", "--batch", "rows.jsonl")
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert [(row["id"], row["documents"]) for row in rows] == [(7, ["wifi", "parking"]), ("b", ["parking", "wifi"])]


async def test_eval_scores_shows_misses_and_compares_without_touching_the_real_documents(capsys):
    write("set/corpus.jsonl", CORPUS)
    write("set/questions.jsonl", QUESTIONS)
    await evaluate(save=Path("before.json"))
    assert "mislabelled  wrong document" in capsys.readouterr().out
    figures = json.loads(Path("before.json").read_text())["figures"]
    assert figures == {"recall@5": 1, "precision": 0.5, "resolved": 0.5, "declined": 1}

    write("set/corpus.jsonl", CORPUS[1:])
    await evaluate(compare=Path("before.json"))
    shown = capsys.readouterr()
    assert "resolved    0.000 (-0.500)" in shown.out
    assert "Worse than the saved run: 1\n  right  not found" in shown.out
    assert 'name no indexed document, such as "wifi"' in shown.err
    async with open_database(load_settings()) as db:
        assert await db.read(store.passage_counts) == {}


async def test_questions_with_must_are_judged_by_the_facts_in_their_replies(model, capsys):
    wifi, parking = ((row["text"], row["text"]) for row in CORPUS)
    cases = [
        ({"must": ["TULIP 42"]}, writes(wifi)),
        ({"must": [["third floor", "level 3"], "park"]}, writes(parking, coverage="partial")),
        ({"must": ["tulip42"]}, writes(parking)),
        ({"must": ["tulip42"]}, writes(wifi, action="not_found")),
        ({"must": ["in no document"]}, decides("not_found")),
        ({"answerable": False}, decides("not_found")),
        ({"must": []}, writes(wifi)),
    ]
    model.script("Decision", *(decision for _, decision in cases))
    write("set/corpus.jsonl", CORPUS)
    asked = {"question": "guest wifi and visitor parking?"}
    write("set/questions.jsonl", [asked | {"id": number} | labels for number, (labels, _) in enumerate(cases)])
    await evaluate(save=Path("run.json"))

    assert json.loads(Path("run.json").read_text())["figures"] == {
        "reach": 0.8,
        "precision": 0.5,
        "resolved": 0.4,
        "declined": 0.5,
        "shown": 0.6,
        "hedged": 0.5,
        "model_calls": 1,
    }
    assert "2  beside the point" in capsys.readouterr().out


def test_a_wrong_answer_in_place_of_none_counts_as_worse():
    silent = Outcome(id="q", question="Wifi?", gold_ids=["wifi"], documents=["wifi"], confidence=0.4, kind="escalation")
    wrong = silent.model_copy(update={"kind": "answer", "answered": True, "cited": ("parking",)})
    assert "Worse than the saved run: 1\n  q  wrong document" in report(EvalRun.of([wrong]), EvalRun.of([silent]), 0)
    assert "Worse than the saved run: 0\nBetter: 1" in report(EvalRun.of([silent]), EvalRun.of([wrong]), 0)


async def test_the_handbook_questions_keep_their_figures(capsys):
    await ingest_at_start(EXAMPLES / "handbook")
    await evaluate(EXAMPLES / "handbook-questions", as_json=True)
    figures = json.loads(capsys.readouterr().out)["figures"]
    assert figures["recall@5"] >= 0.98
    assert figures["precision"] >= 0.92
    assert figures["resolved"] >= 0.75


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([], {}, "is empty"),
        (QUESTIONS[:1] * 2, {}, "used twice"),
        ([{"id": "a", "question": "Why?"}], {}, "has no gold_ids"),
        ([{"id": "a", "question": "Why?", "must": [], "answerable": True}], {}, "no must"),
        *(([QUESTIONS[0] | {"must": must}], {}, "no letter or digit") for must in (["%"], [[]])),
        *(([QUESTIONS[0] | {"must": must}], {}, "line 1: must.*list of facts") for must in ("x", [7], [[["x"]]])),
        (QUESTIONS, {"compare": Path("set/questions.jsonl")}, "is not a saved run"),
        (QUESTIONS, {"save": Path("set/questions.jsonl")}, "something other than a saved run"),
        (QUESTIONS, {}, "Nothing is indexed"),
    ],
)
async def test_eval_names_what_is_wrong_before_it_asks(rows, options, cause):
    write("set/questions.jsonl", rows)
    with pytest.raises(UsageError, match=cause):
        await evaluate(**options)
