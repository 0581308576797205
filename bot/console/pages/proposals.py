"""Proposed answers, which staff edit, accept or discard in bulk."""

import asyncio
import logging
from dataclasses import dataclass, field

import sqlalchemy as sa

from agent.core.errors import FootnoteError, UsageError
from agent.core.request import ConversationRef
from agent.knowledge.access import DEFAULT_COLLECTION
from agent.storage.tables.support import answer_drafts
from agent.support import actions
from agent.support.saved_answers import proposals
from agent.support.saved_answers.drafts import QUESTION_CHARS, AnswerDraft, FaqEntry, verbatim
from agent.text.plain import has_words
from agent.text.secrets import mask
from bot.console.channels import channel_names, known_channels
from bot.console.pages.saved_answers import may_share
from bot.console.visit import Done, View, Visit, page
from bot.desk import past_threads, saved_answers
from bot.desk.sign_in import digest
from bot.platforms import ADAPTERS

log = logging.getLogger(__name__)


@dataclass
class Run:
    progress: past_threads.Progress = field(default_factory=past_threads.Progress)
    problem: str = ""
    task: asyncio.Task[None] | None = None


_runs: dict[object, Run] = {}
"""The latest reading of history in this process, by its database."""


def _version(draft: AnswerDraft) -> str:
    return digest(f"{draft.question}\n{draft.text}")[:12]


@page("/answers/proposals")
async def listed(visit: Visit) -> View:
    paged = await visit.paged(proposals.waiting(visit.viewer.threads))
    drafts = [AnswerDraft(**row._mapping) for row in paged.rows]
    places = [ConversationRef.from_key(draft.place) for draft in drafts]
    names, is_admin = await channel_names(visit, places), visit.viewer.admin
    return View(
        "proposals.html",
        paged=paged,
        rows=[(draft, names[place.channel], _version(draft)) for draft, place in zip(drafts, places, strict=True)],
        channels={place.channel: name for place, name in (await known_channels(visit)).items()} if is_admin else {},
        run=_runs.get(visit.db) if is_admin else None,
        question_chars=QUESTION_CHARS,
        can_share=may_share(visit.viewer),
    )


@listed.action
async def decide(visit: Visit) -> Done:
    """Edits are kept whether or not their proposal is ticked."""
    settings, accepts = visit.console.desk.settings, visit.text("_choice") == "accept"
    picked = set(visit.form.getlist("_pick"))
    on_page = [int(one) for one in map(str, visit.form.getlist("_shown")) if one.isdecimal() and len(one) < 10]
    if not picked:
        raise UsageError("Tick at least one proposal first.")

    def work(connection: sa.Connection) -> int:
        decided = 0
        theirs = proposals.waiting(visit.viewer.threads, answer_drafts.c.number.in_(on_page))
        for row in connection.execute(theirs).mappings().all():
            draft = AnswerDraft(**row)
            is_picked, entry = str(draft.number) in picked, _typed(visit, draft)
            if is_picked and not accepts:
                saved_answers.drop_draft(connection, settings, draft)
            elif visit.text(f"_version-{draft.number}") != _version(draft):
                if is_picked:
                    raise UsageError(
                        f"A colleague has edited “{draft.question}” meanwhile. Accept again to keep yours."
                    )
            elif not (has_words(entry.question) and has_words(entry.text)):
                if is_picked:
                    raise UsageError(f"“{draft.question}” needs both a question and an answer, so nothing was saved.")
            else:
                draft = actions.edit_draft(connection, draft, entry, visit.viewer.actor)
                if is_picked:
                    wider = DEFAULT_COLLECTION if visit.text("_everyone") and may_share(visit.viewer) else None
                    saved_answers.accept_draft(connection, settings, draft, widen_to=wider)
            decided += is_picked
        return decided

    verb = "Accepted" if accepts else "Discarded"
    count = await visit.change(f"{verb} proposed answers", work)
    others = " Somebody had already dealt with the rest." * (count < len(picked))
    return Done(f"{verb} {count} proposal{'s' * (count != 1)}.{others}", "/console/answers/proposals")


def _typed(visit: Visit, draft: AnswerDraft) -> FaqEntry:
    entry = verbatim(mask(visit.text(f"question-{draft.number}")), [visit.text(f"text-{draft.number}")])
    return FaqEntry(entry.question, draft.text) if entry.text == draft.text.replace("\r\n", "\n") else entry


@listed.action
async def read_history(visit: Visit) -> Done:
    console, channel = visit.console, visit.text("channel")
    if not visit.viewer.admin:
        raise UsageError("Only an admin can have a channel's history read.")
    if not any(platform.owns_channel(channel) for platform in ADAPTERS.values()):
        raise UsageError("That is not a channel's id. Copy it from the channel's details in Slack or Discord.")
    if (earlier := _runs.get(visit.db)) and earlier.task and not earlier.task.done():
        raise UsageError("A channel is being read already. Wait until that has finished.")
    await visit.change(f"Had the history of channel {channel} read", lambda _: None)
    async with console.api.admitted(visit.viewer.actor.key) as services:
        run = _runs[visit.db] = Run()

    async def read() -> None:
        try:
            await past_threads.propose_from(services, console.desk.platforms, channel, run.progress)
        except FootnoteError as error:
            run.problem = str(error)
        except Exception:
            log.exception("A channel's history could not be read.")
            run.problem = "Something went wrong. Footnote's log has the cause."

    run.task = asyncio.create_task(read())
    return Done("Footnote is reading that channel. You can leave this page meanwhile.")
