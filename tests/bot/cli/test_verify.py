import json

EVIDENCE = "A closed period can be reopened for 30 days."


async def test_each_claim_gets_its_verdict_in_order(footnote):
    claims = ["You have thirty days to reopen a closed period.", "It can be reopened for 60 days.", ""]
    rows = [json.dumps({"id": n, "claim": claim, "evidence": EVIDENCE}) for n, claim in enumerate(claims)]

    result = await footnote("verify", "--batch", "-", stdin="\n".join(rows))

    verdicts = [json.loads(line) for line in result.out.splitlines()]
    assert [(each["id"], each["supported"]) for each in verdicts] == [(0, True), (1, False), (2, False)]
    assert verdicts[0]["score"] > 0.5 > verdicts[1]["score"]
    assert verdicts[1]["reason"] == "60 is not in the evidence"


async def test_a_row_without_evidence_is_named_and_nothing_is_printed(footnote):
    result = await footnote("verify", "--batch", "-", stdin='{"id": 1, "claim": "x"}')
    assert (result.code, result.out) == (2, "")
    assert "line 1: evidence" in result.err
