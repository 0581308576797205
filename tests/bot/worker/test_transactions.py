"""How often an answer goes to Postgres."""

import asyncio
from collections import Counter
from functools import partial

import pytest

from agent.storage import open_database
from bot.settings import load_settings
from tests.saved_answers import save_answer
from tests.transactions import watch_transactions


@pytest.mark.parametrize("writes", [True, False], ids=["written", "quoted"])
async def test_an_answer_takes_at_most_ten_transactions_of_our_own(
    postgres, slack, model, start_bot, monkeypatch, writes
):
    monkeypatch.setenv("DATABASE_URL", postgres.new_database())
    made, handled = Counter(), asyncio.Queue()
    watch_transactions(
        monkeypatch.setattr,
        ours=partial(made.update, ["ours"]),
        checkpointers=partial(made.update, ["LangGraph's"]),
        handled=partial(handled.put_nowait, None),
    )
    async with open_database(settings := load_settings()) as db:
        await db.write(save_answer, settings, "Is there a discount for charities?", "Yes, a fifth off.")
    await start_bot(**({} if writes else {"openai_api_key": None, "openai_base_url": None}))

    async def transactions_of(text, **where):
        made.clear()
        message = await slack.say(text, **where)
        await handled.get()
        assert "[1]" in slack.posts(message.thread)[-1].text
        return message.thread, made["ours"], made["LangGraph's"]

    await transactions_of("How do I submit an expense?")  # the first also reads the saved answers
    thread, *counts = await transactions_of("How do I reset my password?")
    assert counts == [8, 3]
    _, ours, _ = await transactions_of("How do I invite a colleague?", thread=thread, mention=False)
    assert ours <= 10
