async def test_an_answer_is_rated_and_handed_to_a_person_by_its_buttons(chat, bot, scene):
    asked, answer = await scene.answer()
    assert list(answer.buttons) == ["Sources", "Helpful", "Not helpful", "Get a person"]
    await scene.told(answer, "Helpful", chat.other)
    form = await scene.form(answer, "Not helpful", chat.asker)
    assert sorted(row.helpful for row in await bot.rows("ratings")) == [False, True]
    sorry = await chat.shown(await chat.submit(form, reason="Ours is 60 days"))
    assert {row.reason for row in await bot.rows("ratings")} == {"", "Ours is 60 days"}

    assert "opened ticket 1" in (await scene.told(sorry, "Get a person", chat.asker)).text
    card = await scene.post(chat.staff_channel, scene.answerable)
    assert "30 days" in card.text
    await scene.post(asked.thread, "Ticket 1 has reached the support team")
    assert "already open" in (await scene.told(answer, "Get a person", chat.asker)).text


async def test_the_sources_button_shows_only_what_the_channel_may_still_read(chat, bot, scene):
    _, answer = await scene.answer()
    receipt = await scene.told(answer, "Sources", chat.asker)
    assert "A closed period can be reopened for 30 days." in receipt.text
    assert not receipt.buttons
    await bot.restart(channels={chat.channel: {"collections": ["sales"]}})
    assert "30 days" not in (await scene.told(answer, "Sources", chat.asker)).text


async def test_in_review_mode_the_asker_sees_only_what_staff_send(chat, start_bot, docs, scene):
    bot = await start_bot(docs, channels={chat.channel: {"trial": True}})
    threads = []
    for count in (1, 2, 3):
        threads.append((await chat.say(scene.answerable)).thread)
        drafts = await chat.replies(chat.staff_channel, count)
    assert "Only staff" in (await scene.told(drafts[0], "Send", chat.asker)).text
    await bot.idle()
    assert not any(map(chat.posts, threads))

    await scene.press(drafts[0], "Send")
    editor, late = await scene.form(drafts[1], "Edit"), await scene.form(drafts[2], "Edit")
    await chat.submit(editor, text="For a month. [1]")
    await scene.press(drafts[2], "Discard")
    assert "already" in (await chat.shown(await chat.submit(late, text="Too late"))).text
    await bot.idle()
    [sent], [edited], discarded = map(chat.posts, threads)
    assert "30 days" in sent.text
    assert "Sources" in sent.buttons
    for words in ("For a month.", "Reopening a period", "Edited by Staff"):
        assert words in edited.text
    assert discarded == []
    assert not any(draft.buttons for draft in drafts)
