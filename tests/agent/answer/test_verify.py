"""What becomes of a written claim that its sources do not support."""

import pytest

from agent.messages import say
from tests.standins.model import Error, decides, drafts, writes

REOPEN = "Can I reopen a closed period?"
RULE = "A closed period can be reopened for 30 days."
FILE = "Reopening a period creates a new bank file."
WRONG = ("A closed period can be reopened for 90 days.", RULE)
RESET = "How do I reset my password?"
STEPS = [
    ("1. On the sign-in page, press **Forgot password**.", "Forgot password"),
    ("2. Enter your work email address and press **Send link**.", "Send link"),
    ("3. Open the link in the email within 60 minutes and choose a password of at least 12 characters.", "60 minutes"),
]


def mends(*claims):
    return lambda call: {"claims": drafts(call, *claims)}


@pytest.fixture
async def agent(model, start_agent):
    return await start_agent()


async def test_an_unsupported_claim_is_never_posted_and_its_own_quote_stands_for_it(agent, model):
    for invention in [
        WRONG[0],
        "A closed period cannot be reopened for 30 days.",
        "A closed period can be reopened for 30 days, see https://ledgerly.example/reopen.",
        "A closed period can be reopened for 30 days with `--force`.",
        "Your manager is told about it by text message.",
    ]:
        model.script("Decision", writes((invention, RULE)))
        model.script("Mended", mends((invention, RULE)))
        reply = await agent.ask(REOPEN, invention)
        assert (reply.text, reply.level) == (f"{say('answer.unsure')}\n\n> {RULE} [1]", 2), invention
        assert invention not in reply.model_dump_json()
        assert reply.model_calls == 2


async def test_a_mended_claim_takes_its_place_and_leaves_no_doubt(agent, model):
    model.script("Decision", writes(WRONG, (FILE, FILE)))
    model.script("Mended", mends((RULE, RULE)))
    reply = await agent.ask(REOPEN)
    assert (reply.text, reply.level, reply.model_calls) == (f"{RULE} {FILE} [1]", 1, 2)
    assert WRONG[0] in model.asked("Mended")[0].prompt


async def test_when_mending_fails_the_rest_of_the_answer_stays(agent, model):
    for number, mending in enumerate([Error(400), {"claims": []}, mends((RULE, RULE), (FILE, FILE))]):
        model.script("Decision", writes((FILE, FILE), WRONG))
        model.script("Mended", mending)
        reply = await agent.ask(REOPEN, str(number))
        assert (reply.level, reply.text) == (2, f"{FILE} [1]\n\n> {RULE} [1]\n\n{say('answer.partial')}")


async def test_an_extra_that_the_model_withdraws_is_left_out(agent, model):
    model.script("Decision", writes((RULE, RULE), ("It costs 15 euros.", RULE)))
    model.script("Mended", mends(("",)))
    reply = await agent.ask(REOPEN)
    assert (reply.text, reply.level) == (f"{RULE} [1]", 1)


async def test_an_invention_that_cites_nothing_leaves_the_best_passage(agent, model):
    model.script("Decision", writes(("Your manager is told about it by text message.",)))
    reply = await agent.ask(REOPEN)
    assert (reply.mode, reply.model_failure, RULE in reply.text) == ("quoted", "unsupported", True)


async def test_a_true_claim_with_the_wrong_handle_gets_the_right_quote(agent, model):
    model.script("Decision", decides("answer", claims=[{"sources": ["S999"], "text": RULE}]))
    reply = await agent.ask(REOPEN)
    assert (reply.mode, reply.model_calls, [c.quote for c in reply.citations]) == ("written", 1, [RULE])


async def test_a_dropped_condition_comes_back_and_an_equal_quantity_passes(start_agent, model):
    agent = await start_agent(docs=None)
    logs = "On the Enterprise plan, audit logs are kept for 7 years."
    await agent.write(plans=f"# Plans\n\n{logs}\n\nThe free trial lasts 14 days.")
    model.script("Decision", writes(("Audit logs are kept for 7 years.", logs)))
    assert (await agent.ask("How long are audit logs kept?")).text == f"> {logs} [1]"
    model.script("Decision", writes(("The free trial lasts two weeks.", "14 days")))
    assert (await agent.ask("How long is the trial?", "other")).text == "The free trial lasts two weeks. [1]"


async def test_a_procedure_never_loses_a_step(agent, model):
    first, second, third = STEPS
    wrong = ("2. Enter your phone number and press **Call me**.", second[1])
    renumbered = (third[0].replace("3.", "2."), third[1])
    for number, (steps, mending) in enumerate(
        [
            ([first, renumbered], Error(400)),
            ([first, second], Error(400)),
            ([(second[0].replace("2.", "1."), second[1]), renumbered], Error(400)),
            ([first, wrong, third], mends(wrong)),
            ([first, wrong, third], mends(("",))),
            ([first, (wrong[0],), third], Error(400)),
            ([(f"{first[0]}\n{renumbered[0]}", first[1], third[1])], Error(400)),
        ]
    ):
        model.script("Decision", writes(*steps))
        model.script("Mended", mending)
        text = (await agent.ask(RESET, str(number))).text
        places = [text.find(words) for _, words in STEPS]
        assert -1 not in places and places == sorted(places), (number, text)
        assert "Call me" not in text and text.count("60 minutes") == 1, (number, text)


async def test_a_procedure_written_as_one_claim_is_cited_whole(agent, model):
    steps = "1. Open **Payroll > Periods** and press **Reopen**.\n2. Correct the payslip, then press **Close**."
    model.script("Decision", writes((steps, "press **Reopen**")))
    reply = await agent.ask("How do I reopen a closed period?")
    assert (reply.mode, reply.text) == ("written", f"{steps} [1]")
    assert "\n".join(citation.quote for citation in reply.citations) == steps


async def test_a_title_or_a_repeated_claim_adds_nothing(agent, model):
    model.script("Decision", writes(("Payroll guide", RULE), (RULE, RULE), (RULE, RULE)))
    assert (await agent.ask(REOPEN)).text.startswith(f"{RULE} [1]")
