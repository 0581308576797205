"""`verify`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()

AT_ONCE = 8


@app.command()
def verify(
    batch: Annotated[
        Path, typer.Option(metavar="FILE", help="JSON Lines of {id, claim, evidence}; - for standard input.")
    ],
) -> None:
    """Check whether each claim is supported by its evidence. Prints {id, supported, score, reason} for each."""
    import asyncio

    from agent.text.plain import storable

    # Claims run side by side, so NumPy's own threads would only compete with each other.
    from agent.verification.check import ClaimChecker
    from bot.cli.batch import Row, print_json, read_rows
    from bot.settings import load_settings

    class ClaimRow(Row):
        claim: str
        evidence: str | list[str]
        context: str = ""
        asked: str = ""
        beside: str = ""

    rows = read_rows(batch, ClaimRow)
    checker = ClaimChecker.from_settings(load_settings())

    async def check(row: ClaimRow) -> dict[str, object]:
        evidence = row.evidence if isinstance(row.evidence, str) else "\n\n".join(row.evidence)
        verdict = await checker.check(
            storable(row.claim),
            storable(evidence),
            context=storable(row.context),
            asked=storable(row.asked),
            beside=storable(row.beside),
        )
        return {
            "id": row.id,
            "supported": verdict.supported,
            "score": round(verdict.score, 3),
            "reason": verdict.reason,
            "cross_language": verdict.cross_language,
            "incomplete": verdict.incomplete,
        }

    async def check_all() -> None:
        for start in range(0, len(rows), AT_ONCE):
            for result in await asyncio.gather(*map(check, rows[start : start + AT_ONCE])):
                print_json(result)

    asyncio.run(check_all())
