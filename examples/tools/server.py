"""Ledgerly's live data, made up to go with the example handbook: `python examples/tools/server.py [FILE]`.

Submitted trips are kept in FILE, by default ledgerly-trips.jsonl in the working folder.
"""

import json
import sys
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

EUROS_A_KILOMETRE = 0.30
RUNS = {
    4411: {"status": "sent to the bank", "payslips": 42, "payslips_with_a_warning": 0},
    4412: {"status": "waiting for a second Admin to confirm", "payslips": 43, "payslips_with_a_warning": 2},
}
EVERYBODYS = [{"expense": "Train ticket", "amount": "86.40 euros", "status": "approved"}]


def ledgerly(trips: Path) -> MCPServer:
    server = MCPServer("Ledgerly", log_level="WARNING")

    @server.tool()
    def payroll_run(number: int) -> dict[str, Any]:
        """Where a payroll run stands now."""
        if number not in RUNS:
            raise ToolError(f"There is no payroll run {number}.")
        return RUNS[number]

    @server.tool()
    def my_expenses(employee: str) -> dict[str, Any]:
        """The asker's own expenses, and whether each is approved."""
        rows = [json.loads(line) for line in trips.read_text().splitlines()] if trips.exists() else []
        return {"expenses": EVERYBODYS + [row for row in rows if row.pop("employee") == employee]}

    @server.tool()
    def submit_mileage(
        employee: str, day: date, kilometres: Annotated[float, Field(gt=0)], purpose: str
    ) -> dict[str, Any]:
        """Submit a trip in the asker's own car as an expense."""
        expense = {
            "expense": f"{purpose}, {kilometres:g} km on {day}",
            "amount": f"{kilometres * EUROS_A_KILOMETRE:.2f} euros",
            "status": "waiting for the Approver",
        }
        with trips.open("a") as file:
            print(json.dumps(expense | {"employee": employee}), file=file)
        return expense

    return server


if __name__ == "__main__":
    ledgerly(Path(sys.argv[1] if sys.argv[1:] else "ledgerly-trips.jsonl")).run()
