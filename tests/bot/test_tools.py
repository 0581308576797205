"""The operator's tools, as people meet them in chat."""

from agent.messages import say
from tests.standins.model import decides
from tests.standins.tool_server import TOKEN, ToolServerStandIn, orders, uses


async def test_a_click_runs_it_once_a_private_answer_stays_private_and_forget_erases_both(
    chat, model, start_bot, tmp_path, monkeypatch
):
    monkeypatch.setenv("LEDGERLY_TOKEN", TOKEN)
    async with ToolServerStandIn(tmp_path) as ledgerly:
        bot = await start_bot(docs=None, tools=[ledgerly.table()])
        model.script("Decision", decides("ledgerly.submit_mileage"))
        model.script("Order", orders())
        asked = await chat.say("Submit 40 km for my client visit on 2 March 2026")
        [proposal] = await chat.replies(asked.thread)
        assert '"kilometres": 40' in proposal.text
        other = chat.add_user("Colleague")
        assert (await chat.shown(await chat.click(proposal, "Run it", user=other))).text == say("desk.asker_only")
        await chat.say("yes", user=other, thread=asked.thread)
        await chat.replies(asked.thread, 2)
        assert not ledgerly.trips
        buttons = dict(proposal.buttons)
        for _ in range(2):
            proposal.buttons = dict(buttons)  # as on a screen that has not caught up
            await chat.click(proposal, "Run it")
        assert "12.00 euros" in (await chat.replies(asked.thread, 3))[2].text

        model.script("Decision", uses("my_expenses", then=("The train ticket of 86.40 euros is approved.", "86.40")))
        await chat.say("Are my expenses approved?", thread=asked.thread)
        await chat.until(lambda: any("86.40" in post.text for post in chat.posted))
        [private] = [post for post in chat.posted if "86.40" in post.text]
        assert chat.channels[private.channel].direct
        assert chat.channels[private.channel].members == {chat.asker}
        assert "Read live" in (await chat.shown(await chat.click(private, "Sources"))).text
        await chat.click(private, say("desk.person"))
        await chat.replies(chat.staff_channel)
        await chat.say("Where did you get that?", thread=asked.thread)
        await chat.replies(asked.thread, 5)
        await bot.idle()
        assert [post for post in chat.posted if "86.40" in post.text and not post.only_for] == [private]
        assert "86.40" not in repr([tuple(row) for row in await bot.rows("tickets")])
        assert [trip["employee"] for trip in ledgerly.trips] == [f"{chat.name}:{chat.asker}"]

        assert "12.00 euros" in (await bot.rows("tool_runs"))[0].result["text"]
        await chat.shown(await chat.command("footnote", "forget"), 2)
        await bot.idle()
        stored = await bot.stored_text()
        assert "86.40 euros" not in stored
        assert "12.00 euros" not in stored
