import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.citations.check import ClaimChecker
from agent.providers.entailment import Entailment
from agent.settings import load_settings

CASES = tomllib.loads(Path(__file__).with_name("claims.toml").read_text(encoding="utf-8"))["case"]
REOPENING = "A closed period can be reopened for 30 days."
PARAPHRASE = "You have thirty days to reopen a closed period."
FILLER = " ".join(
    f"Office {name} waters its plants on Fridays and orders paper." for name in "abcdefghijklmnopqrstuvwx"
)


def claims(label):
    return [
        pytest.param(claim, case["evidence"], case.get("context", ""), id=claim[:60])
        for case in CASES
        for claim in case.get(label, ())
    ]


@pytest.fixture
def checker():
    return ClaimChecker.from_settings(load_settings())


def without_model():
    return ClaimChecker(Entailment("off"))


@pytest.mark.parametrize(("claim", "evidence", "context"), claims("kept"))
async def test_an_honest_claim_is_kept(checker, claim, evidence, context):
    verdict = await checker.check(claim, evidence, context=context)
    assert verdict.supported, verdict


@pytest.mark.parametrize(("claim", "evidence", "context"), claims("refused"))
async def test_a_false_claim_is_refused_with_or_without_the_model(checker, claim, evidence, context):
    for each in (checker, without_model()):
        verdict = await each.check(claim, evidence, context=context)
        assert not verdict.supported
        assert verdict.reason


@pytest.mark.parametrize(
    ("claim", "supported"),
    [
        (PARAPHRASE, True),
        ("A closed period can be reopened for 31 days.", False),
        ("A closed period cannot be reopened for 30 days.", False),
        ("A closed period can be deleted for 30 days.", False),
    ],
)
async def test_the_sentence_that_matters_is_found_in_long_evidence(checker, claim, supported):
    assert (await checker.check(claim, f"{FILLER} {REOPENING} {FILLER}")).supported == supported


@pytest.mark.parametrize(
    ("claim", "across"),
    [
        ("Vous pouvez rouvrir une période pendant 30 jours.", True),
        ("30일 동안 다시 열 수 있습니다.", True),
        (PARAPHRASE, False),
    ],
)
async def test_a_claim_in_another_language_is_marked(checker, claim, across):
    verdict = await checker.check(claim, REOPENING)
    assert (verdict.supported, verdict.cross_language) == (True, across)


async def test_a_claim_too_short_to_place_is_taken_to_be_in_the_replys_language():
    verdict = await without_model().check("Cliquez **Close**.", "Press **Close** to end the month.", language="fr")
    assert verdict.supported and verdict.cross_language


async def test_a_claim_may_draw_on_the_title_and_section():
    claim, evidence = "Ledgerly 4.2 needs Windows 10.", "It needs Windows 10."
    assert (await without_model().check(claim, evidence, context="Ledgerly 4.2")).supported
    assert not (await without_model().check(claim, evidence)).supported


@pytest.mark.parametrize("damaged", [False, True])
async def test_a_model_that_cannot_be_loaded_costs_paraphrases_and_one_warning(tmp_path, caplog, damaged):
    for name in ("config.json", "tokenizer.json", "model.safetensors") if damaged else ():
        (tmp_path / name).write_text("{")
    checker = ClaimChecker(Entailment(str(tmp_path)))

    assert (await checker.check(f"Yes, {REOPENING}", REOPENING)).supported
    assert not (await checker.check("It takes 45 days.", REOPENING)).supported
    assert not caplog.records  # neither needed the model

    for _ in range(2):
        assert not (await checker.check(PARAPHRASE, REOPENING)).supported
    assert len(caplog.records) == 1


@given(st.integers(0, 10**7).filter(lambda n: n != 30), st.sampled_from(["{}", "{:,}", "{}.5", "**{}**", "`{}`"]))
async def test_no_invented_number_passes_in_any_language(number, form):
    for claim in (
        "It can be reopened for {} days.",
        "Elle peut être rouverte pendant {} jours.",
        "{}일 동안 열립니다.",
    ):
        assert not (await without_model().check(claim.format(form.format(number)), REOPENING)).supported


@given(st.text(), st.text())
async def test_any_text_gets_a_verdict(claim, evidence):
    verdict = await without_model().check(claim, evidence)
    assert verdict.supported == (0.5 <= verdict.score <= 1)
