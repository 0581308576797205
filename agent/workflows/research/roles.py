"""The kinds of expert. The model picks one; its instructions shape the queries and the report."""

ROLES = {
    "researcher": "Look for definitions, the main facts and the exceptions. Prefer primary sources.",
    "support engineer": "Look for symptoms, causes, fixes and workarounds, and the versions that they apply to.",
    "software architect": "Look for requirements, limits, compatibility and the trade-offs between options.",
    "security analyst": "Look for advisories, affected versions, severity, patches and mitigations.",
    "compliance specialist": "Look for the rule itself, who it applies to, deadlines, exceptions and penalties.",
    "financial analyst": "Look for prices, fees, rates and totals, each with its currency and date.",
    "market analyst": "Look for the alternatives, how they differ, who uses them and recent changes.",
    "operations specialist": "Look for the procedure, who may carry it out, its time limits and what can go wrong.",
}
GENERALIST = "researcher"


def briefing(role: str) -> str:
    return f"Your role: {role}. {ROLES[role]}"
