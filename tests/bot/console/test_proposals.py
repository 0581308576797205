import pytest

from agent.core.errors import FootnoteError
from agent.core.identity import Actor
from agent.core.request import ConversationRef
from agent.erasure.finding import User
from agent.support.saved_answers.proposals import Proposal, propose
from bot.desk.past_threads import Progress, propose_from
from tests.bot.cli.test_staff_commands import footnote
from tests.bot.worker.test_erasure import eraser, holding
from tests.browsing import link_for
from tests.standins.model import Error

PAGE = "/console/answers/proposals"
KEY = "sk-" + "a1B2c3D4" * 6


async def past_thread(chat, channel, question, *replies):
    """Each reply is a user and a text. On Discord it is a forum's post, since archived."""
    if chat.name == "discord":
        asked = await chat.post_in_forum(channel, question, question)
    else:
        asked = await chat.say(question, channel=channel, mention=False)
    for user, text in replies:
        await chat.say(text, user=user, thread=asked.thread, mention=False)
    if chat.name == "discord":
        chat.threads[asked.thread].archived = "park" not in question
    return asked


async def test_one_command_proposes_from_history_once_and_forget_reaches_it(chat, start_bot, visit):
    bot = await start_bot(docs=None, port=0)
    channel, chat.page_size = (chat.add_forum if chat.name == "discord" else chat.add_channel)("past"), 2
    await past_thread(chat, channel, "Is the zanzibar gym free?", (chat.staff, f"Yes, sign in with {KEY} first."))
    await past_thread(chat, channel, "Who has the stapler?", (chat.other, "No idea."))
    await past_thread(chat, channel, "Is there a sauna?", (chat.staff, "One moment, let me check."))
    parking = await past_thread(chat, channel, "Where do I park?", (chat.staff, "Hang on"), (chat.staff, "Level 2."))
    chat.fail(429, operation="history", retry_after=0.01)
    assert "Answers proposed: 1. Dealt with before: 0. There are more" in await footnote(
        "answers", "propose", channel, "--limit", "2"
    )
    operator = await visit(bot)
    await operator.open(PAGE)
    await operator.send("read_history", channel=channel)
    while "Reading…" in await operator.open(PAGE):
        pass
    assert "Threads read: 2. Answers proposed: 1. Dealt with before: 2." in operator.text
    first, second = await bot.rows("answer_drafts")
    assert (first.question, first.text, first.author_name) == ("Where do I park?", "Level 2.", "Staff")
    assert parking.thread.replace(".", "") in first.link and "sign in with" in second.text
    assert KEY not in await bot.stored_text() and not await bot.rows("staff_answers")

    await operator.send("decide", _pick=str(first.number), _choice="discard")
    await operator.send("decide", _pick=str(second.number), _choice="accept")
    assert "passages" in await holding(bot, "zanzibar")
    await eraser(bot).forget_user(User(chat.asker))
    await propose_from(bot.services, bot.platforms, channel, progress := Progress())
    assert progress == Progress(known=4) and not await holding(bot, "zanzibar") and not chat.posted


async def test_what_staff_said_to_the_bot_is_no_part_of_a_proposal(slack, start_bot):
    bot = await start_bot(docs=None)
    asked = await past_thread(slack, slack.channel, "Where do I park?", (slack.staff, "Level 2."))
    await slack.say("remember this for next time", user=slack.staff, thread=asked.thread)
    await slack.replies(asked.thread)
    await propose_from(bot.services, bot.platforms, slack.channel, progress := Progress())
    assert progress.proposed and {draft.text for draft in await bot.rows("answer_drafts")} == {"Level 2."}


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
async def test_a_model_judges_each_thread_and_its_draft_is_checked(each_database, model, chat, start_bot):
    bot = await start_bot(docs=None)
    for question in ("Is the gym free?", "Is there a sauna?", "Where do I park?"):
        await past_thread(chat, chat.channel, question, (chat.staff, "Hm."), (chat.other, "Hi! Park on level 2."))
    answered = {"message": 3, "question": "Where can I park?", "answer": "Park on level 2."}
    model.script("PastAnswer", answered, Error(401), {"message": 0}, answered | {"answer": "Park on level 9."})
    with pytest.raises(FootnoteError, match=r"The chat model failed.*OPENAI_API_KEY"):
        await propose_from(bot.services, bot.platforms, chat.channel, Progress())
    for _ in range(2):
        await propose_from(bot.services, bot.platforms, chat.channel, Progress())
    found = [(one.text, one.author_name) for one in await bot.rows("answer_drafts")]
    assert found == [("Park on level 2.", "Other"), ("Hi! Park on level 2.", "Other")]
    assert len(model.asked("PastAnswer")) == 4


async def test_staff_edit_and_accept_in_bulk_what_they_serve(slack, start_bot, browse, visit):
    people, hr = slack.add_channel("people"), slack.add_channel("hr", private=True, members=[slack.other])
    channels = {people: {"staff_channel": hr}}
    bot = await start_bot(docs=None, port=0, console_url="http://support.example", channels=channels)
    for number, channel in enumerate((people, slack.channel, slack.channel)):
        place = ConversationRef("slack", slack.workspace, channel, f"1.{number}")
        proposal = Proposal(place, f"Is floor {number} <b>open</b>?", "Yes.", "slack:T:U1", Actor("slack:T:U2", "Ana"))
        await bot.db.write(propose, proposal)
    link = await link_for(slack, bot, slack.staff)
    staff = await visit(bot, await link_for(slack, bot, slack.staff))
    await staff.open(PAGE)
    assert "Discarded 0" in await staff.send("decide", _shown="1", _pick="1", _choice="discard")
    assert "Only an admin" in await staff.post(staff.fields("decide") | {"do": "read_history", "channel": people})
    assert "needs both" in await staff.send("decide", _shown="2", _pick="2", _choice="accept", **{"text-2": " "})

    page = await browse(bot, link)
    await page.goto(PAGE)
    await page.get_by_label("Tick all").check()
    await page.locator("textarea").first.fill("Yes, until 6.")
    await page.get_by_role("button", name="Accept ticked").click()
    await page.get_by_text("Accepted 2 proposals.").wait_for()
    assert "No proposals are waiting" in await page.inner_text("main")
    saved = {(one.question, one.text, one.author_name, one.widened_to) for one in await bot.rows("staff_answers")}
    assert saved == {
        ("Is floor 2 <b>open</b>?", "Yes, until 6.", "Staff", None),
        ("Is floor 1 <b>open</b>?", "Yes.", "Ana", None),
    }
