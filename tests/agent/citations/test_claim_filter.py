import pytest

from agent.citations.claim_filter import CheckedClaim, ClaimFilter, DraftClaim
from agent.citations.evidence import PromptEvidence
from agent.citations.lines import lines_of
from agent.core.evidence import Passage
from agent.providers.entailment import Entailment
from agent.verification.check import ClaimChecker, Verdict, without_marks

SOURCE = (
    "See the [travel policy](https://a.example/travel), [`trip add`](https://a.example/add) or [the form](form.md)."
)


@pytest.mark.parametrize(
    ("written", "posted"),
    [
        ("Read the travel policy.", "Read the [travel policy](https://a.example/travel)."),
        ("Run `trip add` first.", "Run [`trip add`](https://a.example/add) first."),
        ("Run `show travel policy`.", None),
        ("Read [our travel policy](https://a.example/ours).", None),
        ("```\ncat travel policy\n```", None),
        ("Fill in the form.", None),
    ],
)
def test_a_repeated_label_gets_its_link_back_outside_code_and_links(written, posted):
    lines = tuple(lines_of([Passage("1", "travel.md", "Travel", SOURCE)]))
    assert CheckedClaim(written, lines, Verdict(True, 1)).claim.text == (posted or written)


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("S4: It lasts a day [S4, S5]. [1]", "It lasts a day."),
        ("Use `rows [1]` (S2).", "Use `rows [1]`."),
        ("```\nprint(S1) [2]\n```", "```\nprint(S1) [2]\n```"),
    ],
)
def test_the_models_own_marks_are_removed_outside_code(written, kept):
    assert without_marks(written) == kept


async def test_a_run_of_spaces_is_posted_as_one_outside_code():
    source = "Run `a  b` before noon."
    evidence = PromptEvidence.of([Passage("1", "run.md", "Run", source)])
    draft = DraftClaim(sources=["S1"], text=source.replace(" noon", " " * 7000 + "noon"))
    [checked] = await ClaimFilter(evidence, ClaimChecker(Entailment("off")), "en", "").check([draft])
    assert (checked.text, checked.verdict.supported) == (source, True)
