"""What a thread's files cost the process that answers everyone."""

import pytest

from agent.knowledge.chunking import chunker
from agent.messages import say
from agent.runtime import file_pool
from agent.storage.tables.conversations import attachments

HANGAR = "When does the zeppelin hangar open on weekdays?"
NOTES = b"The zeppelin hangar opens at 07:45 on weekdays."


@pytest.fixture
def pooled(monkeypatch):
    """The names of the files that went to the pool."""
    names, run = [], file_pool.FilePool.run

    def noting(pool, person, work, name, content):
        names.append(name)
        return run(pool, person, work, name, content)

    monkeypatch.setattr(file_pool.FilePool, "run", noting)
    return names


async def test_files_are_read_once_in_another_process_and_kept_no_longer_than_their_rows(
    slack, each_database, bot, monkeypatch, pooled
):
    chunked_here, pieces = [], chunker._Part.pieces
    monkeypatch.setattr(chunker._Part, "pieces", lambda *given: chunked_here.append(1) or pieces(*given))
    files = {f"{number}.txt": b"Nothing of note." for number in range(9)} | {"notes.txt": NOTES}
    thread, kept = (await slack.say(HANGAR, files=files)).thread, bot.services.files.kept
    await slack.say(HANGAR, thread=thread)
    await slack.replies(thread, 2)
    assert (pooled, len(kept)) == (list(files), 10)

    kept.clear()  # as in a worker that is new to the thread
    for _ in range(2):
        await slack.say(HANGAR, thread=thread)
    assert ["07:45" in reply.text for reply in await slack.replies(thread, 4)] == [True] * 4
    assert (pooled, chunked_here) == (2 * list(files), [])

    await bot.db.write(lambda connection: connection.execute(attachments.delete().filter_by(name="notes.txt")))
    await slack.say(HANGAR, thread=thread)
    assert "07:45" not in (await slack.replies(thread, 5))[-1].text
    await bot.until(lambda _: len(kept) == 9)


async def test_a_file_that_takes_too_long_is_named_and_the_question_still_answered(slack, bot, monkeypatch):
    monkeypatch.setattr(file_pool, "SECONDS", 0)
    question = await slack.say("How do I reset my password?", files={"slow.txt": NOTES})
    [answer] = await slack.replies(question.thread)
    assert "Forgot password" in answer.text
    assert f"slow.txt: {say('chat.file_too_heavy')}" in answer.text
