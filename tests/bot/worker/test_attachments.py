"""What a thread's files cost the process that answers everyone."""

import asyncio
import threading

import pytest

from agent.knowledge.chunking import chunker
from agent.messages import say
from agent.providers.encoder import Encoder
from agent.runtime import file_pool
from agent.storage.tables.conversations import attachments
from tests.standins.server import PATIENCE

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


async def test_a_plain_question_waits_for_no_model_that_is_reading_somebody_elses_file(slack, start_bot, monkeypatch):
    await start_bot(model_threads=1)
    reading, finished, run = threading.Event(), threading.Event(), Encoder.run

    def slow_over_the_file(encoder, *texts, tokens):
        if "07:45" in texts[-1]:
            reading.set()
            finished.wait()
        return run(encoder, *texts, tokens=tokens)

    monkeypatch.setattr(Encoder, "run", slow_over_the_file)
    try:
        with_file = await slack.say(HANGAR, files={"notes.txt": NOTES})
        assert await asyncio.to_thread(reading.wait, PATIENCE)
        plain = await slack.say("How do I reset my password?", user=slack.other)
        assert "Forgot password" in (await slack.replies(plain.thread))[0].text
    finally:
        finished.set()
    assert "07:45" in (await slack.replies(with_file.thread))[0].text
