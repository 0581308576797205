import pytest

from agent.core.meter import Meter
from agent.providers.chat import ChatModel
from agent.support.saved_answers.drafting import write_entry
from agent.support.saved_answers.drafts import FaqEntry
from agent.verification.check import ClaimChecker
from bot.settings import load_settings
from tests.standins.model import Error, ModelStandIn

QUESTION = "Hi, it's Dana from Acme. Why was I debited twice?"
REPLIES = ["Looking into it!", "The second debit is a card hold. The bank releases it within 5 days."]
VERBATIM = FaqEntry(QUESTION, "\n\n".join(REPLIES))


@pytest.fixture
async def drafted(monkeypatch):
    async with ModelStandIn() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        model = ChatModel(settings := load_settings())

        async def run(reply):
            server.script("LearnedAnswer", reply)
            return await write_entry(QUESTION, REPLIES, model, ClaimChecker.from_settings(settings), Meter())

        yield run
        await model.close()


async def test_the_models_wording_stands_when_staffs_words_support_it(drafted):
    entry = {"question": "Why was I debited twice?", "answer": REPLIES[1]}
    assert await drafted(entry) == FaqEntry(*entry.values())


@pytest.mark.parametrize(
    "answer",
    [
        "The second debit is a card hold. The bank releases it within 3 days.",
        f"{REPLIES[1]} You can also ask for a refund on the billing page.",
        f"{REPLIES[1]}\n\n```\nbank release\n```",
        "",
    ],
)
async def test_anything_that_staff_did_not_say_gives_their_own_words_instead(drafted, answer):
    assert await drafted({"question": "Why?", "answer": answer}) == VERBATIM


async def test_a_failing_model_gives_staffs_own_words(drafted):
    assert await drafted(Error(400)) == VERBATIM
