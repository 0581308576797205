from agent.messages import say
from tests.messages import words


async def test_an_answer_is_rated_and_handed_to_a_person_by_its_buttons(chat, bot, scene):
    asked, answer = await scene.answer()
    assert list(answer.buttons) == [
        say("desk.sources"),
        say("desk.helpful"),
        say("desk.not_helpful"),
        say("desk.person"),
    ]
    await scene.told(answer, say("desk.helpful"), chat.other)
    form = await scene.form(answer, say("desk.not_helpful"), chat.asker)
    assert sorted(row.helpful for row in await bot.rows("ratings")) == [False, True]
    sorry = await chat.shown(await chat.submit(form, reason="Ours is 60 days"))
    assert {row.reason for row in await bot.rows("ratings")} == {"", "Ours is 60 days"}

    assert words("ticket.now_open", number=1) in (await scene.told(sorry, say("desk.person"), chat.asker)).text
    card = await scene.post(chat.staff_channel, scene.answerable)
    assert "30 days" in card.text
    await scene.post(asked.thread, words("ticket.arrived", number=1))
    assert words("ticket.is_open", number=1) in (await scene.told(answer, say("desk.person"), chat.asker)).text


async def test_the_sources_button_shows_only_what_the_channel_may_still_read(chat, bot, scene):
    _, answer = await scene.answer()
    receipt = await scene.told(answer, say("desk.sources"), chat.asker)
    assert "A closed period can be reopened for 30 days." in receipt.text
    assert not receipt.buttons
    await bot.restart(channels={chat.channel: {"collections": ["sales"]}})
    assert "30 days" not in (await scene.told(answer, say("desk.sources"), chat.asker)).text


async def test_in_review_mode_the_asker_sees_only_what_staff_send(chat, start_bot, docs, scene):
    bot = await start_bot(docs, channels={chat.channel: {"trial": True}})
    threads = []
    for count in (1, 2, 3):
        threads.append((await chat.say(scene.answerable)).thread)
        drafts = await chat.replies(chat.staff_channel, count)
    assert words("desk.staff_only") in (await scene.told(drafts[0], say("desk.send"), chat.asker)).text
    await bot.idle()
    assert not any(map(chat.posts, threads))

    await scene.press(drafts[0], say("desk.send"))
    editor, late = await scene.form(drafts[1], say("desk.edit")), await scene.form(drafts[2], say("desk.edit"))
    await chat.submit(editor, text="For a month. [1]")
    await scene.press(drafts[2], say("desk.discard"))
    assert words("desk.done_already") in (await chat.shown(await chat.submit(late, text="Too late"))).text
    await bot.idle()
    [sent], [edited], discarded = map(chat.posts, threads)
    assert "30 days" in sent.text
    assert say("desk.sources") in sent.buttons
    for part in ("For a month.", "Reopening a period", words("trial.edited_note", name="Staff")):
        assert part in edited.text
    assert discarded == []
    assert not any(draft.buttons for draft in drafts)
