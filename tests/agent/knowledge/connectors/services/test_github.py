import json

import pytest

from tests.services import reasons
from tests.standins.github import GitHub


@pytest.fixture
async def github(library):
    return await library.follow(GitHub())


async def test_only_accepted_answers_and_maintainers_replies_are_text(github, library):
    github.comment(github.add("Answered", "Accepted words.", association="NONE"), "A guess.")
    github.add("Unanswered", "Unmarked words.", answered=False)
    issue = github.add_issue("Completed", "First reply.")
    github.comment(issue, "Me too.")
    github.comment(issue, "Marked as stale.", association="MEMBER", login="stale[bot]")
    last = github.comment(issue, "Fixed in 2.1.", association="OWNER")
    github.add_issue("Silent")
    github.add_issue("Open", "Open words.", state="open", state_reason=None)
    github.add_issue("Refused", "Refused words.", state_reason="not_planned")
    github.add_issue("Pull", "Pull words.", pull_request=True)
    assert reasons(await library.sync()) == ["no reply by a maintainer"]
    links = {passage.text: passage.url for passage in await library.passages()}
    assert links.keys() == {"Accepted words.", "First reply.", "Fixed in 2.1."}
    assert (links["First reply."], links["Fixed in 2.1."]) == (issue.url, last.url)

    github.requests.clear()
    assert (await library.sync()).unchanged == 3
    assert not [request for request in github.requests if request.kind == "body"]
    github.delete(last)
    await library.sync()
    assert await library.texts() == ["Accepted words.", "First reply."]
    issue.state = "open"
    await library.sync()
    assert await library.texts() == ["Accepted words."]


async def test_the_question_finds_the_answer_and_is_never_quoted(github, library, footnote):
    answer = github.add("Help", "Set `workers = 1` in the settings.", question="My export crashes with a segfault.")
    github.add("Themes", "Choose a theme under Appearance.", question="How do I get dark mode?")
    await library.sync()
    reply = json.loads((await footnote("ask", "Why does my export crash with a segfault?", "--json")).out)
    [citation] = reply["citations"]
    assert (citation["url"], citation["edited"]) == (answer.url, "2025-03-04")
    assert "workers = 1" in citation["quote"]
    assert "My export" not in reply["text"]


async def test_partial_data_is_taken_but_deletes_nothing(github, library):
    broken = github.add("Broken", "Broken words.")
    await library.sync()
    broken.broken = True
    github.add_issue("Issue", "Issue words.")
    assert (await library.sync()).incomplete
    assert await library.texts() == ["Broken words.", "Issue words."]


async def test_a_repository_that_turns_private_is_withdrawn(github, library):
    github.add("Answered", "Accepted words.")
    await library.sync()
    github.private = True
    assert "--restricted --collection" in (await library.sync()).error
    assert await library.texts() == []
    assert (await library.sync(collection="staff", restricted=True)).added == 1


async def test_a_large_repository_is_paged_by_its_links(github, library):
    github.large, github.page_size, github.has_discussions = True, 2, False
    for n in range(5):
        github.add_issue(f"Issue {n}", f"Reply {n}.")
    assert (await library.sync()).added == 5


async def test_a_limit_that_lasts_long_ends_the_sync_and_says_when(github, library):
    github.throttle(seconds=1800)
    assert "in 30 minutes" in (await library.sync()).error
    assert (len(github.requests), library.waits) == (1, [])


async def test_a_reply_is_stored_without_its_quotes_of_the_asker(github, library):
    reply = "> Refunds take *90* days\r\n\r\nNo. The terms say:\r\n\r\n> Refunds take 30 days."
    github.add("Refunds", reply, question="I think refunds take 90 days, right?")
    github.add_issue("Refunds", reply, question="I think refunds take 90 days, right?")
    await library.sync()
    assert await library.texts() == ["No. The terms say:\n\n> Refunds take 30 days."] * 2
