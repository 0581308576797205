"""The work of `footnote forget`, and what it prints."""

import time

from agent.core.errors import FootnoteError, UsageError
from agent.erasure.eraser import Counts, Eraser
from agent.erasure.finding import User, threads_named
from agent.erasure.unfinished import until_finished
from agent.settings import Settings
from agent.storage.checkpoints import open_checkpoints
from agent.storage.database import Database
from agent.storage.locks import open_heartbeat
from bot.worker.erasure import make_eraser


async def erase(db: Database, settings: Settings, *, thread: str | None, user: str | None) -> None:
    """With neither a thread nor a user, whatever has expired."""
    async with open_heartbeat(db, "forget") as heartbeat, open_checkpoints(db) as checkpoints:
        eraser = make_eraser(settings, db, heartbeat, checkpoints)
        if thread is not None:
            erased = await _forget_thread(eraser, thread.strip())
        elif user is not None:
            erased = await _forget_user(eraser, user)
        elif settings.retention_days:
            erased = Counts(conversations=await eraser.expire(time.time()))
        else:
            raise UsageError("No retention period is set, so nothing expires. Set FOOTNOTE_RETENTION_DAYS.")
    if erased is None:
        print("Finished an erasure that had been cut short.")
        return
    counts = {
        "conversations": erased.conversations,
        "parts of other conversations": erased.shared_conversations,
        "saved answers": erased.saved_answers,
        "other records": erased.other_records,
    }
    print("Erased " + (", ".join(f"{what}: {count:,}" for what, count in counts.items() if count) or "nothing") + ".")


async def _forget_thread(eraser: Eraser, name: str) -> Counts | None:
    thread_ids = await eraser.db.read(threads_named, name)
    with until_finished(eraser.db.home, "thread", name) as resumed:
        erased = await eraser.forget_threads(thread_ids)
    if not (thread_ids or resumed):
        raise FootnoteError(f'There is no conversation "{name}". Give its --thread name, or its id on the platform.')
    return erased if thread_ids else None


async def _forget_user(eraser: Eraser, name: str) -> Counts | None:
    user = User.named(name)
    with until_finished(eraser.db.home, "user", user.id) as resumed:
        erased = await eraser.forget_user(user)
    if erased == Counts() and not resumed:
        raise FootnoteError(f'Nothing is stored about "{name}". Give their id, such as U024BE7LH, not their name.')
    return None if erased == Counts() else erased
