import asyncio
import json
import re
from datetime import UTC, datetime
from itertools import count

import pytest

from agent.conversations.threads import request_stop
from agent.core.errors import FootnoteError
from agent.core.request import ConversationRef
from agent.core.route import Route
from agent.core.workflow_arguments import NO_GO_AHEAD
from agent.graph.turn import take_turn
from agent.messages import say
from agent.storage.tables.conversations import turns
from agent.workflows.research.search import broader
from tests.messages import words
from tests.standins.model import Error, Raw, decides, hang
from tests.workflows import (
    BLOG,
    LAW,
    QUERIES,
    TOPIC,
    claim,
    follow_up,
    judges,
    play_researcher,
    publish,
    report,
    reports,
    section,
)

RESEARCH = f"research: {TOPIC}"
DEEP = f"research: --effort deep {TOPIC}"

MOVE = "research: How do I move packages into a workspace?"
MEMBERS = '```toml\n[workspace]\nmembers = ["packages/*"]\n```'
ASIDES = " ".join(f"Teams of {size} people often keep their tools beside their libraries." for size in range(10, 30))
GUIDE = f"""# Moving to a workspace

A workspace keeps several packages in one repository.

{ASIDES}

## Steps

1. Create the root project.
2. List the members in the root file:

{MEMBERS}

3. Run `pkg lock` to write the lockfile.

## Layouts

| Layout | Lockfile |
| --- | --- |
| Workspace | Shared |
| Path dependency | Separate |
"""


@pytest.fixture
def scene(model, tavily):
    play_researcher(model)
    publish(tavily)


@pytest.fixture
async def agent(scene, start_agent):
    return await start_agent()


def wants_more():
    subjects = iter(["overtime rates", "payslip retention", "bank account change", "refund rules", "trial length"])
    return lambda _: follow_up(next(subjects))


def plans(call):
    steps = [claim(call, "root project"), claim(call, "List the members"), claim(call, "```toml", MEMBERS)]
    rows = [claim(call, "Shared", "Workspace | Shared"), claim(call, "Separate", "Path dependency | Separate")]
    return report(
        section("", claim(call, "several packages")),
        section("Plan", *steps, claim(call, "pkg lock")),
        section("Layouts", *rows, columns=["Layout", "Lockfile"]),
    )


async def cut_off(agent, request, stand_in, condition):
    """Begins a turn, and ends it without warning once the condition holds."""
    turn = asyncio.create_task(take_turn(agent.services, request))
    await stand_in.until(condition)
    turn.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn


async def test_one_round_is_enough_and_the_report_cites_documents_and_whole_pages(agent, model, tavily):
    lines = []

    async def progress(line):
        lines.append(line)

    reply = await take_turn(agent.services, await agent.request(RESEARCH), progress=progress)

    assert (reply.kind, reply.level, reply.mode) == ("report", 1, "written")
    assert reply.research == {
        "role": "operations specialist",
        "queries": QUERIES,
        "rounds": 1,
        "fallback": False,
        "failed": [],
        "effort": "normal",
    }
    assert re.findall("^## (.*)", reply.text, re.M) == ["Findings"]
    assert "can be reopened" in reply.text.splitlines()[0]
    assert "within 45 days" in reply.text
    assert {citation.origin for citation in reply.citations} == {"docs", "web"}
    assert sorted(tavily.queries) == sorted(QUERIES)
    assert sorted(tavily.extracted) == [BLOG, LAW]
    assert reply.model_calls == len(model.calls)
    for line, stage in zip(lines, ("planning", "searching", "reading", "reflecting", "writing"), strict=True):
        assert words(f"research.{stage}", round=1) in line
    [saved] = await agent.saved()
    assert "volunteers" not in repr(saved)


async def test_the_role_the_thread_and_the_date_shape_the_work_and_steps_have_their_own_models(
    scene, start_agent, model
):
    agent = await start_agent(step_models={"queries": "q", "reflection": "r", "report": "w"})
    await agent.ask("How do I close a month?")
    await agent.ask("research: undoing that")

    [plan], [queries], [reflection], [writing] = map(model.asked, ("Plan", "Queries", "Reflection", "Report"))
    assert "How do I close a month?" in plan.prompt
    assert f"{datetime.now(UTC):%Y-%m}" in plan.prompt
    for call in (queries, writing):
        assert "who may carry it out" in call.prompt
        assert call.prompt.endswith(TOPIC)
    assert [call.body["model"] for call in (queries, reflection, writing)] == ["q", "r", "w"]


async def test_a_rounds_searches_are_all_under_way_at_once(agent, tavily):
    together = asyncio.Barrier(3)

    async def meet(body):
        if "query" in body:
            await together.wait()

    tavily.fault = meet
    assert (await agent.ask(RESEARCH)).research["failed"] == []


async def test_mostly_irrelevant_sources_lead_to_new_queries_and_stay_out_of_the_report(agent, model):
    model.script("Queries", {"queries": QUERIES}, {"queries": [QUERIES[0], "yearly plan refund"]})
    model.script("SourceSummary", judges(lambda call: "refunded" in call.prompt))
    reply = await agent.ask(RESEARCH)

    assert (reply.research["rounds"], reply.research["queries"]) == (2, [*QUERIES, "yearly plan refund"])
    assert QUERIES[1] in model.asked("Queries")[1].prompt
    assert {citation.document for citation in reply.citations} == {"billing.md"}


async def test_what_is_missing_is_followed_up_and_no_page_is_read_twice(agent, model, tavily):
    tavily.add_page(f"{LAW}/#top", "Payroll correction deadline", "The same page under another address.")
    model.script("Reflection", follow_up("payroll correction and yearly plan refunds"), follow_up())
    reply = await agent.ask(RESEARCH)

    assert reply.research["rounds"] == 2
    assert "21 days" in reply.text
    assert len(tavily.extracted) == 2
    read = [line for call in model.asked("SourceSummary") for line in set(call.evidence.values()) if " days" in line]
    assert len(read) == len(set(read))


@pytest.mark.parametrize(("effort", "queries", "rounds"), [("quick", 2, 1), ("normal", 3, 3), ("deep", 6, 5)])
async def test_a_model_that_always_wants_more_ends_at_the_round_limit(agent, model, effort, queries, rounds):
    model.script("Queries", {"queries": [*QUERIES, "reopen button", "draft payslip", "bank file", "ledger totals"]})
    model.script("Reflection", wants_more())
    reply = await agent.ask(TOPIC, workflow="research", options=(("effort", effort), NO_GO_AHEAD))

    assert (reply.kind, reply.research["rounds"]) == ("report", rounds)
    assert len(reply.research["queries"]) == queries + rounds - 1


async def test_the_token_budget_ends_the_run_early_and_the_report_says_so(scene, start_agent, model):
    model.script("Reflection", wants_more())
    reply = await (await start_agent(research_tokens=3000)).ask(RESEARCH)

    assert (reply.kind, reply.research["rounds"]) == ("report", 1)
    assert reply.tokens <= 3000
    assert say("research.budget") in reply.text


async def test_a_run_out_of_time_still_delivers_what_the_documents_say(scene, start_agent, model):
    model.script("Queries", hang)
    reply = await (await start_agent(research_seconds=0.05)).ask(RESEARCH)

    assert (reply.kind, reply.mode) == ("report", "quoted")
    assert say("answer.model_timeout") in reply.text


async def test_an_empty_web_search_falls_back_to_a_broader_query(agent, model, tavily):
    narrow = "payroll period lateness penalties 2031"
    model.script("Queries", {"queries": [narrow, *QUERIES[:2]]})
    tavily.fault = lambda body: 500 if body.get("query") == narrow else None
    reply = await agent.ask(RESEARCH)

    assert tavily.queries[-1] == "payroll period lateness"
    assert reply.research["fallback"] is True
    assert words("research.broadened") in reply.text
    [failure] = reply.research["failed"]
    assert narrow in failure
    assert failure in reply.text
    assert {LAW, BLOG} <= {citation.url for citation in reply.citations}


@pytest.mark.parametrize("status", [None, 432])
async def test_with_nothing_from_the_web_the_report_rests_on_the_documents_and_says_so(agent, tavily, status):
    tavily.pages, tavily.fault = {}, status
    reply = await agent.ask(RESEARCH)

    assert (reply.kind, reply.level, reply.research["fallback"]) == ("report", 2, True)
    assert words("research.fell_back_twice") in reply.text
    assert bool(reply.research["failed"]) == bool(status)
    assert len(QUERIES) < len(tavily.queries) <= 2 * len(QUERIES)


async def test_when_the_documents_cannot_be_searched_the_report_rests_on_the_web(agent, monkeypatch):
    async def fails(*_, **__):
        raise FootnoteError("The keyword index is not open.")

    monkeypatch.setattr(agent.services.retriever, "search", fails)
    reply = await agent.ask(RESEARCH)

    assert (reply.kind, {citation.origin for citation in reply.citations}) == ("report", {"web"})
    assert reply.research["failed"]


async def test_with_no_evidence_there_is_no_report(agent, model):
    model.script("SourceSummary", judges(False))
    reply = await agent.ask(RESEARCH)

    assert (reply.kind, reply.citations, reply.ticket) == ("declined", (), None)
    assert words("research.nothing") in reply.text
    assert not model.asked("Report")


async def test_huge_pages_are_cut_to_a_stated_size_and_an_unreadable_one_is_named(agent, model, tavily):
    title, text = tavily.pages[LAW]
    tavily.add_page(LAW, title, f"{text}\n\n{'Filler. ' * 200_000}\n\nThe payroll correction deadline is 99 days.")
    tavily.unreadable.add(BLOG)
    reply = await agent.ask(RESEARCH)

    assert say("research.page_cut", about=title, cause="40,000") in reply.text
    assert "99 days" not in reply.text
    assert max(len(call.prompt) for call in model.calls) < 30_000
    assert reply.research["failed"] == [say("research.page_failed", about="Reopening a closed month")]


async def test_the_writer_sees_whole_sections_with_their_code_and_tables(scene, start_agent, model):
    agent = await start_agent(None)
    await agent.write(moving=GUIDE)
    model.script("Queries", {"queries": ["move packages into a workspace"]})
    await agent.ask(MOVE)

    [writing] = model.asked("Report")
    prose = (line for line in re.split(r"\n|(?<=ies\.) ", GUIDE) if line and not line.startswith(("#", "|", "```")))
    assert [line for line in prose if line not in writing.prompt] == []
    assert all(part in writing.prompt for part in ("## Steps", "Lockfile", "Shared", "Separate"))


async def test_a_report_has_the_sections_steps_code_and_table_that_it_needs(scene, start_agent, model):
    agent = await start_agent(None)
    await agent.write(moving=GUIDE)
    model.script("Report", plans)
    reply = await agent.ask(MOVE)

    assert (reply.level, model.asked("Mended")) == (1, [])
    assert reply.text == (
        "A workspace keeps several packages in one repository. [1]\n\n"
        "## Plan\n\n"
        "1. Create the root project.\n"
        "2. List the members in the root file:\n\n"
        f"{MEMBERS}\n\n[2]\n\n"
        "3. Run `pkg lock` to write the lockfile. [2]\n\n"
        "## Layouts\n\n"
        "| Layout | Lockfile |\n| --- | --- |\n| Workspace | Shared [3] |\n| Path dependency | Separate [3] |"
    )


async def test_a_false_step_command_or_cell_gives_way_to_its_sources_words(scene, start_agent, model):
    agent = await start_agent(None)
    await agent.write(moving=GUIDE)
    lies = {"pkg lock": "pkg freeze --all", "packages/*": "libs/**", "| Separate": "| Kept for 9 days"}

    def embroiders(call):
        written = json.dumps(plans(call))
        for truth, lie in lies.items():
            written = written.replace(truth, lie)
        return Raw(written)

    model.script("Report", embroiders)
    reply = await agent.ask(MOVE)

    assert (reply.mode, reply.level) == ("written", 2)
    assert [part for part in ("freeze", "libs/", "9 days") if part in reply.text] == []
    assert all(part in reply.text for part in ("pkg lock", "packages/*", "Separate", "| Workspace | Shared"))
    assert re.findall(r"^(\d)\. ", reply.text, re.M) == ["1", "2", "3"]


async def test_the_effort_sets_the_length(agent, model):
    for effort in ("quick", "normal", "deep"):
        await agent.ask(TOPIC, effort, workflow="research", options=(("effort", effort), NO_GO_AHEAD))

    assert [re.search(r"up to (\d+) words", call.prompt)[1] for call in model.asked("Report")] == [
        "500",
        "1000",
        "2000",
    ]


async def test_a_failed_claim_is_mended_and_headings_and_open_questions_bring_in_nothing(agent, model):
    def embroiders(call):
        late = claim(call, "45 days", "Employers must report a payroll correction within 12 days.")
        return report(
            section("", claim(call, "reopened for 30 days")),
            section("Forms at https://made-up.example", late),
            unknown=["Who may reopen a period?", "See https://made-up.example", "Is it 77 days?"],
        )

    model.script("Report", embroiders)
    model.script("Mended", lambda call: {"claims": [claim(call, "45 days")]})
    reply = await agent.ask(RESEARCH)

    assert reply.level == 1
    assert reply.text == (
        "A closed period can be reopened for 30 days. [1]\n\n"
        f"## {say('research.findings')}\n\n"
        "Employers must report a payroll correction to the tax office within 45 days. [2]\n\n"
        f"## {say('research.unknown')}\n\n"
        "- Who may reopen a period?"
    )


async def test_a_part_of_the_question_that_was_answered_in_other_words_is_not_called_unknown(agent, model):
    model.script("Report", lambda call: report(section("", claim(call, "for 30 days"), claim(call, "new bank file"))))
    reply = await agent.ask("research: How long can a closed period be reopened, and what are the pitfalls?")

    assert (reply.level, say("research.unknown") in reply.text, "pitfalls" in reply.text) == (1, False, False)


async def test_a_report_with_no_supported_claim_becomes_a_digest(agent, model):
    model.script("Report", lambda call: report(section("", claim(call, "30 days", "It is 7 days."))))
    reply = await agent.ask(RESEARCH)

    assert reply.mode == "quoted"
    assert say("answer.model_unsupported") in reply.text
    assert "7 days" not in reply.text


async def test_a_report_that_runs_on_is_cut_with_a_sign_and_mended_in_few_calls(agent, model):
    def loops(call):
        parts = (section(f"Part {n}", claim(call, "45 days", f"It costs {n} euros.")) for n in range(100, 160))
        return report(section("", claim(call, "reopened for 30 days")), *parts)

    model.script("Report", loops)
    reply = await agent.ask(RESEARCH)

    assert (reply.mode, say("research.cut_off") in reply.text) == ("written", True)
    assert len(model.asked("Mended")) < 20


async def test_a_writer_that_overflows_is_shown_less(scene, start_agent, model):
    model.script("Report", Error(400, "context_length_exceeded", "The maximum context length is exceeded."), reports)
    reply = await (await start_agent(evidence_chars=2000)).ask(RESEARCH)

    first, second = model.asked("Report")
    assert (reply.mode, len(second.evidence) < len(first.evidence)) == ("written", True)


@pytest.mark.parametrize(
    ("rest", "calls"),
    [("Ask the owner. " * 200 + "Ask the", 1), (" ".join(str(n**3) for n in range(4000)), 2)],
    ids=["loop", "long"],
)
async def test_a_report_that_is_cut_off_keeps_its_finished_claims_and_a_loop_is_not_asked_for_again(
    agent, model, rest, calls
):
    def runs_on(call):
        claims = [claim(call, part) for part in ("reopened for 30 days", "45 days", "new bank file")]
        return Raw(json.dumps({"sections": [section("", *claims)]}).removesuffix('"}]}]}') + " " + rest, "length")

    model.script("Report", runs_on)
    reply = await agent.ask(RESEARCH)

    assert (reply.mode, reply.level, len(model.asked("Report"))) == ("written", 2, calls)
    assert reply.text.startswith("A closed period can be reopened for 30 days.")
    assert all(part in reply.text for part in ("within 45 days", say("research.cut_off")))
    assert "Ask the" not in reply.text


async def test_broken_output_is_retried_once_and_then_reported(agent, model):
    model.script("Queries", Raw("not JSON"), {"queries": QUERIES})
    model.script("Report", Raw("{"))
    reply = await agent.ask(RESEARCH)

    assert (len(model.asked("Queries")), len(model.asked("Report"))) == (2, 2)
    assert (reply.research["queries"], reply.mode) == (QUERIES, "quoted")
    assert reply.research["failed"] == [say("research.report_failed", cause=say("answer.model_broken"))]


async def test_a_model_that_is_down_is_asked_no_further(agent, model):
    model.script("Plan", Error(429, "insufficient_quota"))
    reply = await agent.ask(RESEARCH)

    assert (reply.kind, reply.mode, len(model.calls)) == ("report", "quoted", 1)
    assert say("answer.model_quota") in reply.text


async def test_without_a_model_it_gives_a_digest_of_verbatim_quotes_by_source(tavily, start_agent):
    publish(tavily)
    agent = await start_agent()
    reply = await agent.ask(RESEARCH)

    assert (reply.kind, reply.mode, reply.model_calls) == ("report", "quoted", 0)
    assert reply.text.startswith(say("research.digest", why=say("answer.model_none")))
    assert reply.text.index("**Payroll guide**") < reply.text.index("30 days") < reply.text.index("90 days")
    assert all(c.quote in tavily.pages[c.url][1] for c in reply.citations if c.origin == "web")
    assert (await agent.ask("research: how to bake sourdough bread")).kind == "declined"


async def test_the_documents_stay_out_of_web_queries_and_of_channels_that_may_not_read_them(agent, model, tavily):
    await agent.write("hr", "hr", reopening="# Reopening\n\nA closed payroll period is reopened by Project Falcon.")
    model.script("Reflection", follow_up("payroll period software named Falcon"), follow_up())
    await agent.ask(RESEARCH)
    assert tavily.queries[-1] == "payroll period software named"

    model.calls.clear(), tavily.searches.clear()
    reply = await agent.ask(RESEARCH, "other", collections=frozenset({"default"}), private=True)
    assert not any("Falcon" in call.prompt for call in model.calls)
    assert not tavily.searches
    assert say("research.no_web") in reply.text


async def test_receipts_and_follow_ups_work_on_the_report_without_another_web_search(agent, tavily):
    written = await agent.ask(RESEARCH)
    searches = len(tavily.searches)

    receipt = await agent.ask("Where did you get that?")
    assert {c.quote for c in receipt.citations} == {c.quote for c in written.citations}
    answer = await agent.ask("When must employers report a correction to the tax office?")
    assert ("45 days" in answer.text, answer.citations[0].url) == (True, LAW)
    assert len(tavily.searches) == searches


@pytest.mark.parametrize("with_model", [True, False])
async def test_the_receipt_for_one_claim_of_a_report_is_that_claims_even_from_its_file(
    agent, model, monkeypatch, with_model
):
    monkeypatch.setattr("agent.workflows.running.LONG_CHARS", 100)
    place = ConversationRef("slack", "T1", "C1", "1.1")
    written = await agent.ask(RESEARCH, place=place)
    assert ("45 days" in written.text, "45 days" in written.full_text) == (False, True)

    model.script("Decision", decides("cite_sources", "the 45 days figure"))
    receipt = await agent.ask("where does the 45 days figure come from?", place=place, quote_only=not with_model)
    assert (receipt.kind, [citation.url for citation in receipt.citations]) == ("sources", [LAW])


async def test_the_model_may_start_research_that_was_asked_for_in_passing(agent, model):
    model.script("Decision", decides("research", TOPIC))
    reply = await agent.ask("could you dig into reopening and write it all up for me")

    assert (reply.kind, model.asked("Plan")[0].prompt.endswith(TOPIC)) == ("report", True)


async def test_stop_ends_the_run_and_the_thread_goes_on(agent, model):
    model.script("SourceSummary", hang)
    request = await agent.request(RESEARCH)
    turn = asyncio.create_task(take_turn(agent.services, request))
    await model.until(lambda: model.asked("SourceSummary"))
    await agent.services.db.write(request_stop, request.thread_id)
    reply = await turn

    assert (reply.kind, reply.text) == ("chat", say("workflow.stopped"))
    assert reply.tokens > 0
    assert len(await agent.saved()) == 1
    play_researcher(model)
    assert (await agent.ask(RESEARCH)).kind == "report"


async def test_a_run_cut_off_resumes_and_pays_for_nothing_twice(each_database, agent, model, tavily):
    whole = await agent.ask(RESEARCH, "undisturbed")
    model.calls.clear(), tavily.searches.clear(), tavily.extracted.clear()
    model.script("Report", hang, reports)
    request = await agent.request(RESEARCH)
    await cut_off(agent, request, model, lambda: model.asked("Report"))
    reply = await take_turn(agent.services, request)

    assert (reply.text, reply.model_calls, reply.tokens) == (whole.text, whole.model_calls, whole.tokens)
    assert len(model.calls) == whole.model_calls + 1
    assert (len(tavily.searches), len(tavily.extracted)) == (3, 2)
    assert len(await agent.saved()) == 1


async def test_the_same_order_resumes_mid_round_and_repeats_only_the_unfinished_search(agent, tavily):
    tries = count()
    tavily.fault = lambda body: hang(body) if body.get("query") == QUERIES[2] and not next(tries) else None
    turn = asyncio.create_task(take_turn(agent.services, await agent.request(RESEARCH)))
    while repr([saved.pending_writes for saved in await agent.saved()]).count("Searched the web") < 2:
        assert not turn.done()
    turn.cancel()
    await asyncio.wait([turn])

    assert (await agent.ask(RESEARCH)).kind == "report"
    assert sorted(tavily.queries) == sorted([*QUERIES, QUERIES[2]])
    assert (await agent.ask("Where did you get that?")).citations


async def test_deep_shows_its_plan_and_waits_then_survives_being_cut_off(each_database, agent, model, tavily):
    asked = await agent.request(DEEP)
    plan = await take_turn(agent.services, asked)
    assert (plan.kind, plan.awaits, plan.model_calls) == ("clarify", "go-ahead", 2)
    assert all(query in plan.text for query in QUERIES)
    assert not tavily.searches

    model.script("Report", hang, reports)
    agreed = await agent.request("go ahead")
    await cut_off(agent, agreed, model, lambda: model.asked("Report"))
    reply = await take_turn(agent.services, agreed)

    assert (reply.kind, reply.research["effort"]) == ("report", "deep")
    assert plan.model_calls + reply.model_calls == len(model.calls) - 1
    assert len(tavily.queries) == len(set(tavily.queries))
    assert (await agent.ask("Where did you get that?")).citations
    routes = await agent.services.db.read(lambda c: [row.route for row in c.execute(turns.select().order_by("number"))])
    assert routes == [Route.RESEARCH_PLAN, Route.RESEARCH, Route.SOURCES]


@pytest.mark.parametrize(("message", "kind"), [("no", "chat"), ("How do I close a month?", "answer")])
async def test_a_plan_is_dropped_by_a_no_or_by_another_message(agent, tavily, message, kind):
    await agent.ask(DEEP)

    assert (await agent.ask(message)).kind == kind
    assert (await agent.ask("yes")).kind != "report"
    assert not tavily.searches
    assert len(await agent.saved()) == 1


async def test_a_refusal_starts_nothing_not_even_by_a_go_ahead(agent, model, tavily):
    refusals = (("research", "Research is for staff."),)
    reply = await agent.ask(RESEARCH, refusals=refusals)
    assert (reply.kind, reply.text, model.calls) == ("declined", "Research is for staff.", [])

    await agent.ask(DEEP)
    assert (await agent.ask("yes", refusals=refusals)).text == "Research is for staff."
    assert not tavily.searches
    assert (await agent.ask("yes")).kind == "report"


async def test_an_empty_topic_or_a_wrong_option_gets_usage_help_and_an_unprompted_order_nothing(agent, model):
    for text in ("research:", "research: ?", "research: --effort deep", "research: --effort huge payroll"):
        assert (await agent.ask(text)).text == say("chat.usage_research")
    assert (await agent.ask("", workflow="research")).text == say("chat.usage_research")
    assert not model.calls
    model.script("Decision", decides("research", TOPIC))
    assert (await agent.ask(RESEARCH, unprompted=True)).text == ""
    assert not model.asked("Plan")


async def test_the_budget_for_answers_does_not_bind_a_run_and_one_with_no_thread_never_waits(agent):
    reply = await agent.ask(DEEP, thread_id=None, quote_only=True)

    assert (reply.kind, reply.mode, reply.awaits) == ("report", "written", None)


@pytest.mark.parametrize(
    ("query", "wider"),
    [
        ('"WebSphere 8.5.5" TLS handshake failure site:ibm.com -forum', "WebSphere TLS handshake"),
        ("what is the payroll deadline", "payroll"),
    ],
)
def test_a_broader_query_keeps_the_topics_words(query, wider):
    assert broader(query, "TLS in WebSphere payroll") == wider
