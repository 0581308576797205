import time
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.providers.entailment import Entailment
from agent.verification.check import MOST_SENTENCES, ClaimChecker, _screen, without_marks
from bot.settings import load_settings
from tests.work import lines_run

CASES = tomllib.loads(Path(__file__).with_name("claims.toml").read_text(encoding="utf-8"))["case"]
REOPENING = "A closed period can be reopened for 30 days."
PARAPHRASE = "You have thirty days to reopen a closed period."
RETENTION = "Audit logs are kept for 7 years."
ENTERPRISE_RETENTION = "On the Enterprise plan, audit logs are kept for 7 years."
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


@pytest.mark.parametrize(("claim", "evidence", "context"), claims("incomplete"))
async def test_a_dropped_condition_is_refused_with_or_without_the_model(checker, claim, evidence, context):
    assert (await checker.check(claim, evidence, context=context)).incomplete
    assert not (await without_model().check(claim, evidence, context=context)).supported


async def test_the_reason_quotes_the_dropped_words():
    verdict = await without_model().check(RETENTION, ENTERPRISE_RETENTION)
    assert (verdict.supported, verdict.incomplete) == (False, True)
    assert '"On the Enterprise plan"' in verdict.reason


async def test_a_claim_with_another_fault_is_not_merely_incomplete(checker):
    for claim in ("Audit logs are kept for 9 years.", "Audit logs are encrypted."):
        verdict = await checker.check(claim, ENTERPRISE_RETENTION)
        assert (verdict.supported, verdict.incomplete) == (False, False)


@pytest.mark.parametrize(
    ("thread", "supported"),
    [
        ({"asked": "I'm on enterprise. how long do you keep logs?"}, True),
        ({"beside": "This is for the **Enterprise** plan."}, True),
        ({"asked": "How long does my plan keep audit logs?"}, False),
        ({"asked": "I'm on the Starter plan."}, False),
        ({"asked": "We're not on Enterprise."}, False),
    ],
)
async def test_a_condition_that_the_thread_states_is_not_dropped(checker, thread, supported):
    assert (await checker.check(RETENTION, ENTERPRISE_RETENTION, **thread)).supported == supported


@pytest.mark.parametrize(
    ("claim", "fault"),
    [
        ("You get 2 projects.", "2"),
        ("See [the list](/admin).", "/admin"),
        ("See other&#46;com.", "other.com"),
        ("See other\u200b.com.", "other.com"),
        ("Run [`tool wipe`](https://docs.example/tool).", "tool wipe"),
        ("Run `tool\nwipe`.", "tool wipe"),
        ("Run:\n\n- ```\n  tool wipe\n  ```", "tool wipe"),
        ("Run:\n\n```\n> *\n```", "> *"),
        ("Add \u2011\u2011force.", "--force"),
    ],
)
async def test_a_rule_names_what_it_refuses_however_that_is_written(claim, fault):
    evidence = "You get 3 projects and 2 seats. Run `tool list`, as https://docs.example/tool says."
    assert (await without_model().check(claim, evidence)).reason.startswith(f"{fault} ")


async def test_the_thread_is_no_evidence(checker):
    for claim in ("A closed period can be reopened for 45 days.", "Reopening a period is free."):
        assert not (await checker.check(claim, REOPENING, asked=claim, beside=claim)).supported


@pytest.mark.parametrize(
    ("documented", "written", "asked", "supported"),
    [
        ("pkg cache clean <package-name>", "pkg cache clean torch", "how do I clear torch?", True),
        ("pkg cache clean ruff", "pkg cache clean torch", "how do I clear torch?", True),
        ("pkg add 'ruff==0.5.0'", "pkg add 'torch==2.1'", "I need torch 2.1.", True),
        ("pkg python install 3.11", "pkg python install 3.13", "I want 3.13", True),
        ("pkg cache clean ruff", "pkg cache clean torch", "how do I clear one package?", False),
        ("pkg cache clean ruff", "pkg cache clean --force", "can I use --force?", False),
        ("pkg cache clean ruff", "pkg cache clean torch --force", "torch with --force?", False),
        ("pkg cache clean", "pkg cache purge", "can I run pkg cache purge?", False),
        ("pkg cache clean ruff", "pkg cache purge ruff", "can I purge ruff?", False),
        ("pkg <command>", "pkg purge", "can I purge it?", False),
        ("pkg add <package>", "pkg add evil.example", "add evil.example", False),
    ],
)
@pytest.mark.parametrize("form", ["Run `{}`.", "```sh\n{}\n```"])
async def test_only_an_argument_may_be_the_askers(form, documented, written, asked, supported):
    verdict = await without_model().check(form.format(written), form.format(documented), asked=asked)
    assert verdict.supported == supported


async def test_the_askers_argument_may_be_named_beside_the_command(checker):
    evidence = "To clear the cache for one package, run `pkg cache clean <package-name>`."
    claim = "Run `pkg cache clean torch` to clear the cache for torch."
    assert (await checker.check(claim, evidence, asked="how do I clear torch?")).supported


@pytest.mark.parametrize(
    ("documented", "written", "supported"),
    [
        ("14 days", "two weeks", True),
        ("60 minutes", "an hour", True),
        ("an hour", "60 minutes", True),
        ("30 minutes", "half an hour", True),
        ("12 months", "a year", True),
        ("1.5 hours", "90 minutes", True),
        ("15 days", "two weeks", False),
        ("14 business days", "two weeks", False),
        ("90 minutes", "an hour", False),
        ("2 hours", "an hour", False),
        ("an hour", "half an hour", False),
        ("30 days", "a month", False),
    ],
)
async def test_a_quantity_may_change_its_unit_but_not_its_size(checker, documented, written, supported):
    for each in (checker, without_model()):
        verdict = await each.check(f"The link is valid for {written}.", f"The link is valid for {documented}.")
        assert verdict.supported == supported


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


PIECES = "if only on for the who can not , . : | ` ``` <a> \\ \n - 1 2.5 1,5 ٣ half an hour days Admins plan May"
TEXTS = st.text() | st.lists(st.sampled_from(PIECES.split(" ")), max_size=20).map(" ".join)


@given(TEXTS, TEXTS, TEXTS)
async def test_any_text_gets_a_verdict(claim, evidence, thread):
    verdict = await without_model().check(claim, f"{evidence} {claim[:20]}", asked=thread, beside=thread)
    assert verdict.supported == (0.5 <= verdict.score <= 1)


@pytest.mark.parametrize(("written", "supported"), [("un jour", True), ("une semaine", False)])
async def test_a_quantity_may_change_its_unit_in_another_language(written, supported):
    claim = f"Vous avez {written} pour répondre à la demande."
    assert (await without_model().check(claim, "You have 24 hours to answer.")).supported == supported


@pytest.mark.parametrize(
    ("claim", "evidence"),
    [
        ("Ask Jürgen Müller in Düsseldorf.", "Write to the manager."),
        ("Use Société Générale or Crédit Agricole.", "Any bank will do."),
        ("The manager is 김민수.", "The manager is Bob."),
        ("Refunds are free of charge for all.", "Contact Jean-Pierre Dubois."),
    ],
)
async def test_a_foreign_name_does_not_spare_a_claim_the_check(claim, evidence):
    verdict = await without_model().check(claim, evidence, language="en")
    assert (verdict.supported, verdict.cross_language) == (False, False)


def test_marks_are_removed_in_linear_time():
    text, started = f"Wait{' ' * 20_000}here", time.process_time()
    assert without_marks(f"{text} [S1] [2].") == f"{text}."
    assert time.process_time() - started < 1


async def test_a_link_may_be_shortened_to_its_host():
    verdict = await without_model().check("Open example.com.", "Open https://example.com?from=help.")
    assert "example.com" not in verdict.reason


@pytest.mark.parametrize("part", ["{}, ", "| {} "])
def test_a_sentence_of_many_numbers_costs_in_proportion_to_them(part):
    def cost(count):
        text = "The ports are " + "".join(map(part.format, range(count)))
        return lines_run(_screen, text, text, "", "en", "", "")

    cost(10)  # loads what the others share
    assert cost(100) < 6 * cost(25)


async def test_a_claim_of_very_many_sentences_is_refused_unread():
    def lines(count):
        return "".join(f"Port {number} is open.\n" for number in range(count))

    assert (await without_model().check(lines(3), lines(3))).supported
    assert "too many" in (await without_model().check(*[lines(MOST_SENTENCES + 1)] * 2)).reason
