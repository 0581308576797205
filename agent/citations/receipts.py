"""A receipt as the asker reads it: the exact words, their place, and whether they still stand."""

import textwrap
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby

import sqlalchemy as sa

from agent.citations.freshness import Freshness, freshness_of
from agent.citations.matching import holds
from agent.citations.numbering import place_of
from agent.conversations.turn_store import Receipt, receipts_of_turns
from agent.conversations.withdrawals import withdrawal_of
from agent.core.reply import Citation, Reply
from agent.core.request import Access
from agent.messages import say
from agent.text.markdown import quoted, unmarked
from agent.text.plain import escape, one_line

LISTED_CLAIMS = 8
LISTED_CHARACTERS = 110
_ITEM, _ITEM_END = "- “", "” — "


def turn_receipt(connection: sa.Connection, turn_id: str, collections: Access, language: str) -> Reply:
    """Everything that one answer cited."""
    receipts = receipts_of_turns(connection, turn_id)
    if not receipts and (withdrawal := withdrawal_of(connection, turn_id)):
        return Reply(kind="sources", level=2, text=say(f"receipts.{withdrawal.cause}", language), language=language)
    return receipt_reply(connection, receipts, collections, language)


def receipt_reply(connection: sa.Connection, receipts: Sequence[Receipt], collections: Access, language: str) -> Reply:
    """The receipts are of one turn."""
    readable = [receipt for receipt in receipts if _may_read(receipt.citation, collections)]
    blocks: list[str] = []
    citations: list[Citation] = []
    if receipts and (withdrawal := withdrawal_of(connection, receipts[0].turn)):
        blocks.append(say(f"receipts.{withdrawal.cause}", language))
    distinct = {(receipt.citation.n, receipt.citation.quote): receipt for receipt in readable}.values()
    for _, same_place in groupby(sorted(distinct, key=lambda r: r.citation.n), lambda r: r.citation.n):
        checked = [(receipt, freshness_of(connection, receipt.citation)) for receipt in same_place]
        blocks += _place_blocks(checked, language)
        citations += [receipt.citation.model_copy(update={"changed": now.changed}) for receipt, now in checked]
    if len(readable) < len(receipts):
        blocks.append(say("receipts.withheld", language))
    doubtful = not citations or any(citation.changed for citation in citations)
    return Reply(
        kind="sources",
        level=2 if doubtful else 1,
        text="\n\n".join(blocks) or say("receipts.none", language),
        citations=tuple(citations),
        language=language,
    )


def claims_reply(
    connection: sa.Connection, lead: str, receipts: Sequence[Receipt], collections: Access, language: str
) -> Reply:
    """Claims to choose from, each with its source. It cites nothing, since it proves nothing yet."""
    withdrawals = {turn: withdrawal_of(connection, turn) for turn in dict.fromkeys(r.turn for r in receipts)}
    # A claim goes whole when one of its sources is out of reach: its words may come from that one.
    hidden = {r.citation.claim for r in receipts if not _may_read(r.citation, collections)}
    claims: dict[str, Receipt] = {}
    for receipt in receipts:
        if receipt.citation.claim not in hidden and not withdrawals[receipt.turn]:
            claims.setdefault(receipt.citation.claim or receipt.citation.quote, receipt)
    # Each answer's first claim before any answer's second, so that a report does not crowd out the rest.
    ranks = {
        claim: (rank, -receipt.created_at)
        for _, own in groupby(claims.items(), lambda item: item[1].turn)
        for rank, (claim, receipt) in enumerate(own)
    }
    chosen = sorted(ranks, key=ranks.__getitem__)[:LISTED_CLAIMS]
    lines = [
        _ITEM + escape(one_line(unmarked(claim), LISTED_CHARACTERS)) + _ITEM_END + place_of(receipt.citation, language)
        for claim, receipt in claims.items()
        if claim in chosen
    ]
    if more := len(claims) - len(chosen):
        lines.append(f"- {say('receipts.more', language, count=more)}")
    blocks = [say(f"receipts.{lead}", language), "\n".join(lines), say("receipts.choose", language)] if lines else []
    blocks += dict.fromkeys(say(f"receipts.{gone.cause}", language) for gone in withdrawals.values() if gone)
    blocks += [say("receipts.withheld", language)] if hidden else []
    return Reply(kind="sources", level=2, text="\n\n".join(blocks) or say("receipts.none", language), language=language)


def listed_claims(text: str, receipts: Sequence[Receipt]) -> list[list[Receipt]]:
    """For each item of a list that `claims_reply` wrote, the receipts that it can stand for."""
    items = [line.removeprefix(_ITEM).split(_ITEM_END)[0] for line in text.splitlines() if line.startswith(_ITEM)]
    openings = [item.rpartition(" ")[0] if item.endswith("…") else item for item in items]
    return [[r for r in receipts if holds(unmarked(r.citation.claim), opening)] for opening in openings]


def _may_read(citation: Citation, collections: Access) -> bool:
    return collections is None or citation.origin not in ("docs", "staff") or citation.collection in collections


def _place_blocks(checked: Sequence[tuple[Receipt, Freshness]], language: str) -> list[str]:
    first = checked[0][0]
    worst = next((freshness for _, freshness in checked if freshness.changed), checked[0][1])
    place = f"\\[{first.citation.n}\\] {place_of(first.citation, language)}"
    if not first.citation.url and not holds(first.citation.title, first.citation.document):
        place += _file_name(first.citation)
    quotes = [receipt.citation.quote for receipt, _ in checked]
    blocks = [_quoted(quotes), f"{place}\n{_status(first, worst, language)}"]
    if successors := list(dict.fromkeys(freshness.now for _, freshness in checked if freshness.now)):
        blocks += [say("receipts.now", language), _quoted(successors)]
    return blocks


def _file_name(citation: Citation) -> str:
    """Without a link, the document's id is how a reader finds it."""
    shown = citation.origin == "docs" and "`" not in citation.document and "\n" not in citation.document
    return f" (`{citation.document}`)" if shown else ""


def _status(receipt: Receipt, freshness: Freshness, language: str) -> str:
    if freshness.state == "untracked":
        return say(f"receipts.read_{receipt.citation.origin}", language, when=_when(receipt.created_at, language))
    if freshness.state == "unchanged" and freshness.synced_at:
        return say("receipts.synced", language, when=_when(freshness.synced_at, language))
    return say(f"receipts.{freshness.state}", language)


def _when(seconds: float, language: str) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    key = "today" if moment.date() == datetime.now(UTC).date() else "on_day"
    return say(f"receipts.{key}", language, day=f"{moment:%Y-%m-%d}", time=f"{moment:%H:%M}")


def _quoted(quotes: Sequence[str]) -> str:
    return quoted("\n\n".join(textwrap.dedent(quote).strip() for quote in quotes))
