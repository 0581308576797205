import pytest

from agent.intent import Intent, IntentReader, Reading, is_stop, language_of, unmistakable, workflow_prefix
from agent.intent.similarity import examples, words_of
from agent.providers.embeddings import Embedder
from bot.settings import load_settings
from tests.intents import Unreachable, is_searched, measure


@pytest.fixture
def triage():
    return IntentReader(Embedder.from_settings(load_settings()))


async def test_wordings_that_it_was_not_built_from_are_mostly_right_and_questions_are_searched(triage):
    outcomes = await measure(triage)
    questions = [outcome for outcome in outcomes if outcome.expected in (Intent.QUESTION, Intent.INCIDENT)]
    assert sum(outcome.right for outcome in outcomes) / len(outcomes) >= 0.95
    assert sum(is_searched(outcome.got) for outcome in questions) / len(questions) >= 0.95


@pytest.mark.parametrize(
    ("text", "after", "intent"),
    [
        ("I don't have a problem, just need help configuring invoices", None, Intent.QUESTION),
        ("how can I switch the data source of a widget?", "answer", Intent.QUESTION),
        ("how do we add another support agent?", None, Intent.QUESTION),
        ("Thanks! And how do I archive a payslip?", "answer", Intent.QUESTION),
        ("same for apprentices?", "answer", Intent.QUESTION),
        ("hello, is there a Linux client", None, Intent.QUESTION),
        ("Does Ledgerly handle pensions in Portugal?", None, Intent.QUESTION),
        ("2026-01-05 10:00:03 ERROR sync stopped", None, Intent.INCIDENT),
        ("The bank file was rejected twice and payday is Friday. Let me talk to a human.", None, Intent.PERSON),
        ("it doesn't work", None, Intent.VAGUE),
        ("it doesn't work", "answer", Intent.NOT_HELPED),
        (":+1:", "answer", Intent.THANKS),
    ],
)
async def test_a_message_is_read_by_meaning_and_by_what_came_before(triage, text, after, intent):
    assert (await triage.read(text, after=after)).intent is intent


async def test_a_request_for_sources_keeps_its_claim_and_is_unsure_before_any_answer(triage):
    assert await triage.read("where did you get that?", after="answer") == Reading(Intent.SOURCES)
    told = "you said payslips lock after 30 days, where is that from?"
    assert await triage.read(told, after="answer") == Reading(Intent.SOURCES, told)
    assert is_searched(await triage.read("where does the 45-day limit come from?"))


@pytest.mark.parametrize(
    "text",
    [
        "where does the export file come from?",
        "what is the source code licence?",
        "great, thank you. is there an API too?",
        "The import fails on row 3. Who is the person to ask?",
        "¿Cómo puedo cerrar el mes?",
    ],
)
async def test_a_question_that_sounds_like_something_else_is_searched(triage, text):
    assert is_searched(await triage.read(text, after="answer"))


@pytest.mark.parametrize("after", [None, "answer"])
async def test_pointing_at_a_message_is_no_request_for_sources(triage, after):
    texts = ["can you answer this?", "do you know the answer to this?", "got anything on this?", "see above"]
    texts += ["tu peux répondre à ça ?", "위 질문에 답해줘"]
    assert [text for text in texts if (await triage.read(text, after=after)).intent is not Intent.VAGUE] == []


async def test_research_keeps_only_its_topic(triage):
    assert (await triage.read("Please do a deep dive on payroll taxes")).subject == "payroll taxes"
    assert await triage.read("Research: payroll taxes") == Reading(Intent.RESEARCH, "payroll taxes")


async def test_plain_forms_need_no_embedder_and_the_rest_outlive_its_failure():
    model = Unreachable()
    triage = IntentReader(Embedder("unreachable", model))
    assert [(await triage.read(text)).intent for text in ("Thanks!!", "SOURCE?", "bonjour", "상담원 연결")] == [
        Intent.THANKS,
        Intent.SOURCES,
        Intent.GREETING,
        Intent.PERSON,
    ]
    assert model.calls == 0
    assert (await triage.read("could I please talk with a human being")).intent is Intent.PERSON


async def test_a_later_start_does_not_embed_the_examples_again(triage, monkeypatch):
    await triage.read("How is the first start paid for?")
    embedder, asked = Embedder.from_settings(load_settings()), []
    embed = embedder.embed_queries
    monkeypatch.setattr(embedder, "embed_queries", lambda texts: asked.extend(texts) or embed(texts))
    await IntentReader(embedder).read("How is the second start paid for?")
    assert len(asked) == 2


def test_no_wording_is_an_example_of_two_things():
    labels = {}
    clashes = [text for text, label in examples() if labels.setdefault(tuple(words_of(text)), label) != label]
    assert clashes == []


def test_only_a_whole_message_stops_and_only_a_colon_starts_a_workflow():
    assert all(map(is_stop, ["Stop!", "please cancel the research", "arrête stp", "그만해 주세요"]))
    assert not any(map(is_stop, ["how do I stop the agent?", "cancel my plan", "stop emails"]))
    assert workflow_prefix("**Persona:** a new user") == ("persona", "a new user")
    assert workflow_prefix("research shows: nothing") is None


@pytest.mark.parametrize(
    ("intent", "texts"),
    [
        (Intent.SOURCES, ["Source?", "where did u get that??", "**sources**", "출처?"]),
        (Intent.PERSON, ["Get me a person!", "je veux parler a un humain"]),
        (Intent.YES, ["Yes, please."]),
        (Intent.NO, ["no thanks"]),
        (None, ["are you sure?", "really?", "sure?", "how do you know the limit is 45?", "source [2]", "source code?"]),
        (None, ["", "?", "agent", "link?", "no, on Linux", "how do I open a ticket?", "source? " * 9999]),
    ],
)
def test_only_a_whole_message_that_names_nothing_is_unmistakable(intent, texts):
    assert {unmistakable(text) for text in texts} == {intent}


@pytest.mark.parametrize(
    ("text", "default", "language"),
    [("Merci !", "en", "fr"), ("bonjour", "en", "fr"), ("네", "en", "ko"), ("ok", "fr", "fr"), ("thanks", "fr", "en")],
)
def test_a_message_of_one_word_gets_the_language_of_its_example(text, default, language):
    assert language_of(text, default) == language
