"""The button on a hand-over that shows the closest passages."""

from copy import deepcopy

import pytest

from agent.messages import say
from tests.bot.desk.conftest import Scene
from tests.bot.worker.test_erasure import forget_in_chat, holding
from tests.messages import words

NEAR = "Who is allowed to reopen a closed period?"
SOLVED = say("desk.solved")


@pytest.fixture
async def bot(start_bot, docs):
    return await start_bot(docs, answer_threshold=1)


async def test_the_asker_alone_closes_the_ticket_and_only_once(chat, bot, scene):
    asked, card = await scene.ticket(NEAR)
    [shown] = chat.posts(asked.thread)
    assert all(part in shown.text for part in (words("handover.unsure"), "30 days"))
    for user in (chat.other, chat.staff):
        assert words("desk.asker_only") in (await scene.told(shown, SOLVED, user)).text
    assert [ticket.state for ticket in await bot.rows("tickets")] == ["open"]

    on_another_screen = deepcopy(shown)
    for post in (shown, on_another_screen):
        assert words("desk.solved_closed", number=1) in (await scene.told(post, SOLVED, chat.asker)).text
    await bot.idle()
    assert (words("ticket.resolved", name="Asker") in card.text, shown.buttons) == (True, {})
    await bot.desk.poll(bot.services, 0)
    await bot.idle()

    assert [event.kind for event in await bot.rows("ticket_events")] == ["opened", "resolved"]
    assert not await bot.rows("answer_drafts")
    assert not any(turn.gap for turn in await bot.rows("turns"))


async def test_a_ticket_with_another_question_stays_open_and_the_note_is_its_writers(slack, start_bot, docs):
    bot, scene = await start_bot(docs, answer_threshold=1), Scene(slack)
    asked, card = await scene.ticket(NEAR, user=slack.other)
    await slack.say("Can zanzibar staff reopen a closed period?", thread=asked.thread)
    added = await scene.post(asked.thread, words("handover.added", number=1))

    assert words("desk.solved_kept", number=1) in (await scene.told(added, SOLVED, slack.asker)).text
    assert (
        words("desk.solved_kept", number=1)
        in (await scene.told(slack.posts(asked.thread)[0], SOLVED, slack.other)).text
    )
    await scene.post(card.id, words("desk.solved_note", question="Can zanzibar"))
    await forget_in_chat(slack, bot)
    assert await holding(bot, "zanzibar") == set()


async def test_a_hand_over_that_shows_no_passage_has_no_such_button(slack, start_bot, docs):
    await start_bot(docs)
    asked, _ = await Scene(slack).ticket("I want to talk to a person")
    assert not slack.posts(asked.thread)[0].buttons
