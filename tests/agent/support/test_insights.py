import asyncio
import json
import time
from html.parser import HTMLParser
from pathlib import Path

from agent.evaluation.replay import replay
from agent.storage.tables.conversations import turns
from agent.storage.tables.support import ratings
from agent.support.insights import digests
from agent.support.insights.questions import Scope
from agent.support.insights.rendering import html_page
from agent.support.insights.report import make_report
from agent.support.tickets.store import find_tickets
from tests.standins.model import Raw, decides, writes

VAT = ["Can Ledgerly file my VAT return in Portugal?", "How do I file a Portuguese VAT return with Ledgerly?"]
MARKUP = "Is there a <script>alert(1)</script> plugin for selling sourdough on Shopify?"


def so_far():
    return Scope(0, time.time() + 1)


def rate_down(connection, question):
    turn = connection.execute(turns.select().filter_by(question=question)).one()
    connection.execute(
        ratings.insert().values(turn_id=turn.id, thread_id=turn.thread_id, rater="a", helpful=False, created_at=1)
    )


def tags_of(page):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    return tags


async def test_the_report_counts_outcomes_and_groups_gaps_without_showing_private_ones(each_database, start_agent):
    agent = await start_agent()
    for text in ("hello", "Can I reopen a closed period?", "source?", "How long are payslips kept?", "I want a human"):
        await agent.ask(text)
    for text in (*VAT, MARKUP, "What is the mileage rate?"):
        await agent.ask(text, text)
    await agent.ask("Can Ledgerly file my secret VAT return in Portugal?", "dm", private=True)
    await agent.services.db.write(rate_down, "What is the mileage rate?")

    report = await make_report(agent.services.db, agent.services.embedder, so_far())
    assert (report.questions, report.resolved, report.unhelpful, report.unanswered) == (7, 1, 2, 4)
    assert (report.escalations, report.not_helpful, report.private_gaps) == (4, 1, 1)
    assert [(page.document, page.answers) for page in report.most_cited] == [("payroll.md", 2), ("expenses.md", 1)]
    assert [page.document for page in report.worst_rated] == ["expenses.md"]
    assert [(gap.count, sorted(gap.examples)) for gap in report.gaps] == [(3, VAT), (1, [MARKUP])]

    page = html_page(report)
    assert "secret" not in page + report.model_dump_json()
    assert "&lt;script&gt;alert(1)" in page
    assert not [tag for tag, attributes in tags_of(page) if tag in ("script", "link") or "src" in attributes]


async def test_replay_shows_which_gaps_have_closed_and_stores_nothing(start_agent, footnote):
    agent = await start_agent()
    for text in (VAT[0], MARKUP):
        await agent.ask(text, text)
    await agent.write(
        vat="# VAT returns\n\nLedgerly can file your VAT return in Portugal: open **Tax** and press **File**."
    )
    replayed = [result async for result in replay(agent.services, so_far())]
    assert [(result.answered, result.documents) for result in replayed] == [(True, ["VAT returns"]), (False, [])]
    assert len(await agent.services.db.read(find_tickets)) == 2
    assert json.loads((await footnote("insights", "--json")).out)["questions"] == 2


async def test_only_what_the_documents_lack_is_a_gap_and_stays_one_while_it_is_half_answered(model, start_agent):
    agent, kept = await start_agent(), ("Payslips are kept for 10 years.", "10 years")
    decisions = {
        "Do payslips come in braille?": decides("not_found"),
        "How long are payslips kept, and in which country?": writes(kept, coverage="partial"),
        "How long are payslips kept?": writes(kept),
        "Please delete my payslips": decides("hand_over"),
        "this is useless, fetch your boss": decides("person"),
        "Who won the match?": decides("decline"),
        "payslips?": decides("ask"),
        MARKUP: Raw("not JSON"),
    }
    for text, decision in decisions.items():
        model.script("Decision", decision)
        await agent.ask(text, text)

    report = await make_report(agent.services.db, agent.services.embedder, so_far())
    assert {example for gap in report.gaps for example in gap.examples} == set(list(decisions)[:2])
    model.script("Decision", *decisions.values())
    assert [result.answered async for result in replay(agent.services, so_far())] == [False, False]


async def test_an_empty_period_makes_a_page_that_says_so(footnote):
    assert (await footnote("insights", "--html", "page.html")).code == 0
    assert "Nobody asked" in Path("page.html").read_text()


async def test_one_of_several_workers_makes_each_weeks_digest(db):
    for week in (1, 2):
        made = await asyncio.gather(*(db.write(digests.mark_made, "C1", week) for _ in range(4)))
        assert made.count(True) == 1
    assert not await db.write(digests.mark_made, "C1", 1)
