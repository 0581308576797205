"""Search and grading with the real local models."""

from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from agent.core.evidence import Passage
from agent.core.request import ALL_COLLECTIONS, ChatMessage
from agent.knowledge.sync import ingest
from agent.knowledge.vectors import embed_missing
from agent.providers.embeddings import Embedder
from agent.retrieval.retriever import open_retriever
from agent.settings.ingest import Source
from agent.storage import open_database
from bot.settings import load_settings

HANDBOOK = Path(__file__).parents[3] / "examples" / "handbook"
ANSWER = 0.5
MACOS = (
    ChatMessage("user", "How do I install the desktop agent on macOS?"),
    ChatMessage("assistant", "Install the agent with Homebrew, then sign in: brew install ledgerly-agent"),
)


@asynccontextmanager
async def retriever_of(*sources, embed=True, **overrides):
    settings = load_settings(**overrides)
    embedder = Embedder.from_settings(settings)
    async with open_database(settings) as db, open_retriever(settings, db, embedder) as retriever:
        for source in sources:
            assert not (await ingest(db, settings, source)).problems
        if embed:
            await embed_missing(db, embedder)
        yield retriever


def folder(name, **documents):
    Path(name).mkdir()
    for title, text in documents.items():
        Path(name, f"{title}.md").write_text(text, encoding="utf-8")
    return name


async def answering(retriever, question, **options):
    """Where the answer would come from, or None when there would be none."""
    found = await retriever.search(question, **{"collections": ALL_COLLECTIONS} | options)
    if found.confidence < ANSWER:
        return None
    return found.passages[0].section.rpartition(" › ")[2] or found.passages[0].document


async def answers(retriever, questions, **options):
    return {question: await answering(retriever, question, **options) for question in questions}


async def test_the_handbook_answers_what_it_covers_and_nothing_else():
    expected = {
        "How do I reset my password?": "Resetting your password",
        "Can I get my money back on a yearly plan?": "Refunds",
        "Is there a free trial?": "Plans",
        "Good morning. Is there a free trial? Cheers.": "Plans",
        "What does --no-header do?": "Importing employees",
        "max_page_size": "Rate limits",
        "How do I install the desktop agent on Linux?": None,
        "How do I export to QuickBooks?": None,
        "What is the default max_batch_size?": None,
        "We were debited twice this month, why?": None,
        "What is the capital of Australia?": None,
    }
    async with retriever_of(str(HANDBOOK)) as retriever:
        assert await answers(retriever, expected) == expected


async def test_a_follow_up_finds_its_subject_and_a_new_topic_is_not_dragged_back():
    expected = {
        "and on Windows?": "On Windows",
        "what about Linux?": None,
        "Is there a free trial?": "Plans",
        "What about refunds?": "Refunds",
        "How do I set up a pension contribution?": None,
    }
    async with retriever_of(str(HANDBOOK)) as retriever:
        assert await answers(retriever, expected, history=MACOS) == expected
        for subject, section in (("create an API key", "API keys"), ("invite a colleague", "Inviting a colleague")):
            history = [ChatMessage("user", f"How do I {subject}?")]
            assert await answering(retriever, "when does it expire?", history=history) == section


async def test_two_one_line_documents_are_enough():
    notes = folder("notes", wifi="The guest wifi password is tulip42.", parking="Visitors park on level 3.")
    expected = {
        "What is the wifi password?": "wifi.md",
        "Where can visitors park?": "parking.md",
        "When does the canteen open?": None,
        "How do I reset my email password?": None,
    }
    async with retriever_of(notes) as retriever:
        assert await answers(retriever, expected) == expected


async def test_an_identifier_finds_itself_and_not_its_neighbour():
    names = ["max_wal_size", "min_wal_size", "--no-header", "--header", "ERR-PAIE-042", "ERR-PAIE-024", "ERR-PAIE-0420"]
    documents = {f"d{n}": f"`{name}` is explained in this part of the reference." for n, name in enumerate(names)}
    async with retriever_of(folder("reference", **documents)) as retriever:
        for number, name in enumerate(names):
            assert (await retriever.search(f"What is {name.lower()}?", collections=ALL_COLLECTIONS)).passages[
                0
            ].document == f"d{number}.md"


async def test_korean_japanese_and_accented_text_is_found_and_graded():
    documents = folder(
        "languages",
        ko1="비밀번호를 재설정하려면 로그인 화면에서 비밀번호 찾기를 누르세요.",
        ko2="급여명세서는 내 급여 메뉴에서 다운로드할 수 있습니다.",
        ja1="パスワードを再設定するには、ログイン画面のリンクを押してください。",
        ja2="経費は購入から90日以内に申請してください。",
        fr="Pour clôturer une période, ouvrez Paie puis appuyez sur Clôturer.",
    )
    expected = {
        "비밀번호 재설정은 어떻게 하나요?": "ko1.md",
        "급여명세서를 어디서 다운로드하나요?": "ko2.md",
        "주차장은 어디에 있나요?": None,
        "経費はいつまでに申請しますか？": "ja2.md",
        "駐車場はどこにありますか？": None,
        "comment cloturer une periode ?": "fr.md",
    }
    async with retriever_of(documents) as retriever:
        assert await answers(retriever, expected) == expected


async def test_keywords_answer_until_the_vectors_are_there():
    expected = {"How do I close a month?": "Closing a month", "How do I enable dark mode?": None}
    async with retriever_of(str(HANDBOOK), embed=False) as retriever:
        assert await answers(retriever, expected) == expected
        assert await answering(retriever, "and on Windows?", history=MACOS) == "On Windows"


async def test_keywords_answer_when_no_model_can_be_loaded(tmp_path):
    expected = {"How do I close a month?": "Closing a month", "How do I enable dark mode?": None}
    missing = dict.fromkeys(["embedding_model", "reranker_model"], str(tmp_path))
    async with retriever_of(str(HANDBOOK), embed=False, **missing) as retriever:
        assert await answers(retriever, expected) == expected
        assert (await retriever.check()).state == "failed"


async def test_the_current_edition_answers_unless_the_asker_names_another():
    old = folder(
        "old", leave="# Leave\n\nStaff get 25 days of annual leave.", bikes="Bikes are lent at the front desk."
    )
    new = folder("new", holidays="# Holidays\n\nFrom now on everyone's annual leave is 28 days.")
    sources = [Source(location=old, edition="2025 policy"), Source(location=new, edition="2026 policy")]

    async def edition(question, **options):
        found = await retriever.search(question, **{"collections": ALL_COLLECTIONS} | options)
        assert found.confidence >= ANSWER
        return found.passages[0].edition

    async with retriever_of(*sources) as retriever:
        assert await edition("How many days of annual leave do staff get?") == "2026 policy"
        assert await edition("How many days of annual leave in the 2025 policy?") == "2025 policy"
        assert (
            await edition("How long is annual leave?", history=[ChatMessage("user", "I ask about 2025")])
            == "2025 policy"
        )
        assert await edition("Where are bikes lent?") == "2025 policy"


async def test_excluded_passages_make_way_for_others():
    async with retriever_of(str(HANDBOOK)) as retriever:
        first, second = (
            await retriever.search("How do I close a month?", limit=2, collections=ALL_COLLECTIONS)
        ).passages
        assert 1 >= first.score > second.score > 0
        again = await retriever.search("How do I close a month?", exclude=[first.id], collections=ALL_COLLECTIONS)
        assert again.passages
        assert first.id not in [passage.id for passage in again.passages]


@pytest.mark.parametrize("text", ["", "???", "\x00\ud800", 'AND OR "( title:*', "word " * 4000])
async def test_any_text_can_be_searched(text):
    async with retriever_of(folder("notes", wifi="The guest wifi password is tulip42.")) as retriever:
        assert (
            await retriever.search(text, history=[ChatMessage("user", text)], collections=ALL_COLLECTIONS)
        ).confidence < ANSWER


async def test_passages_from_outside_are_ranked_and_graded():
    texts = [
        "Our bakery opens at seven.",
        "To undo the last commit in git, run git reset HEAD~1.",
        "You can undo your last git commit with git reset --soft HEAD~1.",
    ]
    passages = [Passage(f"web-{n}", f"https://example.com/{n}", "", text, origin="web") for n, text in enumerate(texts)]
    async with retriever_of() as retriever:
        found = await retriever.rank("How do I undo my last git commit?", passages)
        assert found.confidence >= ANSWER
        assert [passage.id for passage in found.passages][-1] == "web-0"
        assert (await retriever.rank("How do I renew a passport?", passages)).confidence < ANSWER
        assert (await retriever.search("anything", collections=ALL_COLLECTIONS)).passages == ()


async def test_words_are_found_in_a_files_name_written_apart_or_by_their_short_name():
    fillers = {f"note{number}": f"Tallybook lists entry {number}." for number in range(10)}
    pages = {"backup-dump": "Run the dump tool each night.", "returns": "Send the parcel back."}
    async with retriever_of(folder("docs", **pages, **fillers), embed=False) as retriever:
        assert (await retriever.search("How do I back up?", collections=ALL_COLLECTIONS)).passages[
            0
        ].document == "backup-dump.md"
        named, unknown = [
            await retriever.examine(f"Which entry is listed in {name}?", collections=ALL_COLLECTIONS)
            for name in ("Tally", "Xerox")
        ]
        assert named.signals["unknown_names"] == 0 < unknown.signals["unknown_names"]
