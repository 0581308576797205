import pytest

from agent.conversations.stored_turns import find_turn
from agent.core.identity import Actor
from agent.support import actions
from tests.messages import words
from tests.standins.model import writes

RIGHT = "You have 45 days to reopen it."


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
async def test_the_model_is_shown_a_correction_and_not_what_it_overrules(each_database, model, chat, bot, scene):
    asked, answer = await scene.answer()
    turn = await bot.db.read(find_turn, (await bot.rows("turns"))[0].id)
    await bot.db.write(actions.correct, bot.settings, turn, RIGHT, Actor("slack:T:U", "Ada"))
    assert RIGHT in (await scene.post(asked.thread, words("correction.by_staff", name="Ada"))).text
    await chat.until(lambda: "30 days" not in answer.text)
    model.script("Decision", writes((RIGHT, "45 days")))
    _, answer = await scene.answer("For how many days can I reopen a closed period?", user=chat.other)
    assert "45 days" in answer.text
    assert "30 days" not in str(model.asked("Decision")[-1])
