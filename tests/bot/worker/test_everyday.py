"""Everyday wording, from where people type it to what they see."""

import pytest

from agent.messages import say
from tests.standins.model import Error, decides, writes

CASUAL = "hey how long do u guys keep payslips lol"
FACT = "Payslips are kept for 10 years."


@pytest.fixture(params=["written", "quoted"])
def calls(request):
    """Those that the answer should take."""
    if request.param == "written":
        request.getfixturevalue("model").script("Decision", writes((FACT, FACT)))
    return int(request.param == "written")


async def test_a_casual_question_is_answered_in_chat_with_no_word_about_the_model(calls, chat, bot):
    [answer] = await chat.replies((await chat.say(CASUAL)).thread)

    assert all(words in answer.text for words in (FACT, "Payroll guide › Payslips"))
    doubts = map(say, ("answer.unsure", "handover.unsure"))
    assert not any(part in answer.text for part in ("model", "ticket", *doubts))
    assert [(turn.kind, turn.reply["model_calls"]) for turn in await bot.rows("turns")] == [("answer", calls)]


async def test_a_casual_question_is_answered_in_the_terminal_where_the_operator_hears_of_a_missing_model(
    calls, start_agent, footnote
):
    await start_agent()
    shown = (await footnote("ask", CASUAL)).out

    assert (FACT in shown, say("answer.model_none") in shown) == (True, not calls)


async def test_a_customer_is_not_told_that_the_model_is_down(slack, model, bot):
    model.script("Decision", Error(429, "insufficient_quota"))
    [answer] = await slack.replies((await slack.say(CASUAL)).thread)

    assert (FACT in answer.text, "model" in answer.text, "quota" in answer.text) == (True, False, False)


async def test_a_listening_channel_gets_a_full_answer_in_one_call_and_otherwise_nothing(chat, model, start_bot):
    decisions = {
        "morning all, coffee anyone": decides("chat", message="Hello."),
        "its broken again": decides("ask", message="What is?"),
        "can someone delete our payslips": decides("hand_over"),
        "do payslips come in braille": decides("not_found"),
        "how long are payslips kept and where": writes((FACT, FACT), coverage="partial"),
        CASUAL: writes((FACT, FACT)),
    }
    model.script("Decision", *decisions.values())
    bot = await start_bot(channels={chat.channel: {"listen": True}})
    for text in decisions:
        await bot.took(asked := await chat.say(text, mention=False), state="done")
    await bot.idle()

    assert [(post.thread, FACT in post.text) for post in chat.posted] == [(asked.thread, True)]
    assert [turn.reply["model_calls"] for turn in await bot.rows("turns")] == [1] * len(decisions)
    assert {turn.question for turn in await bot.rows("turns") if turn.gap} == set(list(decisions)[3:5])
    assert not await bot.rows("tickets")
