"""The work of `footnote verify`, and what it prints."""

import asyncio
from collections.abc import Sequence

from agent.verification.check import ClaimChecker
from bot.cli.batch import BatchRow, Storable
from bot.cli.output import print_json

AT_ONCE = 8


class ClaimRow(BatchRow):
    claim: Storable
    evidence: Storable | list[Storable]
    context: Storable = ""
    asked: Storable = ""
    beside: Storable = ""


async def check_rows(checker: ClaimChecker, rows: Sequence[ClaimRow]) -> None:
    for start in range(0, len(rows), AT_ONCE):
        for result in await asyncio.gather(*(_check(checker, row) for row in rows[start : start + AT_ONCE])):
            print_json(result)


async def _check(checker: ClaimChecker, row: ClaimRow) -> dict[str, object]:
    evidence = row.evidence if isinstance(row.evidence, str) else "\n\n".join(row.evidence)
    verdict = await checker.check(row.claim, evidence, context=row.context, asked=row.asked, beside=row.beside)
    return {
        "id": row.id,
        "supported": verdict.supported,
        "score": round(verdict.score, 3),
        "reason": verdict.reason,
        "cross_language": verdict.cross_language,
        "incomplete": verdict.incomplete,
    }
